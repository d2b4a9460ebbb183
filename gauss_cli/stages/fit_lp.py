"""fit-lp: each model, its losses, and what the figures show of it."""

from dataclasses import asdict

import numpy as np

from gauss_cli.config.schema import PatchConfig
from gauss_cli.errors import about, warn
from gauss_cli.io.records import from_tree, to_tree
from gauss_cli.io.store import Tree
from gauss_cli.lp.distributions import Norms, marginal_entropy
from gauss_cli.lp.models import RECIPES, PatchModel, fit_model
from gauss_cli.lp.radial import RadialMap, fit_gain
from gauss_cli.lp.redundancy import joint_histogram, neighbours
from gauss_cli.lp.whitening import Whitening
from gauss_cli.numerics import Array, in_blocks
from gauss_cli.options import MODELS
from gauss_cli.stages.task import Task

# Gain curves and histograms come from at most this many rows, evenly spaced.
SHOWN_ROWS = 25_000


def compute(config: PatchConfig, task: Task) -> Tree:
    bases = {name: from_tree(tree) for name, tree in task.read("whiten", "bases").items()}
    rows = task.read("extract-patches", "train")
    models: dict[str, PatchModel] = {}
    scores: Tree = {}
    gains: Tree = {}
    for name in sorted(config.models, key=MODELS.index):
        basis, rng = bases[RECIPES[name][0]], task.rng("model", name)
        with about(name):
            model = fit_model(name, rows, basis, rng, config.lp, config.filters, config.divisive)
        models[name] = model
        scores[name] = {"p": model.law.p if model.law else np.nan, "train": model.loss(rows)}
        if isinstance(model.density, RadialMap):
            gains[name] = _gain(model.density, model.filters.responses(_shown(rows)))

    scores["PIX"] = {"p": np.nan, "train": np.nan}
    if config.holdout != "none":
        del rows
        rows = task.read("extract-patches", "test")
        scores["PIX"]["test"] = _pixel_loss(rows, bases["SYM"])
        for name in config.models:
            scores[name]["test"] = models[name].loss(rows)
    return {
        "models": {name: to_tree(model) for name, model in models.items()},
        "scores": scores,
        "gains": gains,
        "redundancy": _redundancy(_shown(rows), bases["ICA"], models),
    }


def _shown(rows: Array) -> Array:
    return rows[:: -(-len(rows) // SHOWN_ROWS)]


def _pixel_loss(rows: Array, whitening: Whitening) -> float:
    """PIX: the pixels' mean marginal entropy, at the scale where whitening has determinant 1."""
    if np.isfinite(entropy := marginal_entropy(rows)):
        return entropy + whitening.log_scale / np.log(2)
    warn("PIX is left empty: a column repeats one value too often to have a density.")
    return np.nan


def _gain(radial: RadialMap, y: Array) -> Tree:
    log_r = Norms(y)(radial.source.p)
    low, high = np.quantile(log_r, [0.001, 0.999])
    grid = np.linspace(low, high, 100)
    fit = fit_gain(log_r, radial.log_gain(log_r))
    return asdict(fit) | {"log_r": grid, "log_gain": radial.log_gain(grid)}


def _redundancy(rows: Array, ica: Whitening, models: dict[str, PatchModel]) -> Tree:
    """Two neighbouring ICA responses, as they are and after each model's gain control."""
    if len(ica.matrix) < 2:
        return {}
    pair, y = neighbours(ica.matrix), ica.responses(rows)
    histograms = {"ICA": joint_histogram(y[:, pair])}
    for name in ("cICA", "dnICA"):
        if name in models and (control := models[name].gain_control):
            histograms[name] = joint_histogram(in_blocks(control.forward, y)[:, pair])
    return histograms
