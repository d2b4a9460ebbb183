"""The arguments and options that the commands of experiments share."""

from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from gauss_cli.config import builtin


def together(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Combine several click argument and option decorators into one."""
    return lambda command: reduce(lambda inner, add: add(inner), reversed(decorators), command)


def builtin_names(_: click.Context, __: click.Parameter, typed: str) -> list[CompletionItem]:
    """Complete the name of a built-in config."""
    return [CompletionItem(name) for name in builtin.names() if name.startswith(typed)]


def configs(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    """Complete a CONFIG argument: the built-in names, and local YAML files and folders."""
    if "/" in typed:
        return [CompletionItem(typed, type="file")]
    here = [p.name for p in Path().iterdir() if p.is_dir() or p.suffix in (".yaml", ".yml")]
    local = [CompletionItem(name) for name in sorted(here) if name.startswith(typed)]
    return builtin_names(context, parameter, typed) + local


config = click.argument("config", shell_complete=configs)
overrides = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    help="Override a dotted config key with a YAML value. Repeatable.",
)
out = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The results folder. Default: results/NAME, with any overrides in the name.",
)
split = click.option(
    "--split",
    type=click.IntRange(0),
    metavar="N",
    help="Run only this train/test split, counted from 0.",
)
force = click.option("--force", is_flag=True, help="Recompute results even if they are up to date.")
jobs = click.option(
    "--jobs",
    type=click.IntRange(1),
    metavar="N",
    help="The limit on processes × BLAS threads. Default: the cores that this process may use.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
verify = click.option(
    "--verify", is_flag=True, help="Verify every checksum first, to find damaged files."
)
allow_custom = click.option(
    "--allow-custom",
    is_flag=True,
    help="Let a results folder's config import custom models from outside scikit-learn.",
)
# The first group identifies an experiment, and the second says how much of it to compute.
plan = together(config, overrides, out)
work = together(split, force, jobs)
