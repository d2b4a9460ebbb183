"""Denoising and filling BSDS300's first twenty test images, and GMM against scikit-learn's."""

import os
import resource
import subprocess
import warnings
from collections.abc import Iterator
from functools import cache
from time import process_time

import imageio.v3 as iio
import numpy as np
import skimage.data
from scipy.ndimage import binary_dilation
from skimage.draw import line
from skimage.restoration import inpaint_biharmonic
from sklearn.mixture import GaussianMixture

import gauss_cli
from benchmarks.causal import OFFSET, patches
from benchmarks.measure import DATA, GAUSS, cost_of, show, versions
from gauss_cli.core.models.patch_shape import ac_basis

IMAGES = 20
COLOUR_IMAGES = 6
TWO_CORES = ["env", "OMP_NUM_THREADS=2", "OPENBLAS_NUM_THREADS=2"]
# BM3D's licence allows no dependency on it. This may name a Python that has the package `bm3d`.
BM3D_PYTHON = os.environ.get("BM3D_PYTHON")
BM3D = """
import sys, time, bm3d, numpy as np
start = time.process_time()
np.save("theirs.npy", 255 * bm3d.bm3d(np.load("noisy.npy") / 255, float(sys.argv[1]) / 255))
print(time.process_time() - start)
"""


@cache
def prior(bands: str) -> str:
    """The default fit to the training images, on two cores."""
    words = ["fit", f"{DATA}/bsds300/train/*.jpg", f"{bands}.h5", "--set", f"images.bands={bands}"]
    cost = cost_of(*TWO_CORES, *GAUSS, *words)
    show(f"fit with bands: {bands}", f"{cost.seconds:.0f} s  {cost.megabytes:.0f} MB")
    return f"{bands}.h5"


def photographs(count: int, mode: str) -> Iterator[tuple[np.ndarray, np.random.Generator]]:
    for seed, path in enumerate(sorted(DATA.glob("bsds300/test/*.jpg"))[:count]):
        yield iio.imread(path, mode=mode).astype(float), np.random.default_rng(seed)


def psnr(estimate: np.ndarray, truth: np.ndarray) -> float:
    return 10 * np.log10(255**2 / np.mean((estimate.clip(0, 255) - truth) ** 2))


def restored(
    verb: str, model: str | None, image: np.ndarray, *flags: object
) -> tuple[np.ndarray, float]:
    """The command's image, and its CPU time with start-up. No `model` means the built-in one."""
    np.save("noisy.npy", image)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    cost_of(*GAUSS, verb, *filter(None, [model]), "noisy.npy", "ours.npy", *map(str, flags))
    return np.load("ours.npy"), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def denoising() -> None:
    """Mean PSNR in grey, under unclipped noise, and CPU seconds an image."""
    for sigma in (15, 25, 50):
        figures = []
        for truth, rng in photographs(IMAGES, "L"):
            noisy = truth + rng.normal(0, sigma, truth.shape)
            ours, seconds = restored("denoise", prior("mean"), noisy, "--sigma", sigma)
            blind, blind_seconds = restored("denoise", prior("mean"), noisy)
            figures.append([psnr(ours, truth), seconds, psnr(blind, truth), blind_seconds])
            builtin, builtin_seconds = restored("denoise", None, noisy)
            figures[-1] += [psnr(builtin, truth), builtin_seconds]
            if BM3D_PYTHON:
                seconds = float(subprocess.check_output([BM3D_PYTHON, "-c", BM3D, str(sigma)]))
                figures[-1] += [psnr(np.load("theirs.npy"), truth), seconds]
        pairs = zip(
            ["ours", "σ estimated", "no model", "BM3D"],
            np.mean(figures, axis=0).reshape(-1, 2),
            strict=False,
        )
        show(f"σ = {sigma}", "  ".join(f"{n} {db:.2f} dB, {s:.1f} s" for n, (db, s) in pairs))


