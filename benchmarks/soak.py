"""Kill and corrupt runs at seeded moments: python -m benchmarks.soak [--count N] [--seed N].

After each fault the same command must end in a clean run's result, or in a clear error. No file
that was finished before a kill may be lost.
"""

import os

os.environ |= {"OMP_NUM_THREADS": "1", "GAUSS_CHECKPOINT_SECONDS": "0.02"}

import multiprocessing
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import chdir, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import click
import numpy as np

from gauss_cli.cli import main as gauss
from gauss_cli.methods import registry
from gauss_cli.storage import store, trees
from tests.helpers import PATCHES, TABLES, write_inputs

CAUSAL = ["--set", "causal={steps: 150, width: 8, batch_pixels: 256}"]
ONE = ["--set", "splits=1", "--out", "out"]
PATCH_RUN = [PATCHES, *ONE, "--set", "models=[cSYM, dnICA]", "--set", "sweep.p=[]"]
TABLE_RUN = [TABLES, *ONE, "--set", "transforms=[O, G]", "--set", "classifiers=[own]"]
FIT = ["fit", "samples.csv", "out/model.h5", "--label", "kind", "--drop", "id", "--set", "steps=99"]
FIT_IMAGES = ["fit", "images/*.png", "out/model.h5", "--model", "pixelwise", "--set", "steps=40"]
DENOISE = ["denoise", "images/scene0.png", "out/clean.png"]


@dataclass(frozen=True)
class Scenario:
    """`command` meets the faults, in a folder `out` that `before` has prepared."""

    before: list[str]
    command: list[str]


SCENARIOS = {
    "run": Scenario([], ["run", *TABLE_RUN]),
    "fit": Scenario([*FIT, "--seed", "1"], FIT),
    "refit": Scenario(["run", *PATCH_RUN], ["fit-lp", *PATCH_RUN, "--set", "divisive.steps=400"]),
    "causal": Scenario(
        ["run", *PATCH_RUN], ["fit-lp", *PATCH_RUN, "--set", "models=[cSYM, causal]", *CAUSAL]
    ),
    "pixelwise": Scenario([*FIT_IMAGES, "--seed", "1"], FIT_IMAGES),
    "denoise": Scenario([*DENOISE, "--sigma", "999"], [*DENOISE, "--sigma", "99"]),
}


def _child(words: list[str]) -> None:
    os.setsid()
    log = os.open("log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(log, sys.stdout.fileno())
    os.dup2(log, sys.stderr.fileno())
    gauss(words)


def attempt(words: list[str], kill_after: float | None = None) -> int | None:
    """The exit status. Forking spares each attempt the imports."""
    process = multiprocessing.get_context("fork").Process(target=_child, args=(words,))
    process.start()
    process.join(kill_after)
    if process.is_alive():
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.join()
    assert "Traceback" not in Path("log").read_text(), Path("log").read_text()
    return process.exitcode


def results() -> dict[str, str]:
    """The digest of what each stored file really holds, images, and tables without timings."""
    found = {str(p): trees.digest(store.read_all(p)) for p in Path("out").rglob("*.h5")}
    plain = [*Path("out").glob("tables/errors.csv"), *Path("out").glob("*.png")]
    return found | {str(p): p.read_bytes().hex() for p in plain}


def corrupt(path: Path, rng: np.random.Generator) -> None:
    """Cut a file short, or flip one bit of it."""
    content = bytearray(path.read_bytes())
    place = rng.integers(len(content))
    content[place] ^= 1 << int(rng.integers(8))
    path.write_bytes(content[:place] if rng.random() < 0.3 else content)


def soak(scenario: Scenario, count: int, rng: np.random.Generator) -> Counter[str]:
    """Inject `count` faults into one scenario, and report the outcomes."""
    shutil.rmtree("out", ignore_errors=True)
    Path("out").mkdir()
    assert not scenario.before or attempt(scenario.before) == 0
    shutil.rmtree("start", ignore_errors=True)
    shutil.copytree("out", "start")
    earlier = results()
    began = time.monotonic()
    assert attempt(scenario.command) == 0
    seconds = time.monotonic() - began
    expected = results()
    tally: Counter[str] = Counter()
    while tally["kills"] + tally["corruptions"] < count:
        shutil.rmtree("out")
        shutil.copytree("start", "out")
        for _ in range(3):
            tally["kills"] += attempt(scenario.command, rng.uniform(0, 0.8 * seconds)) != 0
            now = results()
            assert earlier.keys() <= now.keys(), "a result was lost"
            assert all(now[name] in (earlier.get(name), expected[name]) for name in now)
        files = [*Path("out").rglob("*.h5"), *Path("out").glob(".gauss/*checkpoint-????????")]
        if files := sorted(files + list(Path("out").glob(".gauss/*.json"))):
            corrupt(files[rng.integers(len(files))], rng)
            tally["corruptions"] += 1
        if attempt(scenario.command) != 0:
            assert "damaged" in Path("log").read_text(), Path("log").read_text()
            tally["clear errors"] += 1
        tally["resumed trainings"] += "Resuming" in Path("log").read_text()
        if scenario.command[0] in ("run", "fit-lp"):
            # Damage that no command has had to read is found by --verify.
            assert attempt(["run", *scenario.command[1:], "--verify", "--split", "0"]) == 0
        assert results() == expected, "the result differs from a clean run's"
    return tally


@click.command()
@click.option("--count", default=480, help="Kills and corruptions in all.")
@click.option("--seed", default=0)
def main(count: int, seed: int) -> None:
    """Run every scenario, and print how its faults ended."""
    for module in (
        "report.build",
        "report.classes.figures",
        "api.commands.fit_file",
        "api.commands.restore",
        "experiment.stages.classify",
    ):
        import_module(f"gauss_cli.{module}")
    for entry in registry.MODELS.values():
        entry.load_function()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write_inputs()
        for name, scenario in SCENARIOS.items():
            tally = soak(scenario, -(-count // len(SCENARIOS)), np.random.default_rng(seed))
            click.echo(f"{name}: " + ", ".join(f"{n} {what}" for what, n in tally.items() if n))


if __name__ == "__main__":
    main()
