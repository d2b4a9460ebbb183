"""Fitted models as trees for the store. Their tags and field names are part of the file format."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

from gauss_cli.errors import InputError
from gauss_cli.methods import registry

Kind = TypeVar("Kind", bound=type)
SEQUENCE = "sequence"
_CLASSES: dict[str, type] = {}
_TAGS: dict[type, str] = {}


def stored(tag: str) -> Callable[[Kind], Kind]:
    """Let a dataclass be saved under `tag`, which stays when the class is renamed or moved."""

    def register(kind: Kind) -> Kind:
        _CLASSES[tag], _TAGS[kind] = kind, tag
        return kind

    return register


def to_tree(value: Any) -> Any:
    """A model as nested dicts of arrays and plain values."""
    if isinstance(value, tuple):
        return {"kind": SEQUENCE} | {str(i): to_tree(item) for i, item in enumerate(value)}
    if is_dataclass(value) and not isinstance(value, type):
        parts = {field.name: to_tree(getattr(value, field.name)) for field in fields(value)}
        return {"kind": _TAGS[type(value)]} | parts
    return value


def from_tree(tree: Any) -> Any:
    """The model that `to_tree` described."""
    if not isinstance(tree, dict) or "kind" not in tree:
        return tree
    if tree["kind"] == SEQUENCE:
        return tuple(from_tree(tree[str(i)]) for i in range(len(tree) - 1))
    kind = _class_of(tree["kind"])
    return kind(**{key: from_tree(part) for key, part in tree.items() if key != "kind"})


def _class_of(tag: str) -> type:
    """Only the registry's modules are searched, so a file can't choose what is imported."""
    for entry in registry.MODELS.values():
        if tag in _CLASSES:
            break
        entry.imported()
    if tag not in _CLASSES:
        raise InputError(
            f"The file holds a model of the kind {tag!r}, which this version of gauss doesn't "
            "know. Upgrade gauss."
        )
    return _CLASSES[tag]
