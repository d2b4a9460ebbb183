import struct
import zlib
from pathlib import Path

import h5py
import imagecodecs
import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from scipy.io import savemat

from gauss_cli.core.errors import InputError
from gauss_cli.images.options import ImageLayout
from gauss_cli.images.reading import read_image

CUBE = np.random.default_rng(0).integers(0, 2**16, (20, 30, 5), dtype=np.uint16)


def read(name, **layout):
    pixels, missing = read_image(Path(name), ImageLayout(**layout))
    return np.where(missing[:, :, None], np.nan, pixels) if missing.any() else pixels


def assert_is(found, expected):
    np.testing.assert_array_equal(found, np.atleast_3d(expected))
    assert found.ndim == 3


def write_bristol(folder, cube):
    folder.mkdir(parents=True)
    (folder / "greycard location.txt").write_text("top left")
    for band, wavelength in enumerate(range(400, 701, 10)):
        content = b"DFIMAG10".ljust(32, b"\0") + cube[:, :, band].astype("u1").tobytes()
        (folder / f"{folder.name}.{wavelength}").write_bytes(content)


@pytest.mark.parametrize(("channels", "kept"), [(1, 1), (2, 1), (3, 3), (4, 3)])
@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_png_at_full_depth_without_alpha(channels, kept, dtype):
    pixels = np.ascontiguousarray(CUBE[:, :, :channels].astype(dtype) | 1)
    Path("a.PNG").write_bytes(imagecodecs.png_encode(pixels))
    assert_is(read("a.PNG"), pixels[:, :, :kept])


def test_tiff_forms():
    tifffile.imwrite(
        "pages.tif", np.moveaxis(CUBE, 2, 0), photometric="minisblack", compression="lzw"
    )
    assert_is(read("pages.tif"), CUBE)
    tifffile.imwrite("rgba.tiff", CUBE[:, :, :4], photometric="rgb", extrasamples=["unassalpha"])
    assert_is(read("rgba.tiff"), CUBE[:, :, :3])
    tifffile.imwrite("float.tif", CUBE[:, :, 0] / 7)
    assert_is(read("float.tif"), CUBE[:, :, 0] / 7)


def test_pgm_and_jpeg():
    Path("a.pgm").write_bytes(b"P5\n30 20\n65535\n" + CUBE[:, :, 0].astype(">u2").tobytes())
    assert_is(read("a.pgm"), CUBE[:, :, 0])
    ramp = np.tile(np.arange(0, 240, 8, dtype="u1"), (20, 1))
    iio.imwrite("a.jpg", ramp, quality=100)
    assert np.abs(read("a.jpg")[:, :, 0].astype(int) - ramp).max() <= 1


def test_van_hateren_is_big_endian_and_row_major(rng):
    pixels = rng.integers(0, 2**16, (1024, 1536))
    Path("a.imc").write_bytes(pixels.astype(">u2").tobytes())
    assert_is(read("a.imc"), pixels)


@pytest.mark.parametrize(
    ("interleave", "axes"), [("bip", (0, 1, 2)), ("bil", (0, 2, 1)), ("bsq", (2, 0, 1))]
)
def test_envi(interleave, axes):
    header = (
        f"ENVI\nsamples = 30\nlines = 20\nbands = 5\ndata type = 12\ninterleave = {interleave}\n"
    )
    Path("a.hdr").write_text(header + "byte order = 1\n")
    Path("a.img").write_bytes(CUBE.transpose(axes).astype(">u2").tobytes())
    assert_is(read("a.hdr"), CUBE)
    Path("a.img").write_bytes(b"short")
    with pytest.raises(InputError, match="5 bytes, but the header needs 6,000"):
        read("a.hdr")


def test_array_files():
    np.save("a.npy", CUBE)
    np.savez("a.npz", cube=CUBE, wavelengths=np.arange(5))
    savemat("v5.mat", {"cube": CUBE, "name": "scene"})
    for name, stored in [("a.h5", CUBE), ("v73.mat", CUBE.T)]:
        with h5py.File(name, "w", userblock_size=512) as file:
            file["group/cube"] = stored
    for name in ["a.npy", "a.npz", "v5.mat", "a.h5", "v73.mat"]:
        assert_is(read(name), CUBE)


def test_an_unclear_array_needs_a_key():
    np.savez("two.npz", day=CUBE, night=CUBE // 2)
    with pytest.raises(InputError, match=r"2 arrays.*day \(20, 30, 5\).*images.key"):
        read("two.npz")
    assert_is(read("two.npz", key="night"), CUBE // 2)
    np.save("first.npy", np.moveaxis(CUBE, 2, 0))
    with pytest.raises(InputError, match=r"images\.band_axis"):
        read("first.npy")
    assert_is(read("first.npy", band_axis=0), CUBE)


def test_calibrated_bristol_copies_need_their_shape(rng):
    cube = rng.random((256, 256, 31), np.float32)
    savemat("scene.mat", {"scene": cube.reshape(-1, 31, order="F").T})
    with pytest.raises(InputError, match=r"images\.shape"):
        read("scene.mat")
    assert_is(read("scene.mat", shape=(256, 256)), cube)


def test_a_folder_of_bands_ignores_unrelated_files():
    Path("scene").mkdir()
    cube = np.dstack([CUBE, CUBE + 1, CUBE + 2])
    for band in range(15):
        iio.imwrite(f"scene/band_{band + 1}.png", cube[:, :, band])
    iio.imwrite("scene/scene_RGB.bmp", CUBE[:, :, :3].astype("u1"))
    Path("scene/Thumbs.db").write_bytes(b"x")
    assert_is(read("scene"), cube)


def test_bristol_layout(rng):
    cube = rng.integers(0, 256, (256, 256, 31))
    write_bristol(Path("moss"), cube)
    assert_is(read("moss"), cube)
    Path("moss/moss.550").write_bytes(b"DFIMAG10")
    with pytest.raises(InputError, match=r"moss\.550 is not a Bristol band"):
        read("moss")
    Path("moss/moss.550").unlink()
    with pytest.raises(InputError, match=r"lacks the bands \.550"):
        read("moss")


@pytest.mark.parametrize(
    "suffix", ["png", "tif", "jpg", "pgm", "iml", "hdr", "mat", "npy", "npz", "h5", "doc"]
)
@pytest.mark.parametrize("content", [b"", b"not an image at all" * 20])
def test_an_unreadable_file_is_an_input_error(suffix, content):
    Path(f"a.{suffix}").write_bytes(content)
    with pytest.raises(InputError):
        read(f"a.{suffix}")


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_a_huge_image_is_refused_from_its_header(side):
    content = bytearray(imagecodecs.png_encode(np.zeros((2, 2), "u1")))
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    Path("a.png").write_bytes(content)
    with pytest.raises(InputError, match=r"pixels are over the limit of 100,000,000\. Cut"):
        read("a.png")
