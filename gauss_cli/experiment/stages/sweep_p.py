"""The stage sweep-p: the test loss of the factorial and Lp-spherical models over a grid of p."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gauss_cli.config.experiments import PatchConfig
from gauss_cli.core.numerics import Array
from gauss_cli.experiment.stages.bases import bases_of
from gauss_cli.experiment.stages.parts import Parts
from gauss_cli.experiment.stages.task import Task
from gauss_cli.methods.bases.norms import Norms
from gauss_cli.methods.bases.options import Basis
from gauss_cli.methods.lp.distributions import GeneralizedNormal, LpSpherical
from gauss_cli.storage.trees import Tree


def compute(config: PatchConfig, task: Task, parts: Parts) -> Tree:
    """The content of sweep-p.h5: the grid of p, and each model's test losses on it."""
    bases = bases_of(config, task)
    grid = sorted(config.sweep.p)

    def log_norms(part: str) -> dict[str, list[Array]]:
        rows = task.read("extract-patches", part)
        return {name: list(map(Norms(b.responses(rows)), grid)) for name, b in bases.items()}

    train = log_norms("train")
    test = log_norms("test")
    losses = {}
    spherical = partial(LpSpherical.fit, components=config.lp.components)
    for basis, whitening in bases.items():
        n = len(whitening.matrix)
        points = list(zip(grid, train[basis], test[basis], strict=True))
        fits: dict[str, Callable] = {basis: GeneralizedNormal.fit, f"c{basis}": spherical}
        log_det = (whitening.log_scale - bases[Basis.SYM].log_scale) / np.log(2)
        for name, fit in fits.items():
            test_losses = [fit(seen, n, p).loss(unseen) for p, seen, unseen in points]
            losses[name] = np.array(test_losses) - log_det
    return {"p": np.array(grid), "losses": losses}
