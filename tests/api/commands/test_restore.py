"""`fit` on images, `denoise`, and `fill` on an image."""

import re
import shutil
from contextlib import chdir
from pathlib import Path

import imagecodecs
import imageio.v3 as iio
import numpy as np
import pytest
import skimage.data
import tifffile
from skimage.restoration import denoise_tv_chambolle, inpaint_biharmonic

from gauss_cli import load
from gauss_cli.images.restoration import levels, tiles
from tests.helpers import gauss, refusal

pytestmark = pytest.mark.xdist_group("restore")
GREY = skimage.data.camera()[100:196, 200:296]
COLOUR = skimage.data.astronaut()[60:140, 170:260]
SMALL = ["--set", "patches.train=20000", "--set", "steps=2"]


@pytest.fixture(scope="module")
def priors(tmp_path_factory):
    folder = tmp_path_factory.mktemp("priors")
    with chdir(folder):
        for name in ("coffee", "chelsea"):
            iio.imwrite(f"{name}.png", getattr(skimage.data, name)())
        assert "20,000 patches of 8×8," in gauss("fit", "*.png", "grey.h5", *SMALL).stderr
        gauss("fit", "coffee.png", "chelsea.png", "colour.h5", "--set", "images.bands=keep", *SMALL)
    return folder


@pytest.fixture(autouse=True)
def with_priors(priors, tmp_path):
    shutil.copytree(priors, tmp_path, dirs_exist_ok=True)


def psnr(estimate, truth):
    return 10 * np.log10(255**2 / np.mean((estimate.astype(float) - truth) ** 2))


def with_noise(image, rng, sd=20):
    return np.rint(image + rng.normal(0, sd, image.shape)).clip(0, 255).astype(np.uint8)


def denoised(model, noisy, *flags):
    iio.imwrite("noisy.png", noisy)
    gauss("denoise", model, "noisy.png", "clean.png", *flags)
    return iio.imread("clean.png")


def test_denoising_beats_tuned_total_variation_and_estimates_sigma(rng):
    noisy = with_noise(GREY, rng)
    peer = max(psnr(255 * denoise_tv_chambolle(noisy, w), GREY) for w in (0.03, 0.05, 0.08, 0.12))
    alone = psnr(denoised("grey.h5", noisy, "--sigma", 20, "--prior-only"), GREY)
    assert psnr(denoised("grey.h5", noisy, "--sigma", 20), GREY) > alone > peer + 0.3
    said = gauss("denoise", "grey.h5", "noisy.png", "clean.png").stderr
    assert float(re.search(r"about ([\d.]+\d)", said)[1]) == pytest.approx(20, rel=0.1)


@pytest.mark.parametrize("model", ["grey.h5", "colour.h5"])
def test_joint_colour_denoising_beats_denoising_each_channel(model, rng):
    noisy = with_noise(COLOUR, rng)
    alone = np.dstack([denoised("grey.h5", noisy[:, :, j], "--sigma", 20) for j in range(3)])
    assert psnr(denoised(model, noisy), COLOUR) > psnr(alone, COLOUR) + 1


def test_grey_saved_as_rgb_gives_the_grey_result(rng):
    noisy = with_noise(GREY, rng)
    assert (denoised("grey.h5", np.dstack([noisy] * 3)).T == denoised("grey.h5", noisy).T).all()


def test_tiles_leave_no_seam(rng, monkeypatch):
    noisy = with_noise(skimage.data.camera()[100:220, 200:330], rng)
    whole = denoised("grey.h5", noisy, "--sigma", 20).astype(float)
    monkeypatch.setattr(tiles, "TILE_VALUES", 1)
    squares = (denoised("grey.h5", noisy, "--sigma", 20) - whole) ** 2
    assert 0 < squares.mean() < 4
    assert squares[59:61].mean() < 2 * squares[40:80].mean()


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_depth_and_alpha_are_kept(suffix, rng):
    alpha = np.tile(np.linspace(-9000, 65535, 90).clip(0).astype(np.uint16), (80, 1))
    given = np.dstack([with_noise(COLOUR, rng).astype(np.uint16) * 257, alpha])
    imagecodecs.imwrite("a.png", given)
    gauss("denoise", "colour.h5", "a.png", f"b.{suffix}")
    found = imagecodecs.imread(f"b.{suffix}")
    assert found.dtype == np.uint16
    assert (found[:, :, 3] == alpha).all()
    assert (found[alpha == 0] == given[alpha == 0]).all()
    assert psnr(found[:, 12:, :3] / 257, COLOUR[:, 12:]) > 29
    gauss("denoise", "colour.h5", f"b.{suffix}", "c.tif", "--sigma", 0)
    assert (tifffile.imread("c.tif") == found).all()
    assert "can't hold" in refusal("denoise", "colour.h5", "a.png", "b.jpg")


