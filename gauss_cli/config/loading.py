"""From a command's CONFIG, `--set` and `--out` to a checked config and its results folder."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from gauss_cli.config import builtin
from gauss_cli.config.experiments import DEFAULT_FOLDS, KINDS, Config, config_class, with_options_of
from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, about, suggestion
from gauss_cli.core.settings import yaml_text
from gauss_cli.core.settings.options import FitKeys, Options
from gauss_cli.core.settings.spelling import fold, respell
from gauss_cli.methods.spec import Spec

Keys = TypeVar("Keys", bound=Options)
SAVED_NAME = "config.yaml"
MAX_FOLDER_NAME = 100


def locate(source: str) -> Path:
    """The YAML file behind a command's CONFIG."""
    path = Path(source)
    if (path / SAVED_NAME).is_file():
        return path / SAVED_NAME
    if path.exists() and not path.is_dir():
        return path
    if source not in builtin.names():
        raise InputError(
            f"{source} is not a YAML file, a results folder or a built-in config. "
            + suggestion(source, builtin.names())
        )
    return builtin.path_of(source)


def load(
    source: str, overrides: Sequence[str] = (), out: Path | None = None
) -> tuple[Config, Path]:
    """The checked config, and its results folder."""
    path = locate(source)
    folder = path.parent if path == Path(source, SAVED_NAME) else None
    with about(source), path.open("rb") as stream:
        config = validate(yaml_text.parse(stream.read(limits.YAML_BYTES + 1)), overrides)
    return config, out or folder or Path("results", folder_name(path.stem, overrides))


def validate(data: Any, overrides: Sequence[str] = ()) -> Config:
    """A config from parsed YAML and `--set` texts."""
    keys = {fold(key): value for key, value in data.items()} if isinstance(data, dict) else {}
    if (experiment := fold(str(keys.get("experiment")))) not in KINDS:
        raise InputError(
            "a config needs `experiment: patches`, `classification` or `density`. "
            "`gauss init quick`, `gauss init table` and `gauss init density` print examples."
        )
    keys_class = config_class(experiment)
    data = with_overrides(data, overrides, keys_class)
    for key in keys_class.name_lists:
        choices = [*keys_class.choices(key, experiment), *(data.get("custom") or ())]
        spellings = {fold(name): name for name in choices} | {name: name for name in choices}
        if isinstance(data.get(key), list):
            data[key] = [spellings.get(n) or spellings.get(fold(n), n) for n in map(str, data[key])]
    config = checked(keys_class, data)
    if config.holdout == "none" or (config.splits_are_alike and "splits" not in data):
        return config.model_copy(update={"splits": 1})
    if config.has_folds and "splits" not in data:
        return config.model_copy(update={"splits": DEFAULT_FOLDS})
    if config.has_folds and config.splits < 2 and not config.splits_are_alike:
        raise InputError(f"`holdout: {config.holdout}` needs `splits` of 2 or more.")
    return config


def with_overrides(
    data: dict[str, Any], overrides: Sequence[str], keys_class: type[Options]
) -> dict[str, Any]:
    """The values in the spelling of the keys, with each KEY=VALUE applied."""
    data = respell(data, keys_class)
    for override in overrides:
        _override(data, override)
        data = respell(data, keys_class)
    return data


def fit_keys(
    spec: Spec, values: dict[str, Any], overrides: Sequence[str] = (), base: type[FitKeys] = FitKeys
) -> Any:
    """The settings of one fit. An option may be given with or without its section's name."""
    keys_class = with_options_of([spec], base)
    homes = {key: name for name, group in spec.options.items() for key in group.model_fields}
    nested = {key: value for key, value in values.items() if key not in homes}
    for key in values.keys() & homes:
        nested[homes[key]] = nested.get(homes[key], {}) | {key: values[key]}
    dotted = []
    for override in overrides:
        home = homes.get(fold(override.partition("=")[0]))
        dotted.append(f"{home}.{override}" if home else override)
    return checked(keys_class, with_overrides(nested, dotted, keys_class))


def reading_keys(values: dict[str, Any], overrides: Sequence[str] = ()) -> FitKeys:
    """Those settings of a fit that every model has, for reading a table before one is chosen."""
    shared = FitKeys.model_fields
    values = {key: value for key, value in values.items() if fold(key) in shared}
    overrides = [o for o in overrides if fold(re.split("[.=]", o)[0]) in shared]
    return checked(FitKeys, with_overrides(values, overrides, FitKeys))


def is_saved_form(path: Path) -> bool:
    """Whether a YAML file is as `to_yaml` writes them, which no one would by hand."""
    try:
        with path.open("rb") as stream:
            data = yaml_text.parse(text := stream.read(limits.YAML_BYTES + 1))
    except (InputError, OSError):
        return False
    has_every_key = isinstance(data, dict) and {"experiment", "seed", "note", "slurm"} <= set(data)
    return has_every_key and yaml_text.dump(data).encode() == text


def checked(keys_class: type[Keys], values: dict[str, Any]) -> Keys:
    """A section from its values, or an error that names the first fault."""
    try:
        return keys_class.model_validate(values)
    except ValidationError as error:
        raise InputError(_explain(error)) from error


def to_yaml(config: Config) -> str:
    """Every key with its value, so that a later change of a default changes nothing."""
    return yaml_text.dump({"experiment": config.experiment} | config.plain())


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
    message = message if message.endswith("?") else f"{message}."
    return f"{place}: {message}" if place else message


def split_values(text: str, subject: str) -> list[str]:
    """The texts of the YAML values in a list without brackets."""
    with about(subject):
        return yaml_text.items_of(f"[{text}]")


def folder_name(stem: str, overrides: Sequence[str], with_slurm: bool = False) -> str:
    """A name that is safe in a shell and a Makefile, and differs wherever the overrides do."""
    tail = " ".join(
        o for o in overrides if with_slurm or not re.match(r"slurm[.=]", o, re.IGNORECASE)
    )
    safe = re.sub(r"[^\w.-]+", "-", tail.replace(" ", "_")).strip("-")
    if re.search(r"[^\w.= -]", tail) or len(safe) > MAX_FOLDER_NAME:
        safe = f"{safe[:MAX_FOLDER_NAME]}-{hashlib.sha256(tail.encode()).hexdigest()[:6]}"
    return "_".join(filter(None, [stem, safe]))
