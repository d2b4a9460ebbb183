"""An estimator's parameters, taken from the settings of a fit so that each is declared once."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from inspect import cleandoc
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from numpy.random import RandomState
from pydantic import Field
from pydantic.fields import FieldInfo

from gauss_cli.fitting.settings import FitSettings
from gauss_cli.methods.bases.options import IcaOptions
from gauss_cli.methods.spec import Spec

Kind = TypeVar("Kind", bound=type)

ATTRIBUTES_HEADING = "Attributes\n----------\n"
SHARED_ATTRIBUTES = """\
converged_ : bool
    False if the fit stopped at an iteration limit.
held_out_ : dict
    Scores on rows that were held out of training. Empty if no rows were held out.
n_features_in_ : int
    The number of features seen in `fit`. One-hot encoded columns count once for each indicator.
feature_names_in_ : ndarray of shape (n_features_in_,)
    The names of those features. Defined only if X had column names.
"""


def parameter(annotation: Any, default: Any, description: str) -> FieldInfo:
    """Declare an estimator parameter that is not a config key."""
    return FieldInfo.from_annotated_attribute(annotation, Field(default, description=description))


# The parameters that several estimators have.
SHARED: dict[str, FieldInfo] = {
    "checks": FitSettings.model_fields["checks"],
    "shape": FitSettings.model_fields["shape"],
    "ica_max_iterations": IcaOptions.model_fields["max_iterations"],
    "random_state": parameter(
        int | RandomState | None, 0, "The seed. An int gives the same model as --seed does."
    ),
    "types": parameter(
        dict | None, None, 'Column types that override the inferred ones: {"zip": "category"}.'
    ),
    "remove_dc": parameter(
        bool,
        False,
        "Leave each row's mean (its DC component) out of the model. The first output column then "
        "holds it.",
    ),
}


def with_parameters(specs: list[Spec], *shared: str, **extra: FieldInfo) -> Callable[[Kind], Kind]:
    """A class decorator that gives an estimator its keyword parameters, and documents them.

    The parameters are the options of the `specs`, the named entries of SHARED, and the `extra`
    fields. They are listed in the docstring, together with the attributes of every transformer.
    """
    fields: dict[str, FieldInfo] = extra | {name: SHARED[name] for name in shared}
    for spec in specs:
        for group in spec.options.values():
            fields |= group.model_fields

    def add(kind: Any) -> Any:
        kind.specs = specs
        kind.__annotations__ = {name: field.annotation or Any for name, field in fields.items()}
        for name, field in fields.items():
            setattr(kind, name, field.default)
        entries = "".join(_entry(name, field) for name, field in fields.items())
        sections = f"Parameters\n----------\n{entries}\n{ATTRIBUTES_HEADING}{SHARED_ATTRIBUTES}"
        kind.__doc__ = cleandoc(kind.__doc__).replace(ATTRIBUTES_HEADING, sections)
        return dataclass(kw_only=True, repr=False, eq=False)(kind)

    return add


def _entry(name: str, field: FieldInfo) -> str:
    """A parameter in numpydoc's format."""
    description = textwrap.indent(textwrap.fill(field.description or "", 76), "    ")
    return f"{name} : {_type_name(field.annotation)}, default={field.default!r}\n{description}\n"


def _type_name(annotation: Any) -> str:
    """A type as numpydoc writes it: "int or None", or {'a', 'b'} for a choice of values."""
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if origin is Annotated:
        return _type_name(arguments[0])
    if origin is Literal:
        return "{" + ", ".join(map(repr, arguments)) + "}"
    if origin in (Union, UnionType):
        return " or ".join(dict.fromkeys(map(_type_name, arguments)))
    return "None" if annotation is NoneType else (origin or annotation).__name__
