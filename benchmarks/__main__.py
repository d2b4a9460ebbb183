"""Run the benchmarks named on the command line, or all: python -m benchmarks [NAME...]."""

import os

# Every library gets one thread. This must precede numpy's import.
os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
# An installed gauss has bytecode, as its peers do.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

import tempfile
from contextlib import chdir

import click

from benchmarks import classwise, patches

BENCHMARKS = {
    "ica": patches.ica,
    "run": patches.whole_run,
    "cores": patches.cores_and_start_up,
    "patches": patches.scaling,
    "apply": patches.apply_memory,
    "rows": classwise.scaling,
    "solver": classwise.solvers,
    "grids": classwise.grids_in_four_dimensions,
    "6d": classwise.six_dimensions,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
def main(names: tuple[str, ...]) -> None:
    """Patches come from $GAUSS_TEST_DATA/vanhateren or data/vanhateren, else from the photos."""
    click.echo(f"Patches: {patches.IMAGES.get('paths') or 'the built-in photographs'}")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for name in names or BENCHMARKS:
            click.echo(f"\n{name}: {BENCHMARKS[name].__doc__}")
            BENCHMARKS[name]()


main()
