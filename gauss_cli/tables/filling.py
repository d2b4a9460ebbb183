"""Writes imputed values into a column, keeping its original type and formatting."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gauss_cli.core.numerics import Array
from gauss_cli.tables.categories import Boolean, Category
from gauss_cli.tables.columns import Column
from gauss_cli.tables.dates import COMPACT
from gauss_cli.tables.formats.cells import is_number
from gauss_cli.tables.formats.sheet import PERIOD
from gauss_cli.tables.formats.typed import holds_numbers
from gauss_cli.tables.times import Duration
from gauss_cli.tables.writing import cells_as_text, escape_formulas

TEXTS = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def with_imputed_values(
    old: pa.Array,
    column: Column,
    cells: Array,
    is_missing: Array,
    decimal: str = ".",
    is_final: bool = False,
) -> pa.Array:
    """The Arrow array `old`, with `cells` (B,) put in where `is_missing` (B,) is true.

    The other values keep their type and their text. `is_final` means that the text goes into a file
    as it is, so formulas in the new values are escaped here.
    """
    if pa.types.is_dictionary(old.type):
        return _categorical_like(
            old,
            with_imputed_values(
                old.dictionary_decode(), column, cells, is_missing, decimal, is_final
            ),
        )
    new = _like(old.type, column, cells[is_missing], decimal, is_final)
    kept = pa.nulls(len(old), new.type) if is_missing.all() else old.cast(new.type, safe=False)
    indices = np.where(is_missing, len(old) + is_missing.cumsum() - 1, np.arange(len(old)))
    return pa.concat_arrays([kept, new]).take(indices)


def _like(
    kind: pa.DataType, column: Column, cells: Array, decimal: str, is_final: bool
) -> pa.Array:
    """Convert cells to the Arrow type `kind`, or to the column's own if `kind` can't hold them."""
    if kind in TEXTS:
        texts = column.formatted(cells)
        texts = pa.array(
            cells_as_text(escape_formulas(texts) if is_final else texts, decimal), pa.string()
        )
        return texts.cast(kind)
    if getattr(kind, "extension_name", "") == PERIOD:
        texts = column.formatted(cells).cast(pa.string()).to_pandas()
        return pa.array(texts.astype(kind.to_pandas_dtype()))
    if isinstance(column, Duration) and column.spelling == COMPACT and holds_numbers(kind):
        return column.formatted(cells).cast(kind)
    new = column.typed(cells)
    if pa.types.is_decimal(kind) and not isinstance(column, Boolean):
        new = new.cast(pa.float64())
    return new.cast(kind, safe=False) if _can_hold(kind, column) else new


def _categorical_like(old: pa.Array, values: pa.Array) -> pa.Array:
    """A dictionary array with the old categories in their order, and any new ones after them."""
    categories = pc.unique(pa.concat_arrays([old.dictionary.cast(values.type), values.drop_null()]))
    places = pc.index_in(values, categories)
    # Every block must get the same type, also one that gains categories.
    if len(categories) <= np.iinfo(old.type.index_type.to_pandas_dtype()).max:
        places = places.cast(old.type.index_type)
    return pa.DictionaryArray.from_arrays(places, categories, ordered=old.type.ordered)


def _can_hold(kind: pa.DataType, column: Column) -> bool:
    """Whether an Arrow type can hold a column's values. An empty column may be null or float."""
    if not holds_numbers(kind):
        return not pa.types.is_null(kind)
    if isinstance(column, Category):
        return isinstance(column, Boolean) or all(map(is_number, column.categories))
    is_whole = column.decimals == 0
    return not isinstance(column, Duration) and (is_whole or not pa.types.is_integer(kind))
