"""Run the benchmarks named on the command line, or all: python -m benchmarks [NAME...]."""

import os

# Every library gets one thread. This must precede numpy's import.
os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
# An installed gauss has bytecode, as its peers do.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

import tempfile
from contextlib import chdir

import click

from benchmarks import (
    bits,
    causal,
    checks,
    densities,
    grids,
    information,
    later,
    maps,
    patches,
    real_noise,
    restoration,
    tables,
    typed,
)

BENCHMARKS = {
    "ica": patches.ica,
    "run": patches.whole_run,
    "cores": patches.cores_and_start_up,
    "report": patches.report,
    "patches": patches.scaling,
    "apply": patches.apply_memory,
    "maps": maps.pasted_textures,
    "causal": causal.step_and_score,
    "mixture": causal.against_mixtures,
    "bits": bits.against_codecs,
    "gmm": restoration.against_scikit_learn,
    "denoise": restoration.denoising,
    "colour": restoration.in_colour,
    "inpaint": restoration.filling,
    "speed": restoration.against_the_baseline,
    "cameras": real_noise.real_photographs,
    "photons": real_noise.photon_counts,
    "clean": real_noise.clean_photographs,
    "large": restoration.large_image,
    "rows": grids.scaling,
    "solver": grids.solvers,
    "small": grids.on_the_papers_sets,
    "grids": grids.grids_in_four_dimensions,
    "cells": grids.by_cell_size,
    "6d": grids.six_dimensions,
    "svm": tables.against_the_svm,
    "long": tables.scaling,
    "flow": tables.flow_on_letter,
    "read": tables.reading,
    "typed": typed.against_specialists,
    "arf": typed.against_arfpy,
    "few": typed.on_few_rows,
    "target": typed.targets,
    "forecast": later.intervals,
    "later": later.alarms,
    "mixed": typed.scaling,
    "score": typed.scoring,
    "calibration": checks.calibration,
    "alarms": checks.alarms,
    "wide": checks.wide,
    "checks": checks.cost,
    "density": densities.against_mixtures,
    "sinflow": densities.against_sinflow,
    "information": densities.total_correlation,
    "mi": information.on_the_public_tasks,
    "pairs": information.pairs_and_long_tables,
    "everyday": information.on_everyday_tasks,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
def main(names: tuple[str, ...]) -> None:
    """Data comes from $GAUSS_TEST_DATA, or else from data/."""
    click.echo(f"Patches: {patches.IMAGES.get('paths') or 'the built-in photographs'}")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for name in names or BENCHMARKS:
            click.echo(f"\n{name}: {BENCHMARKS[name].__doc__}")
            BENCHMARKS[name]()


main()
