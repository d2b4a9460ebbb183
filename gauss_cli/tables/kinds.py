"""Creates the column object of any type, from training values or from a stored file."""

from dataclasses import asdict, replace
from typing import Any

from gauss_cli.core.errors import InputError, setting
from gauss_cli.core.numerics import Array
from gauss_cli.tables.categories import Boolean, Category
from gauss_cli.tables.columns import Column, Integer, Number
from gauss_cli.tables.times import Date, Duration, Time
from gauss_cli.tables.zones import Zones

TYPES: dict[str, type[Column]] = {
    kind.type: kind for kind in (Number, Integer, Date, Time, Duration, Category, Boolean)
}


def fit_column(name: str, kind: str, values: Array, zones: Zones | None = None) -> Column:
    """Create a column from its (N,) training values and its type string, such as `category`."""
    kind, _, spelling = kind.partition(":")
    if kind == Date.type:
        return Date.in_zones(name, values, spelling, zones or Zones())
    if spelling:
        return (Time if kind == Time.type else Duration).of(name, values, spelling)
    if kind in (Category.type, Boolean.type):
        return TYPES[kind].fit(name, values)
    if kind == Integer.type and (values % 1 > 0).any():
        fractions = values[values % 1 > 0]
        raise InputError(
            f"column {name!r} is declared integer, but has {fractions[0]:g}. Correct that, or set "
            f"{setting('types', {name: Number.type})}."
        )
    number = Number.fit(name, values)
    if kind == Number.type:
        return replace(number, decimals=number.decimals or None)
    return Integer(**asdict(number)) if kind or number.decimals == 0 else number


def fields_of(column: Column) -> dict[str, Any]:
    """Convert a column to a dict for storage."""
    return {"type": column.type} | asdict(column)


def column_of(fields: dict[str, Any]) -> Column:
    """Rebuild a column from its stored dict."""
    arguments: dict[str, Any] = {key: fields[key] for key in fields if key != "type"}
    if "zones" in arguments:
        arguments["zones"] = Zones(**arguments["zones"])
    return TYPES[fields["type"]](**arguments)
