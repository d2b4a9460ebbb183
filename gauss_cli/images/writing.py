"""Writing an image at its own depth, with its alpha."""

from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image
import tifffile

from gauss_cli.core.errors import InputError
from gauss_cli.images.formats.pixels import Raster
from gauss_cli.storage.atomic import replacing

EXACT_SUFFIXES = (".png", ".tif", ".tiff", ".npy")
LOSSY_SUFFIXES = (".jpg", ".jpeg")
JPEG_QUALITY = 95


def check_fits(path: Path, picture: Raster) -> None:
    """Refuse a format that would lose the picture's depth, bands or alpha."""
    suffix = path.suffix.lower()
    (pixels, alpha) = picture
    depths = {".png": ("uint8", "uint16")} | dict.fromkeys(LOSSY_SUFFIXES, ("uint8",))
    if suffix in depths and (
        pixels.dtype.name not in depths[suffix] or pixels.shape[2] not in (1, 3)
    ):
        raise InputError(
            f"has {pixels.shape[2]} band(s) of {pixels.dtype.name}, which a {suffix} file can't "
            "hold. Write a .tif or a .npy."
        )
    if alpha is not None and suffix in LOSSY_SUFFIXES:
        raise InputError(f"has alpha, which a {suffix} file can't hold. Write a .png or a .tif.")


def write_picture(path: Path, picture: Raster) -> None:
    """Alpha is the last band, and a single band has no axis of its own."""
    suffix = path.suffix.lower()
    (pixels, alpha) = picture
    samples = pixels if alpha is None else np.dstack([pixels, alpha])
    samples = samples[:, :, 0] if samples.shape[2] == 1 else samples
    samples = np.ascontiguousarray(samples, samples.dtype.newbyteorder("="))
    with replacing(path) as stream:
        if suffix == ".npy":
            np.save(stream, samples)
        elif suffix == ".png":
            stream.write(imagecodecs.png_encode(samples))
        elif suffix in LOSSY_SUFFIXES:
            PIL.Image.fromarray(samples).save(stream, "JPEG", quality=JPEG_QUALITY, subsampling=0)
        else:
            is_rgb = pixels.shape[2] == 3
            extras = ["unspecified"] * (0 if is_rgb else pixels.shape[2] - 1)
            tifffile.imwrite(
                stream,
                samples,
                photometric="rgb" if is_rgb else "minisblack",
                planarconfig="contig" if samples.ndim == 3 else None,
                extrasamples=extras if alpha is None else [*extras, "unassalpha"],
            )
