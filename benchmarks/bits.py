"""Benchmarks of the bits per pixel of whole images."""

import json
import subprocess
from functools import partial
from pathlib import Path

import imagecodecs
import imageio.v3 as iio
import numpy as np

from benchmarks.measure import DATA, GAUSS, cost_of, show

TRAINING_IMAGES = 8
MODELS = ("pixelwise", "causal", "GMM")
CODECS = {
    "JPEG XL": partial(imagecodecs.jpegxl_encode, lossless=True, effort=7),
    "JPEG-LS": imagecodecs.jpegls_encode,
    "PNG": partial(imagecodecs.png_encode, level=9),
}


def against_codecs() -> None:
    """Default models of the first eight Kodak photographs code the others, beside three codecs."""
    paths = sorted(map(str, (DATA / "kodak").glob("*.bmp")))
    training = paths[:TRAINING_IMAGES]
    tested = paths[TRAINING_IMAGES:]
    bits = {"no model": _bits("information", *tested)}
    for model in MODELS:
        fitting = cost_of(*GAUSS, "fit", *training, f"{model}.h5", "--model", model)
        show(f"{model}: fit", f"{fitting.cpu_seconds:.0f} CPU s")
        bits[model] = _bits("check", f"{model}.h5", *tested)
    images = [iio.imread(path, mode="L") for path in tested]
    for name, encode in CODECS.items():
        bits[name] = [8 * len(encode(image)) / image.size for image in images]
    for name, values in bits.items():
        each = "  ".join(f"{value:.3f}" for value in values)
        ratio = np.mean(values) / np.mean(bits["JPEG-LS"])
        show(
            f"{name}: bits per pixel", f"{each}; mean {np.mean(values):.3f}, {ratio:.3f} of JPEG-LS"
        )
    _costs_of_counting(images[0])
    _round_trips(tested, images)


def _bits(*words: str) -> list[float]:
    printed = subprocess.check_output([*GAUSS, *words, "--json"])
    return [image["bits_per_pixel"] for image in json.loads(printed)["images"]]


def _costs_of_counting(image: np.ndarray) -> None:
    for copies in (1, 4):
        iio.imwrite("image.png", np.tile(image, (copies, 1)))
        for words in (["information"], ["check", "pixelwise.h5"]):
            cost = cost_of(*GAUSS, *words, "image.png")
            label = f"{' '.join(words)}: {copies * image.size:,} pixels"
            show(label, f"{cost.cpu_seconds:.1f} CPU s, {cost.megabytes:.0f} MB")


def _round_trips(paths: list[str], images: list[np.ndarray]) -> None:
    """The cost of each direction, and the largest correlation of neighbours in the output."""
    for path, image in zip(paths, images, strict=True):
        forward = cost_of(*GAUSS, "apply", "pixelwise.h5", path, "z.npy")
        backward = cost_of(*GAUSS, "apply", "pixelwise.h5", "z.npy", "back.png", "--inverse")
        z = np.load("z.npy")
        correlations = [
            max(abs(np.corrcoef(x[1:].ravel(), x[:-1].ravel())[0, 1]) for x in (values, values.T))
            for values in (z, z**2)
        ]
        show(
            f"pixelwise: {Path(path).name}",
            f"{forward.cpu_seconds:.1f} and {backward.cpu_seconds:.1f} CPU s, "
            f"{np.count_nonzero(iio.imread('back.png') != image)} pixels differ, sd {z.std():.2f}, "
            f"correlations {correlations[0]:.3f} and of squares {correlations[1]:.3f}",
        )
