"""The settings that several parts share. A method's own are in its spec.py."""

from enum import StrEnum
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveInt, model_validator

from gauss_cli.core.errors import setting, suggestion

P_RANGE = (0.2, 4.0)
Exponent = Annotated[float, Field(ge=P_RANGE[0], le=P_RANGE[1])]
Sides = Annotated[list[PositiveInt], Field(min_length=2, max_length=3)]
TYPE_NAMES = ("number", "integer", "category", "boolean", "date", "id")


def _column_type(text: str) -> str:
    name, _, spelling = text.partition(":")
    if (name := name.strip().lower()) not in TYPE_NAMES:
        raise ValueError(f"{text!r} is no type. {suggestion(name, TYPE_NAMES)}".rstrip("."))
    if spelling and (name != "date" or "%" not in spelling):
        raise ValueError(f"{text!r} is no type. Only a date has a spelling, as in date:%d.%m.%Y")
    return f"{name}:{spelling.strip()}" if spelling else name


ColumnType = Annotated[str, AfterValidator(_column_type)]


class Basis(StrEnum):
    """The first paper's three whitenings."""

    HAD = "HAD"
    SYM = "SYM"
    ICA = "ICA"


class Options(BaseModel):
    """A group of settings that is checked once and never changes."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
    # Keys that came after the section's first release. At their defaults they make nothing stale.
    later_keys: ClassVar[set[str]] = set()

    def plain(self) -> dict[str, Any]:
        """As JSON's types, which is how settings are stored and compared."""
        return self.model_dump(mode="json")


def flattened(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested values by their dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= (
            flattened(value, f"{prefix}{key}.")
            if isinstance(value, dict)
            else {prefix + key: value}
        )
    return flat


class ImageLayout(Options):
    """How an array file holds an image."""

    key: str | None = Field(
        None, description="The array's name, in a `.mat`, `.npz` or `.h5` file that has several."
    )
    band_axis: int | None = Field(
        None,
        ge=-3,
        le=2,
        description="An array's band axis. By default the last, if that is clear.",
    )
    shape: tuple[PositiveInt, PositiveInt] | None = Field(
        None, description="[height, width], for arrays that hold each band as one flat vector."
    )


class Preprocessing(ImageLayout):
    """How an image's pixels become the values of its patches. A model keeps this."""

    bands: Literal["mean", "keep"] = Field(
        "mean", description="Whether patches keep their colours or bands, or are made grey."
    )
    grey: Literal["mean", "luma"] = Field(
        "mean", description="How bands become one: their mean, or rounded Rec. 601 luma."
    )
    dither: Literal["gaps", "patches"] | bool = Field(
        True,
        description="Noise for whole-number pixels. `true` adds U[0, 1) to the image, `patches` "
        "adds it afresh to each patch, and `gaps` fills the gaps between the image's grey levels.",
    )
    offset: float = Field(0.0, description="Added to every pixel before the log.")
    scale: float = Field(1.0, gt=0, description="Pixels are divided by this, after the noise.")
    intensity: Literal["linear", "log"] = Field("linear", description="`log` takes logarithms.")
    standardize: bool = Field(
        True, description="Give each image mean 0 and variance 1, over all its bands."
    )

    @model_validator(mode="after")
    def _grey_or_not(self) -> Self:
        if self.bands == "keep" and self.grey == "luma":
            raise ValueError("give `bands: keep` or `grey: luma`, not both")
        return self

    def kept(self) -> "Preprocessing":
        """These keys alone, of a section that has more."""
        return Preprocessing(**{key: getattr(self, key) for key in Preprocessing.model_fields})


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
    encoding: str = Field("utf-8-sig", description="A text file's encoding, such as `cp1252`.")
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
        description="Columns' types: `number`, `integer`, `category`, `boolean`, `id`, `date`, or "
        "a date's spelling such as `date:%d.%m.%Y`. With this key, or where `masked` is listed, "
        "the other columns' types are found from their cells.",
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


class CustomModel(Options):
    """A user's scikit-learn estimator."""

    estimator: str = Field(
        pattern=r"^[A-Za-z]\w*(\.\w+)*:[A-Za-z]\w*$",
        description="A scikit-learn estimator's class, as `module:Class`.",
    )
    params: dict[str, Any] = Field({}, description="Its parameters.")

    @property
    def is_scikit_learns(self) -> bool:
        """Whether importing it runs no code of a stranger's."""
        return self.estimator.replace(":", ".").split(".")[0] == "sklearn"


class IcaOptions(Options):
    """The fit of the ICA basis."""

    start: Literal["SYM", "fastica"] = Field(
        "SYM", description="The first rotation. The paper starts from FastICA, which is slower."
    )
    p: Exponent = Field(0.8, description="The exponent of the cost that ICA minimises.")
    tolerance: float = Field(
        1e-4, gt=0, description="Stop when iterations lower the cost by less than this fraction."
    )
    max_iterations: int = Field(300, ge=1, description="Stop here, with a warning.")


class FitKeys(TableReading):
    """The settings of one fit, besides a section for each of its model's groups of options."""

    # None keeps the gaps, for the model to deal with.
    missing: Literal["refuse", "drop", "impute"] | None = None  # type: ignore[assignment]
    target: int | str | None = None
    remove_dc: bool | None = None
    shape: Sides | None = None
    checks: bool = True
    ica: IcaOptions = Field(default_factory=IcaOptions)

    @property
    def target_column(self) -> int | str | None:
        """The number to predict."""
        return self.target

    @model_validator(mode="after")
    def _one_answer(self) -> Self:
        if self.label is not None and self.target is not None:
            raise ValueError(f"give {setting('label')} or {setting('target')}, not both")
        return self
