"""Fitted models as trees for the store. Their kinds and field names are part of the file format."""

from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any

# Each kind is a dataclass of that name. Modules load on demand, since scikit-learn is slow to.
KINDS = {
    "Whitening": "lp.whitening",
    "Mixture": "lp.mixture",
    "GeneralizedNormal": "lp.distributions",
    "LpSpherical": "lp.distributions",
    "RadialMap": "lp.radial",
    "DivisiveMap": "lp.divisive",
    "PatchModel": "lp.models",
    "Lattice": "classwise.lattice",
    "Level": "classwise.hats",
    "Field": "classwise.hats",
    "Boxes": "classwise.grid",
    "ElasticMap": "classwise.elastic",
    "Warps": "classwise.warps",
    "Ridge": "classwise.ridge",
    "Affine": "classwise.flow",
    "Flow": "classwise.flow",
    "Power": "classwise.baselines",
    "Quantile": "classwise.baselines",
    "Transform": "classwise.transforms",
}
SEQUENCE = "sequence"


def to_tree(value: Any) -> Any:
    if isinstance(value, tuple):
        return {"kind": SEQUENCE} | {str(i): to_tree(item) for i, item in enumerate(value)}
    if is_dataclass(value):
        parts = {field.name: to_tree(getattr(value, field.name)) for field in fields(value)}
        return {"kind": type(value).__name__} | parts
    return value


def from_tree(tree: Any) -> Any:
    if not isinstance(tree, dict) or "kind" not in tree:
        return tree
    kind, parts = tree["kind"], {key: from_tree(tree[key]) for key in tree if key != "kind"}
    if kind == SEQUENCE:
        return tuple(parts[str(i)] for i in range(len(parts)))
    return getattr(import_module(f"gauss_cli.{KINDS[kind]}"), kind)(**parts)
