"""The fits of the Gaussian, the factorial and the Lp-spherical models."""

from functools import partial

import numpy as np

from gauss_cli.methods.lp.distributions import GeneralizedNormal, LpSpherical, fit_best_p
from gauss_cli.methods.lp.filters import optimise_filters, random_start
from gauss_cli.methods.lp.radial import RadialMap
from gauss_cli.models.base import Fit
from gauss_cli.models.patch_model import PatchModel, PatchRows
from gauss_cli.numerics import Array
from gauss_cli.options import FilterOptions, LpOptions


def fit_gaussian(training: PatchRows, rng: np.random.Generator) -> Fit:
    """N(0, I) on whitened rows, which is the Gaussian of maximum likelihood."""
    standard = GeneralizedNormal(len(training.basis.matrix), p=2.0, s=2.0)
    return Fit(PatchModel(training.basis, standard))


def fit_factorial(training: PatchRows, rng: np.random.Generator, lp: LpOptions) -> Fit:
    """The p-generalized Normal on the basis's responses."""
    density, _ = fit_best_p(GeneralizedNormal.fit, training.sample.norms(training.basis), lp.p)
    return Fit(PatchModel(training.basis, density))


def fit_spherical(training: PatchRows, rng: np.random.Generator, lp: LpOptions) -> Fit:
    """An Lp-spherical density on the basis's responses, with its radial map."""
    fit_at_p = partial(LpSpherical.fit, components=lp.components)
    density, _ = fit_best_p(fit_at_p, training.sample.norms(training.basis), lp.p)
    return Fit(PatchModel(training.basis, RadialMap(density)))


def fit_optimised(
    training: PatchRows, rng: np.random.Generator, lp: LpOptions, filters: FilterOptions
) -> Fit:
    """The same, after turning the basis to suit that density."""
    return _turn_and_fit(training, np.eye(len(training.basis.matrix)), rng, lp, filters)


def fit_from_random(
    training: PatchRows, rng: np.random.Generator, lp: LpOptions, filters: FilterOptions
) -> Fit:
    """The same, from a random rotation of the basis."""
    start = random_start(training.sample.responses(training.basis), lp, rng)
    return _turn_and_fit(training, start, rng, lp, filters)


def _turn_and_fit(
    training: PatchRows,
    start: Array,
    rng: np.random.Generator,
    lp: LpOptions,
    filters: FilterOptions,
) -> Fit:
    sample, basis = training.sample, training.basis
    rotation, converged = optimise_filters(sample.responses(basis), start, lp, filters)
    return Fit(fit_spherical(PatchRows(sample, basis.rotated(rotation)), rng, lp).model, converged)
