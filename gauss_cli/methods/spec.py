"""How a model or a classifier is described without importing it.

No spec imports a numerical library, so that `status` and an idle `run` stay quick.
"""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
from functools import cache
from pkgutil import resolve_name
from typing import Any, TypeVar

from pydantic import Field, create_model

from gauss_cli.core.settings.options import Options
from gauss_cli.methods.bases.options import Basis

PATCHES = "patches"
DENSITY = "density"
CLASSIFICATION = "classification"


class Takes(Enum):
    """What a model's fit is given."""

    # `LabelledRows` of the numeric columns. The 0/1 columns of categories go around the model.
    NUMBERS = auto()
    # `LabelledRows` with those columns too.
    NUMBERS_AND_INDICATORS = auto()
    # `WhitenedRows`, of patches or of a table without classes.
    WHITENED_ROWS = auto()
    # The same, but only of patches without DC.
    PATCHES = auto()
    # `TypedRows`: a cell for each feature, with its gaps.
    CELLS = auto()


# The experiments in which a model may stand follow from that.
EXPERIMENTS = {
    Takes.NUMBERS: (CLASSIFICATION,),
    Takes.NUMBERS_AND_INDICATORS: (CLASSIFICATION, DENSITY),
    Takes.WHITENED_ROWS: (PATCHES, DENSITY),
    Takes.PATCHES: (PATCHES,),
    Takes.CELLS: (CLASSIFICATION, DENSITY),
}


@dataclass(frozen=True)
class Statistic:
    """A column of a report's table. Its `note` is in the caption if it has any value."""

    key: str
    header: str
    digits: int
    with_sd: bool = False
    note: str = ""


LAYERS = Statistic("layers", "Layers", 1, with_sd=True)
SECONDS = Statistic("seconds", "Seconds", 2, note="Seconds are for one fit.")


@dataclass(frozen=True)
class Summary:
    """A report's table of what each fit says of itself."""

    name: str
    title: str
    shown: tuple[Statistic, ...]
    keys: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        """The columns of tables/NAME.csv: the `keys`, or else what is shown."""
        return list(self.keys or (statistic.key for statistic in self.shown))


@dataclass(frozen=True)
class Entry:
    """What models and classifiers have in common.

    Attributes:
        name: What configs, tables and files call it.
        function: `module:function`. It gets the groups of `options` as its last arguments.
        title: A few words for readers.
        options: Its config sections, by name. No other setting makes it stale.
        revision: Raise it with any change of method that should make stored results stale.
        summary: Its table in reports.
    """

    name: str
    function: str
    _: KW_ONLY
    title: str = ""
    options: dict[str, type[Options]] = field(default_factory=dict)
    revision: int = 1
    summary: Summary | None = None

    def imported(self) -> Callable[..., Any]:
        """Its function."""
        return resolve_name(self.function)

    def options_in(self, config: Options) -> list[Options]:
        """Its groups of options, from a config that has their sections."""
        return [getattr(config, section) for section in self.options]


@dataclass(frozen=True)
class Spec(Entry):
    """A model. Its function(training, rng, *options) returns a `Trained`.

    Attributes:
        basis: The name of the filters that it starts from, if it takes one.
        compared_with: The models that it is tested against.
        colour: Its colour in every figure. By default its name decides.
        is_invertible: Whether it has an inverse, a density and samples.
        is_extension: Whether it goes past the first paper, in that paper's table.
        restores: Whether it can denoise and fill images.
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
        """Whether it can be fitted with labels."""
        return self.takes not in (Takes.WHITENED_ROWS, Takes.PATCHES)


@dataclass(frozen=True, kw_only=True)
class ClassifierSpec(Entry):
    """A classifier. Its function(trial, *options) returns a `Prediction`.

    Attributes:
        is_judge: Whether Gaussianization is meant for it, so that verdicts rest on it.
        is_yardstick: Whether findings compare with it on the rows as given, as with a peer.
        gains_from_rescaling: Whether a mere change of units can help it.
        uses_the_models_classes: Whether a transform's own classes decide, where it has any.
    """

    is_judge: bool = False
    is_baseline: bool = False
    gains_from_rescaling: bool = False
    uses_the_models_classes: bool = False


def summaries(entries: Iterable[Entry]) -> list[Summary]:
    """The entries' summaries, each once."""
    return list(dict.fromkeys(entry.summary for entry in entries if entry.summary))


Kind = TypeVar("Kind", bound=Entry)


class Registry(dict[str, Kind]):
    """Entries by name, in the order of tables."""

    def register(self, folder: str) -> None:
        """Add the `SPECS` of a folder's spec.py."""
        self.update({spec.name: spec for spec in resolve_name(f"{folder}.spec:SPECS")})


class CustomModel(Options):
    """A user's scikit-learn estimator."""

    estimator: str = Field(
        pattern=r"^[A-Za-z]\w*(\.\w+)*:[A-Za-z]\w*$",
        description="A scikit-learn estimator's class, as `module:Class`.",
    )
    params: dict[str, Any] = Field({}, description="Its parameters.")

    @property
    def is_from_scikit_learn(self) -> bool:
        """Whether importing it runs no code of a stranger's."""
        return self.estimator.replace(":", ".").split(".")[0] == "sklearn"


OptionsType = TypeVar("OptionsType", bound=Options)


def with_options_of(entries: list[Entry], options_class: type[OptionsType]) -> type[OptionsType]:
    """A class of keys, with a section added for each group of the entries' options."""
    sections = {name: group for entry in entries for name, group in entry.options.items()}
    return _with_sections(options_class, tuple(sections.items()))


@cache
def _with_sections(
    options_class: type[Options], sections: tuple[tuple[str, type[Options]], ...]
) -> Any:
    fields: dict[str, Any] = {name: (kind, Field(default_factory=kind)) for name, kind in sections}
    return create_model(options_class.__name__, __base__=options_class, **fields)