def test_floats_in_other_units_give_the_same_picture(rng):
    noisy = GREY + rng.normal(0, 20, GREY.shape)
    results = []
    for scale, offset in [(1, 0), (1 / 255, 1000)]:
        np.save("a.npy", noisy * scale + offset)
        gauss("denoise", "grey.h5", "a.npy", "b.npy", "--sigma", 20 * scale)
        results.append((np.load("b.npy") - offset) / scale)
    assert psnr(*results) > 50
    assert (
        "image's own units" in gauss("denoise", "grey.h5", "a.npy", "b.npy", "--sigma", 20).stderr
    )


def test_clipped_noise_leaves_no_bias(rng):
    x = np.array([2.0, 20, 128, 250])
    means = (x + rng.normal(0, 40, (10**6, 1))).clip(0, 255).mean(axis=0)
    assert levels.unclipped(means, 40, 0, 255) == pytest.approx(x, abs=0.2)


@pytest.mark.parametrize("shape", [(8, 8), (9, 700)])
def test_flat_and_narrow_images_can_be_denoised(shape):
    flat = np.full(shape, 77, np.uint8)
    assert (denoised("grey.h5", flat) == 77).all()
    assert (denoised("grey.h5", flat, "--sigma", 5) == 77).all()


@pytest.mark.parametrize(
    ("model", "image"), [("grey.h5", GREY[:64, :64]), ("colour.h5", COLOUR[20:60, 20:60])]
)
def test_filling_ignores_what_is_masked_and_changes_nothing_else(model, image, rng):
    mask = rng.random(image.shape[:2]) < 0.6
    iio.imwrite("mask.png", mask)
    results = []
    for junk in (0, 255):
        damaged = image.copy()
        damaged[mask] = junk
        iio.imwrite("a.png", damaged)
        gauss("fill", model, "a.png", "b.png", "--mask", "mask.png")
        results.append(iio.imread("b.png"))
    assert (results[0] == results[1]).all()
    assert (results[0][~mask] == image[~mask]).all()
    peer = 255 * inpaint_biharmonic(damaged, mask, channel_axis=-1 if image.ndim == 3 else None)
    # So few patches make a weak prior of colours.
    assert psnr(results[0], image) > psnr(peer, image) - 1.5 * (image.ndim == 3)


def test_a_log_intensity_model_fills_nan_but_refuses_to_denoise():
    gauss("fit", "*.png", "log.h5", "--set", "images={intensity: log, offset: 1}", *SMALL)
    ramp = np.add.outer(np.arange(50.0), np.arange(60.0)) + 100
    np.save("a.npy", np.where((abs(ramp - 150) < 2) & (np.arange(60) > 25), np.nan, ramp))
    gauss("fill", "log.h5", "a.npy", "b.npy")
    assert np.load("b.npy") == pytest.approx(ramp, abs=1.5)
    assert "log intensities" in refusal("denoise", "log.h5", "coffee.png", "b.png")


def test_refusals_name_their_cause():
    iio.imwrite("grey.tif", GREY)
    iio.imwrite("all.bmp", np.full_like(GREY, 255))
    gauss("fit", "grey.tif", "other.h5", "--model", "SYM")
    assert "These models can: GMM" in refusal("denoise", "other.h5", "grey.tif", "b.png")
    assert "patches have 3" in refusal("denoise", "colour.h5", "grey.tif", "b.png")
    assert "input too" in refusal("denoise", "grey.h5", "grey.tif", "grey.tif")
    fill = ["fill", "grey.h5", "grey.tif"]
    assert "--mask" in refusal(*fill, "b.png")
    assert "input too" in refusal(*fill, "coffee.png", "--mask", "coffee.png")
    assert "its mask has (400, 600)" in refusal(*fill, "b.png", "--mask", "coffee.png")
    assert "no known pixel" in refusal(*fill, "b.png", "--mask", "all.bmp")
    assert not Path("b.png").exists()

    assert "`--label` doesn't apply" in refusal("fit", "*.png", "m.h5", "--label", "x")
    assert "not a model of images" in refusal("fit", "*.png", "m.h5", "--model", "masked")
    assert "No image is at" in refusal("fit", "*.jpg", "m.h5")
    keep = ["--set", "images.bands=keep"]
    assert "grey.tif: has 1 band(s)" in refusal("fit", "*.png", "grey.tif", "m.h5", *keep)


def test_python_denoises_as_the_command_does(rng):
    noisy = with_noise(GREY, rng)
    iio.imwrite("noisy.png", noisy)
    gauss("denoise", "grey.h5", "noisy.png", "clean.png", "--sigma", 20)
    assert (load("grey.h5").denoise(noisy, sigma=20) == iio.imread("clean.png")).all()
