"""Fitted models as trees for the store. Their tags and field names are part of the file format."""

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, TypeVar, dataclass_transform

Kind = TypeVar("Kind", bound=type)
SEQUENCE = "sequence"
STORED_CLASSES: dict[str, type] = {}
_TAGS: dict[type, str] = {}


@dataclass_transform(frozen_default=True)
def stored(tag: str) -> Callable[[Kind], Kind]:
    """Make a frozen dataclass that is saved under `tag`, which stays if it is renamed or moved."""

    def register(kind: Kind) -> Kind:
        STORED_CLASSES[tag] = kind
        _TAGS[kind] = tag
        return dataclass(frozen=True)(kind)  # type: ignore[return-value]

    return register


def to_tree(value: Any) -> Any:
    """A model as nested dicts of arrays and plain values."""
    if isinstance(value, tuple):
        return {"kind": SEQUENCE} | {str(i): to_tree(item) for i, item in enumerate(value)}
    if is_dataclass(value) and not isinstance(value, type):
        parts = {field.name: to_tree(getattr(value, field.name)) for field in fields(value)}
        return {"kind": _TAGS[type(value)]} | parts
    return value
