"""Normalizes the spelling of a user's config keys and values, before they are validated."""

from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from gauss_cli.core.errors import InputError, suggestion
from gauss_cli.core.settings.options import Options

YES_OR_NO = {"true", "false", "yes", "no", "on", "off", "y", "n", "t", "f", "0", "1"}


def alternatives(annotation: Any) -> list[Any]:
    """The types that an annotation allows, without None and without constraints."""
    if get_origin(annotation) is Annotated:
        return alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [kind for arg in get_args(annotation) for kind in alternatives(arg)]
    return [] if annotation is NoneType else [annotation]


def is_section(kind: Any) -> bool:
    """Whether a type is a config section, that is, a subclass of `Options`."""
    return isinstance(kind, type) and issubclass(kind, Options)


def fold(word: str) -> str:
    """Normalize a key or name for comparison: letter case, outer spaces and hyphens."""
    return (word.strip() or word).casefold().replace("-", "_")


def respell(value: Any, annotation: Any, place: str = "") -> Any:
    """Normalize a config value to the spelling that its type annotation expects.

    Keys and names may have any letter case. A single value may stand for a list, and a number for
    text.
    """
    kinds = alternatives(annotation)
    if value is None or annotation is Any:
        return value
    word = _named_choice(value, kinds)
    if word is not None:
        return word
    kind = kinds[0]
    origin = get_origin(kinds[0])
    if len(kinds) > 1 and origin is Literal:
        if isinstance(value, str) and bool in kinds and fold(value) not in YES_OR_NO:
            choices = [*get_args(kind), "true", "false"]
            raise InputError(f"{place}: {value!r} is unknown. {suggestion(value, choices)}")
        return value
    if is_section(kind) and isinstance(value, dict):
        return _respell_section(value, kind, place)
    if origin is dict and isinstance(value, dict):
        item = get_args(kind)[1]
        given = {k: v for k, v in value.items() if v is not None or item is Any}
        return {k: respell(v, item, f"{place}.{k}") for k, v in given.items()}
    if origin is list:
        value = list(value) if isinstance(value, tuple) else value
        item = get_args(kind)[0]
        one_tuple = get_origin(item) is tuple and value and not isinstance(_first(value), list)
        values = value if isinstance(value, list) and not one_tuple else [value]
        return [respell(each, item, place) for each in values]
    if origin is Literal:
        raise InputError(f"{place}: {value!r} is unknown. {suggestion(str(value), get_args(kind))}")
    if isinstance(value, bool) and bool not in kinds:
        raise InputError(
            f"{place}: {str(value).lower()} is not a valid value here. If it is meant as text, "
            "add quotes."
        )
    if isinstance(value, int | float) and kinds == [str]:
        return str(value)
    return value


def _named_choice(value: Any, kinds: list[Any]) -> Any:
    """The `Literal` option among the types that the value matches in any spelling, or None."""
    words = [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]
    return {fold(word): word for word in words if isinstance(word, str)}.get(fold(str(value)))


def _first(value: Any) -> Any:
    return value[0] if isinstance(value, list) else value


def _respell_section(values: dict[str, Any], section: type[Options], place: str) -> dict[str, Any]:
    result = {}
    for typed, value in values.items():
        key = fold(typed)
        path = f"{place}.{typed}".lstrip(".")
        if key not in section.model_fields:
            raise InputError(f"{path} is not a key. {suggestion(typed, section.model_fields)}")
        if key in result:
            raise InputError(f"{path} is given twice, in different spellings.")
        field = section.model_fields[key]
        # An empty section or an empty text means its default.
        if value is not None or not (field.default_factory or field.default == ""):
            result[key] = respell(value, field.annotation, path)
    return result
