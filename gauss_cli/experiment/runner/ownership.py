"""Ensures that gauss replaces only those files in a results folder that it wrote itself.

A note lists those files, and gains a name before its file is written. Without the note, the files
are recognized by their content. For an output that is named on the command line, see
`atomic.named_output`.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gauss_cli.config import loading
from gauss_cli.config.experiments import Config
from gauss_cli.core.errors import InputError, listing
from gauss_cli.experiment.runner.folder import Folder
from gauss_cli.report.results import PAGE, TEXT
from gauss_cli.storage import atomic, locks, store

WRITTEN = "written.json"
REPORT_STAMP = "report.json"
STAGE_FILES = "split-[0-9][0-9][0-9]/*.h5"


def refuse_foreign(folder: Folder, names: Iterable[str]) -> None:
    """Raise `InputError` if one of these files exists in the folder and gauss didn't write it."""
    if folder.path.exists() and not folder.path.is_dir():
        raise InputError(f"{folder.path} is a file. Give --out a folder.")
    present = {name for name in names if (folder.path / name).exists()}
    present -= set(folder.read_note(WRITTEN).get("files", ()))
    if foreign := sorted(present and present - _ours(folder)):
        raise _not_ours(folder, listing(foreign))


def _not_ours(folder: Folder, names: str) -> InputError:
    return InputError(
        f"Results in {folder.path} would replace its {names}, which gauss didn't write. Give "
        "--out another folder."
    )


def claim(folder: Folder, names: Iterable[str]) -> None:
    """Record that gauss is about to write these files, so that it may replace them later."""
    names = set(names)
    refuse_foreign(folder, names)
    with locks.holding(folder.note("written.lock")):
        listed = folder.read_note(WRITTEN).get("files")
        if listed is None or not names <= set(listed):
            known = _ours(folder) if listed is None else set(listed)
            folder.write_note(WRITTEN, {"files": sorted(known | names)})


def check_config(folder: Folder, config: Config, source: Path) -> None:
    """Refuse a folder with a hand-written config.yaml, unless the run uses that very file."""
    path = folder.config_path
    if not path.exists() or loading.is_saved_form(path) or _holds(folder, config):
        return
    is_a_jobs_copy = source.resolve().is_relative_to(folder.path.resolve() / "logs")
    if not (path.samefile(source) or is_a_jobs_copy):
        raise _not_ours(folder, loading.SAVED_NAME)


def save_config(folder: Folder, config: Config) -> None:
    """Write config.yaml, unless it was written by hand."""
    path = folder.config_path
    if not path.exists() or (loading.is_saved_form(path) and not _holds(folder, config)):
        claim(folder, [])
        atomic.write(path, loading.to_yaml(config))


def _holds(folder: Folder, config: Config) -> bool:
    with suppress(InputError):
        saved, _ = loading.load(str(folder.config_path))
        return loading.to_yaml(saved) == loading.to_yaml(config)
    return False


def _ours(folder: Folder) -> set[str]:
    def names(*patterns: str) -> set[str]:
        paths = (path for pattern in patterns for path in folder.path.glob(pattern))
        return {path.relative_to(folder.path).as_posix() for path in paths}

    listed = folder.read_note(WRITTEN).get("files")
    stamped = set(folder.read_note(REPORT_STAMP).get("files", ()))
    ours = stamped | {name for name in names(STAGE_FILES) if _is_result(folder.path / name)}
    has_our_page = _is_our_page(folder.path / PAGE)
    if has_our_page:
        ours.add(PAGE)
    if listed is not None:
        return ours | set(listed)

    is_a_run = loading.is_saved_form(folder.config_path) and bool(names(STAGE_FILES))
    if is_a_run:
        ours |= names(STAGE_FILES)
    if (has_our_page or is_a_run) and not stamped:
        ours |= names(TEXT, "tables/*", "tables/tabular/*", "figures/*")
    return ours


def _is_result(path: Path) -> bool:
    with suppress(InputError, OSError):
        return bool(store.read_header(path))
    return False


def _is_our_page(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as stream:
        return re.search(rb"Made by gauss \d", stream.read(2**16)) is not None
    return False
