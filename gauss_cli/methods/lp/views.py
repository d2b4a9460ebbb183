"""Data for the figures of fitted models: gain functions, and the dependence that remains."""

from dataclasses import asdict
from typing import Any

import numpy as np

from gauss_cli.core.models.protocols import Model
from gauss_cli.core.models.whitening import Whitening
from gauss_cli.core.numerics import Array, in_blocks, thinned
from gauss_cli.methods.bases.norms import Norms
from gauss_cli.methods.bases.patch_model import PatchModel, Sample
from gauss_cli.methods.lp.radial import GAIN_POINTS, RadialMap, fit_gain

MAX_HISTOGRAM_ROWS = 25_000
BINS = 41
PAIRS = 30
SHOWN_QUANTILE = 0.98


def gain(model: Model, training: Sample) -> dict[str, Any]:
    """A radial map's gain function, as a curve and as two fitted forms. Empty for other models."""
    if not (isinstance(model, PatchModel) and isinstance(model.density, RadialMap)):
        return {}
    radial = model.density
    log_r = training.norms(model.filters)(radial.p)
    points = np.quantile(np.sort(log_r), (np.arange(GAIN_POINTS) + 0.5) / GAIN_POINTS)
    low, high = np.quantile(log_r, [0.001, 0.999])
    grid = np.linspace(low, high, 100)
    fit = fit_gain(points, radial.log_gain(points))
    return asdict(fit) | {"log_r": grid, "log_gain": radial.log_gain(grid)}


def conditional_histograms(
    rows: Array, basis_name: str, basis: Whitening, models: dict[str, Any]
) -> dict[str, Any]:
    """Joint histograms of neighbouring filters' responses, before and after each gain control."""
    on_basis = {
        name: model
        for name, model in models.items()
        if isinstance(model, PatchModel) and np.array_equal(model.filters.matrix, basis.matrix)
    }
    if len(basis.matrix) < 2 or not on_basis:
        return {}
    pairs = _neighbours(basis.matrix)
    y = basis.responses(thinned(rows, MAX_HISTOGRAM_ROWS))
    histograms = {basis_name: _joint_histogram(y, pairs)}
    for name, model in on_basis.items():
        if isinstance(model.density, RadialMap):
            gains = np.exp(model.density.log_gain(Norms(y.copy())(model.density.p)))
            histograms[name] = _joint_histogram(y * gains[:, None].astype(y.dtype), pairs)
        elif model.gain_control:
            histograms[name] = _joint_histogram(in_blocks(model.gain_control.forward, y), pairs)
    return histograms


def _neighbours(filters: Array) -> Array:
    """The (2, P) pairs of rows of (n, D) filters whose squared weights overlap the most."""
    envelopes = filters**2
    envelopes /= np.linalg.norm(envelopes, axis=1, keepdims=True)
    pairs = np.array(np.triu_indices(len(filters), 1))
    overlaps = (envelopes @ envelopes.T)[*pairs]
    return pairs[:, np.argsort(-overlaps, kind="stable")[: min(PAIRS, len(filters) // 2)]]


def _joint_histogram(y: Array, pairs: Array) -> dict[str, Array | float]:
    """The 2-D histogram of pairs of responses, and the correlation of their magnitudes."""
    first, second = ((y[:, columns] / y[:, columns].std(axis=0)).ravel() for columns in pairs)
    reach = float(np.quantile(np.abs(first), SHOWN_QUANTILE))
    counts, _, _ = np.histogram2d(first, second, BINS, [(-reach, reach)] * 2)
    correlation = np.corrcoef(np.abs(first), np.abs(second))[0, 1]
    return {"counts": counts, "reach": reach, "correlation": correlation}
