"""The configs of the three kinds of experiment, with each key's default, checks and description."""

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
from gauss_cli.methods.bases.options import Basis, CustomBasis, Exponent, IcaOptions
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
    """The grid of exponents p for the stage `sweep-p`."""

    p: Distinct[Exponent] = Field(
        [0.3, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0, 3.0],
        description="The exponents p to score. An empty list leaves the sweep out of `run`.",
    )


class Experiment(Options):
    """The keys that all kinds of experiment share. `config_class` adds each model's options.

    Each subclass also has `data`, its sections that specify the input, and `stages`, the names of
    one split's stages in order.
    """

    # The keys whose values are lists of model names.
    name_lists: ClassVar[tuple[str, ...]] = ("models",)
    # The class that builds the report, and the table that every such report has.
    report: ClassVar[str]
    main_table: ClassVar[str] = "all"

    experiment: str
    seed: NonNegativeInt = Field(0, description="The seed of every random stream.")
    note: str = Field("", description="Text to show among the report's notes.")
    slurm: Slurm = Field(default_factory=Slurm)
    custom: dict[str, CustomModel] = Field({})

    @property
    def listed_names(self) -> list[str]:
        """The names of all models, transforms and classifiers that the config lists."""
        return [name for key in self.name_lists for name in getattr(self, key)]

    def custom_basis_models(self) -> dict[str, Spec]:
        """The specs of the models that use the user's own filters (`bases`), by name."""
        return {}

    def known_models(self) -> dict[str, Spec]:
        """The specs of all built-in models, and then of those with the user's own filters."""
        return registry.MODELS | self.custom_basis_models()

    def spec(self, name: str) -> Spec:
        """A model's spec by name. A custom estimator gets a generic one."""
        if name not in self.custom:
            return self.known_models()[name]
        return Spec(
            name,
            self.custom[name].load_class,
            Takes.NUMBERS_AND_INDICATORS,
            compared_with=(registry.SIMPLEST_DENSITY,),
        )

    @property
    def has_folds(self) -> bool:
        """Whether the splits are cross-validation folds, which depend on the number of splits."""
        return getattr(self, "holdout", "").endswith("folds")

    def entries(self) -> list[Entry]:
        """The registry entries of all built-in models and classifiers that the config lists."""
        known = self.known_models() | CLASSIFIERS
        return [known[name] for name in self.listed_names if name not in self.custom]

    @property
    def has_typed_model(self) -> bool:
        """Whether a listed model takes mixed-type columns, so that types must be inferred."""
        return any(isinstance(e, Spec) and e.takes is Takes.CELLS for e in self.entries())

    def in_report_order(self, names: list[str]) -> list[str]:
        """Sort model names for reports: built-in ones in registry order, then custom ones."""
        return sorted(
            names,
            key=[
                *(name for name in self.known_models() if name not in self.custom),
                *sorted(self.custom),
            ].index,
        )

    @classmethod
    def choices(cls, key: str, experiment: str) -> list[str]:
        """The built-in names that the list `key` may hold in this kind of experiment."""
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
        """Pickle by value, since a spawned worker can't import a class that `config_class` made."""
        return _restored, (self.plain(),)


def _splits(default: int, description: str) -> Any:
    return Field(
        default,
        ge=1,
        le=limits.SPLITS,
        description=f"The number of train/test splits. {description}",
    )


TABLE_SPLITS = (
    "The default is 5 with folds, and 1 if all splits would be identical or with `holdout: none`."
)
TABLE_HOLDOUT = (
    "How test rows are chosen. `random` is a stratified random split, and `folds` is stratified "
    "cross-validation with `splits` folds. `second-half` trains on each class's first rows. "
    "`none` fits once to all rows and scores nothing."
)
TABLE_CHECKS = (
    "Whether `coupling` and `masked` check and calibrate themselves on held-out training rows, as "
    "they do in `gauss fit`."
)
TableHoldout = Literal["random", "folds", "second-half", "none"]


def has_one_split(dataset: Dataset, holdout: str) -> bool:
    """Whether every split of a data set has the same training and test rows."""
    return bool(dataset.test) or (holdout not in ("random", "folds") and not dataset.is_synthetic)


