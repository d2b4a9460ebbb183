"""Rejection sampling: redraws rows with an impossible number, or a category that is too rare."""

from collections.abc import Callable, Collection

import numpy as np

from gauss_cli.core.errors import InputError
from gauss_cli.core.numerics import Array
from gauss_cli.tables.categories import Category
from gauss_cli.tables.columns import Number
from gauss_cli.tables.schema import Schema

RARE_ROWS = 5
MAX_DRAWS = 30


def accepted_rows(
    draw: Callable[[int], tuple[Array, Array]],
    count: int,
    schema: Schema,
    given: Collection[int],
    in_range: bool,
) -> tuple[Array, Array]:
    """Sample `count` rows and outcomes from `draw`, redrawing those that are not acceptable.

    A rare category might identify a person. One that is drawn again and again becomes missing.
    Numbers must be like those of training only if `in_range`, since a trend may lead beyond them.
    """
    x, outcomes = draw(count)
    again = np.arange(count)
    for _ in range(MAX_DRAWS):
        cells = schema.decode(x[again])
        is_rare = _are_rare(cells, schema, given).any(axis=1)
        again = again[is_rare | (in_range & _is_impossible(cells, schema))]
        if not len(again):
            return x, outcomes
        x[again], outcomes[again] = draw(len(again))

    are_rare = _are_rare(schema.decode(x), schema, given)
    if schema.keeps_missing:
        return np.where(are_rare, np.nan, x), outcomes
    if are_rare.any():
        name = schema.form.names[are_rare.any(axis=0).argmax()]
        raise InputError(
            f"most values of column {name!r} have under {RARE_ROWS} rows, and no sample shows such "
            "a value. To allow it, declare that column a category, and fit again."
        )
    return x, outcomes


def _are_rare(cells: Array, schema: Schema, given: Collection[int]) -> Array:
    """Which (N, features) cells are rare values of a column that was inferred to be categorical."""
    are_rare = np.zeros(cells.shape, bool)
    for j, column in enumerate(schema.columns):
        is_found = column.name in schema.form.found_categories and j not in given
        if is_found and isinstance(column, Category):
            rare = np.flatnonzero(np.less(column.counts, RARE_ROWS))
            are_rare[:, j] = np.isin(cells[:, j], rare)
    return are_rare


def _is_impossible(cells: Array, schema: Schema) -> Array:
    """Which rows have a number outside its column's range or set of values, (N,)."""
    is_impossible = np.zeros(len(cells), bool)
    for column, values in zip(schema.columns, cells.T, strict=True):
        if isinstance(column, Number):
            is_impossible |= ~column.admits(values) & ~np.isnan(values)
    return is_impossible
