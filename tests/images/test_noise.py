"""`denoise` with no model: it finds the kind of noise, and keeps the light."""

import re
import shutil
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
import skimage.data
import tifffile
from scipy.ndimage import gaussian_filter
from scipy.stats import poisson

import gauss_cli
from gauss_cli.api import builtin_prior
from gauss_cli.images.restoration import tiles
from gauss_cli.images.restoration.noise.photons import PhotonNoise
from gauss_cli.images.restoration.similar import _inverse_factors
from tests.helpers import gauss, refusal

CELL = skimage.data.cell()[150:406, 150:406] / 255
PORTRAIT = skimage.data.astronaut()[:192, 120:312]


def rmse(estimate, truth):
    return np.sqrt(np.mean((estimate.astype(float) - truth) ** 2))


def as_bytes(values):
    return values.round().clip(0, 255).astype(np.uint8)


def run(image, output="clean.tif", *flags):
    tifffile.imwrite("noisy.tif", image)
    said = gauss("denoise", "noisy.tif", output, *flags).stderr
    return iio.imread(output), said


def test_photon_counts_beat_the_best_blur_and_keep_their_mean(rng):
    counts = rng.poisson(4 * CELL).astype(np.uint16)
    clean, said = run(counts)
    assert "photon noise" in said
    assert "written as floats" in said
    assert rmse(clean, 4 * CELL) < min(
        rmse(gaussian_filter(1.0 * counts, sd), 4 * CELL) for sd in range(1, 9)
    )
    assert clean.mean() == pytest.approx(counts.mean(), rel=1e-3)
    assert gauss_cli.denoise(counts) == pytest.approx(clean)


def test_a_detectors_gain_and_offset_are_estimated(rng):
    image = 100 + 7 * rng.poisson(20 * CELL) + rng.normal(0, 4, CELL.shape)
    clean, said = run(image.round().astype(np.uint16))
    gain, offset = map(float, re.search(r"([\d.]+) × \(value − ([\d.]*\d)", said).groups())
    assert gain == pytest.approx(7, rel=0.1)
    assert offset == pytest.approx(100 - 4**2 / 7, abs=3)
    assert clean.dtype == np.uint16


def test_a_faint_image_keeps_its_light_in_a_format_of_integers(rng):
    counts = rng.poisson(0.3, (64, 64)).astype(np.uint8)
    clean, _ = run(counts, "clean.png")
    assert clean.mean() == pytest.approx(counts.mean(), rel=0.01)
    assert run(counts)[0].std() < 0.05


def test_the_inverse_anscombe_transform_is_unbiased():
    noise = PhotonNoise(np.ones(1), gains=np.array([3.0]), offsets=np.array([10.0]))
    rates = np.array([0.1, 0.5, 2, 30])
    counts = np.arange(100)[:, None]
    means = (poisson.pmf(counts, rates) * noise.stabilized(10 + 3 * counts)).sum(axis=0)
    restored = noise.restored(means[:, None], (0, np.inf))
    assert restored[:, 0] == pytest.approx(10 + 3 * rates, abs=0.06)


@pytest.mark.parametrize("sd", [5, 50])
def test_clipped_white_noise_is_not_taken_for_another_kind(sd, rng):
    _, said = run(as_bytes(PORTRAIT // 2 + rng.normal(0, sd, PORTRAIT.shape)))
    assert "noise is white" in said


@pytest.mark.parametrize(
    "shape", [PORTRAIT.shape, (192, 192, 1)], ids=["blurred", "equal in bands"]
)
def test_correlated_noise_is_removed(shape, rng):
    noise = gaussian_filter(rng.normal(size=shape), (0.8, 0.8, 0) if shape[2] == 3 else 0)
    noisy = as_bytes(PORTRAIT + 8 * noise / noise.std())
    clean, said = run(noisy)
    assert "like a camera's" in said
    assert rmse(clean, PORTRAIT) < 0.75 * rmse(noisy, PORTRAIT)


@pytest.mark.parametrize("name", ["grass", "gravel", "astronaut"])
def test_a_clean_photograph_hardly_changes(name):
    image = getattr(skimage.data, name)()[:256, :256]
    assert rmse(gauss_cli.denoise(image), image) < 255 / 10 ** (38 / 20)


def test_an_even_grey_texture_in_a_colour_image_is_not_taken_for_noise(rng):
    sand = gaussian_filter(rng.normal(size=(160, 160, 1)), (0.8, 0.8, 0))
    image = as_bytes(np.array([180, 150, 110]) + 15 * sand / sand.std())
    assert rmse(gauss_cli.denoise(image), image) < 255 / 10 ** (38 / 20)


def test_coarse_scales_leave_no_seam_at_odd_sizes(rng, monkeypatch):
    truth = 20 * CELL[:201, :155]
    counts = rng.poisson(truth)
    whole = rmse(gauss_cli.denoise(counts), truth)
    monkeypatch.setattr(tiles, "TILE_VALUES", 1)
    assert rmse(gauss_cli.denoise(counts), truth) == pytest.approx(whole, rel=0.05)


def test_the_kind_can_be_chosen(rng):
    counts = rng.poisson(50 * CELL[:96, :96]).astype(np.uint16)
    assert "noise is white" in run(counts, "clean.tif", "--noise", "white")[1]
    assert "camera's" in run(counts, "clean.tif", "--noise", "CAMERA")[1]
    words = ["denoise", "noisy.tif", "clean.tif", "--noise", "photons", "--sigma", 2]
    assert "can't be combined" in refusal(*words)
    with pytest.raises(ValueError, match="Did you mean 'photons'"):
        gauss_cli.denoise(counts, noise="photon")


def test_fill_needs_no_model():
    mask = np.eye(64, dtype=bool)
    iio.imwrite("mask.png", mask)
    iio.imwrite("a.png", np.where(mask[:, :, None], 0, PORTRAIT[:64, :64]).astype(np.uint8))
    gauss("fill", "a.png", "b.png", "--mask", "mask.png")
    assert rmse(iio.imread("b.png")[mask], PORTRAIT[:64, :64][mask]) < 6


def test_a_forgotten_output_does_not_overwrite_the_image():
    shutil.copy(builtin_prior.PATH, "prior.h5")
    iio.imwrite("noisy.png", PORTRAIT)
    assert "is a model" in refusal("denoise", "prior.h5", "noisy.png")
    assert (iio.imread("noisy.png") == PORTRAIT).all()
    Path("t.csv").write_text("a,b\n1,\n")
    assert "give its MODEL.h5" in refusal("fill", "t.csv", "filled.csv")


def test_inverse_cholesky_factors_match_numpy(rng):
    factors = rng.normal(size=(5, 40, 49))
    matrices = factors @ factors.mT + np.eye(40)
    assert _inverse_factors(matrices) == pytest.approx(np.linalg.inv(np.linalg.cholesky(matrices)))


def test_tiny_noise_leaves_sharp_edges_intact(rng):
    blocks = np.kron(255.0 * rng.integers(0, 2, (12, 12)), np.ones((7, 7)))
    noisy = blocks + rng.normal(0, 0.05, blocks.shape)
    assert np.abs(gauss_cli.denoise(noisy, sigma=0.05) - blocks).max() < 1
