"""A column as it came, with values put into its gaps."""

import pyarrow as pa
import pyarrow.compute as pc

from gauss_cli.core.numerics import Array
from gauss_cli.tables.categories import Boolean, Category
from gauss_cli.tables.columns import Column
from gauss_cli.tables.dates import COMPACT
from gauss_cli.tables.formats.cells import is_number
from gauss_cli.tables.formats.typed import holds_numbers
from gauss_cli.tables.times import Duration
from gauss_cli.tables.writing import cells_as_text


def with_fills(
    old: pa.Array, column: Column, cells: Array, gaps: Array, decimal: str = "."
) -> pa.Array:
    """`old` with the (B,) cells in its (B,) gaps. The others keep their type and their spelling."""
    if pa.types.is_dictionary(old.type):
        return _coded_like(old, with_fills(old.dictionary_decode(), column, cells, gaps, decimal))
    if pa.types.is_string(old.type) or pa.types.is_large_string(old.type):
        new = pa.array(cells_as_text(column.spelled(cells), decimal), old.type)
    elif isinstance(column, Duration) and column.spelling == COMPACT and holds_numbers(old.type):
        new = column.spelled(cells).cast(old.type)
    else:
        new = column.typed(cells)
    if _can_hold(old.type, column):
        new = new.cast(old.type, safe=False)
    return new if gaps.all() else pc.if_else(gaps, new, old.cast(new.type, safe=False))


def _coded_like(old: pa.Array, values: pa.Array) -> pa.Array:
    """A categorical with the old categories in their order, and any new ones after them."""
    categories = pc.unique(pa.concat_arrays([old.dictionary.cast(values.type), values.drop_null()]))
    places = pc.index_in(values, categories)
    return pa.DictionaryArray.from_arrays(places, categories, ordered=old.type.ordered)


def _can_hold(kind: pa.DataType, column: Column) -> bool:
    """A column of gaps alone may come as nulls or as floats, whatever it should hold."""
    if not holds_numbers(kind):
        return not pa.types.is_null(kind)
    if isinstance(column, Category):
        return isinstance(column, Boolean) or all(map(is_number, column.categories))
    return not isinstance(column, Duration) and (
        column.decimals == 0 or not pa.types.is_integer(kind)
    )
