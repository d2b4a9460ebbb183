"""Calibrates class probabilities on held-out rows, by stacking with a linear classifier."""

from collections.abc import Sequence
from math import ceil

import numpy as np
import scipy
from scipy.special import log_softmax

from gauss_cli.core.models.compose import FlowDensity
from gauss_cli.core.models.protocols import Classifier
from gauss_cli.core.models.records import stored
from gauss_cli.core.models.shrunk import fit_shrunk
from gauss_cli.core.numerics import Array

# This fraction of the class priors is added to each classifier's probabilities, so that a few
# confident mistakes don't decide its weight.
SMOOTHING = 0.003
# The L2 penalties that shrink the weights toward (1, 0) and the offsets toward 0, in rows.
WEIGHT_PENALTY = 3.0
OFFSET_PENALTY = 30.0
MAX_INDICATORS = 600
MAX_CATEGORIES = 30
MAX_VALUES = 10_000_000


@stored("LinearRule")
class LinearRule:
    """Shrunk linear discriminant analysis of rows that may have categories and missing values.

    It uses the columns `numbers`, with missing values imputed by `fills`. Each of the (2, K)
    `indicators` is a column index and a value, where NaN stands for a missing value.
    """

    numbers: Array
    fills: Array
    indicators: Array
    classes: FlowDensity

    @classmethod
    def fit(cls, x: Array, labels: Array, is_category: Array) -> "LinearRule":
        """Fit to (N, d) rows and their labels.

        Only the most frequent categories get an indicator.
        """
        most = int(np.clip(MAX_INDICATORS // max(is_category.sum(), 1), 2, MAX_CATEGORIES))
        pairs = [(j, np.nan) for j in np.flatnonzero(np.isnan(x).any(axis=0))]
        for j in np.flatnonzero(is_category):
            values = np.unique(x[~np.isnan(x[:, j]), j])
            # Two categories need only one indicator.
            first = 1 if len(values) == 2 else 0
            pairs += [(j, value) for value in values[first:most]]
        numbers = np.flatnonzero(~is_category)
        indicators = np.array(pairs, float).reshape(-1, 2).T
        fills = np.ma.masked_invalid(x[:, numbers]).mean(axis=0).filled(0)
        # A long table is subsampled, but each class keeps its first row.
        step = ceil(len(x) * (len(numbers) + len(pairs)) / MAX_VALUES)
        rows = np.union1d(np.arange(0, len(x), step), np.unique(labels, return_index=True)[1])
        encoded = _encoded(x[rows], numbers, fills, indicators)
        return cls(numbers, fills, indicators, fit_shrunk(encoded, labels[rows]))

    def log_posterior(self, x: Array) -> Array:
        """The log posterior probability log p(c | x) of each class, of shape (N, C)."""
        z = self.classes.map.forward(_encoded(x, self.numbers, self.fills, self.indicators))
        return self.classes.base.log_posterior(z)


def _encoded(x: Array, numbers: Array, fills: Array, indicators: Array) -> Array:
    cells = x[:, indicators[0].astype(int)]
    values = indicators[1]
    are_set = (cells == values) | (np.isnan(cells) & np.isnan(values))
    return np.hstack([np.where(np.isnan(x[:, numbers]), fills, x[:, numbers]), are_set])


@stored("Calibration")
class Calibration:
    """log p(c | x) = log π_c + a · mean_m e_m(c) + b · e_linear(c) + offset_c, normalized.

    A classifier's evidence e(c) is log(p(c | x) / π_c + 0.003). The mean is over the model and its
    `siblings`, the models of the cross-validation folds. `weights` is (a, b).
    """

    priors: Array
    weights: Array
    offsets: Array
    linear: LinearRule
    siblings: tuple[Classifier, ...]

    def log_posterior(self, model: Classifier, x: Array) -> Array:
        """The calibrated log probability (N, C) of each class for (N, d) rows."""
        model_log_proba = [each.log_posterior(x) for each in (model, *self.siblings)]
        return self.blended(model_log_proba, self.linear.log_posterior(x))

    def blended(self, model_log_proba: Sequence[Array], linear: Array) -> Array:
        """log p(c | x), (N, C), from the log probabilities of each model and of the linear one."""
        evidence = (
            _evidence(np.array(model_log_proba), self.priors).mean(axis=0),
            _evidence(linear, self.priors),
        )
        logits = np.log(self.priors) + np.tensordot(self.weights, evidence, 1) + self.offsets
        return log_softmax(logits, axis=1)


def _evidence(log_posterior: Array, priors: Array) -> Array:
    return np.logaddexp(log_posterior - np.log(priors), np.log(SMOOTHING))


class BlendLoss:
    """The penalized log-loss of the calibration, as a function of (a, b, offsets)."""

    def __init__(self, model_log_proba: Array, linear: Array, labels: Array, priors: Array) -> None:
        self.evidence = _evidence(np.stack([model_log_proba, linear]), priors)
        self.log_priors = np.log(priors)
        self.one_hot = np.eye(len(priors))[labels]
        self.start = np.r_[1, 0, np.zeros(len(priors))]
        self.penalties = np.r_[WEIGHT_PENALTY, WEIGHT_PENALTY, np.full(len(priors), OFFSET_PENALTY)]

    def __call__(self, point: Array) -> tuple[float, Array]:
        """The penalized log-loss at the parameters `point`, and its gradient."""
        logits = self.log_priors + np.tensordot(point[:2], self.evidence, 1) + point[2:]
        logs = log_softmax(logits, axis=1)
        grad_penalty = self.penalties * (point - self.start)
        residuals = np.exp(logs) - self.one_hot
        value = grad_penalty @ (point - self.start) / 2 - np.vdot(self.one_hot, logs)
        return value, grad_penalty + np.r_[
            np.tensordot(self.evidence, residuals, 2), residuals.sum(axis=0)
        ]


def fit_blend(
    model_log_proba: Array, linear: Array, labels: Array, priors: Array
) -> tuple[Array, Array]:
    """Fit the weights (2,) and offsets (C,) to both classifiers' held-out log probabilities."""
    loss = BlendLoss(model_log_proba, linear, labels, priors)
    bounds = [(0, None)] * 2 + [(None, None)] * len(priors)
    point = scipy.optimize.minimize(loss, loss.start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return point[:2], point[2:]
