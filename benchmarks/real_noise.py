"""Denoising with no model and no flags: real photographs, photon counts and clean images."""

import subprocess

import imageio.v3 as iio
import numpy as np
import skimage.data
from scipy.ndimage import gaussian_filter

import gauss_cli
from benchmarks.measure import DATA, show
from benchmarks.restoration import BM3D_PYTHON, photographs, psnr

COLOUR_BM3D = """
import bm3d, numpy as np
from skimage.restoration import estimate_sigma
noisy = np.load("noisy.npy") / 255
sigma = estimate_sigma(noisy, channel_axis=-1, average_sigmas=True)
np.save("theirs.npy", 255 * bm3d.bm3d_rgb(noisy, sigma))
"""


def real_photographs() -> None:
    """PSNR against the mean of many shots, beside colour BM3D with scikit-image's estimate of σ."""
    for suffix in ("png", "JPG"):
        figures = []
        for path in sorted(DATA.glob(f"noisy/*_real.{suffix}")):
            noisy = iio.imread(path)
            truth = iio.imread(path.with_name(path.name.replace("_real", "_mean"))).astype(float)
            figures.append([psnr(noisy, truth), psnr(gauss_cli.denoise(noisy), truth)])
            if BM3D_PYTHON:
                np.save("noisy.npy", noisy)
                subprocess.run([BM3D_PYTHON, "-c", COLOUR_BM3D], check=True)
                figures[-1].append(psnr(np.load("theirs.npy"), truth))
            show(path.name, _in_decibels(figures[-1]))
        show(f"Mean of the {suffix} files", _in_decibels(np.mean(figures, axis=0)))


def _in_decibels(figures: list[float]) -> str:
    pairs = zip(["as shot", "ours", "BM3D"], figures, strict=False)
    return "  ".join(f"{name} {value:.3f} dB" for name, value in pairs)


def photon_counts() -> None:
    """RMSE under Poisson noise, relative to the best Gaussian blur for each image."""
    cell = skimage.data.cell()[150:406, 150:406]
    scenes = {"cell": [cell], "photographs": [truth for truth, _ in photographs(6, "L")]}
    rng = np.random.default_rng(0)
    for name, images in scenes.items():
        for peak in (4, 50):
            figures = []
            for truth in (peak / 255 * image for image in images):
                counts = rng.poisson(truth).astype(np.uint16)
                ours = gauss_cli.denoise(counts)
                blurs = (gaussian_filter(1.0 * counts, sd) for sd in np.geomspace(0.4, 10, 40))
                best = min(np.mean((blur - truth) ** 2) for blur in blurs)
                figures.append(
                    [np.sqrt(np.mean((ours - truth) ** 2) / best), ours.mean() / counts.mean()]
                )
            error, light = np.max(figures, axis=0)
            show(f"{name}, {peak} photons at most", f"error {error:.2f} at worst, mean {light:.4f}")


def clean_photographs() -> None:
    """PSNR of the output against a clean input: the lowest, and the median."""
    scenes = {
        "BSDS300": [truth.astype(np.uint8) for truth, _ in photographs(100, "RGB")],
        "Kodak": list(map(iio.imread, sorted(DATA.glob("kodak/*.bmp")))),
    }
    for name, images in scenes.items():
        figures = np.sort([psnr(gauss_cli.denoise(image), image.astype(float)) for image in images])
        lowest = ", ".join(f"{value:.1f}" for value in figures[:5])
        show(name, f"lowest {lowest} dB; median {np.median(figures):.1f} dB")
