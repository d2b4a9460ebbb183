import numpy as np
import pytest
from scipy import stats

from gauss_cli.core.errors import GaussWarning, UnsuitableError
from gauss_cli.core.models.moments import Moments
from gauss_cli.methods.grids import folding
from gauss_cli.methods.grids.adaptive_grid import adaptive_grid
from gauss_cli.methods.grids.elastic import fit_elastic
from gauss_cli.methods.grids.hats import hat_matrix
from gauss_cli.methods.grids.kernel import KernelDensity
from gauss_cli.methods.grids.solver import Registration
from gauss_cli.methods.grids.spec import ElasticOptions
from gauss_cli.methods.grids.static_grid import static_grid
from gauss_cli.methods.grids.tree import grow_tree
from gauss_cli.tables.builtin import SYNTHETIC
from tests.helpers import assert_gradient, numerical_jacobian

MU = 1.0
LAM = 0.5
both_grids = pytest.mark.parametrize("adaptive", [False, True], ids=["G", "accG"])


def uniform(points):
    return np.ones(len(points))


def grid_of(shape, points=None):
    if points is None:
        return static_grid(shape, MU, LAM)
    return adaptive_grid(grow_tree(points, shape, 10_000, None), shape, uniform, MU, LAM)


def arcs(rng, name="nonlinear", rows=400):
    return SYNTHETIC[name][0](rng, rows)


def test_kernel_estimate_matches_scipy(rng):
    samples = rng.normal(size=(3000, 3))
    points = rng.normal(size=(5, 3))

    def expected(z):
        return np.array([stats.multivariate_normal(p, 0.7**2).pdf(samples).mean() for p in z])

    density, gradient = KernelDensity(samples, 0.7)(points)
    assert density == pytest.approx(expected(points), rel=1e-4)
    assert gradient[0] == pytest.approx(numerical_jacobian(expected, points[0]), rel=1e-3)


def test_narrow_kernel_skips_distant_rows_and_loses_nothing(rng):
    samples = rng.normal(size=(5000, 2))
    points = rng.uniform(-6, 6, (400, 2))
    offsets = samples - points[:, None]
    kernels = stats.norm(scale=0.2).pdf(offsets).prod(axis=2)
    slopes = (kernels[:, :, None] * offsets).mean(axis=1) / 0.2**2

    density, gradient = KernelDensity(samples, 0.2)(points)
    assert density == pytest.approx(kernels.mean(axis=1), rel=1e-4, abs=1e-8)
    assert gradient == pytest.approx(slopes, abs=1e-5)
    assert (density == 0).any()


def test_integral_of_the_squared_target(rng):
    target = Moments(*arcs(rng)).sample_covariance_classes()
    t, step = np.linspace(-80, 80, 300, retstep=True)
    plane = np.stack(np.meshgrid(t, t), axis=2).reshape(-1, 2)
    assert target.integral_of_square() == pytest.approx(
        (target.density(plane) ** 2).sum() * step**2
    )


@both_grids
@pytest.mark.parametrize("solver", ["lbfgs", "fixed-point"])
@pytest.mark.parametrize("coarse_to_fine", [False, True])
def test_manufactured_solution_is_recovered(adaptive, solver, coarse_to_fine):
    """A source that is linear at each point, with the slope that balances αAu* there."""
    shape = np.array([31, 31])
    alpha = 0.2
    cells = np.indices((32, 32)).reshape(2, -1).T + 0.5
    grid = grid_of(shape, cells if adaptive else None)

    def truth(x):
        a, b = np.pi * x.T / 32
        return np.column_stack([np.sin(a) * np.sin(b), 0.5 * np.sin(2 * a) * np.sin(b)])

    a, b = np.pi * grid.points.T / 32
    u = truth(grid.points)
    minus_laplacian = u * [2, 5]
    minus_grad_div = u - np.column_stack([np.cos(2 * a), np.cos(a)]) * np.cos(b)[:, None]
    slopes = alpha * (np.pi / 32) ** 2 * (MU * minus_laplacian + (LAM + MU) * minus_grad_div)

    def source(z):
        return 1 + ((z - grid.points + u) * slopes).sum(axis=1), slopes

    options = ElasticOptions(
        alpha=alpha, solver=solver, coarse_to_fine=coarse_to_fine, tolerance=1e-11
    )
    found = Registration(grid, source, np.zeros(len(u)), 1.0, options, max_step=1).solve()
    assert np.abs(grid.at_points @ found - u).max() < (0.03 if adaptive else 0.01)


