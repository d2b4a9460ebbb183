"""Restored images keep their input's metadata, and outlier pixels affect no others."""

import re
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms
from PIL.PngImagePlugin import PngInfo
from scipy.ndimage import gaussian_filter

from tests.helpers import gauss, in_one_line, refusal

SIDE = 48
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
NO_DATA = (42113, "s", 0, "-9999", True)
SCALES = (
    '<GDALMetadata><Item name="SCALE" sample="0" role="scale">0.01</Item>'
    '<Item name="OFFSET" sample="0" role="offset">5</Item></GDALMetadata>'
)


def scene(rng, side=SIDE):
    smooth = gaussian_filter(rng.standard_normal((side, side, 3)), (3, 3, 0))
    return (128 + 40 * smooth / smooth.std()).clip(1, 254)


@pytest.fixture(scope="module")
def prior(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prior")
    Image.fromarray(scene(np.random.default_rng(0), 200).astype("u1")).save(folder / "scene.png")
    sizes = ["--set", "patches.size=6", "--set", "patches.train=8000", "--set", "components=4"]
    gauss("fit", folder / "scene.png", folder / "prior.h5", *sizes)
    return folder / "prior.h5"


def with_pillow(name, rgb, alpha):
    grey = Image.fromarray(rgb[:, :, 0])
    colour = Image.fromarray(rgb)
    clear = Image.fromarray(np.dstack([rgb, alpha]))
    gamma = PngInfo()
    gamma.add(b"gAMA", (100_000).to_bytes(4))
    turned = Image.Exif()
    turned[274] = 6
    image, options = {
        "grey.png": (grey, {"pnginfo": gamma}),
        "deep.png": (Image.fromarray(rgb[:, :, 0].astype("u2") * 250), {}),
        "profile.png": (colour, {"icc_profile": PROFILE}),
        "alpha.png": (clear, {}),
        "grey-alpha.png": (clear.convert("LA"), {}),
        "palette.png": (colour.quantize(64), {"transparency": 3}),
        "profile.jpg": (colour, {"icc_profile": PROFILE, "exif": turned}),
        "plain.bmp": (colour, {}),
        "palette.bmp": (colour.quantize(64), {}),
        "plain.ppm": (colour, {}),
        "palette.tif": (colour.quantize(256), {}),
        "profile.tif": (colour, {"icc_profile": PROFILE, "compression": "tiff_lzw"}),
        "alpha.tif": (clear, {}),
    }[name]
    image.save(name, **options)


def by_hand(name, rgb, alpha):
    if name == "ten-bits.pgm":
        header = f"P5\n{SIDE} {SIDE}\n1023\n".encode()
        Path(name).write_bytes(header + (4 * rgb[:, :, 0].astype(int)).astype(">u2").tobytes())
    elif name == "alpha.bmp":
        masks = [0xFF0000, 0xFF00, 0xFF, 0xFF000000]
        fields = [122 + 4 * SIDE**2, 0, 122, 108, SIDE, SIDE, 1 + (32 << 16), 3, *[0] * 5, *masks]
        header = b"BM" + np.array(fields + [0] * 13, "<u4").tobytes()
        Path(name).write_bytes(header + np.dstack([rgb[:, :, ::-1], alpha])[::-1].tobytes())
    elif name == "premultiplied.tif":
        samples = np.dstack([(rgb * (alpha / 255)).round(), alpha]).astype("u1")
        tifffile.imwrite(name, samples, photometric="rgb", extrasamples=["assocalpha"])
    else:
        tifffile.imwrite(name, rgb[:, :, 0], photometric="miniswhite")


def as_viewed(name):
    """What Pillow shows, on a scale of 255, with any profile and gamma."""
    from PIL.ImageOps import exif_transpose

    with Image.open(name) as image:
        shown = exif_transpose(image)
        is_deep = shown.mode.startswith("I")
        pixels = np.asarray(shown) / 257 if is_deep else np.asarray(shown.convert("RGBA"), float)
        return pixels, image.info.get("icc_profile"), image.info.get("gamma")


@pytest.mark.parametrize(
    ("write", "name"),
    [
        *(
            (with_pillow, f"{form}.png")
            for form in ("grey", "deep", "profile", "alpha", "grey-alpha", "palette")
        ),
        *((with_pillow, name) for name in ("profile.jpg", "plain.bmp", "palette.bmp", "plain.ppm")),
        *((with_pillow, f"{form}.tif") for form in ("palette", "profile", "alpha")),
        *(
            (by_hand, name)
            for name in ("ten-bits.pgm", "alpha.bmp", "premultiplied.tif", "white.tif")
        ),
    ],
)
def test_output_images_keep_their_displayed_appearance(write, name, prior):
    for seed, suffix in enumerate([".png", ".tif"]):
        rng = np.random.default_rng(seed)
        alpha = rng.choice([0, 128, 255], (SIDE, SIDE, 1), p=[0.05, 0.15, 0.8]).astype("u1")
        write(name, scene(rng).astype("u1"), alpha)
        gauss("denoise", prior, name, f"out{suffix}", "--sigma", 0.05)
        pixels, profile, gamma = as_viewed(name)
        found = as_viewed(f"out{suffix}")
        assert np.abs(found[0] - pixels).max() <= 1
        assert found[1] == profile
        assert found[2] == (gamma if suffix == ".png" else None)


def as_stored(name):
    with tifffile.TiffFile(name) as file:
        tags = file.pages[0].tags
        codes = (258, 262, 282, 296, 339, 33550, 42112, 42113)
        return [page.asarray() for page in file.pages], [tags.valueof(code) for code in codes]


@pytest.mark.parametrize(
    "form",
    ["no data", "scaled", "pages", "colour pages", "bands", "twelve bits", "placed", "masked"],
)
def test_a_tiff_keeps_its_sample_format_and_tags(form, prior, rng):
    rgb = scene(rng).astype("i2")
    grey = np.where(rng.random((SIDE, SIDE)) < 0.02, -9999, rgb[:, :, 0]).astype("i2")
    pixels, options = {
        "no data": (grey, {"extratags": [NO_DATA]}),
        "scaled": (grey, {"extratags": [NO_DATA, (42112, "s", 0, SCALES, True)]}),
        "pages": (np.moveaxis(rgb, 2, 0), {"photometric": "minisblack"}),
        "colour pages": (np.stack([rgb, rgb[::-1]]).astype("u1"), {"metadata": None}),
        "bands": (rgb.astype("f4"), {"photometric": "minisblack", "planarconfig": "contig"}),
        "twelve bits": (16 * rgb[:, :, 0].astype("u2"), {"bitspersample": 12}),
        "placed": (
            rgb[:, :, 0],
            {"resolution": (300, 300), "extratags": [(33550, "d", 3, (30, 30, 0), True)]},
        ),
        "masked": (rgb[:, :, 0], {}),
    }[form]
    with tifffile.TiffWriter("in.tif") as writer:
        writer.write(pixels, **options)
        if form == "masked":
            writer.write(grey > 0, photometric="mask", subfiletype=4)
    gauss("denoise", prior, "in.tif", "out.tif", "--sigma", 1e-4)
    (before, tags), (after, kept) = map(as_stored, ["in.tif", "out.tif"])
    assert kept == tags
    assert np.array(after, float) == pytest.approx(np.array(before, float), abs=1e-3)


def test_a_rotated_tiff_keeps_its_twelve_bits(prior, rng):
    grey = 16 * scene(rng)[:, :, 0].astype("u2")
    upside_down = (274, "H", 1, 3, True)
    tifffile.imwrite("in.tif", grey, bitspersample=12, extratags=[upside_down])
    gauss("denoise", prior, "in.tif", "out.tif", "--sigma", 1e-4)
    assert (tifffile.imread("out.tif") == grey[::-1, ::-1]).all()


def test_a_format_that_cannot_mark_no_data_pixels_is_refused(prior, rng):
    grey = scene(rng)[:, :, 0].astype("i2")
    grey[5, 5] = -9999
    tifffile.imwrite("in.tif", grey, extratags=[NO_DATA])
    assert "marks some pixels as missing" in refusal("denoise", prior, "in.tif", "out.npy")
    gauss("fill", prior, "in.tif", "out.npy")
    assert np.load("out.npy")[5, 5] == pytest.approx(grey[5, 6], abs=20)


@pytest.mark.parametrize(("dtype", "outlier"), [("f4", np.finfo("f4").min), ("u2", 65535)])
def test_an_outlier_pixel_is_reported_and_affects_no_other(dtype, outlier, prior, rng):
    noisy = (1000 + scene(rng, 128)[:, :, 0] + rng.normal(0, 15, (128, 128))).astype(dtype)
    tifffile.imwrite("tame.tif", noisy)
    noisy[5, 7] = outlier
    tifffile.imwrite("outlier.tif", noisy)
    for name in ("tame", "outlier"):
        said = in_one_line(gauss("denoise", prior, f"{name}.tif", f"{name}.npy").stderr)
        gauss("score", prior, f"{name}.tif", f"{name}-map.npy")
    assert "row 5, column 7" in said
    assert float(re.search(r"about ([\d.]+)\.", said)[1]) == pytest.approx(15, abs=0.7)
    assert np.load("outlier.npy")[5, 7] == outlier
    for suffix in ("", "-map"):
        far, tame = (
            np.load(f"{name}{suffix}.npy")[40:].astype(float) for name in ("outlier", "tame")
        )
        assert np.abs(far - tame).mean() < 0.01 * tame.std()


@pytest.mark.parametrize(
    ("dtype", "scale"), [("f4", 1e-30), ("f4", 1e36), ("f8", 1e-300), ("f8", 1e300)]
)
def test_any_scale_and_sigma_give_finite_pixels(dtype, scale, prior, rng):
    noisy = scene(rng) + rng.normal(0, 10, (SIDE, SIDE, 3))
    np.save("mask.npy", rng.random((SIDE, SIDE)) < 0.1)
    for command in (["denoise"], ["fill", "--mask", "mask.npy"], ["score", "--image"]):
        results = []
        for factor in (1, scale):
            np.save("in.npy", (factor * noisy).astype(dtype))
            gauss(command[0], prior, "in.npy", "out.npy", *command[1:])
            results.append(np.load("out.npy") / (1 if command[0] == "score" else factor))
        assert results[1] == pytest.approx(results[0], abs=0.5, rel=0.01)
    for sigma in (1e-320, 1e-3 * scale, 1e3 * scale, 1e305):
        gauss("denoise", prior, "in.npy", "out.npy", "--sigma", sigma)
        assert np.isfinite(np.load("out.npy")).all()


def test_noise_is_estimated_per_band(prior, rng):
    clean = scene(rng, 128)
    noisy = (clean + rng.normal(0, [4, 4, 25], clean.shape)).round().clip(0, 255)
    Image.fromarray(noisy.astype("u1")).save("noisy.png")
    said = gauss("denoise", prior, "noisy.png", "out.npy").stderr
    sds = re.search(r"about (\S+), (\S+?),? (?:and )?(\S+), by band", said).groups()
    assert list(map(float, sds)) == pytest.approx([4, 4, 25], rel=0.1)
    errors = np.sqrt(((np.load("out.npy") - clean) ** 2).mean(axis=(0, 1)))
    assert (errors < [2, 2, 7]).all()


def test_transparent_pixels_are_filled_and_become_opaque(prior, rng):
    whole = np.dstack([scene(rng), np.full((SIDE, SIDE), 255)]).astype("u1")
    holed = whole.copy()
    holed[20:22, 10:40] = 0
    Image.fromarray(holed).save("holed.png")
    tifffile.imwrite("white-is-zero.tif", holed[:, :, 3] > 0, photometric="miniswhite")
    for flags in ([], ["--mask", "white-is-zero.tif"]):
        assert "60 pixels filled" in gauss("fill", prior, "holed.png", "out.png", *flags).stderr
        assert np.abs(np.asarray(Image.open("out.png"), float) - whole).max() < 15


def test_patch_limits_use_the_actual_patch_size(rng, monkeypatch):
    monkeypatch.setattr("gauss_cli.core.limits.PATCH_VALUES", 4_000_000)
    Image.fromarray(scene(rng).astype("u1")).save("scene.png")
    fit = ["fit", "scene.png", "prior.h5", "--model", "Gaussian", "--set"]
    assert "200 patches" in gauss(*fit, "patches.train=200").stderr
    assert "9,600,000" in refusal(*fit, "patches.train=100000")
