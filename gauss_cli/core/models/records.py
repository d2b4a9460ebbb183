"""Converts models to nested dicts for storage. Tags and field names are part of the format."""

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, TypeVar, dataclass_transform

Kind = TypeVar("Kind", bound=type)
SEQUENCE = "sequence"
STORED_CLASSES: dict[str, type] = {}
_TAGS: dict[type, str] = {}


@dataclass_transform(frozen_default=True)
def stored(tag: str) -> Callable[[Kind], Kind]:
    """Declare a frozen dataclass that is saved under `tag`, whatever the class is called later."""

    def register(kind: Kind) -> Kind:
        STORED_CLASSES[tag] = kind
        _TAGS[kind] = tag
        return dataclass(frozen=True)(kind)  # type: ignore[return-value]

    return register


def to_tree(value: Any) -> Any:
    """Convert a model to nested dicts of arrays and plain values."""
    if isinstance(value, tuple):
        return {"kind": SEQUENCE} | {str(i): to_tree(item) for i, item in enumerate(value)}
    if is_dataclass(value) and not isinstance(value, type):
        parts = {field.name: to_tree(getattr(value, field.name)) for field in fields(value)}
        return {"kind": _TAGS[type(value)]} | parts
    return value
