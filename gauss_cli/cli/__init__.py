"""The command line: parse, call, print. Commands import their work late, so that help is quick."""

import atexit
import gc
import warnings
from typing import Any

import click

from gauss_cli.cli.apply import apply
from gauss_cli.cli.runs import init, report, run, status
from gauss_cli.cli.stages import STAGE_COMMANDS
from gauss_cli.errors import GaussWarning, InputError, RunError, explain, say
from gauss_cli.version import __version__


class Gauss(click.Group):
    """Lists commands in the order of work, and turns errors into a line and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        # Otherwise the collector walks our large imports many times as they load, and at exit.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("default", GaussWarning)
                warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, RunError, OSError, MemoryError) as error:
            failure = click.ClickException(explain(error))
            failure.exit_code = 2 if isinstance(error, InputError) else 1  # type: ignore[misc]
            raise failure from error


@click.group(
    cls=Gauss,
    commands=[run, status, init, apply, *STAGE_COMMANDS, report],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="gauss", message="%(prog)s %(version)s")
def main() -> None:
    """Gaussianization experiments on image patches and on labelled tables.

    CONFIG is a YAML file, the name of a built-in config, or a results folder. Tables go to stdout
    and progress to stderr. The exit status is 2 for bad usage or input, and 1 for other failures.

    \b
    Examples:
      gauss run quick                     a first look, in seconds
      gauss run photos                    Sinz & Bethge (2008)
      gauss run elastic                   Condurache & Mertins (2013)
      gauss init table > mine.yaml        a start for your own table
    """