class PatchConfig(Experiment):
    """The config of `experiment: patches`, which compares densities of image patches."""

    report = "gauss_cli.report.densities.of_patches:PatchReport"
    table: ClassVar[None] = None
    checks: ClassVar[bool] = False

    experiment: Literal["patches"] = Field(description="The kind of experiment.")
    splits: int = _splits(10, "The default is 1 with `vectors.test` or `holdout: none`.")
    holdout: Literal["patches", "images", "image-folds", "validation", "none"] = Field(
        "patches",
        description="How test patches are chosen. `patches` draws both sets from all images, as "
        "the paper does, unless there are `images.test_paths`. `images` tests on those, or else "
        "on a random quarter of the images. `image-folds` cross-validates over images in "
        "`splits` folds, 5 by default. `validation` tests on the images that "
        "`images.validate_every` withholds. `none` fits once and scores nothing.",
    )
    models: Distinct[str] = Field(
        DEFAULT_LISTS[PATCHES], min_length=1, description="The models to fit."
    )
    compare_to: Literal["sinz-bethge-2008", "bsds300"] | None = Field(
        None, description="Show these published figures beside the results."
    )
    bases: dict[str, CustomBasis] = Field(
        {},
        description="Your own filters. Each name maps to a file, or to its `path` and `whiten`. "
        "The name `mine` defines the models `mine` and `cmine`. Both are fitted, unless `models` "
        "lists just one of them.",
    )
    images: Images | None = None
    patches: Patches = Field(default_factory=Patches)
    vectors: Vectors | None = None
    ica: IcaOptions = Field(default_factory=IcaOptions)
    lp: LpOptions = Field(default_factory=LpOptions)
    sweep: Sweep = Field(default_factory=Sweep)

    @property
    def data(self) -> dict[str, Data]:
        """The sections that specify the input: `images` and `patches`, or `vectors`."""
        if self.images:
            return {"images": self.images, "patches": self.patches}
        return {"vectors": self.vectors} if self.vectors else {}

    @property
    def stages(self) -> list[str]:
        """The names of a split's stages. `sweep-p` only scores, so it needs test rows."""
        is_swept = self.holdout != "none" and self.sweep.p
        return ["extract-patches", "whiten", "fit-lp", *(["sweep-p"] if is_swept else [])]

    def custom_basis_models(self) -> dict[str, Spec]:
        """The specs of the two models, without and with gain control, of each of `bases`."""
        return {spec.name: spec for name in self.bases for spec in specs_of_basis(name)}

    @property
    def given_bases(self) -> list[str]:
        """The bases that the listed models need besides SYM, ICA and HAD, which whiten.h5 has."""
        used = (self.spec(name).basis for name in self.in_report_order(self.models))
        return [name for name in dict.fromkeys(used) if name not in list(Basis)]

    @property
    def removes_dc(self) -> bool:
        """Whether each row's mean is left out of the models."""
        return self.vectors is None or self.vectors.remove_dc

    def patch_shape(self, size: int) -> PatchShape | None:
        """The patch shape of rows with `size` values, or None if they are not patches."""
        if self.vectors is None:
            side = self.patches.size
            return PatchShape(side, side, size // side**2)
        is_known = self.vectors.shape or self.removes_dc
        return shape_of_rows([size], self.vectors.shape) if is_known else None

    def dc_count(self, size: int) -> int:
        """The number of DC (patch mean) coefficients removed from rows with `size` values."""
        shape = self.patch_shape(size)
        return bands_of(shape) if self.removes_dc else 0

    @property
    def splits_are_identical(self) -> bool:
        """Whether every split has the same training and test rows."""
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
                "bases: two models would have the same name. A basis `x` uses the names `x` and "
                "`cx`"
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
    """The config of `experiment: density`, which compares densities of one table."""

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
    bases: ClassVar[dict[str, CustomBasis]] = {}
    given_bases: ClassVar[list[str]] = []
    removes_dc: ClassVar[bool] = False
    images: ClassVar[None] = None
    vectors: ClassVar[None] = None

    @property
    def data(self) -> dict[str, Data]:
        """The sections that specify the input: only `table`."""
        return {"table": self.table}

    def patch_shape(self, size: int) -> PatchShape | None:
        """None, since a table's rows are not patches."""
        return None

    def dc_count(self, size: int) -> int:
        """0, since a table's rows keep their means."""
        return 0

    @property
    def splits_are_identical(self) -> bool:
        """Whether every split has the same training and test rows."""
        return has_one_split(self.table, self.holdout)


class ClassificationConfig(Experiment):
    """The config of `experiment: classification`, which compares class-wise transforms."""

    name_lists = ("transforms", "classifiers", "peers")
    report = "gauss_cli.report.classes.tables:ClassReport"
    main_table = "errors"
    bases: ClassVar[dict[str, CustomBasis]] = {}

    experiment: Literal["classification"] = Field(description="The kind of experiment.")
    splits: int = _splits(30, TABLE_SPLITS)
    holdout: TableHoldout = Field("random", description=TABLE_HOLDOUT)
    transforms: Distinct[str] = Field(
        DEFAULT_LISTS[CLASSIFICATION],
        min_length=1,
        description="The transforms to compare. O is the untransformed data, and `power` and "
        "`quantile` are scikit-learn's.",
    )
    classifiers: Distinct[str] = Field(
        list(PAPER_CLASSIFIERS),
        min_length=1,
        description="The classifiers to score after each transform. W is the nearest mean, L is "
        "LDA, nL is QDA and P is a perceptron. `own` is the transform's own classifier, which "
        "`gauss predict` uses.",
    )
    peers: Distinct[str] = Field(
        [],
        description="Further classifiers for comparison, which run only on the untransformed data.",
    )
    checks: bool = Field(True, description=TABLE_CHECKS)
    compare_to: Literal["condurache-mertins-2013"] | None = Field(
        None, description="Show this paper's figures beside the results on its three data sets."
    )
    datasets: dict[str, Dataset] = Field(min_length=1)

    @property
    def data(self) -> dict[str, Data]:
        """The sections that specify the input: one for each data set."""
        return {f"datasets.{name}": dataset for name, dataset in self.datasets.items()}

    @property
    def stages(self) -> list[str]:
        """The names of a split's stages. `classify` is left out if there are no test rows."""
        return ["elastic-gaussianize", *([] if self.holdout == "none" else ["classify"])]

    @property
    def maps(self) -> list[str]:
        """The listed transforms, without the identity O."""
        return [name for name in self.transforms if name != AS_GIVEN]

    @property
    def splits_are_identical(self) -> bool:
        """Whether every split has the same training and test rows, in all data sets."""
        return all(has_one_split(dataset, self.holdout) for dataset in self.datasets.values())

    def classifier(self, name: str) -> ClassifierSpec:
        """A classifier's spec by name. A custom estimator gets a generic one."""
        if name not in self.custom:
            return CLASSIFIERS[name]
        return ClassifierSpec(name, self.custom[name].load_class)

    def classifiers_after(self, transform: str) -> list[str]:
        """The classifiers that are scored after a transform."""
        return list(
            dict.fromkeys(self.classifiers + ([] if transform in self.maps else self.peers))
        )

    def scored_transforms(self) -> list[str]:
        """The transforms to score: always the identity O, and then the listed ones."""
        return [AS_GIVEN, *sorted(self.maps)]


# The two kinds of experiment that share the stages extract-patches, whiten and fit-lp.
ModelsConfig = PatchConfig | DensityConfig
Config = ModelsConfig | ClassificationConfig
KINDS: dict[str, type[Config]] = {
    PATCHES: PatchConfig,
    DENSITY: DensityConfig,
    CLASSIFICATION: ClassificationConfig,
}


def config_class(experiment: str) -> type[Config]:
    """The config class of an experiment, with a section for each model's options."""
    kind = KINDS[experiment]
    known = registry.MODELS | CLASSIFIERS
    names = [name for key in kind.name_lists for name in kind.choices(key, experiment)]
    return with_options_of([known[name] for name in names], kind)


def _restored(values: dict[str, Any]) -> Config:
    return config_class(values["experiment"]).model_validate(values)
