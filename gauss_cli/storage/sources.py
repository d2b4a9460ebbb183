"""Which files a config's paths stand for, found without decoding any."""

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
    """Each image once, in the patterns' order. A glob passes over files that aren't images."""
    found = []
    missing = []
    for pattern in patterns:
        path = Path(pattern).expanduser()
        # A folder that exists is meant as it is spelt, even with brackets in its name.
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
    """Whether it is a picture or a folder of bands. An array file may hold rows instead."""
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
    """The parts of a Parquet table that is a folder, in the order of their names and numbers."""
    if not path.is_dir():
        return []
    names = (file.relative_to(path) for file in path.rglob("*") if file.suffix in PARQUET_SUFFIXES)
    shown = [name for name in names if not any(part.startswith((".", "_")) for part in name.parts)]
    shown.sort(key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(name)))
    return [path / name for name in shown if (path / name).is_file()]


def envi_data_file(header: Path) -> Path:
    """The file of pixels beside an ENVI header."""
    for path in sorted(header.parent.glob(glob.escape(header.stem) + "*")):
        if path.is_file() and path.name[len(header.stem) :].lower() in ENVI_DATA_SUFFIXES:
            return path
    raise InputError(f"{header} has no data file beside it, such as {header.stem}.img or .raw.")


def numbered_family(path: Path) -> str:
    """A file's name with its numbers blanked, which the bands of one scene share."""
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
        # The byte at 25 is the colour type, which tells of an alpha channel.
        return start[25:26] in (b"\4", b"\6") or b"tRNS" in start or names_exif(start)
    return path.suffix.lower() in TAGGED_SUFFIXES


def names_exif(png: bytes) -> bool:
    """Whether a PNG's bytes may hold an orientation."""
    return any(name in png for name in (b"eXIf", b"Raw profile type exif", b"Orientation"))


def stamp(path: Path) -> str:
    """What changes whenever a file is written to or replaced."""
    if path.is_dir():
        return " ".join(map(stamp, files_of(path)))
    stat = path.stat()
    return f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def file_digest(path: Path) -> str:
    """SHA-256 of the content. A folder's is that of its files' names and digests."""
    if path.is_dir():
        parts = [(file.relative_to(path).as_posix(), file_digest(file)) for file in files_of(path)]
        return hashlib.sha256(repr(parts).encode()).hexdigest()
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def are_images(inputs: list[Path]) -> bool:
    """Whether a command's inputs are images. One array file alone holds rows."""
    first = inputs[0].expanduser()
    if len(inputs) > 1:
        return True
    if first.exists():
        return is_surely_image(first)
    return first.suffix.lower() in PICTURE_SUFFIXES or glob.has_magic(str(first))


def images_among(inputs: list[Path]) -> list[Path]:
    """The images that a command's files and globs stand for. A table among them is refused."""
    for path in inputs:
        if path.is_file() and path.suffix.lower() not in IMAGE_SUFFIXES:
            raise InputError(
                f"{path} is no image. Only images may be several: a table is one file."
            )
    return expand(list(map(str, inputs)))


def is_array(path: Path, key: str | None) -> bool:
    """Whether rows are to be read as one array. Without a `key`, an .npz is a table."""
    suffix = path.suffix.lower()
    return not path.is_dir() and suffix in ARRAY_SUFFIXES and (suffix != ".npz" or key is not None)
