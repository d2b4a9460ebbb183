"""The settings that say how a table is read."""

from typing import Annotated, ClassVar, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from gauss_cli.core import limits
from gauss_cli.core.errors import suggestion
from gauss_cli.core.settings.options import Options
from gauss_cli.storage.data_section import Data, Fraction, NamedFile, exactly_one, one_file_each

# With or without a byte-order mark.
UTF_8 = "utf-8-sig"
TYPE_NAMES = ("number", "integer", "category", "boolean", "date", "time", "duration", "id")


def _column_type(text: str) -> str:
    name, _, spelling = text.partition(":")
    name = name.strip().lower()
    if name not in TYPE_NAMES:
        raise ValueError(f"{text!r} is no type. {suggestion(name, TYPE_NAMES)}".rstrip("."))
    if spelling and (name != "date" or "%" not in spelling):
        raise ValueError(f"{text!r} is no type. Only a date has a spelling, as in date:%d.%m.%Y")
    return f"{name}:{spelling.strip()}" if spelling else name


ColumnType = Annotated[str, AfterValidator(_column_type)]


class TableLayout(Options):
    """How a file's cells are laid out."""

    header: bool | None = Field(
        None, description="Whether a row of names is above the data. By default, from the cells."
    )
    delimiter: str | None = Field(
        None,
        pattern=r"^(.|tab|whitespace)$",
        description="One character, `tab` or `whitespace`. By default, from the first rows.",
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark. By default from the first rows, if that is clear."
    )
    thousands: Literal[".", ",", " ", "'"] | None = Field(
        None, description="The mark that groups digits, if any."
    )
    encoding: str = Field(UTF_8, description="A text file's encoding, such as `cp1252`.")
    sheet: str | None = Field(None, description="The sheet, in a workbook with several tables.")
    missing_marks: list[str] | None = Field(
        None,
        description="What marks a gap besides an empty cell. By default ?, NA, N/A, #N/A, NaN, "
        "null, a dash and a full stop.",
    )


class TableReading(TableLayout):
    """What a table's columns mean, and what to do with its gaps."""

    label: int | str | None = Field(
        None,
        description="The class column, by name or by position from 0. By default the one column "
        "that holds text or is named label, class or target; failing that, y.",
    )
    drop: list[int | str] = Field([], description="Columns that are not features.")
    categorical: list[int | str] | Literal["auto"] | None = Field(
        None,
        description="Columns that hold categories, or `auto` for every text column. ARFF's "
        "nominals always do, unless they look like numbers and a list leaves them out.",
    )
    types: dict[str, ColumnType] = Field(
        {},
        description="Columns' types: `number`, `integer`, `category`, `boolean`, `id`, `time`, "
        "`duration`, `date`, or a date's spelling such as `date:%d.%m.%Y`. With this key, or "
        "where `masked` is listed, the other columns' types are found from their cells.",
    )
    group: int | str | None = Field(
        None, description="A column whose values never stand on both sides of a split."
    )
    missing: Literal["refuse", "drop", "impute"] = Field(
        "refuse",
        description="What to do with a row that lacks a value. `impute` fills in the training "
        "rows' median or commonest category, but `masked` keeps its gaps.",
    )
    label_case: Literal["keep", "ignore"] | None = Field(
        None, description="Whether labels that differ only in case are two classes or one."
    )
    relabel: dict[str, str] = Field({}, description="New names for labels, which may merge them.")
    rare_classes: Literal["refuse", "drop"] = Field(
        "refuse", description="What to do with a class that has fewer than two training rows."
    )

    @property
    def target_column(self) -> int | str | None:
        """The number to predict. Experiments have none."""
        return None


BundledName = Literal["iris", "wine", "breast-cancer", "digits"]
SyntheticName = Literal[
    "linear", "nonlinear", "nonlinear-4d", "nonlinear-6d", "moons", "warped-15d", "warped-30d"
]


class Dataset(TableReading, Data):
    """One table, from a file or built in."""

    place_keys: ClassVar = {"path", "test", "if_missing"}
    later_keys: ClassVar = {
        "missing_marks",
        "categorical",
        "types",
        "group",
        "relabel",
        "rare_classes",
        "max_train",
    }

    path: str | None = Field(
        None,
        description="A table: CSV or other text, compressed too; Parquet, Excel, ARFF, `.npz`.",
    )
    builtin: Literal[BundledName, SyntheticName] | None = Field(
        None, description="In place of `path`."
    )
    rows: int | None = Field(
        None, ge=8, le=limits.TABLE_ROWS, description="A synthetic set's rows, test rows included."
    )
    train_fraction: Fraction = Field(0.5, description="The share of each class that trains.")
    max_train: int | None = Field(
        None, ge=8, description="The most training rows. Those over it are left out."
    )
    test: str | None = Field(None, description="A table of test rows. Then all of `path` trains.")
    if_missing: str = Field("", description="What to tell a user who lacks this table.")

    def files(self) -> dict[str, list[NamedFile]]:
        """The table's file and any test file. A built-in set has none."""
        return one_file_each({"path": self.path, "test": self.test}, self.if_missing)

    @property
    def is_synthetic(self) -> bool:
        """Whether each split draws its own rows."""
        return self.builtin in get_args(SyntheticName)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        exactly_one(self, "path", "builtin")
        fields = type(self).model_fields
        usable = set(fields) - {"rows"} if self.path else {"builtin", "train_fraction", "max_train"}
        if self.is_synthetic:
            usable.add("rows")
        for key in sorted(fields.keys() - usable):
            if getattr(self, key) != fields[key].default:
                raise ValueError(f"`{key}` doesn't apply to {self.builtin or 'a file'}")
        return self
