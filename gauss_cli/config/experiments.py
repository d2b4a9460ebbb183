"""The three kinds of experiment. Each key has its default, its check and its line of reference."""

import re
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

from pydantic import AfterValidator, Field, NonNegativeInt, model_validator

from gauss_cli.config.slurm import Slurm
from gauss_cli.core import limits
from gauss_cli.core.errors import suggestion
from gauss_cli.core.models.patch_shape import PatchShape, bands_of, shape_of_rows
from gauss_cli.core.settings.options import Options
from gauss_cli.images.options import Images, Patches, Vectors
from gauss_cli.methods import registry
from gauss_cli.methods.bases.options import Basis, Exponent, IcaOptions
from gauss_cli.methods.classifiers.registry import CLASSIFIERS, PAPER_CLASSIFIERS
from gauss_cli.methods.lp.spec import LpOptions, specs_of_basis
from gauss_cli.methods.registry import AS_GIVEN, DEFAULT_LISTS
from gauss_cli.methods.spec import (
    CLASSIFICATION,
    DENSITY,
    PATCHES,
    ClassifierSpec,
    CustomModel,
    Entry,
    Spec,
    Takes,
    with_options_of,
)
from gauss_cli.storage.data_section import Data, exactly_one
from gauss_cli.tables.options import Dataset

Item = TypeVar("Item")
Distinct = Annotated[list[Item], AfterValidator(lambda items: list(dict.fromkeys(items)))]
DEFAULT_FOLDS = 5


class Sweep(Options):
    """The grid of p for `sweep-p`."""

    p: Distinct[Exponent] = Field(
        [0.3, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0, 3.0],
        description="The grid of p. An empty list leaves the sweep out of `run`.",
    )


class Experiment(Options):
    """What all kinds share. `config_class` adds each model's section of options.

    A kind also has `data`, its sections that say what the rows are, and `stages`, the names of one
    split's stages in order.
    """

    # The keys that list names.
    name_lists: ClassVar[tuple[str, ...]] = ("models",)
    # The class that makes its report, and the table that every such report has.
    report: ClassVar[str]
    main_table: ClassVar[str] = "all"

    experiment: str
    seed: NonNegativeInt = Field(0, description="The seed of every random stream.")
    note: str = Field("", description="Text to show among the report's notes.")
    slurm: Slurm = Field(default_factory=Slurm)
    custom: dict[str, CustomModel] = Field({})

    @property
    def listed_names(self) -> list[str]:
        """All models, transforms and classifiers that are asked for."""
        return [name for key in self.name_lists for name in getattr(self, key)]

    def custom_basis_models(self) -> dict[str, Spec]:
        """The models of the user's own bases, by name."""
        return {}

    def known_models(self) -> dict[str, Spec]:
        """Every model that has a spec: ours, and then those of the user's own bases."""
        return registry.MODELS | self.custom_basis_models()

    def spec(self, name: str) -> Spec:
        """A model's spec, or one made up for a custom model."""
        if name not in self.custom:
            return self.known_models()[name]
        return Spec(
            name,
            self.custom[name].estimator,
            Takes.NUMBERS_AND_INDICATORS,
            compared_with=(registry.SIMPLEST_DENSITY,),
        )

    @property
    def has_folds(self) -> bool:
        """Whether the splits share out one set of tests, so that each depends on their number."""
        return getattr(self, "holdout", "").endswith("folds")

    def settings_for_model(self, name: str) -> Self:
        """The settings of one model's fit. Only a method that needs the checks gets them here."""
        is_needless = getattr(self, "checks", False) and not self.spec(name).needs_checks
        return self.model_copy(update={"checks": False}) if is_needless else self

    def entries(self) -> list[Entry]:
        """All built-in models and classifiers that are asked for."""
        known = self.known_models() | CLASSIFIERS
        return [known[name] for name in self.listed_names if name not in self.custom]

    @property
    def has_typed_model(self) -> bool:
        """Whether a listed model takes a table's cells, so that their types are to be found."""
        return any(isinstance(e, Spec) and e.takes is Takes.CELLS for e in self.entries())

    def in_report_order(self, names: list[str]) -> list[str]:
        """Ours as the registry has them, then the user's."""
        return sorted(
            names,
            key=[
                *(name for name in self.known_models() if name not in self.custom),
                *sorted(self.custom),
            ].index,
        )

    @classmethod
    def choices(cls, key: str, experiment: str) -> list[str]:
        """The built-in names that one of `name_lists` may hold."""
        return list(CLASSIFIERS) if key in ("classifiers", "peers") else registry.names(experiment)

    @model_validator(mode="after")
    def _known_names(self) -> Self:
        for name in self.custom:
            if "/" in name or name.strip(". ") == "":
                raise ValueError(f"custom: the name {name!r} is empty, or holds a /")
        for key in self.name_lists:
            choices = [
                *self.choices(key, self.experiment),
                *self.custom_basis_models(),
                *self.custom,
            ]
            if unknown := [name for name in getattr(self, key) if name not in choices]:
                advice = suggestion(unknown[0], choices)
                raise ValueError(f"{key}: {unknown[0]!r} is unknown. {advice}")
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """A class made by `config_class` has no name that a spawned worker could import."""
        return _restored, (self.plain(),)


