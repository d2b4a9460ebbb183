"""Keeping a finished report before a run with other settings replaces its results."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from gauss_cli.config import loading
from gauss_cli.core.errors import InputError
from gauss_cli.experiment.runner.plan import Plan
from gauss_cli.report.results import PAGE, TEXT
from gauss_cli.storage import locks

EARLIER = "earlier"
KEPT = (loading.SAVED_NAME, PAGE, TEXT, "tables")


def keep_if_replaced(plan: Plan, splits: list[int]) -> str:
    """Archive the report if running these splits would change or remove any of its results.

    Returns a notice for the user, or "" if nothing had to be archived.
    """
    states = (state for split in splits for state in plan.states(split).values())
    if reason := next((state.reason for state in states if state.loses_results), ""):
        return keep(plan, reason)
    with suppress(InputError):
        saved, _ = loading.load(str(plan.folder.config_path))
        if saved.splits > plan.config.splits or saved.experiment != plan.config.experiment:
            return keep(plan, "the config has fewer splits, or is another experiment")
    return ""


def keep(plan: Plan, reason: str) -> str:
    """Copy the config, the tables and the page to earlier/N, unless an identical copy exists."""
    folder = plan.folder.path
    if not (folder / "tables").is_dir():
        return ""
    with locks.holding(plan.folder.note("earlier.lock")):
        copies = [path for path in (folder / EARLIER).glob("*") if path.name.isdecimal()]
        if any(_report_in(copy) == _report_in(folder) for copy in copies):
            return ""
        target = folder / EARLIER / str(max((int(copy.name) for copy in copies), default=0) + 1)
        with tempfile.TemporaryDirectory(dir=plan.folder.note("")) as scratch:
            whole = Path(scratch, "copy")
            whole.mkdir()
            for path in (folder / name for name in KEPT if (folder / name).exists()):
                if path.is_dir():
                    shutil.copytree(path, whole / path.name)
                else:
                    shutil.copy2(path, whole)
            target.parent.mkdir(exist_ok=True)
            whole.rename(target)
    return (
        f"The results in {folder} are being replaced: {reason}. The earlier config, tables and "
        f"page are kept in {target}."
    )


def _report_in(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.glob("tables/*.csv")}
