"""The ridge flow: class-wise Gaussianization by maximum likelihood, with no grid."""

from dataclasses import astuple, dataclass

import numpy as np
from scipy.special import softmax

from gauss_cli.core.errors import warn
from gauss_cli.core.models.compose import Affine, Chain, FlowDensity
from gauss_cli.core.models.moments import Moments
from gauss_cli.core.models.protocols import LabelledRows, Trained
from gauss_cli.core.numerics import Array, inverse_square_root, ties
from gauss_cli.core.numerics.splits import assign_folds
from gauss_cli.core.progress import metered
from gauss_cli.methods.ridge_flow.ridge import Ridge, fit_ridge, refit_ridge
from gauss_cli.methods.ridge_flow.spec import FlowOptions
from gauss_cli.methods.ridge_flow.warps import Warps, fit_warps

BETAS = (100.0, 10.0, 1.0)
FOLDS = 4
# A part is kept if its held-out gain in likelihood exceeds this many standard errors.
EVIDENCE = 2.5
CLIPPED_FRACTION = 0.02
# Layers are judged on one fold, where a rise in error is often noise; warps on all folds.
EVIDENCE_OF_HARM = {"warps": 0.0, "layers": 2.0}
# A feature is discrete if it has this few values, or one value fills this fraction of the rows.
DISCRETE_VALUES = 5
DISCRETE_FRACTION = 0.5


@dataclass(frozen=True)
class Validation:
    """Each held-out row's log likelihood (M,), and its mistakes and Brier scores (M, 2).

    The two columns are for LDA and QDA.
    """

    log_likelihoods: Array
    mistakes: Array
    brier_scores: Array

    def beats(self, other: "Validation") -> bool:
        """Whether the held-out likelihood is significantly higher than the `other`'s."""
        gains = self.log_likelihoods - other.log_likelihoods
        # One outlier would swell the standard error until it hid the gain of all the other rows.
        clipped = np.clip(gains, *np.quantile(gains, [CLIPPED_FRACTION, 1 - CLIPPED_FRACTION]))
        return bool(gains.mean() > 0 and _z_scores(clipped) > EVIDENCE)

    def error_rise(self, other: "Validation", evidence: float) -> float:
        """The larger rise in error (points) that the Brier score confirms with z > `evidence`."""
        rises = self.mistakes.mean(axis=0) - other.mistakes.mean(axis=0)
        confirmed = _z_scores(self.brier_scores - other.brier_scores) > evidence
        return 100 * float((rises * confirmed).max())


def _z_scores(differences: Array) -> Array:
    """The z-score of each column's mean: the mean divided by its standard error."""
    return differences.mean(axis=0) * np.sqrt(len(differences)) / (differences.std(axis=0) + 1e-12)


class GrowingFlow:
    """A flow that is built layer by layer, and fitted to all rows except the `held`-out ones."""

    def __init__(self, x: Array, labels: Array, held: Array, beta: float | None) -> None:
        self.labels = labels
        self.held = held
        warps = fit_warps(x[~held], labels[~held], beta)
        self.steps: list[Affine | Warps | Ridge] = [warps]
        self.z, self.log_determinants = warps.forward_with_log_det(x)
        self._whiten()

    @property
    def training(self) -> tuple[Array, Array]:
        """The training rows after the layers so far, and their labels."""
        return self.z[~self.held], self.labels[~self.held]

    def add(self, layer: Ridge) -> None:
        """Pass all rows through one more layer, and whiten them."""
        self.z, log_det = layer.forward_with_log_det(self.z)
        self.log_determinants += log_det
        self.steps.append(layer)
        self._whiten()

    def validate(self) -> Validation:
        """The held-out likelihood and classification errors after the layers so far."""
        moments = Moments(*self.training)
        z = self.z[self.held]
        labels = self.labels[self.held]
        truth = labels[:, None] == np.arange(len(moments.counts))
        rules = (
            moments.pooled_classes(),
            moments.sample_covariance_classes(),
            moments.shrunk_classes(),
        )
        pooled, separate, shrunk = (classes.log_joint(z) for classes in rules)
        # Where shrinkage fits badly, layers would get credit for merely making up for it.
        log_joint = max(separate[truth], shrunk[truth], key=np.mean)
        posteriors = softmax(np.stack([pooled, separate], axis=1), axis=2)
        return Validation(
            log_joint + self.log_determinants[self.held],
            posteriors.argmax(axis=2) != labels[:, None],
            ((posteriors - truth[:, None]) ** 2).sum(axis=2),
        )

    def _whiten(self) -> None:
        z, labels = self.training
        whitening = Affine(z.mean(axis=0), inverse_square_root(Moments(z, labels).pooled))
        self.z = whitening.forward(self.z)
        self.log_determinants += np.linalg.slogdet(whitening.matrix).logabsdet
        self.steps.append(whitening)


