"""How many cores this process may use."""

import os

from joblib import cpu_count
from threadpoolctl import threadpool_info, threadpool_limits

# What Slurm, PBS Pro, Torque, SGE and LSF allot to a job.
ALLOCATIONS = (
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPUS_ON_NODE",
    "NCPUS",
    "PBS_NUM_PPN",
    "NSLOTS",
    "LSB_DJOB_NUMPROC",
)


def available_cores() -> int:
    """The usable cores: the minimum of the CPU affinity, container quota and job allocation."""
    allotted = [os.environ.get(name, "") for name in ALLOCATIONS]
    return min([cpu_count(), *(int(text) for text in allotted if text.isdecimal() and int(text))])


def limit_threads(count: int) -> None:
    """Limit the threads of the loaded BLAS and OpenMP libraries. A lower limit is kept."""
    threadpool_limits(min([count, *(pool["num_threads"] for pool in threadpool_info())]))
