"""The commands that concern a whole run."""

from pathlib import Path

import click

from gauss_cli.cli import parameters
from gauss_cli.config import builtin


@click.command()
@parameters.config
@parameters.overrides
@parameters.out
@parameters.split
@parameters.force
@parameters.jobs
@parameters.verify
@click.option("--dry-run", is_flag=True, help="List what is due, and run nothing.")
@click.option(
    "--executor",
    type=click.Choice(["local", "slurm"], case_sensitive=False),
    default="local",
    help="Where to run. With slurm, the jobs are submitted and the command returns.",
)
@click.option("--wait", is_flag=True, help="Follow Slurm's jobs, then print the tables.")
def run(
    config: str,
    overrides: tuple[str, ...],
    out: Path | None,
    split: int | None,
    force: bool,
    jobs: int | None,
    verify: bool,
    dry_run: bool,
    executor: str,
    wait: bool,
) -> None:
    """Run whatever is missing or stale, then the report.

    With --split there is no report, and many such runs may share one folder.

    \b
    Examples:
      gauss run quick
      gauss run photos --set patches.size=9 --set splits=3
      gauss run photos --executor slurm --set slurm.partition=cpu
    """
    from gauss_cli.runner import local

    plan = parameters.open_plan(config, overrides, out)
    plan.require_data()
    splits = plan.splits(split)
    if verify:
        plan.verify(splits)
    if dry_run:
        text = local.dry_run(plan, split, force)
    elif executor == "local":
        text = local.run(plan, split, force, jobs)
    else:
        from gauss_cli.runner import slurm

        slurm.submit(plan, split, force)
        text = slurm.follow(plan, split) if wait else ""
    click.echo(text, nl=False)


@click.command()
@parameters.config
@parameters.overrides
@parameters.out
@parameters.verify
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
def status(
    config: str, overrides: tuple[str, ...], out: Path | None, verify: bool, as_json: bool
) -> None:
    """Show the state of each stage and split.

    A state is done, stale (and why), missing, queued, running or failed (with its reason and log).

    \b
    Examples:
      gauss status quick
      gauss status results/quick --verify --json
    """
    from gauss_cli.runner import status

    plan = parameters.open_plan(config, overrides, out)
    show = status.as_json if as_json else status.as_text
    click.echo(show(plan, status.survey(plan, verify)))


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
@click.argument(
    "configs", metavar="CONFIG...", nargs=-1, required=True, shell_complete=parameters.configs
)
@parameters.overrides
@parameters.out
@parameters.force
@click.option("--partial", is_flag=True, help="Report on the finished splits, and say so.")
def report(
    configs: tuple[str, ...],
    overrides: tuple[str, ...],
    out: Path | None,
    force: bool,
    partial: bool,
) -> None:
    """Write and print the tables, or compare several runs.

    Several results folders are stacked into --out, with a column for each setting that differs.

    \b
    Examples:
      gauss report quick
      gauss report results/quick results/quick_patches.size-5 --out results/sizes
    """
    from gauss_cli.runner import reporting

    if len(configs) == 1:
        plan = parameters.open_plan(configs[0], overrides, out)
        text = reporting.write_report(plan, partial, force, touch=True)
    elif out is None or overrides:
        raise click.UsageError("To compare runs, give their folders and --out, but no --set.")
    else:
        text = reporting.write_comparison(configs, out, partial)
    click.echo(text, nl=False)
