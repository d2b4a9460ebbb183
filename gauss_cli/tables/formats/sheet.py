"""An open table whose layout is known: its columns, and their values block by block."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gauss_cli.core.errors import InputError, setting, suggestion
from gauss_cli.core.numerics import Array
from gauss_cli.tables.formats import cells
from gauss_cli.tables.formats.cells import DEFAULT_MISSING_MARKERS, Block, loose, tidy
from gauss_cli.tables.spellings import is_date_format, seconds_of

PERIOD = "pandas.period"
OF_PANDAS = (PERIOD, "pandas.interval")


@dataclass(frozen=True)
class Sheet:
    """An open table, which can be read more than once.

    Attributes:
        header: The column names as typed, or None if there is no header.
        blocks: Iterates over the data rows, given the columns that will be read as numbers.
        count: Quickly estimates the row count. It exceeds its argument only if the true count does.
        numeric: The columns that hold mostly numbers.
        text: The columns that hold mostly text. One that starts with missing values is in neither.
        ignored: The columns that hold row names, or nothing at all.
        with_units: The numeric columns whose cells have a per cent or currency sign.
        nominal: The columns that the format declares categorical, with any values that it lists.
        stored: A Parquet file's own schema.
        opaque: The columns of a type that can't be modelled, such as lists.
        zones: The time zones that the format declares for columns.
        marks: The missing-value markers besides an empty cell, in lower case.
        has_nulls: Whether the format has true nulls, which are distinct from any text.
        is_text: Whether it is delimited text, in which a spreadsheet would already run formulas.
    """

    header: list[str] | None
    width: int
    blocks: Callable[[set[int]], Iterator[Block]]
    count: Callable[[int], int]
    numeric: set[int]
    text: set[int]
    ignored: set[int] = field(default_factory=set)
    with_units: set[int] = field(default_factory=set)
    nominal: dict[int, list[str]] = field(default_factory=dict)
    opaque: set[int] = field(default_factory=set)
    zones: dict[int, str] = field(default_factory=dict)
    marks: tuple[str, ...] = DEFAULT_MISSING_MARKERS
    delimiter: str | None = None
    decimal: str = "."
    thousands: str | None = None
    stored: pa.Schema | None = None
    has_nulls: bool = False
    is_text: bool = False

    @property
    def names(self) -> list[str]:
        """The column names. A column without a name is called by its position."""
        return [tidy(name) or str(j) for j, name in enumerate(self.header or [""] * self.width)]

    def with_missing_markers(self, marks: list[str] | None) -> "Sheet":
        """This sheet with other missing-value markers, unless `marks` is None."""
        return (
            self if marks is None else replace(self, marks=tuple(m.strip().lower() for m in marks))
        )

    def column(self, which: str | int) -> int:
        """A column's position, from its position or its name in any letter case."""
        if isinstance(which, int):
            if not -self.width <= which < self.width:
                raise InputError(f"has no column {which}: its {self.width} columns count from 0.")
            return which % self.width
        names = self.names
        # Under loose matching, -1 would match a column named 1.
        is_position = re.fullmatch(r"-\d+", which) or (which.isdecimal() and self.header is None)
        for fold in (tidy,) if is_position else (tidy, loose):
            wanted = fold(which)
            found = [j for j, name in enumerate(names) if fold(name) == wanted]
            if len(found) > 1:
                raise InputError(f"has {len(found)} columns named {which!r}. Rename all but one.")
            if found:
                return found[0]
        if is_position:
            return self.column(int(which))
        if self.header is None:
            raise InputError(
                f"seems to have no header, so there is no column {which!r}. "
                f"Give its position from 0, or set {setting('header')} to true."
            )
        raise InputError(f"has no column {which!r}. {suggestion(which, names)}")

    def place(self, row: int, column: int) -> str:
        """A cell's location, such as "row 3, column 'age'", for error messages."""
        return f"row {row}, column {self.names[column]!r}"

    def numbers(self, block: Block, column: int) -> Array:
        """Parse a block's column to (B,) floats, with NaN for missing values."""
        values = self._floats(block, column)
        if np.isinf(values).any():
            raise self._not_a_number(block, column, int(np.isinf(values).argmax()))
        if numeric_marks := [float(m) for m in self.marks if re.fullmatch(r"-?\d+(\.\d+)?", m)]:
            return np.where(np.isin(values, numeric_marks), np.nan, values)
        return values

    def seconds(self, block: Block, column: int, spelling: str) -> Array:
        """Parse a block's column of dates or times to (B,) seconds, with NaN for missing values."""
        dictionary_encoded = pc.dictionary_encode(
            pc.utf8_trim_whitespace(as_text(block.columns[column]))
        )
        texts = dictionary_encoded.dictionary.to_pylist()
        indices = dictionary_encoded.indices.to_numpy()
        markers = ("", *self.marks)
        found = [np.nan if t.lower() in markers else seconds_of(t, spelling) for t in texts]
        if None in found:
            first = found.index(None)
            what = (
                f"is not a {'date' if is_date_format(spelling) else 'time'} in the format "
                f"{spelling}"
            )
            raise InputError(
                f"{self.place(block.rows[(indices == first).argmax()], column)}: "
                f"{texts[first][:40]!r} {what}. Correct the cell. If it marks a missing value, "
                f"list it under {setting('missing_marks')}."
            )
        return np.array(found, float)[indices]

    def strings(self, block: Block, column: int) -> Array:
        """A block's column as (B,) normalized category names. Missing-value markers are kept."""
        dictionary_encoded = pc.dictionary_encode(as_text(block.columns[column]))
        names = [category_name(text) for text in dictionary_encoded.dictionary.to_pylist()]
        strings = np.array(names, dtype=object)[dictionary_encoded.indices.to_numpy()]
        failed = (
            n for n in filter(cells.FORMULA_ERROR.fullmatch, names) if n.lower() not in self.marks
        )
        if not self.has_nulls and (name := next(failed, None)):
            raise InputError(
                f"{self.place(block.rows[strings == name][0], column)}: {name} is what a "
                f"spreadsheet shows where it has no value. Correct the cell, or list it "
                f"under {setting('missing_marks')}."
            )
        return strings

    def is_missing(self, strings: Array, literal_values: Collection[str] = ()) -> Array:
        """Whether each of (B,) strings is a missing-value marker, except the `literal_values`."""
        distinct = set(strings.tolist()).difference(literal_values)
        markers = {word for word in distinct if word.lower() in ("", *self.marks)}
        return (
            np.array([word in markers for word in strings])
            if markers
            else np.zeros(len(strings), bool)
        )

    def _floats(self, block: Block, column: int) -> Array:
        array = block.columns[column]
        is_text = pa.types.is_string(array.type)
        if not is_text and column in self.numeric:
            if not (pa.types.is_integer(array.type) or pa.types.is_boolean(array.type)):
                array = widen_floats(array)
            return pc.cast(array, pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        if is_text and self.decimal == "." and not self.thousands:
            is_padded = len(array) and (array[0].as_py() or "").startswith(" ")
            bare = pc.ascii_ltrim_whitespace(array) if is_padded else array
            values = _plain_floats(bare, self.marks)
            if values is not None:
                return values

        text = pc.utf8_lower(pc.utf8_trim_whitespace(as_text(array)))
        is_missing = pc.is_in(text, pa.array(["", *self.marks]))
        text = pc.replace_substring_regex(pc.replace_substring(text, "−", "-"), r"\p{Zs}", " ")
        if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
            text = pa.array(map(cells.with_ascii_digits, text.to_pylist()), pa.string())
        valid = pc.match_substring_regex(text, number_pattern(self.decimal, self.thousands))
        first = pc.index(pc.or_(valid, is_missing), False).as_py()
        if first >= 0:
            raise self._not_a_number(block, column, first)
        if self.thousands:
            text = pc.replace_substring(text, self.thousands, "")
        text = pc.if_else(is_missing, "nan", pc.replace_substring(text, self.decimal, "."))
        return pc.cast(text, pa.float64()).to_numpy()

    def _not_a_number(self, block: Block, column: int, index: int) -> InputError:
        cell = as_text(block.columns[column])[index].as_py()
        place = self.place(block.rows[index], column)
        if cell == cells.UNSAVED_FORMULA:
            return InputError(
                f"{place} is a formula with no saved value. Open the workbook in a spreadsheet "
                "program, and save it again."
            )
        if cells.has_unit(cell):
            advice = "Save the column as plain numbers, without a per cent or currency sign."
        elif column in self.text:
            advice = (
                f"If this column holds categories, list it under {setting('categorical')}. If it "
                f"is not a feature, list it under {setting('drop')}."
            )
        elif cells.NUMBER.fullmatch(cell.strip()) and "inf" not in cell.lower():
            advice = (
                f"Set {setting('decimal')} and {setting('thousands')} to the separators that the "
                "file uses."
            )
            if self.thousands:
                advice += f" After {self.thousands!r}, a group has three digits."
        elif block.rows[index] == 1:
            advice = f"If this row names the columns, set {setting('header')} to true."
        else:
            advice = (
                "Correct the cell. If it marks a missing value, list it under "
                f"{setting('missing_marks')}."
            )
        return InputError(f"{place}: {cell[:40]!r} is not a finite number. {advice}")


def _plain_floats(text: pa.Array, marks: tuple[str, ...]) -> Array | None:
    """The fast path for parsing floats: Arrow's cast. None if some cell needs the slow path."""
    # A failing cast is slow, so the first cells decide whether to mask missing values first.
    markers = ["", *marks, *map(str.upper, marks)]
    for has_missing in [False, True] if set(markers).isdisjoint(text[:100].tolist()) else [True]:
        with suppress(pa.ArrowInvalid):
            filled = (
                pc.if_else(pc.is_in(text, pa.array(markers)), None, text) if has_missing else text
            )
            values = pc.cast(filled, pa.float64())
            floats = values.to_numpy(zero_copy_only=False)
            if np.count_nonzero(np.isnan(floats)) == values.null_count:
                return floats
    return None


def widen_floats(numbers: pa.Array) -> pa.Array:
    """Convert floats or decimals to float64 via their shortest text, so that 0.35 stays 0.35."""
    if pa.types.is_float64(numbers.type):
        return numbers
    if pa.types.is_float16(numbers.type):
        return pa.array(numbers.to_numpy(zero_copy_only=False).astype(str).astype(float))
    return numbers.cast(pa.string()).cast(pa.float64())


def number_pattern(decimal: str, thousands: str | None) -> str:
    """A regular expression for lower-case numbers with these decimal and thousands separators."""
    whole = r"\d+"
    point = f"[{decimal}]"
    if thousands:
        whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}]\d{{2,3}})*[{thousands}]\d{{3}})"
    return rf"^[-+]?({whole}({point}\d*)?|{point}\d+)(e[-+]?\d+)?$"


def as_text(array: pa.Array) -> pa.Array:
    """Convert any Arrow column to strings, with an empty string for each null."""
    if pa.types.is_boolean(array.type):
        array = pc.if_else(array, "True", "False")
    if pa.types.is_duration(array.type) or getattr(array.type, "extension_name", "") in OF_PANDAS:
        # Arrow would give a bare count, of an unnamed unit.
        array = pa.array(
            [str(span) for span in array.to_pandas()],
            pa.string(),
            mask=array.is_null().to_numpy(zero_copy_only=False),
        )
    try:
        return pc.fill_null(pc.cast(array, pa.string()), "")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return pa.array(["" if value is None else str(value) for value in array.to_pylist()])


def category_name(cell: str) -> str:
    """Normalize the spaces in a label or a category. 1 and 1.0 become the same name."""
    text = " ".join(tidy(cell).split())
    if whole := re.fullmatch(r"\+?(-?\d+)\.0*|\+(\d+)", text):
        return str(int(whole[1] or whole[2]))
    if re.fullmatch(r"[-+]?\d(\.\d+)?[eE][-+]\d\d", text):
        # This is how numpy saves whole numbers.
        return f"{float(text):.15g}"
    return text
