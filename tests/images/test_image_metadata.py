"""An image's metadata is applied, or else the file is refused with the reason."""

import struct
import subprocess
import zlib
from pathlib import Path

import h5py
import imageio.v3 as iio
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import spectral
import tifffile
from scipy.io import savemat
from skimage import data

from gauss_cli.core.errors import GaussWarning, InputError
from gauss_cli.images.options import Images
from gauss_cli.images.reading import read_mask
from gauss_cli.images.scenes import find_scenes
from gauss_cli.storage import sources, store
from tests.experiment.stages.test_patch_runs import SMALL
from tests.helpers import GAUSS, gauss, in_one_line, scene, states, write_config
from tests.images.test_images import CUBE, assert_is, read

GREY = CUBE[:, :, 0]
PATCHES = {"size": 3, "train": 300, "test": 100}


def config(path, **images):
    return write_config("c.yaml", **SMALL, patches=PATCHES, images={"paths": path, **images})


def test_tiff_cubes_and_stacks(rng):
    cube = rng.integers(0, 999, (64, 96, 31), dtype="u2")
    planes = np.moveaxis(cube, 2, 0)
    forms = [
        (cube, {"photometric": "minisblack"}),
        (planes, {"photometric": "minisblack"}),
        (planes, {"photometric": "minisblack", "metadata": None}),
        (planes, {"imagej": True, "truncate": True}),
        (planes, {"photometric": "minisblack", "planarconfig": "separate"}),
        (cube, {"photometric": "minisblack", "planarconfig": "contig"}),
    ]
    for values, options in forms:
        tifffile.imwrite("a.tif", values, **options)
        assert_is(read("a.tif"), cube)
    tifffile.imwrite("a.tif", np.moveaxis(cube, 2, 1), photometric="minisblack")
    with pytest.raises(InputError, match="band_axis"):
        read("a.tif")
    assert_is(read("a.tif", band_axis=1), cube)


def test_tiff_previews_and_masks_are_not_bands():
    with tifffile.TiffWriter("a.tif") as writer:
        writer.write(GREY)
        writer.write(GREY[::2, ::2], subfiletype=1)
        writer.write(CUBE[:, :, 1])
        writer.write(GREY % 2 == 0, photometric="mask", subfiletype=4)
    assert_is(read("a.tif"), np.where(GREY[:, :, None] % 2, np.nan, CUBE[:, :, :2]))


