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
        raise ValueError(f"{text!r} is not a type. {suggestion(name, TYPE_NAMES)}".rstrip("."))
    if spelling and (name != "date" or "%" not in spelling):
        raise ValueError(f"{text!r} is not a type. Only a date takes a format, as in date:%d.%m.%Y")
    return f"{name}:{spelling.strip()}" if spelling else name


ColumnType = Annotated[str, AfterValidator(_column_type)]


class TableLayout(Options):
    """The settings of a table's file layout: header, delimiter, number format and encoding."""

    header: bool | None = Field(
        None, description="Whether the table has a header row. By default this is detected."
    )
    delimiter: str | None = Field(
        None,
        pattern=r"^(.|tab|whitespace)$",
        description="The delimiter: one character, `tab` or `whitespace`. By default it is "
        "detected.",
    )
    decimal: Literal[".", ","] | None = Field(
        None,
        description="The decimal separator. By default it is detected, unless that is ambiguous.",
    )
    thousands: Literal[".", ",", " ", "'"] | None = Field(
        None, description="The thousands separator, if numbers have one."
    )
    encoding: str = Field(UTF_8, description="A text file's encoding, such as `cp1252`.")
    sheet: str | None = Field(
        None, description="The sheet to read, in a workbook with several tables."
    )
    missing_marks: list[str] | None = Field(
        None,
        description="The missing-value markers, besides an empty cell. The default is ?, NA, "
        "N/A, #N/A, NaN, null, a dash and a full stop.",
    )


class TableReading(TableLayout):
    """The settings for the roles and types of a table's columns, and for its missing values."""

    label: int | str | None = Field(
        None,
        description="The class label column, by name or by position from 0. By default it is the "
        "one column that holds text or is named label, class or target, or else y.",
    )
    drop: list[int | str] = Field([], description="Columns that are not features.")
    categorical: list[int | str] | Literal["auto"] | None = Field(
        None,
        description="The categorical columns, or `auto` for every text column. ARFF's nominal "
        "attributes are always categorical, unless they look like numbers and a list omits them.",
    )
    types: dict[str, ColumnType] = Field(
        {},
        description="Column types by name: `number`, `integer`, `category`, `boolean`, `id`, "
        "`time`, `duration`, `date`, or a date format such as `date:%d.%m.%Y`. With this key, or "
        "if `masked` is listed, the other columns' types are inferred.",
    )
    group: int | str | None = Field(
        None,
        description="A grouping column. Rows with the same value are never split between "
        "training and test.",
    )
    missing: Literal["refuse", "drop", "impute"] = Field(
        "refuse",
        description="What to do with a row that has a missing value. `impute` uses the training "
        "median or the most frequent category, except that `masked` models missing values itself.",
    )
    label_case: Literal["keep", "ignore"] | None = Field(
        None, description="Whether labels that differ only in case are two classes or one."
    )
    relabel: dict[str, str] = Field(
        {}, description="New names for labels. Labels that get the same name are merged."
    )
    rare_classes: Literal["refuse", "drop"] = Field(
        "refuse", description="What to do with a class that has fewer than two training rows."
    )

    @property
    def target_column(self) -> int | str | None:
        """The regression target's column. Experiments have none."""
        return None


BundledName = Literal["iris", "wine", "breast-cancer", "digits"]
SyntheticName = Literal[
    "linear", "nonlinear", "nonlinear-4d", "nonlinear-6d", "moons", "warped-15d", "warped-30d"
]


class Dataset(TableReading, Data):
    """The settings of one table in an experiment, from a file or built in."""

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
        description="The table's file: CSV or other text, possibly compressed; Parquet, Excel, "
        "ARFF or `.npz`.",
    )
    builtin: Literal[BundledName, SyntheticName] | None = Field(
        None, description="The name of a built-in data set, in place of `path`."
    )
    rows: int | None = Field(
        None,
        ge=8,
        le=limits.TABLE_ROWS,
        description="The number of rows of a synthetic set, including test rows.",
    )
    train_fraction: Fraction = Field(
        0.5, description="The fraction of each class that is used for training."
    )
    max_train: int | None = Field(
        None, ge=8, description="The maximum number of training rows. Any more are left out."
    )
    test: str | None = Field(
        None, description="A separate file of test rows. All of `path` is then used for training."
    )
    if_missing: str = Field("", description="A hint to show if the table's file is missing.")

    def files(self) -> dict[str, list[NamedFile]]:
        """The table's file and any test file. A built-in set has none."""
        return one_file_each({"path": self.path, "test": self.test}, self.if_missing)

    @property
    def is_synthetic(self) -> bool:
        """Whether the data set is generated afresh for each split."""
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
