"""`gauss fetch`: the built-in configs' data, from pinned commits of public repositories."""

import hashlib
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

import requests
import yaml
from requests.adapters import HTTPAdapter, Retry

from gauss_cli.core.errors import RunError, listing, say, warn
from gauss_cli.core.progress import metered
from gauss_cli.storage import atomic
from gauss_cli.storage.sources import file_digest

HOST = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 60
BACKOFF_SECONDS = 0.5
RETRIES = 3
BUSY = (429, 500, 502, 503, 504)


def catalogue() -> dict[str, Any]:
    """The terms of use, citation, files and checksums of each downloadable data set."""
    return yaml.safe_load(files("gauss_cli.storage").joinpath("downloads.yaml").read_bytes())


def download(name: str, into: Path, mirror: str | None) -> str:
    """Fetch the files that `into`/`name` lacks. Returns the terms and the citation."""
    entry = catalogue()[name]
    wanted = []
    others = []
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
    for url, checksum, target in metered(wanted, "Downloading", len(wanted)):
        _download_file(url, checksum, target)
    say(f"Fetched {len(wanted)} files into {into / name}.")
    return f"Terms: {entry['terms']}\nCite: {entry['citation']}"


def _download_file(url: str, checksum: str, target: Path) -> None:
    """Download one file. It is written only after its checksum has been verified."""
    try:
        content = _content_of(url)
        if hashlib.sha256(content).hexdigest() != checksum:
            raise requests.RequestException("its checksum is wrong")
    except requests.RequestException as error:
        raise RunError(
            f"{url} could not be fetched ({error}). Run the command again to resume. To place the "
            f"files by hand, save that one as {target}, and the others beside it."
        ) from error
    if not target.exists():
        atomic.write(target, content)


def _content_of(url: str, retries: int = RETRIES) -> bytes:
    """Download a URL. urllib3 retries a busy server, and obeys its Retry-After header."""
    retry = Retry(RETRIES, backoff_factor=BACKOFF_SECONDS, status_forcelist=BUSY)
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        try:
            response = session.get(url, timeout=TIMEOUT_SECONDS)
        except requests.exceptions.ChunkedEncodingError:
            # urllib3 doesn't retry a response whose body is cut off.
            if retries:
                return _content_of(url, retries - 1)
            raise
    response.raise_for_status()
    return response.content