@pytest.mark.parametrize(
    ("dtype", "text"), [("i2", "-32768"), ("f4", "-9999.9"), ("f4", "-3.4028235e+38")]
)
def test_no_data_values_are_nan(dtype, text):
    pixels = (GREY // 4).astype(dtype)
    pixels[:3] = float(text)
    expected = np.where(np.arange(20)[:, None] < 3, np.nan, GREY // 4)
    tifffile.imwrite("a.tif", pixels, extratags=[(42113, "s", 0, text, True)])
    assert_is(read("a.tif"), expected)
    with h5py.File("a.h5", "w") as file:
        file["image"] = pixels
        file["image"].attrs.update({"_FillValue": float(text), "scale_factor": 2, "add_offset": 1})
    assert_is(read("a.h5"), 2 * expected + 1)


def test_a_masks_no_data_value_is_a_value():
    tifffile.imwrite("m.tif", GREY % 2, extratags=[(42113, "s", 0, "0", True)])
    assert (read_mask(Path("m.tif")) == GREY % 2).all()


def test_tiff_colour_spaces():
    bytes_ = CUBE.astype("u1")
    tifffile.imwrite("a.tif", bytes_[:, :, 0], photometric="miniswhite")
    assert_is(read("a.tif"), np.asarray(PIL.Image.open("a.tif")))
    tifffile.imwrite("a.tif", GREY % 2 == 1)
    assert_is(read("a.tif"), np.asarray(PIL.Image.open("a.tif")))
    PIL.Image.fromarray(bytes_[:, :, :3]).quantize(16).save("a.tif")
    assert_is(read("a.tif"), np.asarray(PIL.Image.open("a.tif").convert("RGB")))
    for space, samples, name in [
        ("separated", 4, "CMYK"),
        ("cielab", 3, "LAB"),
        ("ycbcr", 3, "YCBCR"),
    ]:
        tifffile.imwrite("a.tif", bytes_[:, :, :samples], photometric=space, subsampling=(1, 1))
        with pytest.raises(InputError, match=f"colour space is .*{name}"):
            read("a.tif")


def test_gdals_scales_apply():
    item = '<GDALMetadata><Item name="SCALE" sample="0" role="scale">0.5</Item></GDALMetadata>'
    tifffile.imwrite("a.tif", GREY, extratags=[(42112, "s", 0, item, True)])
    assert_is(read("a.tif"), GREY / 2)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_orientation_is_as_a_viewer_shows_it(suffix, orientation):
    image = PIL.Image.fromarray(np.add.outer(9 * np.arange(20), 2 * np.arange(30)).astype("u1"))
    image.getexif()[274] = orientation
    image.save(f"a.{suffix}", exif=image.getexif(), **({"quality": 100} if suffix == "jpg" else {}))
    expected = np.asarray(PIL.ImageOps.exif_transpose(image), int)
    assert np.abs(read(f"a.{suffix}")[:, :, 0] - expected).max() <= 1


@pytest.mark.parametrize(
    ("line", "outcome"),
    [
        ("bbl = {1, 1, 0, 1, 1}", np.delete(CUBE, 2, axis=2)),
        ("data gain values = {1, 2, 3, 4, 5}", CUBE * np.arange(1, 6)),
        ("major frame offsets = {12, 4}", "frame offsets are not supported"),
        ("file compression = 1", "compressed"),
        ("file type = ENVI Classification", "not a cube"),
        ("bbl = {1, 0}", "2 values for 5 bands"),
    ],
)
def test_envi_keys(line, outcome):
    keys = "samples = 30\nlines = 20\nbands = 5\ndata type = 12\ninterleave = bip"
    Path("a.hdr").write_text(f"ENVI\n{keys}\n{line}\n")
    Path("a.img").write_bytes(CUBE.astype("<u2").tobytes())
    if isinstance(outcome, str):
        with pytest.raises(InputError, match=outcome):
            read("a.hdr")
    else:
        assert_is(read("a.hdr"), outcome)


@pytest.mark.parametrize("related", [True, False])
def test_averaged_bands_are_reported_and_unrelated_ones_are_separate_images(related, rng):
    shared = 3 * related * scene(rng)
    savemat("a.mat", {"images": np.dstack([shared + scene(rng) for _ in range(4)])})
    text = in_one_line(gauss("run", config("a.mat")).stdout)
    assert ("4 bands, which were averaged" in text) == related
    assert ("4 images (a.mat[1], a.mat[2]" in text) != related


@pytest.mark.parametrize("widths", [(96, 96, 96, 96), (96, 80, 96, 70)])
@pytest.mark.parametrize("in_colour", [False, True])
def test_a_tiff_of_photographs_is_fitted_like_separate_files(widths, in_colour):
    photos = [data.astronaut(), data.coffee(), data.chelsea(), data.rocket()]
    pages = [photo[::3, ::3][:90, :width] for photo, width in zip(photos, widths, strict=True)]
    pages = pages if in_colour else [page[:, :, 1] for page in pages]
    first, *others = map(PIL.Image.fromarray, pages)
    first.save("album.tif", save_all=True, append_images=others)
    with pytest.warns(UserWarning, match="used as 4 images"):
        scenes = find_scenes(Images(paths=["album.tif"]))
    found = sorted(scene.read()[0].tobytes() for scene in scenes)
    assert found == sorted(page.tobytes() for page in pages)


def test_a_folder_of_numbered_photographs_is_not_averaged():
    Path("album").mkdir()
    for number, photo in enumerate([data.camera(), data.brick(), data.moon()]):
        PIL.Image.fromarray(photo).save(f"album/photo{number}.png")
    with pytest.warns(UserWarning, match="used as 3 images"):
        scenes = find_scenes(Images(paths=["album"]))
    assert np.array_equal(scenes[1].read()[0][:, :, 0], data.brick())


def test_noisy_pages_of_one_scene_stay_its_bands(rng):
    noisy = data.camera() + rng.normal(0, 60, (4, 512, 512))
    tifffile.imwrite("stack.tif", noisy.astype("f4"), photometric="minisblack")
    assert [scene.page for scene in find_scenes(Images(paths=["stack.tif"]))] == [None]


def test_an_interlaced_png_is_read_quietly_from_a_folder_with_brackets(rng):
    pixels = rng.integers(0, 256, (16, 16), dtype="u1")
    passes = [
        (0, 0, 8, 8),
        (0, 4, 8, 8),
        (4, 0, 8, 4),
        (0, 2, 4, 4),
        (2, 0, 4, 2),
        (0, 1, 2, 2),
        (1, 0, 2, 1),
    ]
    lines = [b"\0" + row.tobytes() for y, x, dy, dx in passes for row in pixels[y::dy, x::dx]]
    header = b"IHDR" + struct.pack(">IIBBBBB", 16, 16, 8, 0, 0, 0, 1)
    content = b"\x89PNG\r\n\x1a\n"
    for chunk in (header, b"IDAT" + zlib.compress(b"".join(lines)), b"IEND"):
        content += struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    Path("im [1]").mkdir()
    Path("im [1]/a.png").write_bytes(content)
    assert_is(read("im [1]/a.png"), pixels)
    command = [*GAUSS, "extract-patches", config("im [1]/*.png")]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0
    assert len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize(("suffix", "state"), [("tif", "stale"), ("jpg", "stale"), ("png", "done")])
def test_results_computed_without_reading_tags_are_stale(suffix, state, rng, monkeypatch):
    iio.imwrite(f"a.{suffix}", rng.integers(0, 256, (32, 32), dtype="u1"))
    with monkeypatch.context() as earlier:
        earlier.setattr(sources, "has_metadata", lambda path: False)
        gauss("extract-patches", config(f"a.{suffix}"))
    assert states("c.yaml")["extract-patches", 0] == state


def test_a_fourth_band_that_is_no_alpha_is_named_and_can_be_kept(rng):
    bands = rng.integers(1, 9000, (20, 30, 4)).astype(np.uint16)
    tifffile.imwrite("four.tif", bands, photometric="rgb")
    with pytest.warns(GaussWarning, match="band 4 .* `images.band_axis: 2`"):
        assert (read("four.tif") == bands[:, :, :3]).all()
    assert (read("four.tif", band_axis=2) == bands).all()


@pytest.mark.parametrize("name", ["cut.png", "cut.tif"])
def test_no_patch_touches_a_transparent_pixel(name, rng):
    pixels = rng.integers(100, 256, (40, 40, 4)).astype(np.uint8)
    pixels[:, :, 3] = 255
    pixels[:, :15] = 0
    PIL.Image.fromarray(pixels).save(name)
    images = {"paths": [name], "standardize": False}
    keys = {"splits": 1, "images": images, "patches": {"size": 3, "train": 500, "test": 100}}
    gauss(
        "run", write_config("c.yaml", experiment="patches", models=["SYM"], sweep={"p": []}, **keys)
    )
    assert store.read(Path("results/c/split-000/patches.h5"), "train").min() >= 100
    gauss("score", "results/c/split-000/fit-lp.h5", name, "map.npy")
    assert (np.isnan(np.load("map.npy")) == (np.arange(38) < 15)).all()


@pytest.mark.parametrize(("kind", "name"), [("JPEG", "x.png"), ("PNG", "x.jpg"), ("TIFF", "x.bmp")])
def test_the_format_is_detected_from_content_not_suffix(kind, name, rng):
    PIL.Image.fromarray(rng.integers(256, size=(20, 30), dtype=np.uint8)).save(name, kind)
    with PIL.Image.open(name) as image:
        assert (read(name)[:, :, 0] == np.asarray(image)).all()


def test_envi_files_match_the_spectral_package(rng):
    cube = rng.integers(10_000, size=(6, 7, 5), dtype=np.int16)
    factor = {"reflectance scale factor": 1e4}
    spectral.envi.save_image("c.hdr", cube, ext=".hyspex", metadata=factor)
    expected = np.asarray(spectral.envi.open("c.hdr").load())
    with Path("c.hdr").open("a", encoding="latin-1") as header:
        header.write("description = {Grün, in µm}\n")
    assert read("c.hdr") == pytest.approx(expected)
    assert expected.max() < 1


def test_pillows_global_pixel_limit_is_left_unchanged(monkeypatch):
    assert PIL.Image.MAX_IMAGE_PIXELS
    PIL.Image.new("L", (30, 20)).save("x.jpg")
    monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", 10)
    assert read("x.jpg").shape == (20, 30, 1)