def _splits(default: int, description: str) -> Any:
    return Field(default, ge=1, le=limits.SPLITS, description=f"Repetitions. {description}")


TABLE_SPLITS = "With folds the default is 5, and if all would be alike 1; `holdout: none` runs 1."
TABLE_HOLDOUT = (
    "`random` is stratified, and so are `folds`, of which there are `splits`. `second-half` trains "
    "on each class's first rows. `none` fits once on all rows and scores nothing."
)
TABLE_CHECKS = (
    "Whether `coupling` and `masked` check and calibrate themselves on held-out training rows, as "
    "they do in `gauss fit`."
)
TableHoldout = Literal["random", "folds", "second-half", "none"]


def has_one_split(dataset: Dataset, holdout: str) -> bool:
    """Whether every split has the same training and test rows."""
    return bool(dataset.test) or (holdout not in ("random", "folds") and not dataset.is_synthetic)


class PatchConfig(Experiment):
    """`experiment: patches`."""

    report = "gauss_cli.report.densities.of_patches:PatchReport"
    table: ClassVar[None] = None
    checks: ClassVar[bool] = False

    experiment: Literal["patches"] = Field(description="The kind of experiment.")
    splits: int = _splits(10, "With `vectors.test` the default is 1; `holdout: none` runs 1.")
    holdout: Literal["patches", "images", "image-folds", "validation", "none"] = Field(
        "patches",
        description="`patches` draws both sets from all images, as the paper does, unless there "
        "are `images.test_paths`. `images` tests on those, or else on a seeded quarter of the "
        "images. `image-folds` deals the images into `splits` test sets, 5 by default. "
        "`validation` tests on those that `images.validate_every` withholds. `none` fits "
        "once and scores nothing.",
    )
    models: Distinct[str] = Field(
        DEFAULT_LISTS[PATCHES], min_length=1, description="The models to fit."
    )
    compare_to: Literal["sinz-bethge-2008", "bsds300"] | None = Field(
        None, description="Show these published figures beside the results."
    )
    bases: dict[str, str] = Field(
        {},
        description="Your own filters: for a name, a `.npy`, `.npz`, `.mat` or `.h5` file with one "
        "filter a row. `mine` makes the models `mine` and `cmine`. Both are fitted, unless "
        "`models` lists just one of them.",
    )
    images: Images | None = None
    patches: Patches = Field(default_factory=Patches)
    vectors: Vectors | None = None
    ica: IcaOptions = Field(default_factory=IcaOptions)
    lp: LpOptions = Field(default_factory=LpOptions)
    sweep: Sweep = Field(default_factory=Sweep)

    @property
    def data(self) -> dict[str, Data]:
        """Images and their patches, or ready-made rows."""
        if self.images:
            return {"images": self.images, "patches": self.patches}
        return {"vectors": self.vectors} if self.vectors else {}

    @property
    def stages(self) -> list[str]:
        """The sweep only scores, and so needs test rows."""
        is_swept = self.holdout != "none" and self.sweep.p
        return ["extract-patches", "whiten", "fit-lp", *(["sweep-p"] if is_swept else [])]

    def custom_basis_models(self) -> dict[str, Spec]:
        """Two for each of `bases`."""
        return {spec.name: spec for name in self.bases for spec in specs_of_basis(name)}

    @property
    def given_bases(self) -> list[str]:
        """The bases that the listed models need besides the paper's three, which whiten.h5 has."""
        used = (self.spec(name).basis for name in self.in_report_order(self.models))
        return [name for name in dict.fromkeys(used) if name not in list(Basis)]

    @property
    def removes_dc(self) -> bool:
        """Whether each row's mean is left out of the models."""
        return self.vectors is None or self.vectors.remove_dc

    def patch_shape(self, size: int) -> PatchShape | None:
        """The shape of rows of so many values, if they are patches."""
        if self.vectors is None:
            side = self.patches.size
            return PatchShape(side, side, size // side**2)
        is_known = self.vectors.shape or self.removes_dc
        return shape_of_rows([size], self.vectors.shape) if is_known else None

    def dc_count(self, size: int) -> int:
        """How many DC coefficients such rows lose."""
        shape = self.patch_shape(size)
        return bands_of(shape) if self.removes_dc else 0

    @property
    def splits_are_identical(self) -> bool:
        """Whether every split has the same rows."""
        return bool(self.vectors and self.vectors.test)

    @model_validator(mode="after")
    def _fitting_keys(self) -> Self:
        exactly_one(self, "images", "vectors")
        for name in self.bases:
            if not re.fullmatch(r"\w[\w+-]*", name):
                raise ValueError(
                    f"bases: the name {name!r} may hold only letters, digits, _, + and -"
                )
        names = [name.casefold() for name in [*self.custom_basis_models(), *self.custom]]
        if self.bases and len(set(names)) < 2 * len(self.bases) + len(self.custom):
            raise ValueError(
                "bases: two models would have one name. A basis `x` takes `x` and `cx`"
            )
        if self.vectors and self.holdout in ("images", "image-folds"):
            raise ValueError(
                f"`holdout: {self.holdout}` needs images; for rows, give `vectors.test`"
            )
        if self.holdout == "image-folds" and self.images and self.images.test_paths:
            raise ValueError(
                "`holdout: image-folds` tests on every image, so list all under `paths`"
            )
        if self.holdout == "validation" and not (self.images and self.images.validate_every):
            raise ValueError("`holdout: validation` needs `images.validate_every`")
        if self.images and self.patches.flat == "keep" and not self.images.dither:
            raise ValueError("`patches.flat: keep` needs `images.dither`, for a finite density")
        return self


class DensityConfig(Experiment):
    """`experiment: density`."""

    report = "gauss_cli.report.densities.of_table:TableReport"
    stages: ClassVar = ["extract-patches", "whiten", "fit-lp"]

    experiment: Literal["density"] = Field(description="The kind of experiment.")
    splits: int = _splits(5, TABLE_SPLITS)
    holdout: TableHoldout = Field("random", description=TABLE_HOLDOUT)
    models: Distinct[str] = Field(
        DEFAULT_LISTS[DENSITY], min_length=1, description="The models to fit."
    )
    checks: bool = Field(True, description=TABLE_CHECKS)
    table: Dataset
    ica: IcaOptions = Field(default_factory=IcaOptions)

    compare_to: ClassVar[None] = None
    bases: ClassVar[dict[str, str]] = {}
    given_bases: ClassVar[list[str]] = []
    removes_dc: ClassVar[bool] = False
    images: ClassVar[None] = None
    vectors: ClassVar[None] = None

    @property
    def data(self) -> dict[str, Data]:
        """The one table."""
        return {"table": self.table}

    def patch_shape(self, size: int) -> PatchShape | None:
        """A table's rows are no patches."""
        return None

    def dc_count(self, size: int) -> int:
        """0, since a table's rows keep their means."""
        return 0

    @property
    def splits_are_identical(self) -> bool:
        """Whether every split has the same rows."""
        return has_one_split(self.table, self.holdout)


class ClassificationConfig(Experiment):
    """`experiment: classification`."""

    name_lists = ("transforms", "classifiers", "peers")
    report = "gauss_cli.report.classes.tables:ClassReport"
    main_table = "errors"
    bases: ClassVar[dict[str, str]] = {}

    experiment: Literal["classification"] = Field(description="The kind of experiment.")
    splits: int = _splits(30, TABLE_SPLITS)
    holdout: TableHoldout = Field("random", description=TABLE_HOLDOUT)
    transforms: Distinct[str] = Field(
        DEFAULT_LISTS[CLASSIFICATION],
        min_length=1,
        description="O is the data as given; `power` and `quantile` are scikit-learn's.",
    )
    classifiers: Distinct[str] = Field(
        list(PAPER_CLASSIFIERS),
        min_length=1,
        description="W is the nearest mean, L is LDA, nL is QDA and P is a perceptron. `own` is "
        "the transform's own rule, as `gauss predict` applies it.",
    )
    peers: Distinct[str] = Field([], description="Further classifiers, which run on O alone.")
    checks: bool = Field(True, description=TABLE_CHECKS)
    compare_to: Literal["condurache-mertins-2013"] | None = Field(
        None, description="Show this paper's figures beside the results on its three data sets."
    )
    datasets: dict[str, Dataset] = Field(min_length=1)

    @property
    def data(self) -> dict[str, Data]:
        """Each data set."""
        return {f"datasets.{name}": dataset for name, dataset in self.datasets.items()}

    @property
    def stages(self) -> list[str]:
        """Classifying needs test rows."""
        return ["elastic-gaussianize", *([] if self.holdout == "none" else ["classify"])]

    @property
    def maps(self) -> list[str]:
        """The transforms that change the rows."""
        return [name for name in self.transforms if name != AS_GIVEN]

    @property
    def splits_are_identical(self) -> bool:
        """Whether every split has the same rows, in all data sets."""
        return all(has_one_split(dataset, self.holdout) for dataset in self.datasets.values())

    def classifier(self, name: str) -> ClassifierSpec:
        """A classifier's spec, or one made up for a custom classifier."""
        if name not in self.custom:
            return CLASSIFIERS[name]
        return ClassifierSpec(name, self.custom[name].estimator)

    def classifiers_after(self, transform: str) -> list[str]:
        """The classifiers that are scored after a transform."""
        return list(
            dict.fromkeys(self.classifiers + ([] if transform in self.maps else self.peers))
        )

    def scored_transforms(self) -> list[str]:
        """The rows as given, whether or not they were asked for, and then the maps."""
        return [AS_GIVEN, *sorted(self.maps)]


# The two kinds whose stages are those of patches.
ModelsConfig = PatchConfig | DensityConfig
Config = ModelsConfig | ClassificationConfig
KINDS: dict[str, type[Config]] = {
    PATCHES: PatchConfig,
    DENSITY: DensityConfig,
    CLASSIFICATION: ClassificationConfig,
}


def config_class(experiment: str) -> type[Config]:
    """An experiment's keys, with those of all models and classifiers that it may list."""
    kind = KINDS[experiment]
    known = registry.MODELS | CLASSIFIERS
    names = [name for key in kind.name_lists for name in kind.choices(key, experiment)]
    return with_options_of([known[name] for name in names], kind)


def _restored(values: dict[str, Any]) -> Config:
    return config_class(values["experiment"]).model_validate(values)
