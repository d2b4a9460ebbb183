"""The built-in labelled data sets. Synthetic ones are drawn afresh for every split."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.stats import ortho_group
from sklearn import datasets

from gauss_cli.core.numerics import Array

Labelled = tuple[Array, Array]


def arcs(
    rng: np.random.Generator,
    rows: int,
    *,
    offset: float,
    width: float,
    stretch: float,
    scale: float,
    noise_features: int = 0,
) -> Labelled:
    """Two interlocking arcs, as (rows, 2 + noise_features) points with their labels.

    Class 0 is (r cos t, r sin t), with t ~ U(0, π) and r ~ U(1 − width, 1 + width). Class 1 is
    (1, offset) minus such a point. Noise features are N(0, 10²).
    """
    labels = _two_classes(rows)
    angle = rng.uniform(0, np.pi, rows)
    radius = rng.uniform(1 - width, 1 + width, rows)
    x = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    x[labels == 1] = (1, offset) - x[labels == 1]
    noise = rng.normal(0, 10, (rows, noise_features))
    return np.hstack([x * (scale, scale * stretch), noise]), labels


def moons(rng: np.random.Generator, rows: int) -> Labelled:
    """scikit-learn's two moons."""
    return datasets.make_moons(rows, noise=0.15, random_state=rng.integers(2**31))


def warped(rng: np.random.Generator, rows: int, *, d: int) -> Labelled:
    """Two unit Gaussians 3.3 apart in a random direction (Bayes error 4.95%), bent invertibly.

    The second third of the coordinates gains 0.7 (z² − 1) of the first; then come a random rotation
    and exp(0.4 x).
    """
    labels = _two_classes(rows)
    direction = rng.normal(size=d)
    z = rng.normal(size=(rows, d))
    z += np.outer(labels - 0.5, 3.3 * direction / np.linalg.norm(direction))
    third = d // 3
    z[:, third : 2 * third] += 0.7 * (z[:, :third] ** 2 - 1)
    return np.exp(0.4 * z @ ortho_group.rvs(d, random_state=rng)), labels


def _two_classes(rows: int) -> Array:
    return (np.arange(rows) >= rows // 2).astype(int)


_nonlinear = partial(arcs, offset=0.1, width=0.3, stretch=1.9, scale=12.5)

# Each generator with its default number of rows. Half of them are used for training.
SYNTHETIC: dict[str, tuple[Callable[[np.random.Generator, int], Labelled], int]] = {
    "linear": (partial(arcs, offset=-0.12, width=0.4, stretch=1.75, scale=13.5), 800),
    "nonlinear": (_nonlinear, 800),
    "nonlinear-4d": (partial(_nonlinear, noise_features=2), 4000),
    "nonlinear-6d": (partial(_nonlinear, noise_features=4), 4000),
    "moons": (moons, 800),
    "warped-15d": (partial(warped, d=15), 2000),
    "warped-30d": (partial(warped, d=30), 2000),
}
BUNDLED = {
    "iris": datasets.load_iris,
    "wine": datasets.load_wine,
    "breast-cancer": datasets.load_breast_cancer,
    "digits": datasets.load_digits,
}
