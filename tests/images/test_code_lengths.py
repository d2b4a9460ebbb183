"""Bits per pixel of whole images: `gauss check MODEL IMAGE`."""

import json
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from scipy import stats

from gauss_cli.core.models.patch_shape import PatchShape
from gauss_cli.core.numerics.mixture_head import interval_probabilities
from gauss_cli.images.coding.length import pixel_bits
from gauss_cli.images.coding.levels import Plane, levels_of
from gauss_cli.images.coding.overlapping import add_pixel_bits
from gauss_cli.images.coding.tiles import add_tile_bits
from gauss_cli.images.options import Preprocessing
from tests.helpers import assert_gradient, gauss, refusal, scene
from tests.methods.test_causal import patches, untrained

AS_THEY_ARE = Preprocessing(standardize=False)
QUICK = {
    "causal": ["--set", "steps=150", "--set", "width=16", "--set", "batch_pixels=1024"],
    "GMM": ["--set", "components=4"],
    "cICA": [],
}


def photograph(rng, side=64):
    return np.clip(100 + 8 * (scene(rng, side) - 100), 0, 255).round().astype("u1")


def fit(model, *flags):
    sizes = ["--set", "patches.size=4", "--set", "patches.train=5000"]
    gauss("fit", "train.png", "model.h5", "--model", model, *sizes, *QUICK[model], *flags)


def checked(path, *flags):
    return json.loads(gauss("check", "model.h5", path, "--json", *flags).stdout)


def causal_bits(model, levels, pixels):
    bits = np.zeros(pixels.shape[:2])
    add_pixel_bits(model, model.context.shape, Plane(levels, pixels), bits)
    return bits


@pytest.mark.parametrize("model", QUICK)
def test_uniform_noise_costs_its_depth_and_a_photograph_less_than_png(model, rng):
    iio.imwrite("train.png", photograph(rng, 128))
    fit(model)
    for shape, kind, depth in [((61, 67), "u1", 8), ((61, 67), "u2", 16), ((41, 47, 3), "u1", 24)]:
        tifffile.imwrite("noise.tif", rng.integers(0, np.iinfo(kind).max + 1, shape, kind))
        assert checked("noise.tif")["bits_per_pixel"] >= depth

    pixels = photograph(rng, 128)
    iio.imwrite("new.png", pixels)
    found = checked("new.png")
    assert found["exact"] == (model == "causal")
    own = 8 * Path("new.png").stat().st_size / pixels.size
    assert 0.9 * own < found["png_bits_per_pixel"] <= own
    assert found["bits_per_pixel"] < found["png_bits_per_pixel"]


@pytest.mark.parametrize(
    ("sides", "place"),
    [
        ((4, 4, 1), (0, 0, 0)),
        ((4, 4, 1), (0, 5, 0)),
        ((4, 4, 1), (4, 0, 0)),
        ((4, 4, 1), (6, 8, 0)),
        ((8, 8, 1), (5, 6, 0)),
        ((2, 5, 1), (3, 3, 0)),
    ],
)
def test_a_pixels_probabilities_sum_to_one(sides, place, rng):
    model = untrained(rng, 10 * patches(rng, *sides), *sides)
    pixels = rng.integers(100, 140, (7, 9, sides[2]), "u1")
    levels = levels_of(pixels, AS_THEY_ARE)
    total = 0.0
    for level in range(256):
        pixels[place] = level
        bits = causal_bits(model, levels, pixels)[place[:2]]
        total += 2**-bits
    assert total == pytest.approx(1, abs=1e-4)


def test_the_probabilities_of_all_small_images_with_bands_sum_to_one(rng):
    """Two levels that lie far apart are a lattice, so that the header allows no others."""
    model = untrained(rng, 30 * patches(rng, 2, 2, 2), 2, 2, 2)
    levels = levels_of(rng.choice(np.array([90, 110], "u1"), (8, 8, 2)), AS_THEY_ARE)
    choices = np.unpackbits(np.arange(256, dtype="u1")[:, None], axis=1)
    images = (90 + 20 * choices).reshape(-1, 4, 1, 2)
    total = sum(2 ** -causal_bits(model, levels, image).sum() for image in images)
    assert total == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("sides", [(8, 8, 1), (3, 3, 1), (2, 5, 1), (4, 3, 3)])
