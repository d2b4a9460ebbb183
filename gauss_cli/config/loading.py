"""From a command's CONFIG, `--set` and `--out` to a checked config and its results folder."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from gauss_cli import limits
from gauss_cli.config import builtin, yaml_text
from gauss_cli.config.schema import SCHEMAS, Config, plain
from gauss_cli.config.spelling import fold, respell
from gauss_cli.errors import InputError, about, suggestion
from gauss_cli.options import Options

Section = TypeVar("Section", bound=Options)
SAVED_NAME = "config.yaml"
MAX_FOLDER_NAME = 100


def load(
    source: str, overrides: Sequence[str] = (), out: Path | None = None
) -> tuple[Config, Path]:
    path, folder = Path(source), None
    if (path / SAVED_NAME).is_file():
        path, folder = path / SAVED_NAME, path
    elif not path.exists() or path.is_dir():
        if source not in builtin.names():
            raise InputError(
                f"{source} is not a YAML file, a results folder or a built-in config. "
                + suggestion(source, builtin.names())
            )
        path = builtin.path_of(source)
    with about(source), path.open("rb") as stream:
        config = validate(yaml_text.parse(stream.read(limits.YAML_BYTES + 1)), overrides)
    return config, out or folder or Path("results", _folder_name(path.stem, overrides))


def validate(data: Any, overrides: Sequence[str] = ()) -> Config:
    keys = {fold(key): value for key, value in data.items()} if isinstance(data, dict) else {}
    if (schema := SCHEMAS.get(fold(str(keys.get("experiment"))))) is None:
        raise InputError(
            "a config needs `experiment: patches` or `experiment: classification`. "
            "`gauss init quick` and `gauss init elastic` print examples."
        )
    data = respell(data, schema)
    for override in overrides:
        _override(data, override)
        data = respell(data, schema)
    config = checked(schema, data)
    if config.holdout == "none" or (config.splits_are_alike and "splits" not in data):
        return config.model_copy(update={"splits": 1})
    return config


def checked(schema: type[Section], values: dict[str, Any]) -> Section:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        raise InputError(_explain(error)) from error


def to_yaml(config: Config) -> str:
    """Every key with its value, so that a later change of a default changes nothing."""
    return yaml_text.dump({"experiment": config.experiment} | plain(config))


def _override(data: dict[str, Any], override: str) -> None:
    dotted, equals, text = override.partition("=")
    if not equals or not dotted:
        raise InputError(f"--set takes KEY=VALUE, such as splits=3, not {override!r}.")
    *sections, last = dotted.strip().split(".")

    def spelling(key: str) -> str:
        return key if key in data else next((k for k in data if fold(k) == fold(key)), key)

    for section in sections:
        section = spelling(section)
        if data.get(section) is None:
            data[section] = {}
        if not isinstance(data := data[section], dict):
            raise InputError(f"--set {dotted}: {section} has no keys under it.")
    with about(f"--set {dotted}"):
        data[spelling(last)] = yaml_text.parse(text)


def _explain(error: ValidationError) -> str:
    first = error.errors()[0]
    place = ".".join(str(part) for part in first["loc"] if part not in ("int", "str"))
    message = first["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".")
    if first["type"] == "missing":
        return f"{place} is missing."
    if first["type"] == "model_type":
        message = "should be a section of keys"
    if first["type"] != "value_error":
        message += f", but is {first['input']!r:.60}"
    return f"{place}: {message}." if place else f"{message}."


def _folder_name(stem: str, overrides: Sequence[str]) -> str:
    """A name that is safe in a shell and a Makefile, and differs wherever the overrides do."""
    tail = " ".join(o for o in overrides if not re.match(r"slurm[.=]", o, re.IGNORECASE))
    safe = re.sub(r"[^\w.-]+", "-", tail.replace(" ", "_")).strip("-")
    if re.search(r"[^\w.= -]", tail) or len(safe) > MAX_FOLDER_NAME:
        safe = f"{safe[:MAX_FOLDER_NAME]}-{hashlib.sha256(tail.encode()).hexdigest()[:6]}"
    return f"{stem}_{safe}" if safe else stem
