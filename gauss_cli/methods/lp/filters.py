"""Filters optimised under the Lp-spherical model itself (cOPT)."""

from functools import partial

import numpy as np
import scipy

from gauss_cli.core.errors import warn
from gauss_cli.core.numerics import Array
from gauss_cli.methods.bases.norms import Norms
from gauss_cli.methods.bases.rotation import RowCost, descend, rotation_objective
from gauss_cli.methods.lp.distributions import LpSpherical, fit_best_p
from gauss_cli.methods.lp.spec import FilterOptions, LpOptions

ROUND_ITERATIONS = 25
SMOOTHING = 0.01
# From a random start a free p drifts above 2, to a poor optimum. So the first rounds hold it at 1.
HELD_SMOOTHINGS = (0.3, 0.3, 0.1, 0.1)


def radial_cost(model: LpSpherical) -> RowCost:
    """Σ|y|^p ↦ n t − log mixture(t) with t = log r: the negative log density, up to a constant."""

    def cost(sums: Array) -> tuple[Array, Array]:
        t = np.log(sums, dtype=float) / model.p
        slope = model.n - model.mixture.distribution.log_density_slope(t)
        return model.n * t - model.mixture.distribution.log_density(t), slope / (model.p * sums)

    return cost


def random_start(rows: Array, lp: LpOptions, rng: np.random.Generator) -> Array:
    """A random initial rotation, improved by a few rounds of optimisation at p = 1."""
    rotation = np.atleast_2d(scipy.stats.ortho_group.rvs(rows.shape[1], random_state=rng))
    for smoothing in HELD_SMOOTHINGS:
        model, _ = _fit_radius(rows, rotation, lp.components, p=1.0)
        rotation = _rotate(rows, rotation, model, smoothing)
    return rotation


def optimise_filters(
    rows: Array, start: Array, lp: LpOptions, options: FilterOptions
) -> tuple[Array, bool]:
    """Alternate rotation steps with radial fits. Returns the rotation, and whether it converged.

    The training loss never rises above `start`'s.
    """
    rotation = start
    model, loss = _fit_radius(rows, rotation, lp.components, lp.p)
    for _ in range(options.max_rounds):
        rotated = _rotate(rows, rotation, model, SMOOTHING)
        model, rotated_loss = _fit_radius(rows, rotated, lp.components, lp.p)
        gain = loss - rotated_loss
        if gain > 0:
            rotation = rotated
            loss = rotated_loss
        if gain < options.tolerance:
            return rotation, True
    warn(
        f"The filters stopped at their limit of {options.max_rounds} rounds, gaining {gain:.1e} "
        f"bits a round where {options.tolerance:.1e} was asked for. Raise filters.max_rounds."
    )
    return rotation, False


def _fit_radius(
    rows: Array, rotation: Array, components: int, p: float | None
) -> tuple[LpSpherical, float]:
    norms = Norms(rows @ rotation.T.astype(np.float32))
    return fit_best_p(partial(LpSpherical.fit, components=components), norms, p)


def _rotate(rows: Array, rotation: Array, model: LpSpherical, smoothing: float) -> Array:
    objective = rotation_objective(rows, model.p, smoothing, radial_cost(model))
    return descend(objective, rotation, 0.0, ROUND_ITERATIONS).point
