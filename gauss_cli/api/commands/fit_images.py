"""Draws the training patches when `gauss fit` is given images."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

import numpy as np

from gauss_cli.core.errors import InputError, about, listing, setting
from gauss_cli.core.models.patch_shape import PatchShape
from gauss_cli.core.numerics.streams import stream
from gauss_cli.core.progress import metered
from gauss_cli.core.settings.checking import checked, with_overrides
from gauss_cli.core.settings.spelling import fold
from gauss_cli.fitting.preparation import PatchRows
from gauss_cli.fitting.settings import FitSettings, ImageFitSettings, fit_settings
from gauss_cli.images.options import Patches
from gauss_cli.methods.registry import names
from gauss_cli.methods.spec import PATCHES, Spec
from gauss_cli.storage import sources
from gauss_cli.tables.schema import Schema

# The default patch is the largest, up to 8×8, that has at most MAX_VALUES values.
MAX_SIDE = 8
MAX_VALUES = 128
# By default all patches together have this many values, which is a million grey patches.
ALL_VALUES = 64_000_000
UNUSED = {"images.test_paths", "images.validate_every", "patches.test"}


def are_images(inputs: list[Path], overrides: Sequence[str]) -> bool:
    """Whether the inputs are images. With an `images` setting, an array file is an image too."""
    return any(map(_is_of_images, overrides)) or sources.are_images(inputs)


def _is_of_images(override: str) -> bool:
    return fold(re.split("[.=]", override)[0]) == "images"


def settings_for(
    inputs: list[Path],
    spec: Spec,
    key: str | None,
    flags: Mapping[str, object],
    overrides: Sequence[str],
) -> ImageFitSettings:
    """Validate the settings of a fit to images. Settings for tables or experiments are refused."""
    if spec.name not in names(PATCHES):
        raise InputError(
            f"{spec.name} is not a model of images. These are: {listing(names(PATCHES), 30)}."
        )
    if key:
        overrides = [*overrides, f"images.key={json.dumps(key)}"]
    values = with_overrides({}, [o for o in overrides if _is_of_images(o)], ImageFitSettings)
    images = (values.get("images") or {}) | {"paths": list(map(str, inputs))}
    others = [override for override in overrides if not _is_of_images(override)]
    given_values = {**flags, "images": images}
    settings = cast(ImageFitSettings, fit_settings(spec, given_values, others, ImageFitSettings))
    given = settings.model_fields_set & FitSettings.model_fields.keys() - {"ica", "checks"}
    for section in ("images", "patches"):
        given |= UNUSED & {
            f"{section}.{key}" for key in getattr(settings, section).model_fields_set
        }
    if given:
        raise InputError(f"{setting(min(given))} doesn't apply to a fit to images.")
    return settings


def patches_of(settings: ImageFitSettings, seed: int) -> tuple[PatchRows, ImageFitSettings]:
    """Draw the training patches. Also returns the settings, with the size and count filled in."""
    # Imported late, so that a fit to a table needn't load the image libraries.
    from gauss_cli.images.scenes import draw, find_scenes

    scenes = find_scenes(settings.images)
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
