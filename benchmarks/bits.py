"""Benchmarks of the bits per pixel of whole images."""

import json
import subprocess
from functools import partial

import imagecodecs
import imageio.v3 as iio
import numpy as np

from benchmarks.measure import DATA, GAUSS, cost_of, show

TRAINING_IMAGES = 8
CODECS = {
    "JPEG XL": partial(imagecodecs.jpegxl_encode, lossless=True, effort=7),
    "JPEG-LS": imagecodecs.jpegls_encode,
    "PNG": imagecodecs.png_encode,
}


def against_codecs() -> None:
    """Default models of the first eight Kodak photographs code the others, beside three codecs."""
    paths = sorted(map(str, (DATA / "kodak").glob("*.bmp")))
    training = paths[:TRAINING_IMAGES]
    tested = paths[TRAINING_IMAGES:]
    bits = {}
    for model in ("causal", "GMM"):
        fitting = cost_of(*GAUSS, "fit", *training, f"{model}.h5", "--model", model)
        show(f"{model}: fit", f"{fitting.cpu_seconds:.0f} CPU s")
        printed = subprocess.check_output([*GAUSS, "check", f"{model}.h5", *tested, "--json"])
        bits[model] = [image["bits_per_pixel"] for image in json.loads(printed)["images"]]
    images = [_grey(path) for path in tested]
    for name, encode in CODECS.items():
        bits[name] = [8 * len(encode(image)) / image.size for image in images]
    for name, values in bits.items():
        each = "  ".join(f"{value:.3f}" for value in values)
        ratio = np.mean(values) / np.mean(bits["JPEG-LS"])
        show(
            f"{name}: bits per pixel", f"{each}; mean {np.mean(values):.3f}, {ratio:.3f} of JPEG-LS"
        )

    for copies in (1, 4):
        image = np.tile(images[0], (copies, 1))
        iio.imwrite("image.png", image)
        cost = cost_of(*GAUSS, "check", "causal.h5", "image.png")
        label = f"causal: check {image.shape[1]}×{image.shape[0]}"
        show(label, f"{cost.cpu_seconds:.1f} CPU s, {cost.megabytes:.0f} MB")


def _grey(path: str) -> np.ndarray:
    return iio.imread(path, mode="L")
