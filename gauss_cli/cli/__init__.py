"""The command line: parse, call, print. Commands import their work late, so that help is quick."""

import atexit
import gc
import io
import sys
import warnings
from typing import Any

import click

from gauss_cli.cli import models, runs
from gauss_cli.core.errors import GaussWarning, InputError, RunError, explain, say
from gauss_cli.version import __version__


class Gauss(click.Group):
    """Lists commands in the order of work, and turns errors into a line and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order in which they were added."""
        return list(self.commands)

    def main(self, *arguments: Any, **keywords: Any) -> Any:
        """A terminal whose encoding lacks a sign gets a question mark for it."""
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")
        return super().main(*arguments, **keywords)

    def invoke(self, ctx: click.Context) -> Any:
        """Run a command."""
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
    commands=[*models.COMMANDS, *runs.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="gauss", message="%(prog)s %(version)s")
def main() -> None:
    """Gaussianization experiments on image patches and on tables, and models to take away.

    CONFIG is a YAML file, the name of a built-in config, or a results folder. Tables go to stdout
    and progress to stderr. The exit status is 2 for bad usage or input, and 1 for other failures.

    \b
    Examples:
      gauss fit train.csv model.h5 --label kind     a model of your table
      gauss predict model.h5 new.csv labelled.csv   its classes for new rows
      gauss run quick                               a first experiment, in seconds
      gauss run photos                              Sinz & Bethge (2008)
      gauss run elastic                             Condurache & Mertins (2013)
      gauss init table > mine.yaml                  an experiment on your own table
    """
