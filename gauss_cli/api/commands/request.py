"""The model, the input and the output of a command that applies a saved model to new data."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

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
from gauss_cli.tables.options import ColumnType, TableLayout
from gauss_cli.tables.writing import SUFFIXES, TableBlock, write_table


class InputSettings(TableLayout):
    """The flags that say how a command reads its new data.

    Attributes:
        key: The name of the array to read, in a file that has several.
        image: Whether an array file holds one image, rather than rows.
        missing: What to do with missing values. None does as in training.
        types: The formats of date columns, by column name.
    """

    key: str | None = None
    image: bool = False
    missing: Literal["refuse", "drop", "impute"] | None = None
    types: dict[str, ColumnType] = Field({})


@dataclass(frozen=True)
class Input:
    """An open file of new rows. `features` are the positions of the model's columns in `names`."""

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
        """The positions of the columns that the model ignores, which pass through to the output."""
        return sorted(set(range(len(self.names))) - set(self.features))


class Source:
    """A saved model, and a file of new data for it. `flags` are validated as `InputSettings`."""

    def __init__(
        self, model_file: Path, model: str | None, source: Path, flags: Mapping[str, object]
    ) -> None:
        self.fitted = saved.read(model_file, model)
        self.model_file = model_file
        self.settings = checked(InputSettings, dict(flags))
        self.is_image = self.settings.image or sources.is_surely_image(source)
        is_band_folder = self.is_image and source.is_dir()
        self.source = source if is_band_folder else sources.existing_file(str(source))
        self._latest_rows: Array | None = None

    def output(self, target: Path) -> Path:
        """Check that an output path is neither the model nor the input, and return it resolved."""
        return atomic.named_output(target, [self.model_file, *sources.files_of(self.source)])

    @contextmanager
    def named(self) -> Iterator[None]:
        """Prefix the block's messages with the input's name, and give overflows their file row."""
        with about(self.source):
            try:
                yield
            except RowOverflowError as error:
                if self._latest_rows is None:
                    raise
                raise RowOverflowError(error.index, self._latest_rows[error.index]) from error

    def rows(
        self, mapped: bool = False, with_outcome: bool = False, passes_totals: bool = True
    ) -> Input:
        """Open the input as batches of rows for the model.

        `mapped` rows are the output of `apply`, in which categories are already numbers.
        `with_outcome` adds the table's label or target, if it has one, as the last feature.
        """
        schema = self.fitted.schema
        suffix = self.source.suffix.lower()
        is_table_archive = suffix == ".npz" and schema.form.named and not self.settings.key
        if suffix in sources.ARRAY_SUFFIXES and not is_table_archive:
            has_header = bool(schema.form.named or schema.form.categorical)
            batches = self._watched(
                self._array_batches(schema.keeps_missing and not mapped), mapped
            )
            return Input(batches, schema.encoded_names, has_header, list(range(schema.width)))
        if self.settings.missing == "impute" and (mapped or not self.fitted.can_impute):
            raise InputError(
                "missing values can be imputed only in rows like those of a training table."
            )
        schema = schema.after_encoding() if mapped else schema
        sheet = schema.form.open(self.source, self.settings)
        features = schema.form.find_in(sheet)
        if with_outcome:
            schema, features = self.fitted.columns_in(sheet)
        settings = self.settings
        read = batches_of(sheet, features, schema, settings.missing, settings.types, passes_totals)
        batches = self._watched(read, mapped)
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

    def _array_batches(self, allow_nan: bool) -> Iterator[Batch]:
        stored = open_rows(self.source, self.settings.key, "--key")
        width = self.fitted.schema.width
        if prod(stored.shape[1:]) != width:
            advice = " If it is an image, add --image." if self.fitted.takes_images else ""
            raise InputError(
                f"has shape {stored.shape}, but the model takes rows of {width} values.{advice}"
            )
        shape = self.fitted.shape
        if shape and shape.bands > 1:
            # This refuses an array whose bands come first.
            shape_of_rows(stored.shape[1:], shape.sides)
        features = self.fitted.schema.columns
        return (Batch(x, list(x.T), features=features) for x in stored.row_blocks(allow_nan))

    def _watched(self, batches: Iterator[Batch], mapped: bool) -> Iterator[Batch]:
        """Pass batches through, with a progress report and a check of their scale."""
        waiting = list[Array]()
        is_first = True
        count = 0
        for batch in metered(batches, "Rows read", size=lambda b: len(b.x)):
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

    def __init__(
        self,
        model_file: Path,
        model: str | None,
        source: Path,
        target: Path,
        flags: Mapping[str, object],
    ) -> None:
        super().__init__(model_file, model, source, flags)
        self.target = target

    @contextmanager
    def checked(self, suffixes: tuple[str, ...] = SUFFIXES) -> Iterator[None]:
        """Check the output's path, and prefix the block's messages with the input's name."""
        writers.check_suffix(self.target, suffixes)
        self.target = self.output(self.target)
        with self.named():
            yield

    def _watched(self, batches: Iterator[Batch], mapped: bool) -> Iterator[Batch]:
        """Also warn of dropped rows if the output is an array, which can't show where they were."""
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
        """Write a table in the input's number format; columns at `passed` come from the input."""
        as_read = set(passed) if rows.is_text else set()
        return write_table(self.target, header, blocks, rows.decimal, rows.stored, as_read)
