"""Whole images from the shell and from Python: `pixelwise`, and `information` with no model."""

import json
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.ndimage import gaussian_filter

import gauss_cli
from gauss_cli.images.camera import degrade
from gauss_cli.images.options import Images
from tests.helpers import gauss, refusal
from tests.images.test_code_lengths import photograph

QUICK = ["--model", "pixelwise", "--set", "steps=20", "--set", "width=8"]


def colour(rng, side=40):
    return np.dstack([photograph(rng, side) for _ in range(3)])


@pytest.mark.parametrize("kind", ["grey", "colour", "16 bits", "signed"])
def test_an_image_is_gaussianized_given_back_scored_and_sampled(kind, rng):
    pixels = {
        "grey": photograph(rng),
        "colour": colour(rng),
        "16 bits": photograph(rng).astype("u2") * 13,
        "signed": photograph(rng).astype("i2") - 100,
    }[kind]
    tifffile.imwrite("train.tif", pixels)
    gauss("fit", "train.tif", "model.h5", *QUICK)
    odd = pixels[:17, :29]
    tifffile.imwrite("odd.tif", odd)

    gauss("apply", "model.h5", "odd.tif", "z.npy")
    assert np.load("z.npy").shape == odd.shape
    gauss("apply", "model.h5", "z.npy", "back.tif", "--inverse")
    back = tifffile.imread("back.tif")
    assert back.dtype == odd.dtype
    assert np.array_equal(back, odd)

    gauss("score", "model.h5", "odd.tif", "bits.npy")
    found = json.loads(gauss("check", "model.h5", "odd.tif", "--json").stdout)
    assert found["exact"]
    assert np.load("bits.npy").mean() == pytest.approx(found["bits_per_pixel"])

    gauss("sample", "model.h5", "texture.tif", "--size", "5x7")
    model = gauss_cli.load("model.h5")
    assert np.array_equal(tifffile.imread("texture.tif"), model.sample((5, 7), random_state=0))
    assert np.array_equal(model.transform(odd), np.load("z.npy"))
    assert model.check(odd)["bits_per_pixel"] == found["bits_per_pixel"]


def test_what_a_model_of_whole_images_cannot_do_is_refused(rng):
    iio.imwrite("train.png", photograph(rng))
    tifffile.imwrite("deep.tif", photograph(rng).astype("u2"))
    Path("table.csv").write_text("a,b\n1,2\n")
    assert "Fit a model to each type" in refusal("fit", "train.png", "deep.tif", "m.h5", *QUICK)
    assert "is not an image" in refusal("fit", "table.csv", "m.h5", *QUICK)
    logs = ["--set", "images.intensity=log"]
    assert "doesn't apply" in refusal("fit", "train.png", "m.h5", *QUICK, *logs)
    gauss("fit", "train.png", "m.h5", *QUICK)
    assert "fitted to uint8" in refusal("apply", "m.h5", "deep.tif", "z.npy")
    gauss("apply", "m.h5", "train.png", "z.png")
    assert "can't be inverted" in refusal("apply", "m.h5", "z.png", "back.png", "--inverse")
    assert "only --size" in refusal("sample", "m.h5", "s.png", "--count", 3)
    assert "over the limit" in refusal("sample", "m.h5", "s.png", "--size", "99999x99999")
    assert "can't denoise" in refusal("denoise", "m.h5", "train.png", "clean.png")
    assert "pixelwise" in gauss("describe", "m.h5").stdout


def test_information_counts_the_bits_of_images_with_no_model(rng):
    smooth = photograph(rng, 128)
    iio.imwrite("a.png", smooth)
    iio.imwrite("b.png", rng.permutation(smooth.ravel()).reshape(smooth.shape))
    first, shuffled = json.loads(gauss("information", "*.png", "--json").stdout)["images"]
    assert first["bits_per_pixel"] == gauss_cli.bits_per_pixel(smooth)
    assert first["bits_per_pixel"] < first["jpeg_xl_bits_per_pixel"]
    independent = first["independent_bits_per_pixel"]
    assert shuffled["independent_bits_per_pixel"] == independent
    assert shuffled["bits_per_pixel"] == pytest.approx(independent, abs=0.1)
    assert "The redundancy" in gauss("information", "a.png", "--page", "a.html").stdout
    assert "Where the bits of a.png go" in Path("a.html").read_text()


