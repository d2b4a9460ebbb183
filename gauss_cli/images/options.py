"""The settings that say which images are read, and how they become patches."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from gauss_cli.core import limits
from gauss_cli.core.settings.options import Options
from gauss_cli.storage import sources
from gauss_cli.storage.data_section import Data, Fraction, NamedFile, exactly_one, one_file_each

Sides = Annotated[list[PositiveInt], Field(min_length=2, max_length=3)]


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
        description="Noise for whole-number pixels. `true` adds U[0, 1) to the image, or fills "
        "the gaps between its grey levels if they lie counts apart. `gaps` always fills them, and "
        "`patches` adds U[0, 1) afresh to each patch.",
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


Rectangle = tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt]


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
        return images | one_file_each({f"masks.{name}": mask for name, mask in self.masks.items()})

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
        return one_file_each({"train": self.train, "test": self.test})
