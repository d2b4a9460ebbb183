"""Decides whether a report is out of date, gathers its input files, and writes it."""

import errno
from contextlib import suppress
from pathlib import Path

from gauss_cli.core.errors import DamagedFileError, InputError, RunError, say
from gauss_cli.experiment.runner import earlier, jobs, ownership
from gauss_cli.experiment.runner.folder import Folder
from gauss_cli.experiment.runner.ownership import REPORT_STAMP
from gauss_cli.experiment.runner.plan import Plan, State, note_damage
from gauss_cli.experiment.stages.catalog import OPTIONAL
from gauss_cli.report.results import PAGE, TEXT, Results, StageFile
from gauss_cli.storage import atomic, locks
from gauss_cli.storage.sources import file_digest
from gauss_cli.storage.trees import fingerprint
from gauss_cli.version import __version__

LOCK = "report.lock"


def gather(plan: Plan, partial: bool) -> Results:
    """Collect the result files that match the config, for a report.

    An unfinished split is an error or, if `partial`, is left out. A file from an older revision of
    a method is still used, with a note.
    """
    splits = {}
    unfinished = []
    outdated = []
    for split in plan.splits():
        states = current = plan.states(split)
        if not all(state.is_done for state in current.values()):
            states = plan.states(split, any_revision=True)
        lacking = [t for t, s in states.items() if not s.is_done and t.stage.name != OPTIONAL]
        if lacking:
            unfinished.append(f"{lacking[0]} is {states[lacking[0]]}")
            continue
        splits[split] = {
            t.stage.name: StageFile(t.path, s.header) for t, s in states.items() if s.header
        }
        outdated += [s.reason for t, s in current.items() if s.loses_results and states[t].is_done]
    if unfinished and not (partial and splits):
        message = unfinished[0]
        if len(unfinished) > 1:
            message += f", and {len(unfinished) - 1} more splits are unfinished"
        message += f". Run `gauss run {plan.arguments}`"
        if splits:
            message += f", or add --partial to report on the {len(splits)} finished"
        raise InputError(f"{message}.")
    results = Results(plan.folder.path.resolve().name, plan.config, splits, sorted(set(outdated)))
    # If the data files are missing, only the stored digests can show that the splits differ.
    seen = {
        fingerprint(sorted(f.header.inputs.items())) for f in results.files(plan.stages[0].name)
    }
    if len(seen) > 1:
        raise InputError(f"The splits come from different data. Run `gauss run {plan.arguments}`.")
    return results


def report_state(plan: Plan) -> State:
    """Whether the report on disk is up to date with the config and its results."""
    if not (plan.folder.path / PAGE).exists():
        return State("missing")
    try:
        results = gather(plan, partial=False)
    except InputError:
        return State("stale", "some stages are not done")
    return _state(plan.folder, _key(plan, results))


def write_report(
    plan: Plan, partial: bool = False, force: bool = False, touch: bool = False
) -> str:
    """Write the report unless it is up to date, and return its text.

    `touch` updates the modification times of an up-to-date report, for Make.
    """
    results = gather(plan, partial)
    key = _key(plan, results)
    if force or not _state(plan.folder, key).is_done:
        from gauss_cli.report.build import build  # pandas and matplotlib are slow to import.

        ownership.check_config(plan.folder, plan.config, plan.source)
        try:
            files = build(results)
        except DamagedFileError as error:
            note_damage(error.path)
            raise
        try:
            _store_report(plan, files, key, partial)
        except OSError as error:
            if not isinstance(error, PermissionError) and error.errno != errno.EROFS:
                raise
            say(f"Warning: {plan.folder.path} is read-only, so the report is only printed.")
        return files[TEXT].decode()
    if touch or _looks_outdated(plan):
        _touch(plan.folder)
    with suppress(OSError):
        jobs.note_finished(plan, jobs.REPORT)
    return (plan.folder.path / TEXT).read_text(encoding="utf-8")


def write_comparison(plans: list[Plan], out: Path, partial: bool, force: bool = False) -> str:
    """Write one report on several runs into a folder of its own, and return its text."""
    from gauss_cli.report.build import build_comparison

    if any(out.glob(ownership.STAGE_FILES)):
        raise InputError(f"{out} is a run's own folder. Give --out a new one for the comparison.")
    if len({plan.config.experiment for plan in plans}) > 1:
        raise InputError("Only runs of one kind of experiment can be compared.")
    runs = [gather(plan, partial) for plan in plans]
    key = fingerprint([(run.name, _key(plan, run)) for plan, run in zip(plans, runs, strict=True)])
    if force or not _state(Folder(out), key).is_done:
        _replace_report(Folder(out), build_comparison(runs), key)
    else:
        _touch(Folder(out))
    return (out / TEXT).read_text(encoding="utf-8")


def _looks_outdated(plan: Plan) -> bool:
    """Whether Make would rebuild the report, since the config or a data file is newer than it."""
    with suppress(InputError, OSError):
        sections = plan.config.data.values()
        paths = [
            path for section in sections for files in section.files().values() for _, path in files
        ]
        if Path(plan.source).is_file():
            paths.append(Path(plan.source))
        written = (plan.folder.path / TEXT).stat().st_mtime
        return any(path.stat().st_mtime > written for path in paths)
    return False


def _touch(folder: Folder) -> None:
    """Update the modification times of a report's files for Make, the page last."""
    with suppress(OSError):
        for name in sorted(folder.read_note(REPORT_STAMP)["files"], key=lambda name: name == PAGE):
            (folder.path / name).touch()


def _store_report(plan: Plan, files: dict[str, bytes], key: str, partial: bool) -> None:
    ownership.refuse_foreign(plan.folder, files)
    with locks.holding(plan.folder.note(LOCK)):
        if _key(plan, gather(plan, partial)) != key:
            raise RunError("The results changed while the report was made. Run it again.")
        if notice := earlier.keep_if_replaced(plan, []):
            say(f"Warning: {notice}")
        _replace_report(plan.folder, files, key)
        ownership.save_config(plan.folder, plan.config)
    jobs.note_finished(plan, jobs.REPORT)


def _key(plan: Plan, results: Results) -> str:
    files = [
        (split, stage, file.header.digest, file.header.warnings)
        for split, stages in results.splits.items()
        for stage, file in stages.items()
    ]
    return fingerprint([__version__, plan.key, files, results.outdated])


def _state(folder: Folder, key: str) -> State:
    stamp = folder.read_note(REPORT_STAMP)
    if stamp.get("key") != key or TEXT not in stamp.get("files", ()):
        return State("stale", "the settings or the results changed")
    for name, digest in stamp["files"].items():
        path = folder.path / name
        if not path.exists() or file_digest(path) != digest:
            return State("stale", f"{name} was changed or deleted")
    return State("done")


def _replace_report(folder: Folder, files: dict[str, bytes], key: str) -> None:
    """Write a report's files and delete obsolete ones. The page, Make's target, comes last."""
    ownership.claim(folder, files)
    for name, digest in folder.read_note(REPORT_STAMP).get("files", {}).items():
        path = folder.path / name
        place = Path(name).parent.as_posix()
        is_left_over = name not in files and place in ("tables", "tables/tabular", "figures")
        if is_left_over and path.exists() and file_digest(path) == digest:
            path.unlink()
    for name in sorted(files, key=lambda name: name == PAGE):
        atomic.write(folder.path / name, files[name])
    digests = {name: file_digest(folder.path / name) for name in files}
    folder.write_note(REPORT_STAMP, {"key": key, "files": digests})
    say(f"Wrote {folder.path / PAGE}")
