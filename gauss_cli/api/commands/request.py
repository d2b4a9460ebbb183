"""What a command on new rows was asked for: the model, its input and its output."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gauss_cli.core.errors import InputError, RowOverflowError, about, listing, warn
from gauss_cli.core.models.patch_shape import shape_of_rows
from gauss_cli.core.numerics import Array
from gauss_cli.core.progress import metered
from gauss_cli.core.settings.checking import checked
from gauss_cli.fitting import saved
from gauss_cli.fitting.fitted.base import MIN_ROWS_FOR_SCALE
from gauss_cli.storage import atomic, sources, writers
from gauss_cli.storage.arrays import open_rows
from gauss_cli.tables.new_rows import Batch, batches_of
from gauss_cli.tables.options import TableLayout, TableReading
from gauss_cli.tables.writing import SUFFIXES, TableBlock, write_table


@dataclass(frozen=True)
class Input:
    """A file of rows. `features` are the places, among its `names`, of what the model reads."""

    batches: Iterator[Batch]
    names: list[str]
    has_header: bool
    features: list[int]
    ignored: frozenset[int] = frozenset()
    decimal: str = "."
    stored: pa.Schema | None = None
    is_text: bool = False

    @property
    def others(self) -> list[int]:
        """The places of the columns that only pass through."""
        return sorted(set(range(len(self.names))) - set(self.features))


class Source:
    """A model, and a file of new rows for it. From a command's arguments and flags."""

    def __init__(
        self, model_file: Path, source: Path, model: str | None = None, **flags: Any
    ) -> None:
        self.fitted = saved.read(model_file, model)
        self.model_file = model_file
        self._latest_rows: Array | None = None
        self.source = source
        self.key = flags.pop("key", None)
        self.missing = flags.pop("missing", None)
        self.types = checked(TableReading, {"types": flags.pop("types", {})}).types
        self.is_image = flags.pop("image", False) or sources.is_surely_image(source)
        self.layout = checked(TableLayout, flags)
        if not (self.is_image and source.is_dir()):
            self.source = sources.existing_file(str(source))

    def output(self, target: Path) -> Path:
        """The real place of an output, which must be neither the model nor the rows."""
        return atomic.named_output(target, [self.model_file, *sources.files_of(self.source)])

    @contextmanager
    def named(self) -> Iterator[None]:
        """Name the input in the messages inside, and a row that overflows by its number there."""
        with about(self.source):
            try:
                yield
            except RowOverflowError as error:
                if self._latest_rows is None:
                    raise
                raise RowOverflowError(error.index, self._latest_rows[error.index]) from error

    def rows(self, mapped: bool = False, with_outcome: bool = False) -> Input:
        """`mapped` rows are those that `apply` wrote, in which categories are already numbers.

        `with_outcome` makes a table's label or target, if it has one, the last of the features.
        """
        schema = self.fitted.schema
        suffix = self.source.suffix.lower()
        is_table_archive = suffix == ".npz" and schema.form.named and not self.key
        if suffix in sources.ARRAY_SUFFIXES and not is_table_archive:
            has_header = bool(schema.form.named or schema.form.categorical)
            batches = self._watched(
                self._array_batches(schema.keeps_missing and not mapped), mapped
            )
            return Input(batches, schema.encoded_names, has_header, list(range(schema.width)))
        if self.missing == "impute" and (mapped or not self.fitted.can_impute):
            raise InputError("gaps can be filled only in rows like those of a training table.")
        schema = schema.after_encoding() if mapped else schema
        sheet = schema.form.open(self.source, self.layout)
        features = schema.form.find_in(sheet)
        if with_outcome:
            schema, features = self.fitted.columns_in(sheet)
        batches = self._watched(
            batches_of(sheet, features, schema, self.missing, self.types), mapped
        )
        names = sheet.header or sheet.names
        ignored = frozenset(sheet.ignored)
        return Input(
            batches,
            names,
            bool(sheet.header),
            features,
            ignored,
            sheet.decimal,
            sheet.stored,
            sheet.is_text,
        )

    def _array_batches(self, with_gaps: bool) -> Iterator[Batch]:
        stored = open_rows(self.source, self.key, "--key")
        width = self.fitted.schema.width
        if prod(stored.shape[1:]) != width:
            advice = " If it is an image, add --image." if self.fitted.can("scanner") else ""
            raise InputError(
                f"has shape {stored.shape}, but the model takes rows of {width} values.{advice}"
            )
        shape = self.fitted.shape
        if shape and shape.bands > 1:
            # This refuses an array whose bands come first.
            shape_of_rows(stored.shape[1:], shape.sides)
        features = self.fitted.schema.columns
        return (Batch(x, list(x.T), features=features) for x in stored.row_blocks(with_gaps))

    def _watched(self, batches: Iterator[Batch], mapped: bool) -> Iterator[Batch]:
        """Each batch is checked for its scale, and small ones together."""
        waiting = list[Array]()
        is_first = True
        count = 0
        for batch in metered(batches, "rows", size=lambda b: len(b.x)):
            self._latest_rows = (
                count + np.arange(len(batch.x)) if batch.rows is None else batch.rows
            )
            count += len(batch.x)
            waiting += [] if mapped else [batch.x[:, : self.fitted.schema.width]]
            if sum(map(len, waiting)) >= MIN_ROWS_FOR_SCALE:
                self.fitted.warn_of_scale(np.vstack(waiting))
                waiting = []
                is_first = False
            yield batch
        if waiting and is_first:
            self.fitted.warn_of_scale(np.vstack(waiting))


class Request(Source):
    """A model, a file of new rows for it, and a file to write."""

    def __init__(self, target: Path, **flags: Any) -> None:
        super().__init__(**flags)
        self.target = target

    @contextmanager
    def checked(self, suffixes: tuple[str, ...] = SUFFIXES) -> Iterator[None]:
        """Check the output's path, and name the input in the messages inside."""
        writers.check_suffix(self.target, suffixes)
        self.target = self.output(self.target)
        with self.named():
            yield

    def _watched(self, batches: Iterator[Batch], mapped: bool) -> Iterator[Batch]:
        """An array has no ids that would show where rows are missing."""
        left_out: list[int] = []
        for batch in super()._watched(batches, mapped):
            left_out += batch.left_out
            yield batch
        if left_out and writers.takes_array(self.target):
            warn(f"the array has no result for row {listing(left_out)}, so later ones move up.")

    def write_table(
        self,
        rows: Input,
        header: list[str] | None,
        blocks: Iterable[TableBlock],
        passed: Iterable[int],
    ) -> str:
        """Write a table in the manner of the input. The columns at `passed` come from that."""
        as_read = set(passed) if rows.is_text else set()
        return write_table(self.target, header, blocks, rows.decimal, rows.stored, as_read)
