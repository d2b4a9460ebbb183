"""Fits a model to images: to the images themselves, or to patches that are drawn from them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import isqrt

import numpy as np

from gauss_cli.core.errors import InputError, about, listing, setting
from gauss_cli.core.models.patch_shape import PatchShape
from gauss_cli.core.models.protocols import ImageModel, TrainingImages
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.sgd import Checkpoint
from gauss_cli.core.numerics.streams import stream
from gauss_cli.core.progress import metered
from gauss_cli.core.settings.checking import checked
from gauss_cli.core.settings.options import flattened
from gauss_cli.fitting.fit_model import fit_model
from gauss_cli.fitting.fitted.base import Fitted
from gauss_cli.fitting.fitted.images import FittedToImages
from gauss_cli.fitting.preparation import PatchRows
from gauss_cli.fitting.settings import FitSettings, ImageFitSettings
from gauss_cli.images.coding.levels import unsigned
from gauss_cli.images.options import ImageLayout, Patches, Preprocessing
from gauss_cli.images.scenes import Scene, draw
from gauss_cli.methods.registry import MODELS, names
from gauss_cli.methods.spec import PATCHES, Spec, Takes
from gauss_cli.tables.schema import Schema

# The default patch is the largest, up to 8×8, that has at most MAX_VALUES values.
MAX_SIDE = 8
MAX_VALUES = 128
# By default all patches together have this many values, which is a million grey patches.
ALL_VALUES = 64_000_000
# Whole images are cropped so that together they have at most this many values.
WHOLE_IMAGE_VALUES = 16_000_000
UNUSED = {"images.test_paths", "images.validate_every", "patches.test"}


def check_settings(spec: Spec, settings: ImageFitSettings) -> None:
    """Refuse a model or a setting that doesn't apply to a fit to images."""
    able = names(PATCHES) + [name for name, other in MODELS.items() if other.takes is Takes.IMAGES]
    if spec.name not in able:
        raise InputError(f"{spec.name} is not a model of images. These are: {listing(able, 30)}.")
    unused = set(UNUSED)
    if spec.takes is Takes.IMAGES:
        # Such a model takes the files' integers, with all their bands.
        preprocessing = Preprocessing.model_fields.keys() - ImageLayout.model_fields.keys()
        unused |= {f"images.{key}" for key in [*preprocessing, "blur", "noise"]}
        unused |= {f"patches.{key}" for key in Patches.model_fields}
    given = settings.model_fields_set & FitSettings.model_fields.keys() - {"ica", "checks"}
    for section in ("images", "patches"):
        given |= unused & {
            f"{section}.{key}" for key in getattr(settings, section).model_fields_set
        }
    if given:
        raise InputError(f"{setting(min(given))} doesn't apply to a fit of {spec.name} to images.")


def image_training(
    scenes: list[Scene], spec: Spec, settings: ImageFitSettings, seed: int
) -> Callable[[Checkpoint], Fitted]:
    """Read the training data. Returns a function that fits the model, given a checkpoint."""
    if spec.takes is Takes.IMAGES:
        images, dtype = _whole_images(scenes, stream(seed, 0, "crops"))
        return partial(_fit_whole_images, images, dtype, spec, settings, seed)
    rows, settings = _patches_of(scenes, settings, seed)
    return partial(fit_model, rows, spec, settings, seed)


def _fit_whole_images(
    images: TrainingImages,
    dtype: str,
    spec: Spec,
    settings: ImageFitSettings,
    seed: int,
    checkpoint: Checkpoint,
) -> FittedToImages:
    rng = np.random.default_rng(seed)
    fit = spec.load_function()
    trained = fit(replace(images, checkpoint=checkpoint), rng, *spec.options_in(settings))
    assert isinstance(trained.model, ImageModel)
    return FittedToImages(
        name=spec.name,
        model=trained.model,
        schema=Schema.of_numbers(1),
        rows=sum(int(np.count_nonzero(~masked)) for masked in images.masks),
        options=flattened(settings.plain()) | {"seed": seed},
        images=settings.images.kept(),
        dtype=dtype,
        bands=max(levels.shape[2] for levels in images.levels),
    )


def _patches_of(
    scenes: list[Scene], settings: ImageFitSettings, seed: int
) -> tuple[PatchRows, ImageFitSettings]:
    """Draw the training patches. Also returns the settings, with the size and count filled in."""
    pixels = 0
    bands = 1
    for scene in metered(scenes, "Reading images", len(scenes)):
        with about(scene.path):
            image, masked = scene.read()
        pixels += int(np.count_nonzero(~masked))
        bands = image.shape[2] if settings.images.bands == "keep" else 1
    side = int(np.clip(np.sqrt(MAX_VALUES / bands), 2, MAX_SIDE))
    side = settings.patches.size if "size" in settings.patches.model_fields_set else side
    # More patches than pixels would only repeat each other.
    defaults = {
        "size": side,
        "train": int(np.clip(pixels, 1, ALL_VALUES // max(side**2 * bands, 64))),
    }
    patches = checked(Patches, defaults | settings.patches.model_dump(exclude_unset=True))
    parts = {"train": (patches.train, np.arange(len(scenes)))}
    x = draw(scenes, patches, parts, lambda *purpose: stream(seed, 0, *purpose)).rows["train"]
    schema = Schema.of_numbers(x.shape[1])
    shape = PatchShape(patches.size, patches.size, bands)
    rows = PatchRows(x, schema, shape, settings.images.kept())
    return rows, settings.model_copy(update={"patches": patches})


def _whole_images(scenes: list[Scene], rng: np.random.Generator) -> tuple[TrainingImages, str]:
    """Read the images, each cropped to its share of the memory. Also returns their type's name."""
    levels: list[Array] = []
    masks = []
    dtype = ""
    for scene in metered(scenes, "Reading images", len(scenes)):
        with about(scene.path):
            pixels, masked = scene.read()
            window = _window(
                masked.shape, WHOLE_IMAGE_VALUES // len(scenes) // pixels.shape[2], rng
            )
            levels.append(unsigned(pixels[window]))
            masks.append(masked[window].copy())
            dtype = dtype or pixels.dtype.name
            if pixels.dtype.name != dtype:
                raise InputError(
                    f"holds {pixels.dtype.name} values, but {scenes[0].path.name} holds {dtype}. "
                    "Fit a model to each type."
                )
    return TrainingImages(levels, masks, 256 ** levels[0].itemsize), dtype


def _window(shape: tuple[int, ...], pixels: int, rng: np.random.Generator) -> tuple[slice, slice]:
    """A random, nearly square part of an image with at most this many pixels."""
    height = min(shape[0], max(isqrt(pixels), pixels // shape[1], 1))
    width = min(shape[1], max(pixels // height, 1))
    top, left = rng.integers([shape[0] - height + 1, shape[1] - width + 1])
    return slice(top, top + height), slice(left, left + width)
