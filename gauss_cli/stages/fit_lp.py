"""fit-lp: each model, its losses, and what the figures show of it."""

from dataclasses import asdict

import numpy as np

from gauss_cli.config.schema import PatchConfig
from gauss_cli.errors import about, warn
from gauss_cli.io.records import from_tree, to_tree
from gauss_cli.io.store import Tree
from gauss_cli.lp.distributions import Norms, marginal_entropy
from gauss_cli.lp.divisive import DivisiveMap
from gauss_cli.lp.models import RECIPES, PatchModel, Sample, fit_model
from gauss_cli.lp.radial import RadialMap, fit_gain
from gauss_cli.lp.redundancy import joint_histogram, neighbours
from gauss_cli.lp.whitening import Whitening
from gauss_cli.numerics import Array, in_blocks, thinned
from gauss_cli.options import MODELS
from gauss_cli.stages.task import Task

# A gain is fitted at this many quantiles of the training radii.
GAIN_POINTS = 2000
MAX_HISTOGRAM_ROWS = 25_000


def compute(config: PatchConfig, task: Task) -> Tree:
    bases = {name: from_tree(tree) for name, tree in task.read("whiten", "bases").items()}
    sample = Sample(task.read("extract-patches", "train"))
    models: dict[str, PatchModel] = {}
    scores: Tree = {"PIX": {"p": np.nan, "train": np.nan}}
    gains: Tree = {}
    # Models of one basis follow each other, and so share its norms.
    names = sorted(config.models, key=lambda name: (RECIPES[name][0], MODELS.index(name)))
    for name in names:
        basis, rng = bases[RECIPES[name][0]], task.rng("model", name)
        with about(name):
            model = fit_model(name, sample, basis, rng, config.lp, config.filters, config.divisive)
        models[name] = model
        scores[name] = {"p": model.law.p if model.law else np.nan, "train": model.loss(sample)}
        if isinstance(radial := model.density, RadialMap):
            gains[name] = _gain(radial, sample.norms(model.filters)(radial.source.p))

    if config.holdout != "none":
        del sample
        sample = Sample(task.read("extract-patches", "test"))
        scores["PIX"]["test"] = _pixel_loss(sample.rows, bases["SYM"])
        for name in names:
            scores[name]["test"] = models[name].loss(sample)
    return {
        "models": {name: to_tree(model) for name, model in models.items()},
        "scores": scores,
        "gains": {name: gains[name] for name in MODELS if name in gains},
        "redundancy": _redundancy(sample.rows, bases["ICA"], models),
    }


def _pixel_loss(rows: Array, whitening: Whitening) -> float:
    """PIX: the pixels' mean marginal entropy, at the scale where whitening has determinant 1."""
    if np.isfinite(entropy := marginal_entropy(rows)):
        return entropy + whitening.log_scale / np.log(2)
    warn("PIX is left empty: a column repeats one value too often to have a density.")
    return np.nan


def _gain(radial: RadialMap, log_r: Array) -> Tree:
    points = np.quantile(np.sort(log_r), (np.arange(GAIN_POINTS) + 0.5) / GAIN_POINTS)
    low, high = np.quantile(log_r, [0.001, 0.999])
    grid = np.linspace(low, high, 100)
    fit = fit_gain(points, radial.log_gain(points))
    return asdict(fit) | {"log_r": grid, "log_gain": radial.log_gain(grid)}


def _redundancy(rows: Array, ica: Whitening, models: dict[str, PatchModel]) -> Tree:
    """Two neighbouring ICA responses, as they are and after each model's gain control."""
    if len(ica.matrix) < 2:
        return {}
    pair, y = neighbours(ica.matrix), ica.responses(thinned(rows, MAX_HISTOGRAM_ROWS))
    histograms = {"ICA": joint_histogram(y[:, pair])}
    controls = {name: model.density for name, model in models.items()}
    if isinstance(radial := controls.get("cICA"), RadialMap):
        gains = np.exp(radial.log_gain(Norms(y.copy())(radial.source.p)))
        histograms["cICA"] = joint_histogram(y[:, pair] * gains[:, None])
    if isinstance(divisive := controls.get("dnICA"), DivisiveMap):
        histograms["dnICA"] = joint_histogram(in_blocks(divisive.forward, y)[:, pair])
    return histograms