def test_no_pixels_cost_depends_on_a_later_pixel(sides, rng):
    model = untrained(rng, 10 * patches(rng, *sides), *sides)
    pixels = rng.integers(100, 140, (19, 14, sides[2]), "u1")
    levels = levels_of(pixels, AS_THEY_ARE)
    before = causal_bits(model, levels, pixels).ravel()
    for first_changed in (1, 13, 14, 60, 131, 200, 265):
        changed = pixels.reshape(-1, sides[2]).copy()
        changed[first_changed:] = rng.integers(0, 256, changed[first_changed:].shape)
        after = causal_bits(model, levels, changed.reshape(pixels.shape)).ravel()
        assert after[:first_changed] == pytest.approx(before[:first_changed], abs=1e-4)
        assert after[first_changed] != before[first_changed]


def test_the_gradient_of_a_pixels_code_length_matches_finite_differences(rng):
    lower = np.array([-np.inf, -0.3, 0.2, 1.0])
    upper = np.array([-1.0, 0.1, 0.5, np.inf])
    output = rng.normal(0, 0.3, (15, 4))

    def cost(output):
        return -np.log(interval_probabilities(output, lower, upper)[0]).sum()

    assert_gradient(cost, interval_probabilities(output, lower, upper)[1], output, rng, rtol=1e-3)


def test_tiles_of_gaussian_noise_cost_its_entropy(rng):
    pixels = rng.normal(128, 10, (200, 200, 1)).astype("u1")
    bits = np.zeros((200, 200))

    def log_density(rows):
        return stats.norm.logpdf(rows, 128, 10).sum(axis=1)

    add_tile_bits(
        log_density, PatchShape(4, 4), Plane(levels_of(pixels, AS_THEY_ARE), pixels), bits
    )
    assert bits.mean() == pytest.approx(stats.norm(0, 10).entropy() / np.log(2), abs=0.02)


def test_sparse_levels_cost_no_more_than_listing_them(rng):
    model = untrained(rng, patches(rng, 4, 4), 4, 4)
    pixels = photograph(rng)[:, :, None]
    eight, sixteen = (
        pixel_bits(model, PatchShape(4, 4), Preprocessing(), image).sum()
        for image in (pixels, 257 * pixels.astype("u2"))
    )
    assert sixteen - eight < 16 * len(np.unique(pixels))


def test_a_colour_model_and_its_page(rng):
    grey = photograph(rng, 96)
    iio.imwrite("train.png", np.dstack([grey, grey // 2, 255 - grey]))
    fit("causal", "--set", "images.bands=keep")
    found = checked("train.png", "--page", "page.html")
    assert found["bits_per_pixel"] < found["png_bits_per_pixel"]
    assert "Where the bits of train.png go" in Path("page.html").read_text()
    iio.imwrite("grey.png", grey)
    assert "has 1 band(s)" in refusal("check", "model.h5", "grey.png")


def test_images_without_a_code_length_are_refused(rng):
    iio.imwrite("train.png", photograph(rng).clip(1))
    tifffile.imwrite("floats.tif", scene(rng).astype("f4"))
    iio.imwrite("black.png", np.zeros((9, 9), "u1"))
    fit("GMM", "--set", "images.intensity=log", "--set", "images.dither=false")
    assert "holds float32 values" in refusal("check", "model.h5", "floats.tif")
    assert "zero or negative" in refusal("check", "model.h5", "black.png")

    np.save("rows.npy", patches(rng, 4))
    gauss("fit", "rows.npy", "rows.h5", "--shape", "4,4", "--model", "cICA")
    assert "images" in refusal("check", "rows.h5", "train.png")
