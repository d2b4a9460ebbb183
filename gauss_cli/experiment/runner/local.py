"""The work of `run` and of the stage commands, on this machine."""

from gauss_cli.config import loading
from gauss_cli.config.experiments import PatchConfig
from gauss_cli.core.errors import DamagedFileError, InputError, RunError, listing, say
from gauss_cli.experiment.runner import jobs, ownership
from gauss_cli.experiment.runner.plan import Plan, State
from gauss_cli.experiment.runner.reporting import report_state, write_report
from gauss_cli.experiment.runner.worker import Failed
from gauss_cli.experiment.stages import catalog
from gauss_cli.experiment.stages.recipes import PIXELS
from gauss_cli.experiment.stages.task import Task
from gauss_cli.report.results import PAGE, TEXT
from gauss_cli.storage import atomic


def due(plan: Plan, splits: list[int], force: bool) -> list[dict[Task, State]]:
    """The tasks that need to run, with their states, grouped by split."""
    chains = (plan.states(split).items() for split in splits)
    undone = (
        {task: state for task, state in chain if force or not state.is_done} for chain in chains
    )
    return list(filter(None, undone))


def check_run(
    plan: Plan, split: int | None, force: bool, is_trusted: bool, verify: bool = False
) -> None:
    """Check before any work that a run has its data, and would overwrite no file of the user's."""
    plan.require_data()
    _check_folder(plan, split)
    if verify:
        plan.verify(plan.splits(split))
    check_custom_models(plan, split, force, is_trusted)


def _check_folder(plan: Plan, split: int | None) -> None:
    """Raise `InputError` if the run would replace a file in the folder that gauss didn't write."""
    names = [task.name_in_folder for number in plan.splits(split) for task in plan.tasks(number)]
    if split is None:
        names += [PAGE, TEXT, f"tables/{plan.config.main_table}.csv"]
    ownership.refuse_foreign(plan.folder, names)
    ownership.check_config(plan.folder, plan.config, plan.source)


def check_custom_models(plan: Plan, split: int | None, force: bool, is_trusted: bool) -> None:
    """Check custom models and bases if there is work to do. Finished results always open."""
    config = plan.config
    if not ((config.custom or config.bases) and due(plan, plan.splits(split), force)):
        return
    choices = (name for key in config.name_lists for name in config.choices(key, config.experiment))
    built_in = {name.casefold() for name in [PIXELS, *choices]}
    for key, names in [("custom", [*config.custom]), ("bases", [*config.custom_basis_models()])]:
        if taken := [name for name in names if name.casefold() in built_in]:
            raise InputError(f"{key}: {taken[0]!r} is a built-in's name. Give yours another.")
    if not is_trusted:
        _refuse_untrusted_imports(plan)
    if isinstance(config, PatchConfig) and config.bases:
        from gauss_cli.experiment.stages.bases import check_custom_filters  # It imports scipy.

        check_custom_filters(config)


def _refuse_untrusted_imports(plan: Plan) -> None:
    """Allow only scikit-learn imports from a results folder's config, which may be untrusted."""
    source = plan.source
    config = plan.config
    is_a_results_folders = source.name == loading.SAVED_NAME and (
        loading.is_saved_form(source)
        or source.parent == plan.folder.path
        or any(source.parent.glob("split-*"))
    )
    used = [config.custom[name] for name in config.listed_names if name in config.custom]
    foreign = [custom.estimator for custom in used if not custom.is_from_scikit_learn]
    if foreign and is_a_results_folders:
        raise InputError(
            f"{source} would import {listing(foreign)}, and a results folder may come from "
            "anyone. If you trust it, add --allow-custom."
        )


def dry_run(plan: Plan, split: int | None, force: bool) -> str:
    """The output of `--dry-run`: a line for each task that needs to run."""
    states = [pair for chain in due(plan, plan.splits(split), force) for pair in chain.items()]
    lines = [f"{task}: {'forced' if state.is_done else state}\n" for task, state in states]
    if split is None and (lines or not report_state(plan).is_done):
        lines.append("report\n")
    return "".join(lines) or "Nothing is due.\n"


def run(plan: Plan, split: int | None, force: bool, cores: int | None) -> str:
    """Run the tasks that need it, and return the report's text. A single split has no report."""
    jobs.refuse_other_settings(plan)
    atomic.clear_abandoned(plan.folder.path)
    if not plan.folder.config_path.exists():
        ownership.save_config(plan.folder, plan.config)
    try:
        return _run_once(plan, split, force, cores)
    except DamagedFileError as error:
        say(f"{error.path} is damaged. Checking the other files, then computing again.")
        plan.verify(plan.splits(split))
        return _run_once(plan, split, False, cores)


def _run_once(plan: Plan, split: int | None, force: bool, cores: int | None) -> str:
    splits = plan.splits(split)
    if chains := due(plan, splits, force):
        _execute(plan, list(map(list, chains)), force, cores, save_config=True)
        # The data may have changed while the workers ran.
        plan.refresh_data_digests()
    else:
        say("Every stage is done.")
    for number in splits:
        jobs.note_finished(plan, number)
    return write_report(plan, force=force) if split is None else ""


def run_stage(plan: Plan, name: str, split: int | None, force: bool, cores: int | None) -> None:
    """Run one stage. An up-to-date file is touched instead, so that Make sees it as done."""
    config = plan.config
    if name not in config.stages:
        raise InputError(
            f"{name} is not a stage of this config (experiment: {config.experiment}, holdout: "
            f"{config.holdout}). Its stages are {listing(config.stages)}."
        )
    stage = catalog.STAGES[name]
    if not stage.needs:
        plan.require_data()
    jobs.refuse_other_settings(plan)
    fresh = []
    chains = []
    for number in plan.splits(split):
        states = plan.states(number)
        task = plan.tasks(number)[plan.stages.index(stage)]
        plan.require_inputs(task, states)
        if states[task].is_done and not force:
            fresh.append(task)
        else:
            chains.append([task])
    ownership.refuse_foreign(plan.folder, [task.name_in_folder for (task,) in chains])
    for task in fresh:
        task.path.touch()
    if chains:
        _execute(plan, chains, force, cores, save_config=False)


def _execute(
    plan: Plan, chains: list[list[Task]], force: bool, cores: int | None, save_config: bool
) -> None:
    from gauss_cli.experiment.runner.pool import (
        run_chains,  # Imported late, since an up-to-date run doesn't need it.
    )

    if failures := run_chains(plan, chains, force, cores, save_config):
        raise _summary(failures, plan)


def _summary(failures: dict[Task, Failed], plan: Plan) -> Exception:
    """Combine the failures of several tasks into one error that gives each reason once."""
    by_reason: dict[str, list[Task]] = {}
    for task in sorted(failures, key=lambda task: task.split):
        if damaged := failures[task].damaged:
            return DamagedFileError(damaged)
        by_reason.setdefault(failures[task].reason, []).append(task)
    bad_input = all(failure.is_input_error for failure in failures.values())
    is_everywhere = all(failure.is_in_every_split for failure in failures.values())
    if bad_input and (is_everywhere or len(failures) == plan.config.splits):
        return InputError(next(iter(by_reason)))
    lines = [
        f"{tasks[0].stage.name} failed in split {listing(task.split for task in tasks)}: {reason}"
        for reason, tasks in by_reason.items()
    ]
    if bad_input:
        return InputError("\n".join(lines))
    return RunError("\n".join([*lines, f"For the logs, run: gauss status {plan.arguments}"]))
