"""The images of a config, and drawing patches from them."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import skimage.data

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, about, in_every_split, listing, suggestion, warn
from gauss_cli.core.numerics import Array
from gauss_cli.images.camera import degrade
from gauss_cli.images.options import Images, Patches
from gauss_cli.images.preprocessing import PreparedImage, prepare
from gauss_cli.images.reading import is_bristol, read_image, read_mask
from gauss_cli.images.sampling import Positions, central_square
from gauss_cli.images.stacks import separate_images
from gauss_cli.storage import sources

PHOTOS = {
    "photos": ("grass", "gravel", "brick", "camera", "chelsea", "coffee"),
    "colour-photos": ("astronaut", "chelsea", "coffee", "rocket"),
}
ALLOCATION_STREAMS = {"train": "training shares", "test": "test shares"}


@dataclass(frozen=True)
class Scene:
    """An image file, a folder of bands, a bundled photograph known by its name, or `pixels`.

    In a file that holds several images, `page` is this one's index.
    """

    path: Path
    settings: Images
    is_bundled: bool = False
    only_tests: bool = False
    pixels: Array | None = None
    page: int | None = None

    @property
    def name(self) -> str:
        """The file's name, with any page counted from 1, as in `stack.tif[2]`."""
        return self.path.name if self.page is None else f"{self.path.name}[{self.page + 1}]"

    @property
    def in_bristol_layout(self) -> bool:
        """Whether the scene is a folder of bands in the format of the Bristol data."""
        return not self.is_bundled and is_bristol(self.path)

    def matches(self, pattern: str) -> bool:
        """Whether a key of `exclude` or `masks` matches this image's name."""
        names = (self.path.name, self.path.stem)
        return pattern in names or any(fnmatchcase(name, pattern) for name in names)

    def read(self) -> tuple[Array, Array]:
        """Read and crop the image. Returns its pixels and the mask of those to avoid."""
        pixels = self.pixels
        if self.is_bundled:
            pixels = np.atleast_3d(getattr(skimage.data, self.path.name)())
        if self.page is not None:
            image = separate_images(self.path, self.settings)[self.page]
            pixels, missing = np.asarray(image.pixels), image.missing
        elif pixels is None:
            pixels, missing = read_image(self.path, self.settings)
        else:
            missing = np.zeros(pixels.shape[:2], bool)
        masked = central_square(missing | self._masked(pixels.shape[:2]), self.settings.crop)
        return central_square(pixels, self.settings.crop), masked

    def load(self, rng: np.random.Generator) -> tuple[PreparedImage, Array, int]:
        """Read and preprocess the image. Also returns its mask and its original number of bands."""
        pixels, masked = self.read()
        pixels = degrade(pixels, masked, self.settings, rng)
        return prepare(pixels, masked, self.settings, rng), masked, pixels.shape[2]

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
                mask = read_mask(sources.existing_file(name))
                if mask.shape != shape:
                    raise InputError(f"has the shape {mask.shape}, but the image has {shape}.")
            masked |= mask
        return masked


def find_scenes(settings: Images) -> list[Scene]:
    """The config's images: those of `paths` or the bundled ones, and then the test images."""
    bundled = [Path(name) for name in PHOTOS.get(settings.builtin or "", ())]
    paths = bundled or sources.expand(settings.paths or [])
    scenes = [Scene(path, settings, is_bundled=not settings.paths) for path in paths]
    tests = sources.expand(settings.test_paths or [])
    training = set(map(os.path.realpath, paths))
    if shared := [path.name for path in tests if os.path.realpath(path) in training]:
        raise InputError(
            f"images.test_paths: {listing(shared)} would be used for training too, through "
            "images.paths."
        )
    scenes += [Scene(path, settings, only_tests=True) for path in tests]
    scenes = [page for scene in scenes for page in _pages_of(scene)]
    patterns = [*settings.exclude, *settings.masks]
    for pattern in patterns:
        if not any(scene.matches(pattern) for scene in scenes):
            advice = suggestion(pattern, (scene.path.name for scene in scenes))
            raise InputError(
                f"images.exclude or images.masks: {pattern!r} matches no image. {advice}"
            )
    if bristol := [scene for scene in scenes if scene.in_bristol_layout]:
        warn("Bristol bands are used as stored: their radiometric calibration is not applied.")
        if bare := [scene.path.name for scene in bristol if not any(map(scene.matches, patterns))]:
            warn(f"The grey card is not masked in {listing(bare)}. Use images.exclude to do so.")
    return scenes


