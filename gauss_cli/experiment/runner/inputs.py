"""Digests of the content of a config's data files."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gauss_cli.config.experiments import Config
from gauss_cli.core.errors import InputError, about, reading
from gauss_cli.experiment.runner.folder import Folder
from gauss_cli.experiment.stages.recipes import basis_input
from gauss_cli.storage import sources
from gauss_cli.storage.trees import fingerprint
from gauss_cli.tables.options import Dataset

CACHE = "digests.json"
# A file changed more recently could change again within one tick of its time stamp.
SETTLED_SECONDS = 5
# Inputs whose keys end so stand for the readers of images with metadata, and of tables with types.
# Raise a revision when such a reader is corrected.
READERS = "readers"
IMAGE_READERS_REVISION = "3"
TABLE_READERS_REVISION = "1"
TYPED_SUFFIXES = (*sources.PARQUET_SUFFIXES, ".xlsx", ".xlsm")


@dataclass(frozen=True)
class Data:
    """A digest for each config key that names data, and the files' metadata stamps at that time.

    If both are the same after a task as before it, the digests are of the bytes that it read.
    """

    digests: dict[str, str]
    stamps: list[str]


def digest_data(config: Config, folder: Folder) -> Data:
    """Compute the digests of a config's data files. Unchanged files use a cached digest."""
    cache = folder.read_note(CACHE)
    seen = {}
    stamps = []
    known = cache.get("digests", {})
    # A corrupted digest would be recorded as the data's, so the cache has its own checksum.
    if cache.get("check") != fingerprint(known):
        known = {}

    def digest(path: Path) -> str:
        with about(path), reading("a file"):
            stamp = sources.stamp(path)
            stamps.append(stamp)
            content = known.get(stamp) or sources.file_digest(path)
            is_settled = time.time() - path.stat().st_ctime > SETTLED_SECONDS
            if is_settled and sources.stamp(path) == stamp:
                seen[stamp] = content
        return content

    named = {
        f"{prefix}.{key}": files
        for prefix, section in config.data.items()
        for key, files in section.files().items()
    }
    digests = {
        key: fingerprint([(name, digest(path)) for name, path in files])
        for key, files in named.items()
    }
    images = (path for key in named if key.startswith("images.") for _, path in named[key])
    if any(map(sources.has_metadata, images)):
        digests[f"image {READERS}"] = IMAGE_READERS_REVISION
    for prefix, section in config.data.items():
        if isinstance(section, Dataset) and _has_types(section):
            digests[f"{prefix}.{READERS}"] = TABLE_READERS_REVISION
    if seen != known and folder.note("").is_dir():
        with suppress(OSError):
            folder.write_note(CACHE, {"digests": seen, "check": fingerprint(seen)})
    return Data(digests, stamps)


def _has_types(dataset: Dataset) -> bool:
    paths = (path for files in dataset.files().values() for _, path in files)
    is_typed = (path.is_dir() or path.suffix.lower() in TYPED_SUFFIXES for path in paths)
    return bool(dataset.types) or any(is_typed)


def basis_digests(config: Config) -> dict[str, str]:
    """The digests of the user's own filter files. A file that can't be read is left out."""
    digests = {}
    for name, basis in config.bases.items():
        with suppress(InputError, OSError):
            digests[basis_input(name)] = sources.file_digest(sources.existing_file(basis.path))
    return digests
