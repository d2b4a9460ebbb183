"""Which files a config's paths stand for, found without decoding any."""

import glob
import hashlib
import re
from pathlib import Path

from gauss_cli.errors import InputError, listing

PICTURE_SUFFIXES = {".png", ".tif", ".tiff", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm", ".pnm"}
ARRAY_SUFFIXES = {".npy", ".npz", ".mat", ".h5", ".hdf5"}
IMAGE_SUFFIXES = PICTURE_SUFFIXES | ARRAY_SUFFIXES | {".iml", ".imc", ".hdr"}
ENVI_DATA_SUFFIXES = {"", ".img", ".dat", ".raw", ".bin", ".bil", ".bip", ".bsq"}
BRISTOL_SUFFIXES = [f".{wavelength}" for wavelength in range(400, 701, 10)]


def expand(patterns: list[str], hint: str = "") -> list[Path]:
    """Each image once, in the patterns' order. A glob passes over files that aren't images."""
    found, missing = [], []
    for pattern in patterns:
        path = Path(pattern).expanduser()
        matches = map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207
        images = [path] if path.exists() else [m for m in matches if _may_be_image(m)]
        found += images
        if not images:
            missing.append(pattern)
    if missing:
        advice = hint or "Relative paths start at the working directory."
        raise InputError(f"No image is at {listing(missing)}. {advice}")
    return list(dict.fromkeys(found))


def _may_be_image(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES


def files_of(image: Path) -> list[Path]:
    """Every file that reading this image may open."""
    if image.is_dir():
        suffixes = PICTURE_SUFFIXES.union(BRISTOL_SUFFIXES)
        visible = (path for path in image.iterdir() if not path.name.startswith("."))
        return sorted(path for path in visible if path.suffix.lower() in suffixes)
    if image.suffix.lower() == ".hdr":
        return [image, envi_data_file(image)]
    return [image]


def envi_data_file(header: Path) -> Path:
    for path in sorted(header.parent.glob(glob.escape(header.stem) + "*")):
        if path.is_file() and path.name[len(header.stem) :].lower() in ENVI_DATA_SUFFIXES:
            return path
    raise InputError(f"{header} has no data file beside it, such as {header.stem}.img or .raw.")


def numbered_family(path: Path) -> str:
    """A file's name with its numbers blanked, which the bands of one scene share."""
    return re.sub(r"\d+", "#", path.name.lower())


def existing_file(name: str) -> Path:
    path = Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"No file is at {name}. Relative paths start at the working directory.")
    return path


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
