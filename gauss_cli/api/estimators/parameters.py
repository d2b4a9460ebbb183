"""An estimator's parameters, taken from the settings of a fit so that each is declared once."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import cleandoc
from typing import Any, TypeVar

from pydantic import Field
from pydantic.fields import FieldInfo

from gauss_cli.fitting.settings import FitSettings
from gauss_cli.methods.bases.options import IcaOptions
from gauss_cli.methods.spec import Spec

Kind = TypeVar("Kind", bound=type)

# The parameters that several estimators have. Those with a new `Field` differ from a fit's keys.
SHARED: dict[str, Any] = {
    "checks": FitSettings.model_fields["checks"],
    "shape": FitSettings.model_fields["shape"],
    "ica_max_iterations": IcaOptions.model_fields["max_iterations"],
    "random_state": Field(0, description="The seed."),
    "types": Field(None, description='Corrections of the types, as in {"zip": "category"}.'),
    "remove_dc": Field(
        False,
        description="Leave each row's mean out of the model, and carry it in the first output "
        "column.",
    ),
}


def with_parameters(specs: list[Spec], *shared: str, **own: Any) -> Callable[[Kind], Kind]:
    """Give an estimator its keywords, and list them in its docstring.

    They are the options of its `specs`, some of SHARED by name, and any `Field` of its `own`.
    """
    fields: dict[str, FieldInfo] = own | {name: SHARED[name] for name in shared}
    for spec in specs:
        for group in spec.options.values():
            fields |= group.model_fields

    def add(kind: Any) -> Any:
        kind.specs = specs
        kind.__annotations__ = {name: field.annotation or Any for name, field in fields.items()}
        for name, field in fields.items():
            setattr(kind, name, field.default)
        lines = [f"{name}\n    {field.description}" for name, field in fields.items()]
        kind.__doc__ = "\n".join([cleandoc(kind.__doc__), "", "Parameters", "----------", *lines])
        return dataclass(kw_only=True, repr=False, eq=False)(kind)

    return add
