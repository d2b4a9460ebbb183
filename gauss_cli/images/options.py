"""The settings that say which images are read, and how they become patches."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from gauss_cli.core import limits
from gauss_cli.core.settings.options import Options
from gauss_cli.storage import sources
from gauss_cli.storage.data_section import Data, Fraction, NamedFile, exactly_one, one_file_each

Sides = Annotated[list[PositiveInt], Field(min_length=2, max_length=3)]


class ImageLayout(Options):
    """The settings for reading an image from an array file."""

    key: str | None = Field(
        None, description="The array's name, in a `.mat`, `.npz` or `.h5` file that has several."
    )
    band_axis: int | None = Field(
        None,
        ge=-3,
        le=2,
        description="The axis of an array that holds the bands. By default the last, if that is "
        "unambiguous.",
    )
    shape: tuple[PositiveInt, PositiveInt] | None = Field(
        None, description="[height, width], for arrays that hold each band as one flat vector."
    )

    def with_key(self, key: str | None) -> Self:
        """These settings for a new file, in which another `key` may name the array."""
        return self.model_copy(update={"key": key or self.key})


class Preprocessing(ImageLayout):
    """The preprocessing of an image's pixels into patch values. It is stored with a model."""

    bands: Literal["mean", "keep"] = Field(
        "mean",
        description="Whether patches keep their colour bands (`keep`), or are made grey (`mean`).",
    )
    grey: Literal["mean", "luma"] = Field(
        "mean",
        description="How the bands are made grey: by their mean, or by rounded Rec. 601 luma.",
    )
    dither: Literal["gaps", "patches"] | bool = Field(
        True,
        description="Dequantization noise for integer pixels. `true` adds U[0, 1) to the image "
        "or, if its grey levels are several counts apart, noise as wide as their spacing. `gaps` "
        "always uses the spacing, and `patches` adds U[0, 1) afresh to each patch.",
    )
    offset: float = Field(
        0.0, description="A constant that is added to every pixel before the log."
    )
    scale: float = Field(
        1.0, gt=0, description="A constant by which pixels are divided, after the dither."
    )
    intensity: Literal["linear", "log"] = Field(
        "linear", description="Whether the model sees `linear` intensities or their `log`."
    )
    standardize: bool = Field(
        True, description="Give each image mean 0 and variance 1, over all its bands."
    )

    @model_validator(mode="after")
    def _grey_or_not(self) -> Self:
        if self.bands == "keep" and self.grey == "luma":
            raise ValueError("give `bands: keep` or `grey: luma`, not both")
        return self

    def kept(self) -> "Preprocessing":
        """Only the preprocessing keys of this section, which a model stores."""
        return Preprocessing(**{key: getattr(self, key) for key in Preprocessing.model_fields})


Rectangle = tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt]


class Images(Preprocessing, Data):
    """Which images to draw patches from, and which parts of them."""

    place_keys: ClassVar = {"paths", "test_paths", "masks", "if_missing"}
    later_keys: ClassVar = {"bands", "grey", "scale", "validate_every", "blur", "noise"}

    paths: list[str] | None = Field(
        None, description="The images: files, globs, or folders of bands."
    )
    builtin: Literal["photos", "colour-photos"] | None = Field(
        None,
        description="The photographs that scikit-image ships, in place of `paths`: six grey or "
        "four colour.",
    )
    test_paths: list[str] | None = Field(None, description="Images that are used only for testing.")
    validate_every: int | None = Field(
        None,
        ge=2,
        description="Withhold every n-th image of `paths` from training. `holdout: validation` "
        "tests on those.",
    )
    crop: PositiveInt | None = Field(None, description="The side of the central square to keep.")
    blur: float = Field(
        0.0,
        ge=0,
        le=100,
        description="The sd in pixels of a Gaussian blur, which is applied before the log.",
    )
    noise: float = Field(
        0.0,
        ge=0,
        le=100,
        description="The sd of white noise, as a fraction of each image's mean intensity. The "
        "noise is added after the blur and before the log.",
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
    if_missing: str = Field("", description="A hint to show if the images are missing.")

    def files(self) -> dict[str, list[NamedFile]]:
        """The files behind each key that names images or masks.

        One image may have several files.
        """
        images = {
            key: [
                (f"{image.name}/{file.name}", file)
                for image in sources.expand(patterns, self.if_missing)
                for file in sources.files_of(image)
            ]
            for key, patterns in [("paths", self.paths), ("test_paths", self.test_paths)]
            if patterns
        }
        return images | one_file_each({f"masks.{name}": mask for name, mask in self.masks.items()})

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        exactly_one(self, "paths", "builtin")
        return self


class Patches(Data):
    """The size and the numbers of patches."""

    later_keys: ClassVar = {"flat"}

    size: int = Field(15, ge=2, le=limits.PATCH_SIZE, description="A patch's side, in pixels.")
    train: PositiveInt = Field(
        40_000, description="The number of training patches, divided evenly among the images."
    )
    test: int = Field(
        50_000,
        ge=limits.MIN_TEST_ROWS,
        description="The number of test patches, divided evenly among the images.",
    )
    flat: Literal["redraw", "keep"] = Field(
        "redraw",
        description="What to do with a constant patch: `redraw` it, or `keep` it, which needs "
        "dither.",
    )

    @model_validator(mode="after")
    def _feasible(self) -> Self:
        if self.train < self.size**2:
            raise ValueError(
                f"{self.train} training patches are fewer than their {self.size**2} dimensions"
            )
        limits.check_patches(self.train + self.test, self.size**2)
        return self


class Vectors(Data):
    """The settings for ready-made rows in array files, in place of images."""

    place_keys: ClassVar = {"train", "test"}
    later_keys: ClassVar = {"shape"}

    train: str = Field(
        description="A `.npy`, `.npz`, `.mat` or `.h5` file with one training sample per row."
    )
    test: str | None = Field(
        None, description="A file of test samples. By default a part of `train` is held out."
    )
    train_key: str | None = Field(None, description="The array's name, if `train` has several.")
    test_key: str | None = Field(None, description="The array's name, if `test` has several.")
    train_fraction: Fraction = Field(
        0.5,
        description="The fraction of the rows that is used for training, if there is no `test`.",
    )
    remove_dc: bool = Field(True, description="Leave each row's mean out of the models.")
    shape: Sides | None = Field(
        None,
        description="[height, width] or [height, width, bands], if the rows are patches. Square "
        "rows with `remove_dc` count as grey patches without it.",
    )

    def files(self) -> dict[str, list[NamedFile]]:
        """The training file, and the test file if there is one."""
        return one_file_each({"train": self.train, "test": self.test})
