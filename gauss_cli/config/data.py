"""The config's sections that say where data comes from."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self, get_args

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from gauss_cli.core import limits
from gauss_cli.core.settings.options import FitKeys, Options, Preprocessing, Sides, TableReading
from gauss_cli.storage import sources

Fraction = Annotated[float, Field(gt=0, lt=1)]
Rectangle = tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt]
# A file, with the name that it goes by.
NamedFile = tuple[str, Path]
BundledName = Literal["iris", "wine", "breast-cancer", "digits"]
SyntheticName = Literal[
    "linear", "nonlinear", "nonlinear-4d", "nonlinear-6d", "moons", "warped-15d", "warped-30d"
]


def exactly_one(options: Options, first: str, second: str) -> None:
    """Refuse a section that gives both keys, or neither."""
    if bool(getattr(options, first)) == bool(getattr(options, second)):
        raise ValueError(f"give exactly one of `{first}` and `{second}`")


class Data(Options):
    """A section that says what the rows are."""

    # Files count by their content, and not by these keys.
    place_keys: ClassVar[set[str]] = set()

    def files(self) -> dict[str, list[NamedFile]]:
        """For each key that names data, the files behind it."""
        return {}


def _one_file_each(names: dict[str, str | None], hint: str = "") -> dict[str, list[NamedFile]]:
    paths = {key: sources.existing_file(name, hint) for key, name in names.items() if name}
    return {key: [(path.name, path)] for key, path in paths.items()}


class Images(Preprocessing, Data):
    """Which images to draw patches from, and which parts of them."""

    place_keys: ClassVar = {"paths", "test_paths", "masks", "if_missing"}
    later_keys: ClassVar = {"bands", "grey", "scale", "validate_every"}

    paths: list[str] | None = Field(None, description="Files, globs, or folders of bands.")
    builtin: Literal["photos", "colour-photos"] | None = Field(
        None, description="In place of `paths`: photographs that scikit-image ships, six or four."
    )
    test_paths: list[str] | None = Field(None, description="Images that only test.")
    validate_every: int | None = Field(
        None,
        ge=2,
        description="Withhold every image of `paths` whose place is a multiple of this. "
        "`holdout: validation` tests on those.",
    )
    crop: PositiveInt | None = Field(None, description="The side of the central square to keep.")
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

    def files(self) -> dict[str, list[NamedFile]]:
        """An image may be several files."""
        images = {
            key: [
                (f"{image.name}/{file.name}", file)
                for image in sources.expand(patterns, self.if_missing)
                for file in sources.files_of(image)
            ]
            for key, patterns in [("paths", self.paths), ("test_paths", self.test_paths)]
            if patterns
        }
        return images | _one_file_each({f"masks.{name}": mask for name, mask in self.masks.items()})

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        exactly_one(self, "paths", "builtin")
        return self


class Patches(Data):
    """The size and the numbers of patches."""

    later_keys: ClassVar = {"flat"}

    size: int = Field(15, ge=2, le=limits.PATCH_SIZE, description="A patch's side, in pixels.")
    train: PositiveInt = Field(40_000, description="Training patches, spread over the images.")
    test: int = Field(50_000, ge=limits.MIN_TEST_ROWS, description="Test patches, spread likewise.")
    flat: Literal["redraw", "keep"] = Field(
        "redraw", description="What to do with a patch of one value. `keep` needs dither."
    )

    @model_validator(mode="after")
    def _feasible(self) -> Self:
        if self.train < self.size**2:
            raise ValueError(
                f"{self.train} training patches are fewer than their {self.size**2} dimensions"
            )
        limits.check_patches(self.train + self.test, self.size**2)
        return self


class ImageFitKeys(FitKeys):
    """The settings of one fit to images. The `patches` keys that are left out follow the images."""

    images: Images
    patches: Patches = Field(default_factory=Patches)


class Vectors(Data):
    """Ready-made rows, in place of images."""

    place_keys: ClassVar = {"train", "test"}
    later_keys: ClassVar = {"shape"}

    train: str = Field(description="A `.npy`, `.npz`, `.mat` or `.h5` file with one sample a row.")
    test: str | None = Field(None, description="The same for testing. By default, part of `train`.")
    train_key: str | None = Field(None, description="The array's name, if `train` has several.")
    test_key: str | None = Field(None, description="The array's name, if `test` has several.")
    train_fraction: Fraction = Field(0.5, description="The share that trains, without `test`.")
    remove_dc: bool = Field(True, description="Leave each row's mean out of the models.")
    shape: Sides | None = Field(
        None,
        description="[height, width] or [height, width, bands], if the rows are patches. Square "
        "rows with `remove_dc` count as grey patches without it.",
    )

    def files(self) -> dict[str, list[NamedFile]]:
        """One file or two."""
        return _one_file_each({"train": self.train, "test": self.test})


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
        """None for a built-in set."""
        return _one_file_each({"path": self.path, "test": self.test}, self.if_missing)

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
