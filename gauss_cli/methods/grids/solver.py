"""The elastic registration of the kernel estimate O onto the Gaussian mixture T."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from gauss_cli.core.errors import UnsuitableError, warn
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.descent import minimize
from gauss_cli.methods.grids import folding
from gauss_cli.methods.grids.grid import Grid
from gauss_cli.methods.grids.spec import ElasticOptions

Source = Callable[[Array], tuple[Array, Array]]

CG_TOLERANCE = 1e-3
BARRIER_STRENGTH = 30.0
BARRIER_GROWTH = 4.0
BARRIER_ROUNDS = 8
# The barrier only repairs a field that has converged, so a looser tolerance does.
BARRIER_SLACK = 10.0
# A coarse level only gives the next its start.
COARSE_SLACK = 3000.0


@dataclass
class Effort:
    """The iteration counts and the final values of a solve.

    `iterations` counts them all, and `finest_iterations` those of the first solve over every hat.
    `min_determinant` is capped at the value below which corners are looked at.
    """

    iterations: int = 0
    finest_iterations: int = 0
    cg_iterations: int = 0
    objective: float = np.nan
    min_determinant: float = np.nan


def _tangents(source: Source, anchors: Array) -> Source:
    """Linearize a density around each of the (Q, d) anchor points."""
    values, slopes = source(anchors)
    return lambda points: (values + np.einsum("qj,qj->q", points - anchors, slopes), slopes)


class Registration:
    """Minimises ½ Σ_q w_q ((O(x_q − u(x_q)) − T(x_q)) / level)² + ½ α uᵀAu over u (K, d).

    `source` gives O and its gradient, `target` holds T at the grid's points, and `level` is ∫T².
    """

    def __init__(
        self,
        grid: Grid,
        source: Source,
        target: Array,
        level: float,
        options: ElasticOptions,
        max_step: float,
    ) -> None:
        self.grid = grid
        self.source = source
        self.target = target
        self.options = options
        self.max_step = max_step
        self.weights = grid.weights / level**2
        self._from_points = grid.at_points.T
        self.barrier: folding.Barrier | None = None
        self.effort = Effort()
        self.converged = True

    def objective(self, u: Array) -> tuple[float, Array]:
        """The objective at the coefficients u, and its gradient (K, d)."""
        density, slopes = self.source(self.grid.points - self.grid.at_points @ u)
        residual = density - self.target
        tension = self.options.alpha * self.grid.stiffness(u)
        value = 0.5 * (self.weights @ residual**2 + np.vdot(u, tension))
        gradient = tension - self._from_points @ ((self.weights * residual)[:, None] * slopes)
        if self.barrier:
            penalty, push = self.barrier(u)
            return value + penalty, gradient + push
        return value, gradient

    def solve(self) -> Array:
        """The field's coefficients that minimise the objective without folding the space."""
        levels = self.grid.hat_levels()
        u = np.zeros((len(levels), self.grid.points.shape[1]))
        if self.options.coarse_to_fine:
            for level in range(levels.max()):
                u = self._descend(u, levels <= level, COARSE_SLACK)
        coarse_iterations = self.effort.iterations
        u = self._descend(u)
        self.effort.finest_iterations = self.effort.iterations - coarse_iterations
        return self._unfold(u)

    def _unfold(self, u: Array) -> Array:
        """Solve again under a growing barrier until no corner folds. Failing that, shrink u.

        The repair moves points little, so O's tangents stand in for its costly kernel sums.
        """
        watched = np.empty(0, int)
        exact = self.source
        for attempt in range(BARRIER_ROUNDS + 100):
            corners, determinants = folding.tight_corners(self.grid, u)
            self.effort.min_determinant = float(determinants.min(initial=folding.WATCH_BELOW))
            if self.effort.min_determinant >= folding.MIN_DETERMINANT:
                if attempt:
                    self.source = exact
                    self.barrier = None
                    self.effort.objective = float(self.objective(u)[0])
                return u
            if attempt == 0:
                self.source = _tangents(exact, self.grid.points - self.grid.at_points @ u)
            if attempt < BARRIER_ROUNDS:
                watched = np.union1d(watched, corners)
                strength = BARRIER_STRENGTH * BARRIER_GROWTH**attempt * self.options.alpha
                self.barrier = folding.Barrier.on(self.grid, watched, strength)
                u = self._descend(u, slack=BARRIER_SLACK)
            else:
                warn("The field was scaled down to stop it folding. Raise elastic.alpha.")
                u = 0.9 * u
        raise UnsuitableError("the field keeps folding. Raise elastic.alpha.")

    def _descend(self, start: Array, free: Array | None = None, slack: float = 1) -> Array:
        """Minimise over the hat functions that are marked `free`, by default all."""
        mask = 1.0 if free is None else free[:, None]
        fixed_point = self.options.solver == "fixed-point"

        def precondition(force: Array) -> Array:
            if fixed_point:
                return self._conjugate_gradients(force * mask, mask) / self.options.alpha
            return self.grid.stiffness.solve_roughly(force * mask) * mask / self.options.alpha

        # The paper's step, from u to (αA)⁻¹ force(u), is −(αA)⁻¹ gradient: descent with no memory.
        descent = minimize(
            self.objective,
            start,
            tolerance=slack * self.options.tolerance,
            max_iterations=self.options.max_iterations,
            max_step=self.max_step,
            memory=0 if fixed_point else 8,
            precondition=precondition,
        )
        descent.warn_if_not_converged(
            "The solver", self.options.tolerance, "elastic.max_iterations"
        )
        self.converged = self.converged and descent.converged
        self.effort.iterations += descent.iterations
        self.effort.objective = float(descent.value)
        return descent.point

    def _conjugate_gradients(self, force: Array, mask: Array | float) -> Array:
        """Solve A u = force by conjugate gradients, with a diagonal preconditioner."""
        stiffness = self.grid.stiffness
        diagonal = self.grid.stiffness.diagonal()

        def operator(apply: Callable[[Array], Array]) -> LinearOperator:
            return LinearOperator(
                (force.size, force.size),
                lambda flat: (apply(flat.reshape(force.shape)) * mask).ravel(),
                dtype=float,
            )

        def count(_: Array) -> None:
            self.effort.cg_iterations += 1

        scaling = operator(lambda residual: residual / diagonal)
        u, _ = cg(operator(stiffness), force.ravel(), rtol=CG_TOLERANCE, M=scaling, callback=count)
        return u.reshape(force.shape)
