"""A sampled row is drawn again if a number is impossible, or a category may name a person."""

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
    draw: Callable[[int], tuple[Array, Array]], count: int, schema: Schema, given: Collection[int]
) -> tuple[Array, Array]:
    """Rows and their answers from `draw`. A rare category that won't go away becomes a gap."""
    x, answers = draw(count)
    again = np.arange(count)
    for _ in range(MAX_DRAWS):
        cells = schema.decode(x[again])
        again = again[_are_rare(cells, schema, given).any(axis=1) | _is_impossible(cells, schema)]
        if not len(again):
            return x, answers
        x[again], answers[again] = draw(len(again))

    are_rare = _are_rare(schema.decode(x), schema, given)
    if schema.keeps_missing:
        return np.where(are_rare, np.nan, x), answers
    if are_rare.any():
        name = schema.form.names[are_rare.any(axis=0).argmax()]
        raise InputError(
            f"most values of column {name!r} have under {RARE_ROWS} rows, and no sample shows such "
            "a value. To allow it, declare that column a category, and fit again."
        )
    return x, answers


def _are_rare(cells: Array, schema: Schema, given: Collection[int]) -> Array:
    """Which (N, features) cells are rare values of a category that was found, not declared."""
    are_rare = np.zeros(cells.shape, bool)
    for j, column in enumerate(schema.columns):
        is_found = column.name in schema.form.found_categories and j not in given
        if is_found and isinstance(column, Category):
            rare = np.flatnonzero(np.less(column.counts, RARE_ROWS))
            are_rare[:, j] = np.isin(cells[:, j], rare)
    return are_rare


def _is_impossible(cells: Array, schema: Schema) -> Array:
    """Which of the (N, features) rows have a number that its column doesn't admit."""
    is_impossible = np.zeros(len(cells), bool)
    for column, own in zip(schema.columns, cells.T, strict=True):
        if isinstance(column, Number):
            is_impossible |= ~column.admits(own) & ~np.isnan(own)
    return is_impossible
