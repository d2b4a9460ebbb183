"""What the figures show of the fitted models: their gain functions, and what dependence is left."""

from dataclasses import asdict
from typing import Any

import numpy as np

from gauss_cli.core.models.protocols import Model
from gauss_cli.core.models.whitening import Whitening
from gauss_cli.core.numerics import Array, in_blocks, thinned
from gauss_cli.methods.bases.norms import Norms
from gauss_cli.methods.bases.patch_model import PatchModel, Sample
from gauss_cli.methods.lp.radial import RadialMap, fit_gain

# A gain is fitted at this many quantiles of the training radii.
GAIN_POINTS = 2000
MAX_HISTOGRAM_ROWS = 25_000
BINS = 21
SHOWN_QUANTILE = 0.98
BEFORE_GAIN_CONTROL = "ICA"


def gain(model: Model, training: Sample) -> dict[str, Any]:
    """Any radial map's gain over the training radii, as a curve and as two fitted forms."""
    if not (isinstance(model, PatchModel) and isinstance(model.density, RadialMap)):
        return {}
    radial = model.density
    log_r = training.norms(model.filters)(radial.p)
    points = np.quantile(np.sort(log_r), (np.arange(GAIN_POINTS) + 0.5) / GAIN_POINTS)
    low, high = np.quantile(log_r, [0.001, 0.999])
    grid = np.linspace(low, high, 100)
    fit = fit_gain(points, radial.log_gain(points))
    return asdict(fit) | {"log_r": grid, "log_gain": radial.log_gain(grid)}


def redundancy(rows: Array, ica: Whitening, models: dict[str, Any]) -> dict[str, Any]:
    """Two neighbouring ICA responses, as they are and after each gain control on that basis."""
    on_ica = {
        name: model
        for name, model in models.items()
        if isinstance(model, PatchModel) and np.array_equal(model.filters.matrix, ica.matrix)
    }
    if len(ica.matrix) < 2 or not on_ica:
        return {}
    pair = _neighbours(ica.matrix)
    y = ica.responses(thinned(rows, MAX_HISTOGRAM_ROWS))
    histograms = {BEFORE_GAIN_CONTROL: _joint_histogram(y[:, pair])}
    for name, model in on_ica.items():
        radial = model.density
        if isinstance(radial, RadialMap):
            gains = np.exp(radial.log_gain(Norms(y.copy())(radial.p)))
            histograms[name] = _joint_histogram(y[:, pair] * gains[:, None])
        elif model.has_gain_control:
            histograms[name] = _joint_histogram(in_blocks(model.density.forward, y)[:, pair])
    return histograms


def _neighbours(filters: Array) -> list[int]:
    """The two rows of (n, D) filters whose squared weights overlap the most, in their order."""
    envelopes = filters**2
    envelopes /= np.linalg.norm(envelopes, axis=1, keepdims=True)
    overlaps = np.triu(envelopes @ envelopes.T + 1, 1)
    return [int(i) for i in np.unravel_index(overlaps.argmax(), overlaps.shape)]


def _joint_histogram(pair: Array) -> dict[str, Array | float]:
    """Counts (BINS, BINS) of (N, 2) responses in sds, and the correlation of their magnitudes."""
    pair = pair / pair.std(axis=0)
    reach = float(np.quantile(np.abs(pair), SHOWN_QUANTILE))
    counts, _, _ = np.histogram2d(pair[:, 0], pair[:, 1], BINS, [(-reach, reach)] * 2)
    return {"counts": counts, "reach": reach, "correlation": np.corrcoef(np.abs(pair).T)[0, 1]}
