"""Resolves paths and globs to input files, without decoding any of them."""

import glob
import hashlib
import re
from pathlib import Path

from gauss_cli.core.errors import InputError, listing

PICTURE_SUFFIXES = {".png", ".tif", ".tiff", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm", ".pnm"}
ARRAY_SUFFIXES = {".npy", ".npz", ".mat", ".h5", ".hdf5"}
IMAGE_SUFFIXES = PICTURE_SUFFIXES | ARRAY_SUFFIXES | {".iml", ".imc", ".hdr"}
TAGGED_SUFFIXES = {".tif", ".tiff", ".jpg", ".jpeg", ".bmp", ".pnm", ".hdr", ".h5", ".hdf5"}
RELATIVE_PATHS = "Relative paths start at the working directory."
ENVI_DATA_SUFFIXES = {"", ".img", ".dat", ".raw", ".bin", ".bil", ".bip", ".bsq", ".hyspex"}
PARQUET_SUFFIXES = (".parquet", ".pq")
BRISTOL_SUFFIXES = [f".{wavelength}" for wavelength in range(400, 701, 10)]


def expand(patterns: list[str], hint: str = "") -> list[Path]:
    """Expand paths and globs to distinct images, in order. Globs skip files that aren't images."""
    found = []
    missing = []
    for pattern in patterns:
        path = Path(pattern).expanduser()
        # An existing folder is taken literally, even with brackets in its name.
        folder = next((parent for parent in path.parents if parent.is_dir()), Path())
        tail = str(path.relative_to(folder))
        found_names = glob.glob(tail, root_dir=folder, recursive=True)  # noqa: PTH207
        matches = (folder / name for name in sorted(found_names))
        images = [path] if path.exists() else [m for m in matches if _may_be_image(m)]
        found += images
        if not images:
            missing.append(pattern)
    if missing:
        advice = hint or RELATIVE_PATHS
        if any("[" in pattern for pattern in missing):
            advice += " In a glob, brackets list characters: write a real [ as [[]."
        raise InputError(f"No image is at {listing(missing)}. {advice}")
    return list(dict.fromkeys(found))


def _may_be_image(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES


def is_surely_image(path: Path) -> bool:
    """Whether a path is an image file or a folder of bands.

    An array file is ambiguous, so isn't.
    """
    is_band_folder = path.is_dir() and not parquet_parts(path)
    return is_band_folder or path.suffix.lower() in IMAGE_SUFFIXES - ARRAY_SUFFIXES


def files_of(image: Path) -> list[Path]:
    """Every file that reading this image or table may open."""
    if parts := parquet_parts(image):
        return parts
    if image.is_dir():
        suffixes = PICTURE_SUFFIXES.union(BRISTOL_SUFFIXES)
        visible = (path for path in image.iterdir() if not path.name.startswith("."))
        return sorted(path for path in visible if path.suffix.lower() in suffixes)
    if image.suffix.lower() == ".hdr":
        return [image, envi_data_file(image)]
    return [image]


def parquet_parts(path: Path) -> list[Path]:
    """The files of a partitioned Parquet folder, in natural sort order. Empty for other paths."""
    if not path.is_dir():
        return []
    names = (file.relative_to(path) for file in path.rglob("*") if file.suffix in PARQUET_SUFFIXES)
    shown = [name for name in names if not any(part.startswith((".", "_")) for part in name.parts)]
    shown.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(name)))
    return [path / name for name in shown if (path / name).is_file()]


def envi_data_file(header: Path) -> Path:
    """The data file that belongs to an ENVI header file."""
    for path in sorted(header.parent.glob(glob.escape(header.stem) + "*")):
        if path.is_file() and path.name[len(header.stem) :].lower() in ENVI_DATA_SUFFIXES:
            return path
    raise InputError(f"{header} has no data file beside it, such as {header.stem}.img or .raw.")


def numbered_family(path: Path) -> str:
    """A file name with its numbers replaced by #, so that the band files of one image match."""
    return re.sub(r"\d+", "#", path.name.lower())


def existing_file(name: str, hint: str = "") -> Path:
    """The path of a file that a user named. `hint` says what to do if it isn't there."""
    path = Path(name).expanduser()
    if not (path.is_file() or parquet_parts(path)):
        raise InputError(f"No file is at {name}. {hint or RELATIVE_PATHS}")
    return path


def has_metadata(path: Path) -> bool:
    """Whether an image file may have tags that change what its pixels mean."""
    if path.suffix.lower() == ".png":
        with path.open("rb") as stream:
            start = stream.read(2**20)
        # Byte 25 is the PNG colour type. Types 4 and 6 have an alpha channel.
        return start[25:26] in (b"\4", b"\6") or b"tRNS" in start or names_exif(start)
    return path.suffix.lower() in TAGGED_SUFFIXES


def names_exif(png: bytes) -> bool:
    """Whether a PNG's bytes may contain an Exif orientation."""
    return any(name in png for name in (b"eXIf", b"Raw profile type exif", b"Orientation"))


def stamp(path: Path) -> str:
    """A string of file metadata that changes whenever the file is modified or replaced."""
    if path.is_dir():
        return " ".join(map(stamp, files_of(path)))
    stat = path.stat()
    return f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def file_digest(path: Path) -> str:
    """The SHA-256 of a file's content, or of a folder's file names and contents."""
    if path.is_dir():
        parts = [(file.relative_to(path).as_posix(), file_digest(file)) for file in files_of(path)]
        return hashlib.sha256(repr(parts).encode()).hexdigest()
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def are_images(inputs: list[Path]) -> bool:
    """Whether a command's inputs are images. A single array file is read as rows instead."""
    first = inputs[0].expanduser()
    if len(inputs) > 1:
        return True
    if first.exists():
        return is_surely_image(first)
    return first.suffix.lower() in PICTURE_SUFFIXES or glob.has_magic(str(first))


def images_among(inputs: list[Path]) -> list[Path]:
    """Expand a command's files and globs to images. Raises `InputError` if one is a table."""
    for path in inputs:
        if path.is_file() and path.suffix.lower() not in IMAGE_SUFFIXES:
            raise InputError(
                f"{path} is not an image. Several inputs must all be images; a table must be one "
                "file."
            )
    return expand(list(map(str, inputs)))


def is_array(path: Path, key: str | None) -> bool:
    """Whether a file is read as one array of rows. Without a `key`, an .npz is read as a table."""
    suffix = path.suffix.lower()
    return not path.is_dir() and suffix in ARRAY_SUFFIXES and (suffix != ".npz" or key is not None)
