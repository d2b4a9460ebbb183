"""The commands of experiments: a whole run, and its single stages."""

from pathlib import Path

import click

from gauss_cli.cli import parameters
from gauss_cli.config import builtin
from gauss_cli.core import progress


@click.command()
@parameters.plan
@click.option(
    "--sweep",
    "sweeps",
    multiple=True,
    metavar="KEY=A,B,C",
    help="Run a variant for each value, and compare them. Repeat the flag for all combinations.",
)
@parameters.work
@parameters.verify
@click.option("--dry-run", is_flag=True, help="List the tasks that need to run, but run nothing.")
@click.option(
    "--executor",
    type=click.Choice(["local", "slurm"], case_sensitive=False),
    default="local",
    help="Where to run. With slurm, the jobs are submitted and the command returns.",
)
@click.option("--wait", is_flag=True, help="Wait for the Slurm jobs, and then print the tables.")
@parameters.allow_custom
def run(
    config: str,
    overrides: tuple[str, ...],
    out: Path | None,
    sweeps: tuple[str, ...],
    split: int | None,
    force: bool,
    jobs: int | None,
    verify: bool,
    dry_run: bool,
    executor: str,
    wait: bool,
    allow_custom: bool,
) -> None:
    """Run an experiment: compute what is missing or out of date, and report.

    With --split there is no report, and many such runs may share one folder.

    \b
    Examples:
      gauss run quick
      gauss run photos --set patches.size=9 --set splits=3
      gauss run quick --sweep patches.size=5,7,9 --out results/sizes
      gauss run photos --executor slurm --set slurm.partition=cpu
    """
    from gauss_cli.experiment.runner import local, reporting, sweep

    plans, folder = sweep.plan_variants(config, overrides, sweeps, out)
    for plan in plans:
        is_trusted = allow_custom or dry_run
        local.check_run(plan, split, force, is_trusted, verify)
    if dry_run:
        for plan in plans:
            heading = f"{plan.folder.path}:\n" if sweeps else ""
            click.echo(heading + local.dry_run(plan, split, force), nl=False)
        return

    if sweeps:
        sweep.open_folder(plans, folder)
    if executor == "local":
        texts = sweep.run_variants(plans, split, force, jobs)
    else:
        from gauss_cli.experiment.runner import slurm

        slurm.submit(plans, folder, split, force)
        if not wait:
            return
        slurm.follow(plans, split)
        texts = [reporting.write_report(plan) for plan in plans if split is None]
    if split is None:
        text = reporting.write_comparison(plans, folder, False) if sweeps else texts[0]
        click.echo(text, nl=False)


@click.command()
@parameters.plan
@parameters.verify
@parameters.as_json
def status(
    verify: bool, as_json: bool, config: str, overrides: tuple[str, ...], out: Path | None
) -> None:
    """Show the state of each stage and split.

    A state is done, stale (and why), missing, queued, running or failed (with its reason and log).
    A sweep's folder shows each variant.

    \b
    Examples:
      gauss status quick
      gauss status results/quick --verify --json
    """
    from gauss_cli.experiment.runner import status, sweep
    from gauss_cli.experiment.runner.plan import Plan

    if plans := sweep.variants_in(config):
        click.echo(status.of_sweep(config, plans, verify, as_json))
    else:
        click.echo(status.of_run(Plan(config, overrides, out), verify, as_json))


@click.command(epilog=f"Built-in configs: {', '.join(builtin.names())}.")
@click.argument("name", shell_complete=parameters.builtin_names)
def init(name: str) -> None:
    """Print a built-in config to start from.

    \b
    Example:
      gauss init quick > mine.yaml
    """
    click.echo(builtin.path_of(name).read_bytes(), nl=False)


@click.command()
@click.argument("name", type=click.Choice(["vanhateren", "bsds300", "uci"], case_sensitive=False))
@click.option(
    "--into",
    type=click.Path(file_okay=False, path_type=Path),
    default="data",
    help="The folder for all data sets. Default: data, where the built-in configs look.",
)
@click.option(
    "--mirror",
    metavar="URL",
    envvar="GAUSS_MIRROR",
    help="A URL that serves the files as NAME/FILE, in place of their publishers.",
)
def fetch(name: str, into: Path, mirror: str | None) -> None:
    """Download the data of a built-in config.

    Every file is checked against its checksum, and none is ever replaced. The data's terms and
    citation are printed.

    \b
    Example:
      gauss fetch bsds300
    """
    from gauss_cli.storage.download import download

    with progress.shown(name):
        click.echo(download(name, into, mirror))


@click.command()
@click.argument(
    "configs", metavar="CONFIG...", nargs=-1, required=True, shell_complete=parameters.configs
)
@parameters.overrides
@parameters.out
@parameters.force
@click.option(
    "--partial",
    is_flag=True,
    help="Report on the splits that have finished, with a note that some are missing.",
)
def report(
    configs: tuple[str, ...],
    force: bool,
    partial: bool,
    overrides: tuple[str, ...],
    out: Path | None,
) -> None:
    """Write and print the tables, or compare several runs.

    Several results folders are stacked into --out, with a column for each setting that differs.
    A sweep's folder gives its comparison.

    \b
    Examples:
      gauss report quick
      gauss report results/quick results/quick_patches.size-5 --out results/sizes
    """
    from gauss_cli.experiment.runner import reporting, sweep
    from gauss_cli.experiment.runner.plan import Plan

    plans = sweep.variants_in(configs[0]) if len(configs) == 1 else []
    if plans and not overrides:
        text = reporting.write_comparison(plans, out or Path(configs[0]), partial, force)
    elif len(configs) == 1:
        text = reporting.write_report(Plan(configs[0], overrides, out), partial, force, touch=True)
    elif out is None or overrides:
        raise click.UsageError("To compare runs, give their folders and --out, but no --set.")
    else:
        text = reporting.write_comparison(list(map(Plan, configs)), out, partial, force)
    click.echo(text, nl=False)


def _stage(name: str, example: str, summary: str) -> click.Command:
    text = (
        f"{summary}\n\nRuns this stage alone, and writes only its own files. An up-to-date file "
        f"is touched, for the sake of Make.\n\n\b\nExample:\n  gauss {name} {example} --split 0"
    )

    @click.command(name, help=text)
    @parameters.together(parameters.plan, parameters.work, parameters.allow_custom)
    def command(
        config: str,
        overrides: tuple[str, ...],
        out: Path | None,
        split: int | None,
        force: bool,
        jobs: int | None,
        allow_custom: bool,
    ) -> None:
        from gauss_cli.experiment.runner import local
        from gauss_cli.experiment.runner.plan import Plan

        plan = Plan(config, overrides, out)
        local.check_custom_models(plan, split, force, allow_custom)
        local.run_stage(plan, name, split, force, jobs)

    return command


COMMANDS = [run, status, init, fetch]
STAGES = [
    _stage("extract-patches", "quick", "Draw training and test patches."),
    _stage("whiten", "quick", "Fit the SYM, ICA and HAD bases."),
    _stage("fit-lp", "quick", "Fit and score the density models."),
    _stage("sweep-p", "quick", "Score the factorial and the Lp-spherical model over a grid of p."),
    _stage("elastic-gaussianize", "elastic", "Fit the class-wise transforms."),
    _stage("classify", "elastic", "Score the classifiers after each transform."),
    report,
]
