"""`gauss fetch`: the built-in configs' data, from pinned commits of public repositories."""

import logging
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pooch
import requests
import yaml
from rich.console import Console
from rich.progress import track

from gauss_cli.errors import RunError, listing, say, warn
from gauss_cli.io import atomic
from gauss_cli.io.sources import file_digest

HOST = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 60


def catalogue() -> dict[str, Any]:
    """For each data set its terms, its citation, and its files with their checksums."""
    return yaml.safe_load(files("gauss_cli.io").joinpath("downloads.yaml").read_bytes())


def download(name: str, into: Path, mirror: str | None) -> str:
    """Fetch the files that `into`/`name` lacks. Returns the terms and the citation."""
    entry, wanted, others = catalogue()[name], [], []
    for source in entry["sources"]:
        for file, checksum in source["files"].items():
            place = Path(name, source["folder"], file)
            published = f"{HOST}/{quote(source['path'])}/{file}"
            url = f"{mirror.rstrip('/')}/{place.as_posix()}" if mirror else published
            target = into / place
            if not (target.exists() or target.is_symlink()):
                wanted.append((url, checksum, target))
            elif not target.is_file() or file_digest(target) != checksum:
                others.append(target)
    if others:
        warn(
            f"These differ from the published files, and were left as they are: {listing(others)}."
        )
    pooch.get_logger().setLevel(logging.ERROR)
    console = Console(stderr=True)
    for url, checksum, target in track(wanted, name, console=console, disable=not wanted):
        _download_file(url, checksum, target, into)
    say(f"Fetched {len(wanted)} files into {into / name}.")
    return f"Terms: {entry['terms']}\nCite: {entry['citation']}"


def _download_file(url: str, checksum: str, target: Path, into: Path) -> None:
    """The file waits outside the data set's folder until it is known to be whole."""
    into.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".download-", dir=into) as scratch:
        try:
            downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
            whole = pooch.retrieve(url, checksum, target.name, scratch, downloader=downloader)
        except (requests.RequestException, ValueError) as error:
            is_network = isinstance(error, requests.RequestException)
            cause = f"{type(error).__name__}: {error}" if is_network else "its checksum is wrong"
            raise RunError(
                f"{url} could not be fetched ({cause}). Run the command again to go on. To place "
                f"the files by hand, save that one as {target}, and the others beside it."
            ) from error
        if not target.exists():
            atomic.copy(Path(whole), target)
