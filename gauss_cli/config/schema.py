"""Every config key, with its default, its check and its line in the reference page."""

from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt, model_validator

from gauss_cli import limits
from gauss_cli.options import (
    CLASSIFIERS,
    PAPER_MODELS,
    ClassifierName,
    DivisiveOptions,
    ElasticOptions,
    Exponent,
    FilterOptions,
    FlowOptions,
    IcaOptions,
    ImageLayout,
    LpOptions,
    ModelName,
    Options,
    TableLayout,
    TransformName,
)

Item = TypeVar("Item")
Distinct = Annotated[list[Item], AfterValidator(lambda items: list(dict.fromkeys(items)))]
Fraction = Annotated[float, Field(gt=0, lt=1)]
Rectangle = tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt]
BundledName = Literal["iris", "wine", "breast-cancer"]
SyntheticName = Literal[
    "linear", "nonlinear", "nonlinear-4d", "nonlinear-6d", "moons", "warped-15d", "warped-30d"
]


def _exactly_one(options: Options, first: str, second: str) -> None:
    if bool(getattr(options, first)) == bool(getattr(options, second)):
        raise ValueError(f"give exactly one of `{first}` and `{second}`")


class Images(ImageLayout):
    paths: list[str] | None = Field(None, description="Files, globs, or folders of bands.")
    builtin: Literal["photos"] | None = Field(
        None, description="In place of `paths`: six photographs that scikit-image ships."
    )
    crop: PositiveInt | None = Field(None, description="The side of the central square to keep.")
    intensity: Literal["linear", "log"] = Field("linear", description="`log` takes logarithms.")
    offset: float = Field(0.0, description="Added to every pixel before the log.")
    standardize: bool = Field(True, description="Give each image mean 0 and variance 1.")
    dither: bool = Field(
        True, description="Add U[0, 1) noise to an image whose pixels are all whole numbers."
    )
    exclude: dict[str, list[Rectangle]] = Field(
        {},
        description="For an image's name or a glob, the rectangles [top, left, height, width] "
        "that no patch may touch, in pixels before the crop.",
    )
    masks: dict[str, str] = Field(
        {},
        description="For an image's name or a glob, an image of the same size that is non-zero "
        "where no patch may touch.",
    )
    if_missing: str = Field("", description="What to tell a user who lacks these images.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        _exactly_one(self, "paths", "builtin")
        return self


class Patches(Options):
    size: int = Field(15, ge=2, le=limits.PATCH_SIZE, description="A patch's side, in pixels.")
    train: PositiveInt = Field(40_000, description="Training patches, spread over the images.")
    test: int = Field(50_000, ge=limits.MIN_TEST_ROWS, description="Test patches, spread likewise.")

    @model_validator(mode="after")
    def _feasible(self) -> Self:
        if self.train < self.size**2:
            raise ValueError(
                f"{self.train} training patches are fewer than their {self.size**2} dimensions"
            )
        check_patch_values((self.train + self.test) * self.size**2)
        return self


def check_patch_values(count: int) -> None:
    remedy = f"They would take {4e-9 * count:,.0f} GB. Use fewer or smaller patches."
    limits.check(count, limits.PATCH_VALUES, "patch values", remedy)


class Vectors(Options):
    train: str = Field(description="A `.npy`, `.npz`, `.mat` or `.h5` file with one sample a row.")
    test: str | None = Field(None, description="The same for testing. By default, part of `train`.")
    train_key: str | None = Field(None, description="The array's name, if `train` has several.")
    test_key: str | None = Field(None, description="The array's name, if `test` has several.")
    train_fraction: Fraction = Field(0.5, description="The share that trains, without `test`.")
    remove_dc: bool = Field(True, description="Leave each row's mean out of the models.")


class Sweep(Options):
    p: Distinct[Exponent] = Field(
        [0.3, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0, 3.0],
        description="The grid of p. An empty list leaves the sweep out of `run`.",
    )


class Dataset(TableLayout):
    path: str | None = Field(None, description="A table: CSV, TSV, text, `.xlsx`, ARFF or `.npz`.")
    builtin: Literal[BundledName, SyntheticName] | None = Field(
        None, description="In place of `path`."
    )
    rows: int | None = Field(
        None, ge=8, le=limits.TABLE_ROWS, description="A synthetic set's rows, test rows included."
    )
    label: int | str | None = Field(
        None,
        description="The class column, by name or by position from 0. By default the one column "
        "that holds text or is named label, class or target; failing that, y.",
    )
    drop: list[int | str] = Field([], description="Columns that are not features.")
    missing: Literal["refuse", "drop"] = Field(
        "refuse", description="What to do with a row that lacks a value."
    )
    label_case: Literal["keep", "ignore"] | None = Field(
        None, description="Whether labels that differ only in case are two classes or one."
    )
    train_fraction: Fraction = Field(0.5, description="The share of each class that trains.")
    test: str | None = Field(None, description="A table of test rows. Then all of `path` trains.")

    @property
    def is_synthetic(self) -> bool:
        return self.builtin in get_args(SyntheticName)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        _exactly_one(self, "path", "builtin")
        unused = (
            {"rows"} if self.path else set(type(self).model_fields) - {"builtin", "train_fraction"}
        )
        for key in sorted(unused - ({"rows"} if self.is_synthetic else set())):
            if getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"`{key}` doesn't apply to {self.builtin or 'a file'}")
        return self


