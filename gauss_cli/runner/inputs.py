"""Digests of the content of a config's data files."""

import time
from contextlib import suppress
from pathlib import Path

from gauss_cli.config.schema import Config
from gauss_cli.errors import about, reading
from gauss_cli.io.sources import file_digest
from gauss_cli.runner.folder import Folder, fingerprint
from gauss_cli.stages.catalog import input_files

CACHE = "digests.json"
# A file changed more recently could change again within one tick of its time stamp.
SETTLED_SECONDS = 5


def input_digests(config: Config, folder: Folder) -> dict[str, str]:
    """One digest for each key that names data. A file is read again only if its stamps changed."""
    known, seen = folder.read_note(CACHE), {}

    def digest(path: Path) -> str:
        with about(path), reading("a file"):
            stat = path.stat()
            stamp = f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
            content = known.get(stamp) or file_digest(path)
        if time.time() - stat.st_ctime > SETTLED_SECONDS:
            seen[stamp] = content
        return content

    digests = {
        key: fingerprint([(name, digest(path)) for name, path in files])
        for key, files in input_files(config).items()
    }
    if seen != known and folder.note("").is_dir():
        with suppress(OSError):
            folder.write_note(CACHE, seen)
    return digests
