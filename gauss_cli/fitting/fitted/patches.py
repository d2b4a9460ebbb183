"""A fitted model of patches. If they came from images, it meets whole images too."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa

from gauss_cli.core.errors import warn
from gauss_cli.core.models.patch_shape import bands_of, without_dc
from gauss_cli.core.models.protocols import Restorer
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
    """Its rows are pixels, all in one unit.

    Attributes:
        typical_size: The sd of the values in its training patches.
        images: How its images were preprocessed, if it came from images.
        by_contrast: How its training patches scored.
    """

    typical_size: float
    images: Preprocessing | None = None
    by_contrast: ByContrast | None = None

    def verbs(self) -> dict[str, bool]:
        """The common verbs, and those on whole images."""
        return super().verbs() | {
            "with_gaussian_output": isinstance(self.model, HasOutputDistributions),
            "scanner": bool(self.images and self.shape),
            "pixel_bits": bool(self.images and self.shape),
            "prior": isinstance(self.model, Restorer),
            "contrast_scores": self.by_contrast is not None,
        }

    def with_gaussian_output(self) -> Self:
        """The same model, whose map goes on until every output is N(0, 1)."""
        return replace(self, model=Standardized(self.model))

    def scanner(self) -> Scanner:
        """What cuts an image into patches like those of its training."""
        assert self.images
        assert self.shape
        return Scanner(self.images, self.shape, self.warn_of_scale)

    def prior(self) -> Prior:
        """What denoises and fills an image."""
        scanner = self.verb("scanner")()
        return Prior(self.model, scanner.shape, scanner.settings, self.typical_size)

    def pixel_bits(self, pixels: Array) -> Array:
        """The bits (H, W) that each of (H, W, bands) whole-number pixels costs."""
        from gauss_cli.images.coding.length import pixel_bits  # Tables needn't import its codecs.

        assert self.images
        assert self.shape
        return pixel_bits(self.model, self.shape, self.images, pixels)

    def contrast_scores(self, patches: Array) -> Array:
        """How many sds each of (N, D) patches scores above training patches of like contrast."""
        assert self.by_contrast
        return self.by_contrast.standard_scores(patches, self.model.log_density(patches))

    def draw(
        self, count: int, rng: np.random.Generator, given: dict[int, float] | None = None
    ) -> tuple[Array, Array]:
        """Made-up patches (count, D). They have no classes."""
        return self.model.sample(count, rng), np.zeros(count)

    def columns_of(self, x: Array, answers: Array, as_text: bool) -> list[pa.Array]:
        """A column for each value of a patch."""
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

    def training_data(self) -> str:
        """The patches' number and shape."""
        return f"{self.rows:,} patches of {self.shape or f'{self.schema.width} values'}"

    def facts(self) -> dict[str, str]:
        """The patches' shape."""
        return {"Patches": f"of {self.shape or self.schema.width} values"}

    def source_tree(self) -> Tree:
        """The patches' size, and the preprocessing of any images."""
        tree: Tree = {"typical_size": self.typical_size}
        if self.images:
            tree["images"] = self.images.plain()
        return tree

    def kept_trees(self) -> Tree:
        """The scores by contrast."""
        return {"by_contrast": to_tree(self.by_contrast)} if self.by_contrast else {}
