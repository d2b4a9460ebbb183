"""Fit the prior that `gauss denoise` and `gauss fill` use when no model is given: `make prior`.

The photographs come with scikit-image, and are free of known copyright restrictions. Its astronaut
and its cell are left out, so that the manual and the tests can use them as unseen images.
"""

import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import skimage.data
from skimage.color import rgb2gray
from skimage.transform import rescale

from gauss_cli.api.builtin_prior import PATH

SCENES = ("camera", "chelsea", "coffee", "rocket", "coins")
TEXTURES = ("brick", "grass", "gravel", "immunohistochemistry")
COMPONENTS = 100
SCALES = (0.7, 0.5)


def variants(name: str) -> list[np.ndarray]:
    """A photograph in grey, at three sizes. A scene is also transposed and mirrored."""
    image = getattr(skimage.data, name)()
    grey = 255 * rgb2gray(image) if image.ndim == 3 else image.astype(float)
    sizes = [grey, *(rescale(grey, scale, order=3, anti_aliasing=False) for scale in SCALES)]
    return sizes if name in TEXTURES else [v for x in sizes for v in (x, x.T, x[:, ::-1])]


with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
    for name in SCENES + TEXTURES:
        for number, pixels in enumerate(variants(name)):
            iio.imwrite(Path(f"{name}-{number}.png"), pixels.round().clip(0, 255).astype(np.uint8))
    fit = ["fit", "*.png", str(PATH), "--set", f"components={COMPONENTS}"]
    subprocess.run([sys.executable, "-m", "gauss_cli", *fit], check=True)
