"""Fitting one model to rows, as the estimators and `gauss fit` do."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gauss_cli.methods.spec import Spec
from gauss_cli.models.base import Checkpoint, Fit
from gauss_cli.models.linear.bases import basis_named, fit_ica, warn_without_hadamard
from gauss_cli.models.linear.whitening import Whitening
from gauss_cli.models.patch_model import Sample, WhitenedRows
from gauss_cli.numerics import Array
from gauss_cli.options import IcaOptions, Options


def fit_density(
    entry: Spec,
    rows: Array,
    symmetric: Whitening,
    rng: np.random.Generator,
    options: Sequence[Options],
    ica: IcaOptions,
    checkpoint: Checkpoint | None = None,
) -> Fit:
    """A model of (N, D) rows on its entry's basis, which is found from their whitening."""
    assert entry.basis
    basis, converged = symmetric, True
    if entry.basis != "SYM":
        descent = fit_ica(symmetric.responses(rows), ica, rng)
        basis, converged = basis_named(entry.basis, symmetric, descent.point), descent.converged
        warn_without_hadamard(entry.basis, len(basis.matrix))
    training = WhitenedRows(Sample(rows), basis, checkpoint or Checkpoint())
    fit = entry.imported()(training, rng, *options)
    return replace(fit, converged=fit.converged and converged)