@pytest.mark.parametrize("shape", [(13, 22), (6, 9, 5)])
def test_adaptive_stiffness_is_the_static_one_restricted_to_its_hats(shape, rng):
    shape = np.array(shape)
    static = grid_of(shape)
    adaptive = grid_of(shape, rng.normal(shape / 2, shape / 6, (80, len(shape))))
    hats = hat_matrix(adaptive.levels, static.points)
    u = rng.normal(size=(hats.shape[1], len(shape)))
    assert hats.shape[1] < hats.shape[0]
    assert adaptive.stiffness(u) == pytest.approx(hats.T @ static.stiffness(hats @ u))


@both_grids
def test_objective_and_barrier_gradients_match_finite_differences(adaptive, rng):
    shape = np.array([10, 12])
    grid = grid_of(shape, rng.normal(6, 2, (60, 2)) if adaptive else None)
    bump = stats.multivariate_normal([5, 6], 4)

    def source(z):
        return bump.pdf(z), -bump.pdf(z)[:, None] * (z - [5, 6]) / 4

    problem = Registration(grid, source, bump.pdf(grid.points + 1), 0.02, ElasticOptions(), 1)
    u = rng.normal(0, 0.5, (grid.at_points.shape[1], 2))
    problem.barrier = folding.Barrier.on(grid, folding.tight_corners(grid, u)[0], 3.0)
    assert problem.barrier(u)[0] > 0
    assert_gradient(lambda v: problem.objective(v)[0], problem.objective(u)[1], u, rng)


@both_grids
@pytest.mark.parametrize("features", [2, 3])
def test_a_soft_field_neither_folds_nor_tears(adaptive, features, rng):
    x, labels = arcs(rng, "nonlinear-4d")
    options = ElasticOptions(alpha=0.02, max_nodes=6000)
    fitted = fit_elastic(x[:, :features], labels, options, adaptive).model
    field = fitted.field
    shape = fitted.lattice.shape
    assert fitted.summary["iterations"] > fitted.summary["finest_iterations"], "nothing to repair"

    points = rng.uniform(-1, shape + 2, (40_000, features))
    _, gradient = field.with_gradient(points)
    assert np.linalg.det(np.eye(features) - gradient).min() > 0.05
    for axis, nudge in enumerate(1e-9 * np.eye(features)):
        on_faces = points[:5000].copy()
        on_faces[:, axis] = np.rint(on_faces[:, axis])
        assert np.abs(field(on_faces + nudge) - field(on_faces - nudge)).max() < 1e-7


@both_grids
def test_solvers_reach_one_objective_and_lbfgs_in_few_iterations(adaptive, rng):
    x, labels = arcs(rng)
    quick, papers = (
        fit_elastic(x, labels, ElasticOptions(grid="paper", solver=solver), adaptive).summary
        for solver in ("lbfgs", "fixed-point")
    )
    assert quick["objective"] == pytest.approx(papers["objective"], rel=2e-3)
    assert quick["iterations"] <= 40


def test_adaptive_grid_meets_its_budget_without_the_static_grid(rng):
    x, labels = arcs(rng, rows=1000)
    free = fit_elastic(x, labels, ElasticOptions(), True).summary
    tight = fit_elastic(x, labels, ElasticOptions(max_adaptive_nodes=100), True).summary
    assert tight["nodes"] <= 100 < free["nodes"]
    assert tight["tau"] > free["tau"]
    fine = fit_elastic(x, labels, ElasticOptions(cell_size=1e-4), True).model
    assert fine.lattice.nodes > 1e10 > 20_000 >= fine.summary["nodes"]


def test_a_static_grid_is_coarsened_and_then_refused(rng):
    x, labels = arcs(rng)
    summary = fit_elastic(x, labels, ElasticOptions(max_nodes=200), False).summary
    assert summary["nodes"] <= 200
    assert summary["cell_size"] > 1
    with pytest.raises(UnsuitableError, match=r"needs [\d,]+ nodes.*`flow`"):
        fit_elastic(1e6 * x, labels, ElasticOptions(grid="paper"), False)
    with pytest.raises(UnsuitableError, match="scale-free"):
        fit_elastic(x / 1000, labels, ElasticOptions(grid="paper"), False)


def test_the_solver_warns_at_its_iteration_limit(rng):
    with pytest.warns(GaussWarning, match="limit of 2 iterations.*elastic.max_iterations"):
        assert not fit_elastic(*arcs(rng), ElasticOptions(max_iterations=2), False).converged
