"""The images of a config, ready to draw patches from."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import skimage.data

from gauss_cli.config.schema import Images
from gauss_cli.errors import InputError, about, listing, suggestion, warn
from gauss_cli.io import sources
from gauss_cli.io.images import is_bristol, read_image
from gauss_cli.lp import patches
from gauss_cli.numerics import Array
from gauss_cli.options import ImageLayout

PHOTOS = ("grass", "gravel", "brick", "camera", "chelsea", "coffee")


@dataclass(frozen=True)
class Scene:
    """An image file, a folder of bands, or a bundled photograph known by its name."""

    path: Path
    settings: Images

    @property
    def in_bristol_layout(self) -> bool:
        return not self.settings.builtin and is_bristol(self.path)

    def matches(self, pattern: str) -> bool:
        names = (self.path.name, self.path.stem)
        return pattern in names or any(fnmatchcase(name, pattern) for name in names)

    def prepare(self, size: int, rng: np.random.Generator) -> tuple[Array, patches.Positions]:
        settings = self.settings
        if settings.builtin:
            pixels = np.atleast_3d(getattr(skimage.data, self.path.name)())
        else:
            pixels = read_image(self.path, settings)
        masked = patches.central_square(self._masked(pixels.shape[:2]), settings.crop)
        pixels = patches.central_square(pixels, settings.crop)
        grey = pixels.mean(axis=2, dtype=float)
        positions = patches.Positions.find(grey, masked, size)
        grey += settings.offset + (patches.dither(pixels, rng) if settings.dither else 0)
        log = settings.intensity == "log"
        return patches.intensities(grey, masked, log, settings.standardize), positions

    def _masked(self, shape: tuple[int, ...]) -> Array:
        masked = np.zeros(shape, bool)
        for pattern in filter(self.matches, self.settings.exclude):
            for top, left, height, width in self.settings.exclude[pattern]:
                if top >= shape[0] or left >= shape[1]:
                    raise InputError(
                        f"a rectangle of images.exclude starts at row {top}, column {left}, "
                        f"outside its {shape[0]}×{shape[1]} pixels."
                    )
                masked[top : top + height, left : left + width] = True
        for pattern in filter(self.matches, self.settings.masks):
            name = self.settings.masks[pattern]
            with about(f"its mask {name}"):
                mask = read_image(sources.existing_file(name), ImageLayout()).any(axis=2)
                if mask.shape != shape:
                    raise InputError(f"has the shape {mask.shape}, but the image has {shape}.")
            masked |= mask
        return masked


def find_scenes(settings: Images) -> list[Scene]:
    paths = sources.expand(settings.paths) if settings.paths else list(map(Path, PHOTOS))
    scenes = [Scene(path, settings) for path in paths]
    patterns = [*settings.exclude, *settings.masks]
    for pattern in patterns:
        if not any(scene.matches(pattern) for scene in scenes):
            advice = suggestion(pattern, (path.name for path in paths))
            raise InputError(f"images.exclude or images.masks: {pattern!r} is no image. {advice}")
    if bristol := [scene for scene in scenes if scene.in_bristol_layout]:
        warn("Bristol bands are used as stored: their radiometric calibration is not applied.")
        if bare := [scene.path.name for scene in bristol if not any(map(scene.matches, patterns))]:
            warn(f"The grey card is not masked in {listing(bare)}. Use images.exclude to do so.")
    return scenes


def describe(scenes: list[Scene]) -> str:
    """What was read, whatever the config is called."""
    names = listing(scene.path.name for scene in scenes)
    if scenes[0].settings.builtin:
        return f"scikit-image's photographs ({names})"
    kind = "image"
    if all(scene.in_bristol_layout for scene in scenes):
        kind = "Bristol-layout scene"
    elif all(scene.path.suffix.lower() in (".iml", ".imc") for scene in scenes):
        kind = "van Hateren image"
    return f"{len(scenes)} {kind}{'s' * (len(scenes) > 1)} ({names})"
