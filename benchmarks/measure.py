"""Timing calls and commands, and printing the outcome."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
import yaml

DATA = Path(os.environ.get("GAUSS_TEST_DATA", "data")).resolve()
# A checkout of another version, which some benchmarks run beside this one.
BASELINE = os.environ.get("GAUSS_BASELINE") and Path(os.environ["GAUSS_BASELINE"]).resolve()
GAUSS = [str(Path(sys.executable).with_name("gauss"))]
# A child's peak memory starts from its parent's, so a small launcher stands between.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""
MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Cost:
    """Wall time, CPU time, and the peak memory of the largest process."""

    seconds: float
    cpu_seconds: float
    megabytes: float


def timed(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[float, Any]:
    start = perf_counter()
    result = function(*arguments, **keywords)
    return perf_counter() - start, result


def medians(rounds: int, *timers: Callable[[], float]) -> list[float]:
    """Each timer's median. They take turns, so that a change in the machine's load meets all."""
    return np.median([[timer() for timer in timers] for _ in range(rounds)], axis=0).tolist()


def versions() -> dict[str, list[str]]:
    """The command of this version and, if there is one, that of the baseline."""
    commands = {"this version": GAUSS}
    if BASELINE:
        commands["baseline"] = ["env", f"PYTHONPATH={BASELINE}", sys.executable, "-m", "gauss_cli"]
    return commands


def cost_of(*command: str) -> Cost:
    """The time and the memory of a command."""
    done = subprocess.run(
        [sys.executable, "-c", LAUNCHER, *command], capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, cpu_seconds, peak = map(float, done.stdout.split())
    return Cost(seconds, cpu_seconds, peak * MAXRSS_UNIT / 1e6)


def run(name: str, jobs: int = 1, command: list[str] = GAUSS, **config: Any) -> Cost:
    """`gauss run` on this config, into results/NAME."""
    Path(f"{name}.yaml").write_text(yaml.safe_dump(config))
    shutil.rmtree(Path("results", name), ignore_errors=True)
    return cost_of(*command, "run", f"{name}.yaml", "--force", "--jobs", str(jobs))


def table(name: str, which: str) -> pd.DataFrame:
    return pd.read_csv(f"results/{name}/tables/{which}.csv")


def show(label: str, text: str) -> None:
    print(f"  {label:<44}{text}", flush=True)