class Slurm(Options):
    partition: str | None = Field(None, pattern=r"^\S+$", description="The partition.")
    account: str | None = Field(None, pattern=r"^\S+$", description="The account to charge.")
    time: str = Field(
        "2:00:00",
        pattern=r"^(\d+-)?\d+(:\d+){0,2}$",
        description="A job's time limit as Slurm writes it: `90` (minutes), `12:00:00`, `2-0`.",
    )
    memory: str = Field(
        "4G", pattern=r"^\d+([KMGTkmgt][Bb]?)?$", description="A job's memory: `4G`, `500M`."
    )
    cores: PositiveInt = Field(1, description="Cores for each job.")
    throttle: PositiveInt = Field(256, description="The most splits that run at once.")
    setup: list[str] = Field([], description="Shell lines to run first, such as `module load`.")


class Experiment(Options):
    seed: NonNegativeInt = Field(0, description="The seed of every random stream.")
    note: str = Field("", description="Text to show among the report's notes.")
    slurm: Slurm = Field(default_factory=Slurm)


class PatchConfig(Experiment):
    experiment: Literal["patches"] = Field(description="The kind of experiment.")
    splits: int = Field(
        10,
        ge=1,
        le=limits.SPLITS,
        description="Repetitions. With `vectors.test` the default is 1; `holdout: none` runs 1.",
    )
    holdout: Literal["patches", "images", "none"] = Field(
        "patches",
        description="`patches` draws both sets from all images, as the paper does. `images` tests "
        "on a seeded quarter of them. `none` fits once and scores nothing.",
    )
    models: Distinct[ModelName] = Field(
        list(PAPER_MODELS), min_length=1, description="The models to fit."
    )
    compare_to: Literal["sinz-bethge-2008"] | None = Field(
        None, description="Show this paper's figures beside the results."
    )
    images: Images | None = None
    patches: Patches = Field(default_factory=Patches)
    vectors: Vectors | None = None
    ica: IcaOptions = Field(default_factory=IcaOptions)
    lp: LpOptions = Field(default_factory=LpOptions)
    filters: FilterOptions = Field(default_factory=FilterOptions)
    divisive: DivisiveOptions = Field(default_factory=DivisiveOptions)
    sweep: Sweep = Field(default_factory=Sweep)

    @property
    def removes_dc(self) -> bool:
        return self.vectors is None or self.vectors.remove_dc

    @property
    def splits_are_alike(self) -> bool:
        return bool(self.vectors and self.vectors.test)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        _exactly_one(self, "images", "vectors")
        if self.vectors and self.holdout == "images":
            raise ValueError("`holdout: images` needs images; for rows, give `vectors.test`")
        return self


class ClassificationConfig(Experiment):
    experiment: Literal["classification"] = Field(description="The kind of experiment.")
    splits: int = Field(
        30,
        ge=1,
        le=limits.SPLITS,
        description="Repetitions. If all would be alike the default is 1; `holdout: none` runs 1.",
    )
    holdout: Literal["random", "second-half", "none"] = Field(
        "random",
        description="`random` is stratified. `second-half` trains on each class's first rows. "
        "`none` fits once on all rows and scores nothing.",
    )
    transforms: Distinct[TransformName] = Field(
        ["O", "G", "accG", "flow"],
        min_length=1,
        description="O is the data as given; `power` and `quantile` are scikit-learn's.",
    )
    classifiers: Distinct[ClassifierName] = Field(
        list(CLASSIFIERS),
        min_length=1,
        description="W is the nearest mean, L is LDA, nL is QDA and P is a perceptron.",
    )
    compare_to: Literal["condurache-mertins-2013"] | None = Field(
        None, description="Show this paper's figures beside the results on its three data sets."
    )
    datasets: dict[str, Dataset] = Field(min_length=1)
    elastic: ElasticOptions = Field(default_factory=ElasticOptions)
    flow: FlowOptions = Field(default_factory=FlowOptions)

    def has_one_split(self, dataset: Dataset) -> bool:
        """Whether every split has the same training and test rows."""
        return bool(dataset.test) or (self.holdout != "random" and not dataset.is_synthetic)

    @property
    def splits_are_alike(self) -> bool:
        return all(map(self.has_one_split, self.datasets.values()))


Config = PatchConfig | ClassificationConfig
SCHEMAS: dict[str, type[Config]] = {"patches": PatchConfig, "classification": ClassificationConfig}


def plain(config: Options) -> dict[str, Any]:
    """As JSON's types, which is how settings are stored and compared."""
    return config.model_dump(mode="json")
