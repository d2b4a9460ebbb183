"""How many cores this process may use."""

import os
import sys

import joblib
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
# The limit for Apple's Accelerate, which threadpoolctl can't control.
ACCELERATE_THREADS = "VECLIB_MAXIMUM_THREADS"


def available_cores() -> int:
    """The usable cores: the minimum of the CPU affinity, container quota and job allocation."""
    allotted = [os.environ.get(name, "") for name in ALLOCATIONS]
    return min(
        [joblib.cpu_count(), *(int(text) for text in allotted if text.isdecimal() and int(text))]
    )


def allowed_threads() -> int:
    """The threads that this process may use, if its BLAS library doesn't say."""
    limit = os.environ.get(ACCELERATE_THREADS, "")
    return min(available_cores(), int(limit) if limit.isdecimal() and int(limit) else sys.maxsize)


def limit_threads(count: int) -> None:
    """Limit the threads of the loaded BLAS and OpenMP libraries. A lower limit is kept."""
    os.environ[ACCELERATE_THREADS] = str(min(count, allowed_threads()))
    threadpool_limits(min([count, *(pool["num_threads"] for pool in threadpool_info())]))