def fit(training: LabelledRows, rng: np.random.Generator, options: FlowOptions) -> Trained:
    """Choose the warps and the layers on held-out parts of (N, d) rows, then refit on all.

    The flow standardizes, warps each feature and whitens; then come the ridge layers, with
    whitening after each.
    """
    x = _with_discrete_features_spread(training.rows, rng)
    labels = training.labels
    standardize = Affine(x.mean(axis=0), np.diag(1 / x.std(axis=0)))
    x = standardize.forward(x)
    folds = _stratified_folds(labels, rng)
    beta = None
    layers = []
    if Moments(x[folds != 0], labels[folds != 0]).pooled_is_singular or folds.max() < FOLDS - 1:
        warn("The flow only whitens: too few rows vary within their classes to validate more.")
    else:
        beta = _choose_warps(x, labels, folds, options)
        layers = _choose_layers(GrowingFlow(x, labels, folds == 0, beta), options, rng)
    final = GrowingFlow(x, labels, np.zeros(len(x), bool), beta)
    for layer in layers:
        final.add(refit_ridge(*final.training, layer))
    is_capped = 0 < options.max_layers == len(layers)
    if is_capped:
        warn(f"The flow still gained at its limit of {len(layers)} layers. Raise flow.max_layers.")
    flow = FlowDensity(
        Chain((standardize, *final.steps)), Moments(*final.training).shrunk_classes()
    )
    return Trained(flow, not is_capped, {"layers": len(layers)})


def _with_discrete_features_spread(x: Array, rng: np.random.Generator) -> Array:
    """Dequantize discrete features, around whose values layers could stretch without bound."""
    counts = [np.unique(column, return_counts=True)[1] for column in x.T]
    is_discrete = [
        len(c) <= DISCRETE_VALUES or c.max() > DISCRETE_FRACTION * len(x) for c in counts
    ]
    if not any(is_discrete):
        return x
    spacings = np.maximum(ties.tie_spacings(x), 0.1 * x.std(axis=0))
    return ties.spread(x, np.where(is_discrete, spacings, 0), rng)


def _stratified_folds(labels: Array, rng: np.random.Generator) -> Array:
    """Each row's fold index. The rows of a class with too few rows get −1, and always train."""
    folds = assign_folds(rng.permutation(len(labels)), FOLDS, labels)
    return np.where(np.bincount(labels)[labels] >= FOLDS, folds, -1)


def _choose_warps(x: Array, labels: Array, folds: Array, options: FlowOptions) -> float | None:
    def cross_validate(beta: float | None) -> Validation:
        parts = [astuple(GrowingFlow(x, labels, folds == f, beta).validate()) for f in range(FOLDS)]
        return Validation(*map(np.concatenate, zip(*parts, strict=True)))

    validations = [cross_validate(beta) for beta in BETAS]
    best = int(np.argmax([validation.log_likelihoods.mean() for validation in validations]))
    is_improvement = _is_improvement("warps", validations[best], cross_validate(None), options)
    return BETAS[best] if is_improvement else None


def _choose_layers(
    flow: GrowingFlow, options: FlowOptions, rng: np.random.Generator
) -> list[Ridge]:
    layers: list[Ridge] = []
    validations = [flow.validate()]
    best = 0
    for _ in metered(range(options.max_layers), "Layers fitted"):
        layers.append(fit_ridge(*flow.training, rng))
        flow.add(layers[-1])
        validations.append(flow.validate())
        best = int(np.argmax([validation.log_likelihoods.mean() for validation in validations]))
        if len(layers) >= best + options.patience:
            break
    return (
        layers[:best]
        if _is_improvement("layers", validations[best], validations[0], options)
        else []
    )


def _is_improvement(
    part: str, with_it: Validation, without: Validation, options: FlowOptions
) -> bool:
    if not with_it.beats(without):
        return False
    rise = with_it.error_rise(without, EVIDENCE_OF_HARM[part])
    if options.max_error_rise is not None and rise > options.max_error_rise:
        warn(
            f"The flow's {part} made the classes more Gaussian but raised the error on held-out "
            "training rows, and were left out. To keep them, set flow.max_error_rise to null."
        )
        return False
    return True
