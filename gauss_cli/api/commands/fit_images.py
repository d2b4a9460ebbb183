"""The settings of `gauss fit` when it is given images."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

from gauss_cli.core.settings.checking import with_overrides
from gauss_cli.core.settings.spelling import fold
from gauss_cli.fitting.settings import ImageFitSettings, fit_settings
from gauss_cli.methods.spec import Spec
from gauss_cli.storage import sources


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
    from gauss_cli.fitting.fit_images import check_settings  # Tables needn't import its libraries.

    if key:
        overrides = [*overrides, f"images.key={json.dumps(key)}"]
    values = with_overrides({}, [o for o in overrides if _is_of_images(o)], ImageFitSettings)
    images = (values.get("images") or {}) | {"paths": list(map(str, inputs))}
    others = [override for override in overrides if not _is_of_images(override)]
    given_values = {**flags, "images": images}
    settings = cast(ImageFitSettings, fit_settings(spec, given_values, others, ImageFitSettings))
    check_settings(spec, settings)
    return settings
