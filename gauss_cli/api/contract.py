"""`check_model`: consistency checks for any fitted model, ours or a user's."""

import pickle
import tempfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gauss_cli.core.models.patch_shape import ac_basis
from gauss_cli.core.models.protocols import dc_count
from gauss_cli.core.models.records import to_tree
from gauss_cli.core.numerics import Array, in_blocks
from gauss_cli.methods.registry import from_tree
from gauss_cli.storage import store
from gauss_cli.storage.header import Header

GRID_SIDE = 300
SAMPLES = 4000
PROBES = 5
METHODS = {"forward": "transform", "inverse": "inverse_transform", "log_density": "score_samples"}


def check_model(model: Any, X: ArrayLike, random_state: int = 0) -> list[str]:
    """Check that a fitted model is internally consistent.

    The checks are: the inverse undoes the transform; the log-determinant matches a numerical
    Jacobian; saving and loading changes no result; and results are finite far from the data. In
    two dimensions, the density must also integrate to 1, and samples must follow it. A check is
    skipped if the model lacks the methods for it.

    Parameters
    ----------
    model : object
        A scikit-learn estimator with any of `transform`, `inverse_transform`, `score_samples`
        and `sample`. Or an object with any of `forward`, `inverse`, `forward_with_log_det`,
        `log_density` and `sample(count, rng)`.
    X : array-like of shape (n_samples, n_features)
        Rows from the distribution that the model was trained on.
    random_state : int, default=0
        The seed of the random probes.

    Returns
    -------
    list of str
        The names of the checks that ran.

    Raises
    ------
    AssertionError
        For the first check that fails.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from sklearn.mixture import GaussianMixture
    >>> from gauss_cli import check_model
    >>> X, _ = make_moons(300, noise=0.1, random_state=0)
    >>> check_model(GaussianMixture(4, random_state=0).fit(X), X)
    ['integral', 'samples', 'save and load', 'tails']
    """
    x = np.asarray(X, float)
    unwrapped = getattr(model, "model_", model)
    subject = _as_model(unwrapped) if hasattr(unwrapped, "get_params") else unwrapped
    # If the patch mean (DC) is removed, the density has fewer dimensions than the rows.
    axes = ac_basis(x.shape[1], dc_count(subject))
    checks = _Checks(subject, x, axes, np.random.default_rng(random_state))
    has = partial(hasattr, subject)
    has_plane_density = has("log_density") and axes.shape[1] == 2
    applicable = {
        "round trip": (checks.round_trip, has("forward") and has("inverse")),
        "log-determinant": (checks.log_determinant, has("forward_with_log_det")),
        "integral": (checks.integral, has_plane_density),
        "samples": (checks.samples, has_plane_density and has("sample")),
        "save and load": (checks.save_and_load, True),
        "tails": (checks.tails, True),
    }
    if not checks.functions(subject):
        raise AssertionError("The model has neither a map nor a density to check.")
    for name, (check, applies) in applicable.items():
        fault = check() if applies else ""
        if fault:
            raise AssertionError(f"{name}: {fault}")
    return [name for name, (_, applies) in applicable.items() if applies]


def _as_model(estimator: Any) -> SimpleNamespace:
    methods = {
        ours: getattr(estimator, name) for ours, name in METHODS.items() if hasattr(estimator, name)
    }
    return SimpleNamespace(
        **methods
        | ({"sample": partial(_sample, estimator)} if hasattr(estimator, "sample") else {})
    )


def _sample(estimator: Any, count: int, rng: np.random.Generator) -> Array:
    drawn = estimator.sample(count)
    return drawn[0] if isinstance(drawn, tuple) else drawn


class _Checks:
    """The individual checks of a model. Each returns a description of its failure, or ""."""

    def __init__(self, model: Any, x: Array, axes: Array, rng: np.random.Generator) -> None:
        self.model = model
        self.x = x
        self.axes = axes
        self.rng = rng
        self.sds = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1)

    @staticmethod
    def functions(model: Any) -> list[Any]:
        return [getattr(model, name) for name in ("forward", "log_density") if hasattr(model, name)]

    def round_trip(self) -> str:
        error = np.abs((self.model.inverse(self.model.forward(self.x)) - self.x) / self.sds).max()
        return "" if error <= 1e-6 else f"rows come back {error:.1e} sds away."

    def log_determinant(self) -> str:
        errors = []
        steps = np.diag(1e-6 * self.sds)
        for row in self.rng.choice(self.x, PROBES):
            # The small offset keeps a probe away from any spline knot that lies on a training row.
            row = row + 1e-3 * self.sds * self.rng.normal(size=len(row))
            slopes = self.model.forward(row + steps) - self.model.forward(row - steps)
            expected = np.linalg.slogdet(slopes / (2e-6 * self.sds[:, None])).logabsdet
            errors.append(abs(self.model.forward_with_log_det(row[None])[1][0] - expected))
        worst = np.max(errors)
        return "" if worst <= 1e-3 else f"it is {worst:.2g} off that of a numerical Jacobian."

    def integral(self) -> str:
        total = self._masses()[1].sum()
        return "" if abs(total - 1) <= 0.02 else f"the density integrates to {total:.3f}."

    def samples(self) -> str:
        edges, masses = self._masses()
        drawn = self.model.sample(SAMPLES, self.rng) @ self.axes
        frequencies = np.histogram2d(drawn[:, 0], drawn[:, 1], edges)[0] / SAMPLES
        distance = np.abs((frequencies - masses).cumsum(axis=0).cumsum(axis=1)).max()
        return "" if distance <= 0.05 else f"their CDF is up to {distance:.2f} off the density's."

    def save_and_load(self) -> str:
        try:
            tree = to_tree(self.model)
        except KeyError:
            tree = None
        if isinstance(tree, dict):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "model.h5")
                store.write(path, Header("check"), {"model": tree})
                copy = from_tree(store.read(path, "model"))
        else:
            # A model that our files can't hold is pickled, as is usual for scikit-learn estimators.
            copy = pickle.loads(pickle.dumps(self.model))
        pairs = zip(self.functions(self.model), self.functions(copy), strict=True)
        is_same = all(np.allclose(a(self.x), b(self.x), 1e-9, 1e-9) for a, b in pairs)
        return "" if is_same else "the loaded model gives other results."

    def tails(self) -> str:
        far = self.x.mean(axis=0) + 100 * self.sds * self.rng.normal(size=(20, len(self.sds)))
        is_finite = all(np.isfinite(function(far)).all() for function in self.functions(self.model))
        return "" if is_finite else "a result 100 sds from the mean is not finite."

    def _masses(self) -> tuple[list[Array], Array]:
        """The edges of a 2-D grid that is finest near the rows, and each cell's probability."""
        plane = self.x @ self.axes
        centre = np.median(plane, axis=0)
        spread = plane.std(axis=0)
        steps = np.sinh(np.linspace(-6, 6, GRID_SIDE + 1))
        edges = [centre[j] + spread[j] * steps for j in (0, 1)]
        corners, sides = (
            np.stack(np.meshgrid(*parts, indexing="ij"), axis=2).reshape(-1, 2)
            for parts in ([axis_edges[:-1] for axis_edges in edges], map(np.diff, edges))
        )
        # Random points avoid the systematic error that cell centres have at a density's steps.
        points = corners + sides * self.rng.random(sides.shape)
        density = np.exp(in_blocks(self.model.log_density, points @ self.axes.T))
        return edges, density.reshape(GRID_SIDE, -1) * np.outer(*map(np.diff, edges))
