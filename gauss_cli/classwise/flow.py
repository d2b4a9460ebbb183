"""The ridge flow: class-wise Gaussianization by maximum likelihood, with no grid."""

from dataclasses import astuple, dataclass

import numpy as np
from scipy.special import softmax

from gauss_cli.classwise.moments import Moments
from gauss_cli.classwise.ridge import Ridge, fit_ridge, refit_ridge
from gauss_cli.classwise.warps import Warps, fit_warps
from gauss_cli.errors import warn
from gauss_cli.numerics import Array, inverse_square_root
from gauss_cli.options import FlowOptions

BETAS = (100.0, 10.0, 1.0)
FOLDS = 4
# A part is kept if its held-out gain in likelihood exceeds this many standard errors.
EVIDENCE = 2.5
CLIPPED_SHARE = 0.02
# Layers are judged on one fold, where a rise in error is often noise; warps on all folds.
EVIDENCE_OF_HARM = {"warps": 0.0, "layers": 2.0}


@dataclass(frozen=True)
class Affine:
    """x ↦ (x − centre) · matrix, with a (d, d) matrix."""

    centre: Array
    matrix: Array

    def forward(self, x: Array) -> Array:
        return (x - self.centre) @ self.matrix

    def inverse(self, z: Array) -> Array:
        return np.linalg.solve(self.matrix.T, z.T).T + self.centre


@dataclass(frozen=True)
class Flow:
    """Standardize, warp each feature and whiten; then ridge layers, with whitening after each."""

    steps: tuple[Affine | Warps | Ridge, ...]

    @property
    def layers(self) -> int:
        return sum(isinstance(step, Ridge) for step in self.steps)

    @property
    def summary(self) -> dict[str, float]:
        return {"layers": self.layers}

    def forward(self, x: Array) -> Array:
        for step in self.steps:
            x = step.forward(x)
        return x

    def inverse(self, z: Array) -> Array:
        for step in reversed(self.steps):
            z = step.inverse(z)
        return z


@dataclass(frozen=True)
class Verdict:
    """Each held-out row's log likelihood (M,), and its mistakes and Brier scores (M, 2).

    The two columns belong to L and nL.
    """

    log_likelihoods: Array
    mistakes: Array
    brier_scores: Array

    def beats(self, other: "Verdict") -> bool:
        gains = self.log_likelihoods - other.log_likelihoods
        # One outlier would swell the standard error until it hid the gain of all the other rows.
        clipped = np.clip(gains, *np.quantile(gains, [CLIPPED_SHARE, 1 - CLIPPED_SHARE]))
        return bool(gains.mean() > 0 and _standard_errors(clipped) > EVIDENCE)

    def error_rise(self, other: "Verdict", evidence: float) -> float:
        """The larger rise in points that the Brier score backs by `evidence` standard errors."""
        rises = self.mistakes.mean(axis=0) - other.mistakes.mean(axis=0)
        confirmed = _standard_errors(self.brier_scores - other.brier_scores) > evidence
        return 100 * float((rises * confirmed).max())


def _standard_errors(differences: Array) -> Array:
    """How many of them each column's mean lies above 0."""
    return differences.mean(axis=0) * np.sqrt(len(differences)) / (differences.std(axis=0) + 1e-12)


class Trial:
    """Rows on their way through a flow that is fitted to all but the `held` ones."""

    def __init__(self, x: Array, labels: Array, held: Array, beta: float | None) -> None:
        self.labels, self.held = labels, held
        warps = fit_warps(x[~held], labels[~held], beta)
        self.steps: list[Affine | Warps | Ridge] = [warps]
        self.z, self.log_determinants = warps.forward(x), warps.log_determinant(x)
        self._whiten()

    @property
    def training(self) -> tuple[Array, Array]:
        return self.z[~self.held], self.labels[~self.held]

    def add(self, layer: Ridge) -> None:
        self.log_determinants += np.log(layer.determinant(self.z @ layer.w))
        self.z = layer.forward(self.z)
        self.steps.append(layer)
        self._whiten()

    def verdict(self) -> Verdict:
        moments = Moments(*self.training)
        z, labels = self.z[self.held], self.labels[self.held]
        truth = labels[:, None] == np.arange(len(moments.counts))
        pooled, own, shrunk = (
            classes.log_joint(z)
            for classes in (
                moments.pooled_classes(),
                moments.own_classes(),
                moments.classes(moments.shrunk()),
            )
        )
        # Where shrinkage fits badly, layers would get credit for merely making up for it.
        log_joint = max(own[truth], shrunk[truth], key=np.mean)
        posteriors = softmax(np.stack([pooled, own], axis=1), axis=2)
        return Verdict(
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


def fit_flow(x: Array, labels: Array, options: FlowOptions, rng: np.random.Generator) -> Flow:
    """Choose the warps and the layers on held-out parts of (N, d) rows, then refit on all."""
    standardize = Affine(x.mean(axis=0), np.diag(1 / x.std(axis=0)))
    x = standardize.forward(x)
    folds = _stratified_folds(labels, rng)
    beta, layers = None, []
    if Moments(x[folds != 0], labels[folds != 0]).pooled_is_singular or folds.max() < FOLDS - 1:
        warn("The flow only whitens: too few rows vary within their classes to validate more.")
    else:
        beta = _choose_warps(x, labels, folds, options)
        layers = _choose_layers(Trial(x, labels, folds == 0, beta), options, rng)
    final = Trial(x, labels, np.zeros(len(x), bool), beta)
    for layer in layers:
        final.add(refit_ridge(*final.training, layer))
    return Flow((standardize, *final.steps))


def _stratified_folds(labels: Array, rng: np.random.Generator) -> Array:
    """Each row's fold. A class too small to spare a row is never held out, and gets −1."""
    shuffled = rng.permutation(len(labels))
    order = shuffled[np.argsort(labels[shuffled], kind="stable")]
    folds = np.empty(len(labels), int)
    folds[order] = np.arange(len(labels)) % FOLDS
    return np.where(np.bincount(labels)[labels] >= FOLDS, folds, -1)


def _choose_warps(x: Array, labels: Array, folds: Array, options: FlowOptions) -> float | None:
    def cross_validate(beta: float | None) -> Verdict:
        parts = [astuple(Trial(x, labels, folds == f, beta).verdict()) for f in range(FOLDS)]
        return Verdict(*map(np.concatenate, zip(*parts, strict=True)))

    verdicts = [cross_validate(beta) for beta in BETAS]
    best = int(np.argmax([verdict.log_likelihoods.mean() for verdict in verdicts]))
    return (
        BETAS[best] if _worth_it("warps", verdicts[best], cross_validate(None), options) else None
    )


def _choose_layers(trial: Trial, options: FlowOptions, rng: np.random.Generator) -> list[Ridge]:
    layers: list[Ridge] = []
    verdicts, best = [trial.verdict()], 0
    while len(layers) < min(options.max_layers, best + options.patience):
        layers.append(fit_ridge(*trial.training, rng))
        trial.add(layers[-1])
        verdicts.append(trial.verdict())
        best = int(np.argmax([verdict.log_likelihoods.mean() for verdict in verdicts]))
    return layers[:best] if _worth_it("layers", verdicts[best], verdicts[0], options) else []


def _worth_it(part: str, with_it: Verdict, without: Verdict, options: FlowOptions) -> bool:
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
