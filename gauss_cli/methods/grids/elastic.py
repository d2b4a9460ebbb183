"""Elastic Gaussianization on the static grid (G) or the adaptive one (accG)."""

from dataclasses import asdict, replace
from functools import partial

import numpy as np

from gauss_cli.core import limits
from gauss_cli.core.errors import RunError, UnsuitableError
from gauss_cli.core.models.compose import Reduced
from gauss_cli.core.models.moments import Moments
from gauss_cli.core.models.protocols import LabelledRows, Trained
from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array, blocks
from gauss_cli.methods.grids.adaptive_grid import adaptive_grid
from gauss_cli.methods.grids.grid import Boxes
from gauss_cli.methods.grids.hats import BLOCK_CORNERS, Field
from gauss_cli.methods.grids.kernel import KernelDensity, silverman_factor
from gauss_cli.methods.grids.lattice import USE_NO_GRID, Lattice, choose_lattice
from gauss_cli.methods.grids.solver import Registration
from gauss_cli.methods.grids.spec import ElasticOptions
from gauss_cli.methods.grids.static_grid import static_grid
from gauss_cli.methods.grids.tree import grow_tree

# In cells, relative to the point's distance from the origin.
NEWTON_TOLERANCE = 1e-13
NEWTON_STEPS = 500
MIN_DAMPING = 1 / 16


@stored("ElasticMap")
class ElasticMap:
    """The elastic transform: the inverse of φ(z) = z − u(z), and the identity outside the grid.

    φ takes points of the Gaussian target to the data's space, so the data are transformed by its
    inverse. `leaves` is None for G. `summary` describes the grid and the solve.
    """

    lattice: Lattice
    field: Field
    leaves: Boxes | None
    summary: dict[str, float]

    def forward(self, x: Array) -> Array:
        """Transform (N, d) rows x, by solving φ(z) = x for z."""
        shifts = np.empty(x.shape)
        for block in blocks(len(x), BLOCK_CORNERS >> x.shape[1]):
            cells = self.lattice.to_cells(x[block])
            shifts[block] = solve_for_source(self.field, cells) - cells
        return x + shifts * self.lattice.spacing

    def forward_with_log_det(self, x: Array) -> tuple[Array, Array]:
        """The transformed rows z, and the log-determinant −log |det(I − ∇u(z))|, (N,)."""
        z = self.forward(x)
        log_det = np.empty(len(x))
        for block in blocks(len(x), BLOCK_CORNERS >> x.shape[1]):
            _, gradient = self.field.with_gradient(self.lattice.to_cells(z[block]))
            log_det[block] = -np.linalg.slogdet(np.eye(x.shape[1]) - gradient).logabsdet
        return z, log_det

    def inverse(self, z: Array) -> Array:
        """Transform (N, d) rows back to the data's space: φ(z) = z − u(z)."""
        return z - self.field(self.lattice.to_cells(z)) * self.lattice.spacing


def solve_for_source(field: Field, x: Array) -> Array:
    """The z with z − u(z) = x, for (M, d) points, by Newton's method, damped point by point."""
    tolerance = NEWTON_TOLERANCE * (10 + np.abs(x).max(axis=1))
    z = x.copy()
    steps = np.zeros(x.shape)
    errors = np.full(len(x), np.inf)
    damping = np.ones(len(x))
    active = np.arange(len(x))
    for _ in range(NEWTON_STEPS):
        trial = z[active] - damping[active, None] * steps[active]
        displacement, gradient = field.with_gradient(trial)
        residual = trial - displacement - x[active]
        error = np.linalg.norm(residual, axis=1)
        # On a cell's face no step may lower the error, so the shortest one is taken regardless.
        taken = (error < errors[active]) | (damping[active] <= MIN_DAMPING)
        moved = active[taken]
        z[moved] = trial[taken]
        errors[moved] = error[taken]
        jacobians = np.eye(x.shape[1]) - gradient[taken]
        steps[moved] = np.linalg.solve(jacobians, residual[taken, :, None])[:, :, 0]
        damping[active] = np.where(taken, np.minimum(2 * damping[active], 1), damping[active] / 2)
        active = active[errors[active] > tolerance[active]]
        if len(active) == 0:
            return z
    raise RunError(f"The field could not be inverted at {len(active)} points. Raise elastic.alpha.")


def _fit(
    training: LabelledRows, rng: np.random.Generator, options: ElasticOptions, adaptive: bool
) -> Trained:
    if not options.reduce:
        return fit_elastic(training.rows, training.labels, options, adaptive)
    from gauss_cli.methods.grids.reduction import fit_reduction  # It needs scikit-learn.

    reduction = fit_reduction(training.rows, training.labels, options)
    fit = fit_elastic(reduction.forward(training.rows), training.labels, options, adaptive)
    assert isinstance(fit.model, ElasticMap)
    return replace(fit, model=Reduced(reduction, fit.model))


# G has every node of a regular grid, and accG has nodes only where the rows are dense.
fit_static = partial(_fit, adaptive=False)
fit_adaptive = partial(_fit, adaptive=True)


def fit_elastic(x: Array, labels: Array, options: ElasticOptions, adaptive: bool) -> Trained:
    """Register the kernel density of (N, d) rows onto a mixture with one Gaussian per class."""
    count, d = x.shape
    if d > limits.GRID_DIMENSIONS:
        raise UnsuitableError(
            f"a grid in {d} dimensions is too large (limit {limits.GRID_DIMENSIONS}). {USE_NO_GRID}"
        )
    lattice, c = choose_lattice(x, labels, options, np.inf if adaptive else options.max_nodes)
    cells = lattice.to_cells(x)
    moments = Moments(cells, labels)
    target = moments.sample_covariance_classes()
    bandwidth = silverman_factor(count, d) * np.sqrt(np.trace(moments.pooled) / d)

    if adaptive:
        expected = target.density if options.refine == "both" else None
        # In several dimensions a cell holds a point or two. The paper's τ would then give each
        # point several nodes, for detail that the kernel estimate doesn't have.
        min_tau = 1 if options.grid == "paper" else d**2
        tree = grow_tree(cells, lattice.shape, options.max_adaptive_nodes, expected, min_tau)
        grid = adaptive_grid(tree, lattice.shape, target.density, options.mu, options.lam)
    else:
        grid = static_grid(lattice.shape, options.mu, options.lam)
    registration = Registration(
        grid,
        KernelDensity(cells, bandwidth),
        target.density(grid.points),
        target.integral_of_square(),
        options,
        max_step=max(bandwidth, 0.25),
    )
    field = Field(grid.levels, registration.solve())
    summary = {
        "nodes": len(field.coefficients),
        "cell_size": c,
        "tau": tree.tau if adaptive else np.nan,
        **asdict(registration.effort),
    }
    fitted = ElasticMap(lattice, field, tree.leaves if adaptive else None, summary)
    return Trained(fitted, registration.converged, summary)
