"""Draw docs/denoised.png: python docs/draw_denoised.py. The prior never sees the astronaut."""

import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import skimage.data

TARGET = Path(__file__).with_name("denoised.png").resolve()
GAUSS = [sys.executable, "-m", "gauss_cli"]
SIGMA = 25

with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
    for name in ("chelsea", "coffee", "rocket"):
        iio.imwrite(f"{name}.tif", getattr(skimage.data, name)())
    subprocess.run([*GAUSS, "fit", "*.tif", "prior.h5", "--set", "images.bands=keep"], check=True)
    truth = skimage.data.astronaut()[20:260, 90:390]
    noisy = truth + np.random.default_rng(0).normal(0, SIGMA, truth.shape)
    iio.imwrite("noisy.png", np.rint(noisy).clip(0, 255).astype(np.uint8))
    subprocess.run([*GAUSS, "denoise", "prior.h5", "noisy.png", "clean.png"], check=True)
    before = iio.imread("noisy.png")
    after = iio.imread("clean.png")

iio.imwrite(TARGET, np.hstack([before, np.full((len(truth), 8, 3), 255, np.uint8), after]))
for image in (before, after):
    print(f"{10 * np.log10(255**2 / np.mean((image - truth.astype(float)) ** 2)):.1f} dB")
