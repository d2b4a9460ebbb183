"""The config's `slurm` section, for running on a cluster."""

import re
from typing import Literal, Self

from pydantic import Field, PositiveInt, model_validator

from gauss_cli.core.settings.options import Options

# gauss sets these sbatch options itself, or has a config key for them.
RESERVED_DIRECTIVES = (
    "array dependency job-name output error open-mode wrap wait signal kill-on-invalid-dep chdir "
    "partition account time mem cpus-per-task"
)


class Slurm(Options):
    """The resources that each Slurm job requests."""

    partition: str | None = Field(None, pattern=r"^\S+$", description="The partition to submit to.")
    account: str | None = Field(None, pattern=r"^\S+$", description="The account to charge.")
    time: str = Field(
        "2:00:00",
        pattern=r"^(\d+-)?\d+(:\d+){0,2}$",
        description="A job's time limit as Slurm writes it: `90` (minutes), `12:00:00`, `2-0`.",
    )
    memory: str | None = Field(
        "4G",
        pattern=r"^\d+([KMGTkmgt][Bb]?)?$",
        description="A job's memory: `4G`, `500M`. `null` leaves it to the cluster.",
    )
    cores: PositiveInt = Field(1, description="The number of cores for each job.")
    throttle: PositiveInt = Field(256, description="The maximum number of splits that run at once.")
    setup: list[str] = Field([], description="Shell lines to run first, such as `module load`.")
    directives: dict[str, Literal[True] | int | str] = Field(
        {},
        description="Further options of sbatch, as in `{qos: long}`. Use `true` for an option "
        "without a value. They are not passed through a shell.",
    )

    @model_validator(mode="after")
    def _plain_directives(self) -> Self:
        for name, value in self.directives.items():
            if not re.fullmatch(r"[a-z][a-z_-]*", name) or not str(value).isprintable():
                raise ValueError(
                    f"the directive {name!r} must be a long option without its dashes, with a "
                    "value on one line"
                )
            if name.replace("_", "-") in RESERVED_DIRECTIVES.split():
                raise ValueError(f"the directive {name!r} is set by gauss, or by a key of `slurm`")
            # sbatch accepts any unambiguous prefix of an option's name.
            if len(name) > 2 and "clusters".startswith(name):
                raise ValueError(
                    f"the directive {name!r} would hide the jobs from squeue. Choose the cluster "
                    "with the environment variable SLURM_CLUSTERS, which all of Slurm obeys"
                )
        return self
