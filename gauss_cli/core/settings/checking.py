"""Validates the settings that a user gave in a config or with `--set`."""

from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import ValidationError

from gauss_cli.core.errors import InputError, about, listing, warn
from gauss_cli.core.settings import yaml_text
from gauss_cli.core.settings.options import Options
from gauss_cli.core.settings.spelling import fold, respell

OptionsType = TypeVar("OptionsType", bound=Options)


def with_overrides(
    data: dict[str, Any], overrides: Sequence[str], options_class: type[Options]
) -> dict[str, Any]:
    """Apply each KEY=VALUE override to the config values, and normalize their spelling."""
    data = respell(data, options_class)
    for override in overrides:
        _override(data, override)
        data = respell(data, options_class)
    return data


def checked(options_class: type[OptionsType], values: dict[str, Any]) -> OptionsType:
    """Validate values as an `options_class`. An `InputError` names the first invalid one."""
    try:
        return options_class.model_validate(values)
    except ValidationError as error:
        raise InputError(_explain(error)) from error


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
        data = data[section]
        if not isinstance(data, dict):
            raise InputError(f"--set {dotted}: {section} has no keys under it.")
    with about(f"--set {dotted}"):
        value = yaml_text.parse(text)
    if lost := _lost_keys(data.get(spelling(last)), value):
        warn(
            f"--set {dotted} replaces that whole section, and so removes {listing(lost)}. To "
            f"change one key alone, write --set {dotted}.KEY=VALUE."
        )
    data[spelling(last)] = value


def _lost_keys(old: Any, new: Any) -> list[str]:
    """The dotted keys that a config section has and its replacement lacks."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return []
    kept = {fold(str(key)): value for key, value in new.items()}
    lost = []
    for key, value in old.items():
        if fold(str(key)) in kept:
            lost += [f"{key}.{inner}" for inner in _lost_keys(value, kept[fold(str(key))])]
        else:
            lost.append(str(key))
    return lost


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
