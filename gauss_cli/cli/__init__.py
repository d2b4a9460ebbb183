"""The command line. Each command imports its implementation late, so that `--help` is quick."""

import atexit
import gc
import io
import sys
import warnings
from inspect import cleandoc
from typing import Any

import click

from gauss_cli.cli import fitting, information, runs, uses
from gauss_cli.core.errors import GaussWarning, InputError, RunError, explain, say
from gauss_cli.version import __version__

GROUPS = {
    "The stages of an experiment": runs.STAGES,
    "Whole experiments": runs.COMMANDS,
    "Fitting a model to your own images or table": fitting.COMMANDS,
    "Using a fitted model": uses.COMMANDS,
    "Measuring information, without a model": [information.information],
}


def _summary(command: click.Command) -> str:
    return cleandoc(command.help or "").partition("\n\n")[0]


class Gauss(click.Group):
    """The root command. It lists subcommands in groups, and prints errors without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """The commands' names, in the order of their groups."""
        return list(self.commands)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands by group, each with the whole first paragraph of its help."""
        width = max(map(len, self.commands))
        for title, commands in GROUPS.items():
            rows = [(str(command.name).ljust(width), _summary(command)) for command in commands]
            with formatter.section(title):
                formatter.write_dl(rows)

    def main(self, *arguments: Any, **keywords: Any) -> Any:
        """Run the command line. Characters that the terminal can't encode are printed as `?`."""
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")
        return super().main(*arguments, **keywords)

    def invoke(self, ctx: click.Context) -> Any:
        """Run a subcommand. An input error exits with status 2, and other failures with 1."""
        # Otherwise the garbage collector scans our large imports many times as they load.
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
    commands=[command for group in GROUPS.values() for command in group],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="gauss", message="%(prog)s %(version)s")
def main() -> None:
    """Measure and remove the dependence in images and tables, by making them Gaussian.

    CONFIG is a YAML file, the name of a built-in config, or a results folder. Tables go to stdout
    and progress to stderr. The exit status is 2 for bad usage or input, and 1 for other failures.

    \b
    Examples:
      gauss run quick                     a first experiment, in seconds
      gauss run photos                    Sinz & Bethge (2008)
      gauss run elastic                   Condurache & Mertins (2013)
      gauss fit 'photos/*.png' prior.h5   a model of your own images
      gauss fit table.csv model.h5        a model of your own table
      gauss information table.csv         the mutual information of its columns
    """
