"""The fits of the factorial and the Lp-spherical models."""

from dataclasses import replace
from functools import partial

import numpy as np

from gauss_cli.methods.lp.distributions import GeneralizedNormal, LpSpherical, fit_best_p
from gauss_cli.methods.lp.filters import optimise_filters, random_start
from gauss_cli.methods.lp.radial import RadialMap
from gauss_cli.methods.lp.spec import FilterOptions, LpOptions
from gauss_cli.models.base import Fit
from gauss_cli.models.patch_model import PatchModel, WhitenedRows
from gauss_cli.numerics import Array


def fit_factorial(training: WhitenedRows, rng: np.random.Generator, lp: LpOptions) -> Fit:
    """The p-generalized Normal on the basis's responses."""
    density, _ = fit_best_p(GeneralizedNormal.fit, training.sample.norms(training.basis), lp.p)
    return Fit(PatchModel(training.basis, density), summary={"p": density.p})


def fit_spherical(training: WhitenedRows, rng: np.random.Generator, lp: LpOptions) -> Fit:
    """An Lp-spherical density on the basis's responses, with its radial map."""
    fit_at_p = partial(LpSpherical.fit, components=lp.components)
    density, _ = fit_best_p(fit_at_p, training.sample.norms(training.basis), lp.p)
    return Fit(PatchModel(training.basis, RadialMap(density)), summary={"p": density.p})


def fit_optimised(
    training: WhitenedRows, rng: np.random.Generator, lp: LpOptions, filters: FilterOptions
) -> Fit:
    """The same, after turning the basis to suit that density."""
    return _turn_and_fit(training, np.eye(len(training.basis.matrix)), rng, lp, filters)


def fit_from_random(
    training: WhitenedRows, rng: np.random.Generator, lp: LpOptions, filters: FilterOptions
) -> Fit:
    """The same, from a random rotation of the basis."""
    start = random_start(training.sample.responses(training.basis), lp, rng)
    return _turn_and_fit(training, start, rng, lp, filters)


def _turn_and_fit(
    training: WhitenedRows,
    start: Array,
    rng: np.random.Generator,
    lp: LpOptions,
    filters: FilterOptions,
) -> Fit:
    sample, basis = training.sample, training.basis
    rotation, converged = optimise_filters(sample.responses(basis), start, lp, filters)
    fit = fit_spherical(WhitenedRows(sample, basis.rotated(rotation)), rng, lp)
    return replace(fit, converged=converged)
