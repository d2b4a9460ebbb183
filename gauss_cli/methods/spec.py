"""Describes models and classifiers without importing them.

No spec imports a numerical library, so that `status` and an idle `run` stay quick.
"""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from pydantic import Field, create_model

from gauss_cli.core.settings.options import Options
from gauss_cli.methods.bases.options import Basis

if TYPE_CHECKING:
    from gauss_cli.core.models.protocols import Trained
    from gauss_cli.methods.classifiers.prediction import Prediction

FitFunction = Callable[..., "Trained"]
ClassifierFunction = Callable[..., "Prediction"]
Function = TypeVar("Function", bound=Callable[..., object], covariant=True)

PATCHES = "patches"
DENSITY = "density"
CLASSIFICATION = "classification"


class Takes(Enum):
    """The kind of training data that a model's fit receives."""

    # `LabelledRows` of the numeric columns. The 0/1 columns of categories bypass the model.
    NUMBERS = auto()
    # `LabelledRows` of the numeric columns and the 0/1 columns of categories.
    NUMBERS_AND_INDICATORS = auto()
    # `WhitenedRows`, of patches or of a table without classes.
    WHITENED_ROWS = auto()
    # `WhitenedRows`, but only of patches whose mean (DC) is removed.
    PATCHES = auto()
    # `TypedRows`: one number or category index per feature, with missing values.
    CELLS = auto()
    # `TrainingImages`: whole images of 8 or 16 bits.
    IMAGES = auto()


# The kinds of experiment that can use a model, by the data that it takes.
EXPERIMENTS = {
    Takes.NUMBERS: (CLASSIFICATION,),
    Takes.NUMBERS_AND_INDICATORS: (CLASSIFICATION, DENSITY),
    Takes.WHITENED_ROWS: (PATCHES, DENSITY),
    Takes.PATCHES: (PATCHES,),
    Takes.CELLS: (CLASSIFICATION, DENSITY),
    Takes.IMAGES: (),
}


@dataclass(frozen=True)
class Statistic:
    """A column of a report's table. Its `note` goes into the caption if the column has values."""

    key: str
    header: str
    digits: int
    with_sd: bool = False
    note: str = ""


LAYERS = Statistic("layers", "Layers", 1, with_sd=True)
SECONDS = Statistic("seconds", "Seconds", 2, note="Seconds are for one fit.")


@dataclass(frozen=True)
class Summary:
    """A report's table of the statistics that a model's fits return."""

    name: str
    title: str
    shown: tuple[Statistic, ...]
    keys: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        """The columns of tables/NAME.csv: the `keys`, or else those that the report shows."""
        return list(self.keys or (statistic.key for statistic in self.shown))


@dataclass(frozen=True)
class Entry(Generic[Function]):
    """A registry entry for a model or a classifier.

    Attributes:
        name: Its name in configs, tables and files.
        load_function: Imports and returns its function, which takes the groups of `options` as
            its last arguments. The import is deferred, since it loads numerical libraries.
        title: A short description for readers.
        options: Its config sections, by name. No other setting makes its results stale.
        revision: Raise it with any change of method that should make stored results stale.
        summary: Its table in reports.
    """

    name: str
    load_function: Callable[[], Function]
    _: KW_ONLY
    title: str = ""
    options: dict[str, type[Options]] = field(default_factory=dict)
    revision: int = 1
    summary: Summary | None = None

    def options_in(self, config: Options) -> list[Options]:
        """The entry's groups of options, taken from a config that has their sections."""
        return [getattr(config, section) for section in self.options]


@dataclass(frozen=True)
class Spec(Entry[FitFunction]):
    """A model's registry entry. Its function(training, rng, *options) returns a `Trained`.

    Attributes:
        basis: The name of the filters that it starts from, if it takes any.
        compared_with: The models that reports test it against.
        colour: Its colour in every figure. By default it is derived from the name.
        is_invertible: Whether it has an inverse, a density and samples.
        is_extension: Whether it is an addition to the first paper's table.
        restores: Whether it can denoise and inpaint images.
        needs_checks: Whether the held-out checks are part of the method. Then experiments run them
           too, and they set the scale of a flow's output.
    """

    takes: Takes
    _: KW_ONLY
    basis: str = Basis.SYM
    compared_with: tuple[str, ...] = ()
    colour: str | None = None
    is_invertible: bool = True
    is_extension: bool = False
    restores: bool = False
    needs_checks: bool = False

    @property
    def learns_classes(self) -> bool:
        """Whether the model can be fitted with class labels."""
        return self.takes not in (Takes.WHITENED_ROWS, Takes.PATCHES, Takes.IMAGES)


@dataclass(frozen=True, kw_only=True)
class ClassifierSpec(Entry[ClassifierFunction]):
    """A classifier's registry entry. Its function(data, *options) returns a `Prediction`.

    Attributes:
        is_judge: Whether it assumes Gaussian classes, so that a report's verdict rests on it.
        is_baseline: Whether a report compares with its result on the untransformed rows.
        gains_from_rescaling: Whether a mere change of units can help it.
        uses_the_models_classes: Whether it uses the transform's own class model, if there is one.
    """

    is_judge: bool = False
    is_baseline: bool = False
    gains_from_rescaling: bool = False
    uses_the_models_classes: bool = False


def summaries(entries: Iterable[Entry]) -> list[Summary]:
    """The distinct summary tables of some registry entries."""
    return list(dict.fromkeys(entry.summary for entry in entries if entry.summary))


Kind = TypeVar("Kind", bound=Entry)


class Registry(dict[str, Kind]):
    """Registry entries by name, in the order in which reports list them."""

    def register(self, folder: str) -> None:
        """Register the `SPECS` of a package's spec.py."""
        self.update({spec.name: spec for spec in resolve_name(f"{folder}.spec:SPECS")})


class CustomModel(Options):
    """A user's scikit-learn estimator."""

    estimator: str = Field(
        pattern=r"^[A-Za-z]\w*(\.\w+)*:[A-Za-z]\w*$",
        description="A scikit-learn estimator's class, as `module:Class`.",
    )
    params: dict[str, Any] = Field({}, description="The keyword arguments of the estimator.")

    def load_class(self) -> Any:
        """Import and return the estimator's class."""
        return resolve_name(self.estimator)

    @property
    def is_from_scikit_learn(self) -> bool:
        """Whether the estimator is part of scikit-learn, so that importing it is safe."""
        return self.estimator.replace(":", ".").split(".")[0] == "sklearn"


OptionsType = TypeVar("OptionsType", bound=Options)


def with_options_of(entries: list[Entry], options_class: type[OptionsType]) -> type[OptionsType]:
    """Subclass `options_class`, adding a config section for each of the entries' option groups."""
    sections = {name: group for entry in entries for name, group in entry.options.items()}
    return _with_sections(options_class, tuple(sections.items()))


@cache
def _with_sections(
    options_class: type[Options], sections: tuple[tuple[str, type[Options]], ...]
) -> Any:
    fields: dict[str, Any] = {name: (kind, Field(default_factory=kind)) for name, kind in sections}
    return create_model(options_class.__name__, __base__=options_class, **fields)