def _pages_of(scene: Scene) -> list[Scene]:
    """A scene for each image in a file, since the mean of unrelated images is no image."""
    if scene.is_bundled or not scene.settings.bands == scene.settings.grey == "mean":
        return [scene]
    with about(scene.path), in_every_split():
        count = len(separate_images(scene.path, scene.settings))
        if count:
            warn(f"its pages are not bands of one scene, so they are used as {count} images.")
    return [replace(scene, page=page) for page in range(count)] or [scene]


@dataclass(frozen=True)
class Drawn:
    """The patches of each set, such as `train`, and how many came from each image, by index.

    `flat` counts the constant patches that were redrawn, and `bands` are the files' band counts.
    """

    rows: dict[str, Array]
    counts: dict[str, dict[int, int]]
    flat: int
    bands: list[int]


def draw(
    scenes: list[Scene],
    patches: Patches,
    parts: dict[str, tuple[int, Array]],
    stream: Callable[..., np.random.Generator],
) -> Drawn:
    """Draw random patches from images.

    `parts` gives each set's patch count and image indices. `stream` returns a random generator for
    a purpose.
    """
    rows: dict[str, Array] = {}
    allocations: dict[str, dict[int, Array]] = {}
    flat = 0
    bands_by_scene = dict[Path, int]()
    for number in np.unique(
        np.concatenate([scene_indices for _, scene_indices in parts.values()])
    ).tolist():
        scene = scenes[number]
        with about(scene.path), in_every_split():
            image, masked, bands_by_scene[scene.path] = scene.load(stream("dither", number))
            if scene.settings.bands == "keep":
                _check_same_bands(bands_by_scene)
            if not rows:
                size = patches.size**2 * image.values.shape[2]
                limits.check_patches(sum(count for count, _ in parts.values()), size)
                for part, (count, scene_indices) in parts.items():
                    rows[part] = np.empty((count, size), np.float32)
                    allocations[part] = _allocate(
                        rows[part], scene_indices, stream(ALLOCATION_STREAMS[part])
                    )
            positions = Positions.find(image.levels, masked, patches.size, patches.flat == "keep")
            for part in (part for part in parts if number in allocations[part]):
                allocated = allocations[part][number]
                flat += positions.draw(image.values, allocated, stream(part, number))
                allocated[:] = image.finish(allocated, stream("noise", part, number))
    counts = {
        part: {n: len(allocated) for n, allocated in allocations[part].items()} for part in parts
    }
    return Drawn(rows, counts, flat, sorted(set(bands_by_scene.values())))


def _check_same_bands(bands_by_scene: dict[Path, int]) -> None:
    (first, expected) = next(iter(bands_by_scene.items()))
    latest = [*bands_by_scene.values()][-1]
    if latest != expected:
        raise InputError(
            f"has {latest} band(s), but {first.name} has {expected}. With `images.bands: keep` all "
            "images need the same bands."
        )


def _allocate(rows: Array, scenes: Array, rng: np.random.Generator) -> dict[int, Array]:
    """Split `rows` evenly among the images, as views. Any remainder goes to random images."""
    return dict(zip(rng.permutation(scenes), np.array_split(rows, len(scenes)), strict=True))


def distinct_names(paths: list[Path]) -> list[str]:
    """The files' names. Duplicate names get their position in the list appended, from 1."""
    names = [path.name for path in paths]
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} ({i})" for i, name in enumerate(names, 1)]


def describe(scenes: list[Scene]) -> str:
    """A description of the images for a report, such as "3 images (a.png, b.png, c.png)"."""
    names = listing(scene.name for scene in scenes)
    if all(scene.is_bundled for scene in scenes):
        return f"scikit-image's photographs ({names})"
    kind = "image"
    if all(scene.in_bristol_layout for scene in scenes):
        kind = "Bristol-layout scene"
    elif all(scene.path.suffix.lower() in (".iml", ".imc") for scene in scenes):
        kind = "van Hateren image"
    return f"{len(scenes)} {kind}s ({names})" if len(scenes) > 1 else f"1 {kind} ({names})"
