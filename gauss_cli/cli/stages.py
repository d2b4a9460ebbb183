"""The commands that run one stage."""

from inspect import cleandoc
from pathlib import Path

import click

from gauss_cli.cli import parameters

HELP = """{summary}

    Runs this stage alone, and writes only its own files. A fresh file is touched, so that Make
    settles.

    \b
    Example:
      gauss {name} {example} --split 0
"""


def _stage_command(name: str, example: str, summary: str) -> click.Command:
    @click.command(name, help=cleandoc(HELP.format(name=name, example=example, summary=summary)))
    @parameters.config
    @parameters.overrides
    @parameters.out
    @parameters.split
    @parameters.force
    @parameters.jobs
    @parameters.allow_custom
    def command(
        config: str,
        overrides: tuple[str, ...],
        out: Path | None,
        split: int | None,
        force: bool,
        jobs: int | None,
        allow_custom: bool,
    ) -> None:
        from gauss_cli.runner import local

        plan = parameters.open_plan(config, overrides, out)
        if not allow_custom:
            local.refuse_strangers_code(plan, plan.splits(split), force)
        local.run_stage(plan, name, split, force, jobs)

    return command


STAGE_COMMANDS = [
    _stage_command("extract-patches", "quick", "Draw training and test patches."),
    _stage_command("whiten", "quick", "Fit the SYM, ICA and HAD bases."),
    _stage_command("fit-lp", "quick", "Fit and score the density models."),
    _stage_command("sweep-p", "quick", "Score both families over a grid of p."),
    _stage_command("elastic-gaussianize", "elastic", "Fit the class-wise transforms."),
    _stage_command("classify", "elastic", "Score the classifiers after each transform."),
]