def in_colour() -> None:
    """Mean PSNR at σ = 25 on the first six images."""
    figures = []
    for truth, rng in photographs(COLOUR_IMAGES, "RGB"):
        noisy = truth + rng.normal(0, 25, truth.shape)
        images = [
            ("keep", noisy),
            ("mean", noisy),
            *(("mean", image) for image in np.dsplit(noisy, 3)),
        ]
        found = [
            restored("denoise", prior(bands), image, "--sigma", 25)[0] for bands, image in images
        ]
        figures.append([psnr(image, truth) for image in (*found[:2], np.dstack(found[2:]))])
    labels = ["a colour prior", "a grey prior", "each channel alone"]
    for label, value in zip(labels, np.mean(figures, axis=0), strict=True):
        show(label, f"{value:.2f} dB")


def scratches(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Twelve straight lines, three pixels wide."""
    mask = np.zeros(shape, bool)
    for ends in rng.integers(shape, size=(12, 2, 2)):
        mask[line(*ends.ravel())] = True
    return binary_dilation(mask, np.ones((3, 3)))


def filling() -> None:
    """Mean PSNR on the images' middle 256×256 pixels, against biharmonic inpainting."""
    masks = {"80% missing": lambda shape, rng: rng.random(shape) < 0.8, "scratches": scratches}
    for label, make in masks.items():
        figures = []
        for truth, rng in photographs(IMAGES, "L"):
            top, left = (np.array(truth.shape) - 256) // 2
            truth = truth[top : top + 256, left : left + 256]
            mask = make(truth.shape, rng)
            damaged = np.where(mask, np.nan, truth)
            ours, seconds = restored("fill", None, damaged)
            theirs = inpaint_biharmonic(np.nan_to_num(damaged), mask)
            figures.append([psnr(ours, truth), seconds, psnr(theirs, truth)])
        show(label, "{:.2f} dB, {:.1f} s  biharmonic {:.2f} dB".format(*np.mean(figures, axis=0)))


def against_the_baseline() -> None:
    """The command's CPU time with the same prior, on a photograph of 512×512 and of 1024×1024."""
    colour = skimage.data.astronaut()
    for repeats in (1, 2):
        for name, truth in {"grey": colour[:, :, 1:2], "colour": colour}.items():
            truth = np.tile(truth, (repeats, repeats, 1)).squeeze()
            np.save("noisy.npy", truth + np.random.default_rng(0).normal(0, 25, truth.shape))
            words = ["denoise", prior("mean"), "noisy.npy", "ours.npy"]
            seconds = {
                v: cost_of(*command, *words).cpu_seconds for v, command in versions().items()
            }
            times = "  ".join(f"{version} {value:.1f} s" for version, value in seconds.items())
            show(f"{name}, {len(truth)}×{len(truth)}", times)


def large_image() -> None:
    """The memory and the time of denoising 24 megapixels in colour."""
    noisy = np.tile(skimage.data.coffee(), (10, 10, 1)).astype(np.float32)
    noisy += 20 * np.random.default_rng(0).standard_normal(noisy.shape, np.float32)
    iio.imwrite("large.tif", noisy.clip(0, 255).astype(np.uint8))
    words = ["denoise", "large.tif", "large.png"]
    cost = cost_of(*TWO_CORES, *GAUSS, *words)
    show("4000×6000, on two cores", f"{cost.seconds:.0f} s  {cost.megabytes:.0f} MB")


def against_scikit_learn() -> None:
    """CPU seconds to each validation likelihood, with 32 components on 100,000 patches."""
    warnings.simplefilter("ignore")
    train, held = patches("validation")
    train = np.random.default_rng(0).permutation(train)[:100_000]
    axes = ac_basis(64)
    for steps in (1, 2, 6):
        start = process_time()
        ours = gauss_cli.fit(train, "GMM", remove_dc=True, components=32, steps=steps)
        show(
            f"GMM, steps={steps}",
            f"{process_time() - start:.1f} s  {ours.score(held) + OFFSET:.2f}",
        )
    theirs = GaussianMixture(32, reg_covar=1e-8, max_iter=1, warm_start=True, random_state=0)
    seconds = 0.0
    for iterations in (1, 2, 4, 8, 16, 32):
        start = process_time()
        theirs.set_params(max_iter=iterations - iterations // 2).fit(train @ axes)
        seconds += process_time() - start
        show(
            f"scikit-learn, {iterations} iterations",
            f"{seconds:.1f} s  {theirs.score(held @ axes) + OFFSET:.2f}",
        )
