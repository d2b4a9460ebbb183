"""What a command on new rows was asked for: the model, its input and its output."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

from gauss_cli import saved
from gauss_cli.config.loading import checked
from gauss_cli.data.new_rows import Batch, batches_of
from gauss_cli.errors import InputError, about
from gauss_cli.io import atomic, sources, writers
from gauss_cli.io.arrays import open_rows
from gauss_cli.options import TableLayout
from gauss_cli.progress import metered


@dataclass(frozen=True)
class Input:
    """A file of rows. `features` are the places, among its `names`, of what the model reads."""

    batches: Iterator[Batch]
    names: list[str]
    has_header: bool
    features: list[int]
    ignored: frozenset[int] = frozenset()
    decimal: str = "."

    @property
    def others(self) -> list[int]:
        """The places of the columns that only pass through."""
        return sorted(set(range(len(self.names))) - set(self.features))


class Source:
    """A model, and a file of new rows for it. From a command's arguments and flags."""

    def __init__(
        self, model_file: Path, source: Path, model: str | None = None, **flags: Any
    ) -> None:
        self.fitted, self.model_file, self.source = (
            saved.read(model_file, model),
            model_file,
            source,
        )
        self.key, self.missing = flags.pop("key", None), flags.pop("missing", None)
        is_picture = source.suffix.lower() in sources.IMAGE_SUFFIXES - sources.ARRAY_SUFFIXES
        self.is_image = flags.pop("image", False) or is_picture or source.is_dir()
        self.layout = checked(TableLayout, flags)
        if not (self.is_image and source.is_dir()):
            self.source = sources.existing_file(str(source))

    def output(self, target: Path) -> Path:
        """The real place of an output, which must be neither the model nor the rows."""
        return atomic.named_output(target, [self.model_file, *sources.files_of(self.source)])

    def rows(self, mapped: bool = False, with_answer: bool = False) -> Input:
        """`mapped` rows are those that `apply` wrote, in which categories are already numbers.

        `with_answer` makes a table's label or target, if it has one, the last of the features.
        """
        schema, suffix = self.fitted.schema, self.source.suffix.lower()
        is_table_archive = suffix == ".npz" and schema.form.named and not self.key
        if suffix in sources.ARRAY_SUFFIXES and not is_table_archive:
            has_header = bool(schema.form.named or schema.form.categorical)
            batches = self._watched(self._array_batches(schema.keeps_cells and not mapped), mapped)
            return Input(batches, schema.coded_names, has_header, list(range(schema.width)))
        if self.missing == "impute" and (mapped or self.fitted.typical_size):
            raise InputError("gaps can be filled only in rows like those of a training table.")
        schema = schema.after_coding() if mapped else schema
        sheet = schema.form.open(self.source, self.layout)
        features = schema.form.find_in(sheet)
        if with_answer:
            schema, features = self.fitted.columns_in(sheet)
        batches = self._watched(batches_of(sheet, features, schema, self.missing), mapped)
        names, ignored = sheet.header or sheet.names, frozenset(sheet.ignored)
        return Input(batches, names, bool(sheet.header), features, ignored, sheet.decimal)

    def _array_batches(self, with_gaps: bool) -> Iterator[Batch]:
        stored, width = open_rows(self.source, self.key, "--key"), self.fitted.schema.width
        if prod(stored.shape[1:]) != width:
            advice = " If it is an image, add --image." if self.fitted.images else ""
            raise InputError(
                f"has shape {stored.shape}, but the model takes rows of {width} values.{advice}"
            )
        return (Batch(x, list(x.T)) for x in stored.row_blocks(with_gaps))

    def _watched(self, batches: Iterator[Batch], mapped: bool) -> Iterator[Batch]:
        for number, batch in enumerate(metered(batches, "rows", size=lambda b: len(b.x))):
            if number == 0 and not mapped:
                self.fitted.check_scale(batch.x[:, : self.fitted.schema.width])
            yield batch


class Request(Source):
    """The same, with a file to write."""

    def __init__(self, target: Path, **flags: Any) -> None:
        super().__init__(**flags)
        self.target = target

    @contextmanager
    def checked(self, suffixes: tuple[str, ...] = writers.SUFFIXES) -> Iterator[None]:
        """Check the output's path, and name the input in the messages inside."""
        writers.check_suffix(self.target, suffixes)
        self.target = self.output(self.target)
        with about(self.source):
            yield