def test_information_refuses_floats_and_a_tables_flags(rng):
    tifffile.imwrite("floats.tif", rng.random((20, 20), "f4"))
    assert "needs an image of 8 or 16 bits" in refusal("information", "floats.tif")
    assert "take only" in gauss("information", "floats.tif", "--lag", 1, status=2).stderr


def test_png_is_never_above_the_files_own_size(rng):
    picture = Image.fromarray(rng.integers(2, size=(80, 80), dtype="u1"))
    picture.putpalette([200, 30, 30, 10, 90, 250])
    picture.save("palette.png")
    found = json.loads(gauss("information", "palette.png", "--json").stdout)
    assert found["png_bits_per_pixel"] == 8 * Path("palette.png").stat().st_size / 80**2


def test_python_fits_paths_globs_and_arrays_alike(rng):
    images = np.stack([photograph(rng, 32) for _ in range(2)])
    for i, image in enumerate(images):
        iio.imwrite(f"{i}.png", image)
    ways = ["*.png", [Path("0.png"), "1.png"], images, list(images)]
    outputs = [gauss_cli.fit(way, "pixelwise", steps=5).transform(images[0]) for way in ways]
    assert all(np.array_equal(output, outputs[0]) for output in outputs)


def test_a_prior_from_python_fills_checks_and_transforms_as_the_commands_do(rng):
    image = photograph(rng)
    prior = gauss_cli.fit([photograph(rng)], components=2, patches={"size": 4})
    prior.save("prior.h5")
    mask = rng.random(image.shape) < 0.1
    iio.imwrite("image.png", image)
    iio.imwrite("mask.png", mask.astype("u1") * 255)
    gauss("fill", "prior.h5", "image.png", "filled.png", "--mask", "mask.png")
    assert np.array_equal(prior.fill(image, mask), iio.imread("filled.png"))
    found = json.loads(gauss("check", "prior.h5", "image.png", "--json").stdout)
    assert prior.check(image)["bits_per_pixel"] == found["bits_per_pixel"]

    model = gauss_cli.fit("image.png", "cSYM", patches={"size": 4})
    model.save("lp.h5")
    patches = model.sample(50, random_state=0)
    np.save("patches.npy", patches)
    gauss("apply", "lp.h5", "patches.npy", "z.npy", "--gaussian")
    z = model.transform(patches.reshape(-1, 4, 4), gaussian=True)
    assert z == pytest.approx(np.load("z.npy"))
    assert model.inverse_transform(z, gaussian=True) == pytest.approx(patches, abs=1e-5)


def test_blur_and_noise_have_the_stated_sizes_and_ignore_masked_pixels(rng):
    pixels = rng.uniform(100, 300, (80, 80, 1))
    masked = np.zeros((80, 80), bool)
    blurred = degrade(pixels, masked, Images(builtin="photos", blur=1.5), rng)
    assert blurred == pytest.approx(gaussian_filter(pixels, (1.5, 1.5, 0)))
    noisy = degrade(pixels, masked, Images(builtin="photos", blur=1.5, noise=0.02), rng)
    assert (noisy - blurred).std() == pytest.approx(4, rel=0.05)

    masked[40, 40] = True
    pixels[40, 40] = 1e9
    assert degrade(pixels, masked, Images(builtin="photos", blur=1.5), rng)[~masked].max() < 300
    logs = Images(builtin="photos", noise=2, intensity="log")
    assert degrade(pixels, masked, logs, rng).min() > 0
