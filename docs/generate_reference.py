"""Print docs/reference.md, from the commands and the config schema."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from copy import copy
from typing import Any, Literal, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from gauss_cli.cli import main
from gauss_cli.config.experiments import KINDS, config_class
from gauss_cli.config.slurm import Slurm
from gauss_cli.core.settings.options import Options
from gauss_cli.core.settings.spelling import alternatives, is_section
from gauss_cli.tables.options import Dataset

INTRODUCTION = """# Commands and config keys

<!-- Written by `make docs`. Edit the commands or the schema, not this page. -->

Look up a [command](#commands), a [flag that several take](#shared-flags), or a
[config key](#config-keys).

To complete commands and config names in a shell, add one line to its start-up file:

| Shell | Line |
|---|---|
| bash | `eval "$(_GAUSS_COMPLETE=bash_source gauss)"` |
| zsh | `eval "$(_GAUSS_COMPLETE=zsh_source gauss)"` |
| fish | `_GAUSS_COMPLETE=fish_source gauss \\| source` |
"""
ABOUT_KEYS = """## Config keys

Keys and names may be in any letter case, and one value may stand for a list of one. Relative paths
start at the working directory. `--set` takes a dotted key, as in `--set patches.size=9`.
"""
# These sections get a table of their own.
APART = {
    Dataset: "Of a table: under `table` for `density`, and `datasets.NAME` for `classification`",
    Slurm: "Under `slurm`",
}
# A flag that this many commands share is described once.
SHARED_BY = 3
TYPE_NAMES = {int: "integer", float: "number", str: "text", bool: "true or false", Any: "anything"}


def type_name(annotation: Any) -> str:
    def name(kind: Any) -> str:
        origin = get_origin(kind)
        arguments = get_args(kind)
        if origin is Literal:
            return ", ".join(f"`{json.dumps(choice).strip(chr(34))}`" for choice in arguments)
        if origin is list:
            return f"list of {type_name(arguments[0])}"
        if origin is dict:
            return f"name: {type_name(arguments[1])}"
        return f"{len(arguments)} integers" if origin is tuple else TYPE_NAMES[kind]

    return " or ".join(map(name, alternatives(annotation)))


def default_text(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return "" if field.default in (None, "", [], {}) else f"`{json.dumps(field.default)}`"


def key_rows(section: type[Options], prefix: str = "") -> Iterator[str]:
    for key, field in section.model_fields.items():
        kind = alternatives(field.annotation)[0]
        if get_origin(kind) is dict and is_section(get_args(kind)[1]):
            kind = get_args(kind)[1]
            key = f"{key}.NAME"
        if not is_section(kind):
            default = default_text(field).replace('"', "")
            values = type_name(field.annotation)
            if key in getattr(section, "name_lists", ()):
                (experiment,) = get_args(section.model_fields["experiment"].annotation)
                names = ", ".join(f"`{name}`" for name in section.choices(key, experiment))
                values = f"list of {names}, or names from `custom`"
            cells = [f"`{prefix}{key}`", values, default, field.description]
            yield "| " + " | ".join(map(str, cells)) + " |"
        elif kind not in APART:
            yield from key_rows(kind, f"{prefix}{key}.")


def help_text(command: click.Command) -> str:
    """What --help prints."""
    context = click.Context(main, info_name="gauss", terminal_width=96, **main.context_settings)
    if command is not main:
        context = click.Context(command, context, command.name, help_option_names=[])
    return f"```text\n{context.get_help()}\n```\n"


def described(parameter: click.Parameter) -> tuple[str, str] | None:
    """A flag's spelling and its meaning. An argument has none."""
    is_flag = isinstance(parameter, click.Option)
    return parameter.get_help_record(click.Context(main)) if is_flag else None


def commands() -> Iterator[str]:
    """Each command's help, and then the flags that it would repeat."""
    counts = Counter(
        described(parameter) for each in main.commands.values() for parameter in each.params
    )
    shared = [flag for flag, count in counts.items() if flag and count >= SHARED_BY]
    yield from ["## Commands\n", help_text(main)]
    for name, command in main.commands.items():
        shorter = copy(command)
        shorter.params = [
            parameter for parameter in command.params if described(parameter) not in shared
        ]
        yield from [f"### gauss {name}\n", help_text(shorter)]
        if flags := [
            f"`{parameter.opts[0]}`"
            for parameter in command.params
            if described(parameter) in shared
        ]:
            yield f"Also: {', '.join(flags)}.\n"
    yield from ["## Shared flags\n", "| Flag | Meaning |\n|---|---|"]
    for spelling, meaning in shared:
        yield f"| `{spelling.replace('|', ' or ')}` | {meaning} |"
    yield ""


def keys() -> Iterator[str]:
    """Each key once, under the kinds of experiment that have it."""
    kinds_of = defaultdict(list)
    for name in KINDS:
        for row in key_rows(config_class(name)):
            kinds_of[row].append(f"`{name}`")
    tables = defaultdict(list)
    for row, kinds in sorted(kinds_of.items(), key=lambda pair: -len(pair[1])):
        which = "every experiment" if len(kinds) == len(KINDS) else " and ".join(kinds)
        tables[f"Of {which}"].append(row)
    for section, title in APART.items():
        tables[title] = list(key_rows(section))
    yield ABOUT_KEYS
    for title, rows in tables.items():
        yield from [f"### {title}\n", "| Key | Values | Default | Meaning |\n|---|---|---|---|"]
        yield from [*rows, ""]


def reference() -> str:
    return "\n".join([INTRODUCTION, *commands(), *keys()]).rstrip()


if __name__ == "__main__":
    print(reference())
