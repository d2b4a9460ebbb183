"""Print docs/reference.md, from the commands and the config schema."""

import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

import click
from pydantic.fields import FieldInfo

from gauss_cli.cli import main
from gauss_cli.config.experiments import KINDS, config_class
from gauss_cli.config.slurm import Slurm
from gauss_cli.core.settings.options import Options
from gauss_cli.core.settings.spelling import alternatives, is_section

INTRODUCTION = """# Commands and config keys

<!-- Written by `make docs`. Edit the commands or the schema, not this page. -->

Jump to: [commands](#commands), [patches](#keys-of-experiment-patches),
[density](#keys-of-experiment-density), [classification](#keys-of-experiment-classification),
[Slurm](#keys-of-both-slurm).

Keys and names may be in any letter case, and one value may stand for a list of one. Relative paths
start at the working directory. `--set` takes a dotted key, as in `--set patches.size=9`.

To complete commands and config names in a shell, add one line to its start-up file:

| Shell | Line |
|---|---|
| bash | `eval "$(_GAUSS_COMPLETE=bash_source gauss)"` |
| zsh | `eval "$(_GAUSS_COMPLETE=zsh_source gauss)"` |
| fish | `_GAUSS_COMPLETE=fish_source gauss \\| source` |
"""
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
            yield from key_rows(get_args(kind)[1], f"{prefix}{key}.NAME.")
        elif not is_section(kind):
            default = default_text(field).replace('"', "")
            values = type_name(field.annotation)
            if key in getattr(section, "name_lists", ()):
                (experiment,) = get_args(section.model_fields["experiment"].annotation)
                names = ", ".join(f"`{name}`" for name in section.choices(key, experiment))
                values = f"list of {names}, or names from `custom`"
            cells = [f"`{prefix}{key}`", values, default, field.description]
            yield "| " + " | ".join(map(str, cells)) + " |"
        elif kind is not Slurm:
            yield from key_rows(kind, f"{prefix}{key}.")


def help_text(*words: str) -> str:
    context = click.Context(main, info_name="gauss", terminal_width=96, **main.context_settings)
    for word in words:
        context = click.Context(main.commands[word], context, word)
    return f"```text\n{context.get_help()}\n```\n"


def reference() -> str:
    parts = [INTRODUCTION, "## Commands\n", help_text()]
    for name in main.commands:
        parts += [f"### gauss {name}\n", help_text(name)]
    tables = {f"`experiment: {name}`": key_rows(config_class(name)) for name in KINDS}
    for title, rows in (tables | {"both: `slurm`": key_rows(Slurm, "slurm.")}).items():
        parts += [
            f"## Keys of {title}\n",
            "| Key | Values | Default | Meaning |\n|---|---|---|---|",
        ]
        parts += [*rows, ""]
    return "\n".join(parts).rstrip()


if __name__ == "__main__":
    print(reference())
