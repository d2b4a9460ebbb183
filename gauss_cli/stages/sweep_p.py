"""sweep-p: the test loss of both families in each basis, over a grid of p."""

import numpy as np

from gauss_cli.config.schema import PatchConfig
from gauss_cli.io.records import from_tree
from gauss_cli.io.store import Tree
from gauss_cli.lp.distributions import Norms
from gauss_cli.lp.models import RECIPES, fitter
from gauss_cli.numerics import Array
from gauss_cli.options import PAPER_MODELS
from gauss_cli.stages.task import Task


def compute(config: PatchConfig, task: Task) -> Tree:
    bases = {name: from_tree(tree) for name, tree in task.read("whiten", "bases").items()}
    grid = sorted(config.sweep.p)

    def log_norms(part: str) -> dict[str, list[Array]]:
        rows = task.read("extract-patches", part)
        return {name: list(map(Norms(b.responses(rows)), grid)) for name, b in bases.items()}

    train, test = log_norms("train"), log_norms("test")
    losses = {}
    for name in PAPER_MODELS:
        basis, family = RECIPES[name]
        fit, n = fitter(family, config.lp), len(bases[basis].matrix)
        points = zip(grid, train[basis], test[basis], strict=True)
        losses[name] = np.array([fit(seen, n, p).loss(unseen) for p, seen, unseen in points])
    return {"p": np.array(grid), "losses": losses}
