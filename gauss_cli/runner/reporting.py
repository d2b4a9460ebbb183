"""When a report is due, which files it may use, and writing it."""

import shlex
from pathlib import Path

from gauss_cli.config import loading
from gauss_cli.errors import DamagedFileError, InputError, RunError, say
from gauss_cli.io import atomic, locks
from gauss_cli.io.sources import file_digest
from gauss_cli.report.results import PAGE, TEXT, Results, StageFile
from gauss_cli.runner import jobs
from gauss_cli.runner.folder import Folder, fingerprint
from gauss_cli.runner.plan import Plan, State
from gauss_cli.stages.catalog import OPTIONAL
from gauss_cli.version import __version__

STAMP, LOCK = "report.json", "report.lock"


def gather(plan: Plan, partial: bool) -> Results:
    """The fresh files. A split that lacks one is refused or, if `partial`, left out."""
    splits, gaps = {}, []
    for split in plan.splits():
        states = plan.states(split)
        lacking = [t for t, s in states.items() if not s.is_done and t.stage.name != OPTIONAL]
        if lacking:
            gaps.append(f"{lacking[0]} is {states[lacking[0]]}")
        else:
            fresh = ((task, state.header) for task, state in states.items())
            splits[split] = {t.stage.name: StageFile(t.path, h) for t, h in fresh if h}
    if gaps and not (partial and splits):
        others = f", and {len(gaps) - 1} more splits are unfinished" * (len(gaps) > 1)
        advice = f", or add --partial to report on the {len(splits)} finished" * bool(splits)
        raise InputError(f"{gaps[0]}{others}. Run `gauss run {plan.arguments}`{advice}.")
    results = Results(plan.folder.path.resolve().name, plan.config, splits)
    # With the data out of reach, freshness can't tell that the splits saw different files.
    if len({fingerprint(f.header.inputs) for f in results.files(plan.stages[0].name)}) > 1:
        raise InputError(f"The splits come from different data. Run `gauss run {plan.arguments}`.")
    return results


def report_state(plan: Plan) -> State:
    if not (plan.folder.path / PAGE).exists():
        return State("missing")
    try:
        results = gather(plan, partial=False)
    except InputError:
        return State("stale", "some stages are not done")
    return _state(plan, results)


def write_report(
    plan: Plan, partial: bool = False, force: bool = False, touch: bool = False
) -> str:
    """Write the report unless it is fresh, and return its text. `touch` lets Make settle."""
    results = gather(plan, partial)
    if force or not _state(plan, results).is_done:
        from gauss_cli.report.build import build  # pandas and matplotlib are slow to import.

        with locks.holding(plan.folder.note(LOCK)):
            try:
                files = build(results)
            except DamagedFileError as error:
                plan.note_damage(error.path)
                raise
            if _key(plan, gather(plan, partial)) != _key(plan, results):
                raise RunError("The results changed while the report was made. Run it again.")
            _replace_report(plan.folder, files, _key(plan, results))
            plan.folder.save_config(plan.config)
        say(f"Wrote {plan.folder.path / PAGE}")
    elif touch:
        (plan.folder.path / PAGE).touch()
    jobs.note_finished(plan, jobs.REPORT)
    return (plan.folder.path / TEXT).read_text(encoding="utf-8")


def write_comparison(sources: tuple[str, ...], out: Path, partial: bool) -> str:
    from gauss_cli.report.build import build_comparison

    if Folder(out).config_path.exists():
        raise InputError(f"{out} is a run's own folder. Give --out a new one for the comparison.")
    plans = [Plan(*loading.load(source), shlex.quote(source)) for source in sources]
    if len({plan.config.experiment for plan in plans}) > 1:
        raise InputError("Only runs of one kind of experiment can be compared.")
    _replace_report(Folder(out), build_comparison([gather(plan, partial) for plan in plans]), "")
    say(f"Wrote {out / PAGE}")
    return (out / TEXT).read_text(encoding="utf-8")


def _key(plan: Plan, results: Results) -> str:
    files = [
        (split, stage, file.header.digest, file.header.warnings)
        for split, stages in results.splits.items()
        for stage, file in stages.items()
    ]
    return fingerprint([__version__, plan.key, files])


def _state(plan: Plan, results: Results) -> State:
    stamp = plan.folder.read_note(STAMP)
    if stamp.get("key") != _key(plan, results):
        return State("stale", "the settings or the results changed")
    for name, digest in stamp["files"].items():
        path = plan.folder.path / name
        if not path.exists() or file_digest(path) != digest:
            return State("stale", f"{name} was changed or deleted")
    return State("done")


def _replace_report(folder: Folder, files: dict[str, bytes], key: str) -> None:
    """The page comes last, since Make takes it for the whole report."""
    for name in folder.read_note(STAMP).get("files", {}).keys() - files.keys():
        if Path(name).parent.name in ("tables", "figures"):
            (folder.path / Path(name).parent.name / Path(name).name).unlink(missing_ok=True)
    for name in sorted(files, key=PAGE.__eq__):
        atomic.write(folder.path / name, files[name])
    digests = {name: file_digest(folder.path / name) for name in files}
    folder.write_note(STAMP, {"key": key, "files": digests})
