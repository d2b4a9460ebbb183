"""A fitted model of patches. If they were drawn from images, it also takes whole images."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gauss_cli.core.errors import InputError, warn
from gauss_cli.core.models.patch_shape import bands_of, without_dc
from gauss_cli.core.models.protocols import Density, Model, PixelByPixel, Restorer
from gauss_cli.core.models.records import to_tree
from gauss_cli.core.models.standardized import HasOutputDistributions, Standardized
from gauss_cli.core.numerics import Array
from gauss_cli.fitting.contrast import ByContrast
from gauss_cli.fitting.fitted.base import MIN_ROWS_FOR_SCALE, SCALE_FACTOR, Fitted
from gauss_cli.images.options import Preprocessing
from gauss_cli.images.restoration.prior import Prior
from gauss_cli.images.scanning import Scanner
from gauss_cli.storage.trees import Tree


@dataclass(frozen=True, kw_only=True)
class FittedToPatches(Fitted):
    """A model whose rows are the pixels of a patch, all in one unit.

    Attributes:
        typical_size: The typical sd of the values within a training patch.
        images: The preprocessing of its training images, if it was fitted to images.
        by_contrast: The training patches' scores by contrast, for `score --by-contrast`.
    """

    typical_size: float
    images: Preprocessing | None = None
    by_contrast: ByContrast | None = None

    @property
    def takes_images(self) -> bool:
        """Whether the model was fitted to images, and so knows how to preprocess one."""
        return bool(self.images and self.shape)

    def _standardized_model(self) -> Model | None:
        return Standardized(self.model) if isinstance(self.model, HasOutputDistributions) else None

    def scanner(self) -> Scanner:
        """A `Scanner` that cuts an image into patches like the training patches."""
        assert self.images
        assert self.shape
        return Scanner(self.images, self.shape, self.warn_of_scale)

    def prior(self) -> Prior:
        """The model as a `Prior`, for denoising and inpainting whole images."""
        scanner = self.scanner()
        return Prior(self.model_as(Restorer), scanner.shape, scanner.settings, self.typical_size)

    def pixel_bits(self, pixels: Array) -> Array:
        """The code length (H, W) in bits of each pixel of an (H, W, bands) integer image."""
        from gauss_cli.images.coding.length import pixel_bits  # Tables needn't import its codecs.

        assert self.images
        assert self.shape
        bits = pixel_bits(self.model_as(Density), self.shape, self.images, pixels)
        if pixels.shape[2] > self.shape.bands:
            warn(
                "the model is grey, so it codes one band after another. A model that is "
                "fitted with `--set images.bands=keep` can learn what they share."
            )
        return bits

    @property
    def has_exact_code(self) -> bool:
        """Whether `pixel_bits` is the length of a code, rather than an upper bound on it."""
        return isinstance(self.model, PixelByPixel)

    def contrast_scores(self, patches: Array) -> Array:
        """The z-score (N,) of each patch's log density among training patches of like contrast."""
        if not self.by_contrast:
            raise InputError(
                "this model's file lacks its training patches' scores, which --by-contrast needs. "
                "Fit it again; in an experiment, with --force."
            )
        log_densities = self.model_as(Density).log_density(patches)
        return self.by_contrast.standard_scores(patches, log_densities)

    def draw(
        self, count: int, rng: np.random.Generator, given: dict[int, float] | None = None
    ) -> tuple[Array, Array]:
        """Sample (count, D) patches, with zeros in place of class labels."""
        return self.model_as(Density).sample(count, rng), np.zeros(count)

    def columns_of(self, x: Array, outcomes: Array, as_text: bool) -> list[pa.Array]:
        """Convert sampled patches to one Arrow column per pixel value."""
        return self._in_table_order(self.schema.to_arrow_unrounded(x, as_text))

    def warn_of_scale(self, x: Array) -> None:
        """Warn if (N, D) patches vary far more or less than the training patches."""
        with np.errstate(over="ignore"):
            ratio = without_dc(x, bands_of(self.shape)).std() / self.typical_size
        # A few patches may well all be faint.
        is_too_faint = ratio < 1 / SCALE_FACTOR and len(x) >= MIN_ROWS_FOR_SCALE
        if ratio > SCALE_FACTOR or is_too_faint:
            warn(
                f"these rows vary {ratio:.2g} times as much as the training patches. They may "
                "be on another scale: preprocess them as those were."
            )

    def source_tree(self) -> Tree:
        """The typical contrast of the patches, and the preprocessing of any images."""
        tree: Tree = {"typical_size": self.typical_size}
        if self.images:
            tree["images"] = self.images.plain()
        return tree

    def kept_trees(self) -> Tree:
        """The training patches' scores by contrast, under their group name in the file."""
        return {"by_contrast": to_tree(self.by_contrast)} if self.by_contrast else {}
