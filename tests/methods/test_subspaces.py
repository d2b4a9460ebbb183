"""`ISA` and `nested`, on data drawn from themselves."""

import numpy as np
import pytest
from scipy import stats

from gauss_cli import check_model
from gauss_cli.methods.bases.rotation import cayley
from gauss_cli.methods.lp.distributions import LpSpherical
from gauss_cli.methods.lp.mixture import RadiusMixture
from gauss_cli.methods.lp.radial import RadialMap
from gauss_cli.methods.subspaces import fit
from gauss_cli.methods.subspaces.densities import Nested, Subspaces, log_norms
from tests.helpers import assert_gradient, fitted_model

SIZES = np.array([3, 4, 5])
EXPONENTS = np.array([1.0, 2.0, 1.4])
RADII = RadiusMixture(np.array([0.4, 0.6]), np.array([-0.6, 0.3]), np.array([0.5, 0.4]))
TRUTHS = {
    "ISA": Subspaces(
        tuple(RadialMap(LpSpherical(n, p, RADII)) for n, p in zip(SIZES, EXPONENTS, strict=True))
    ),
    "nested": Nested(SIZES, EXPONENTS, np.zeros(3), 0.6, RADII),
}
models = pytest.mark.parametrize("name", TRUTHS)


@models
def test_the_groups_and_their_exponents_are_recovered(name, rng):
    mixing = rng.normal(size=(12, 12))
    x = TRUTHS[name].sample(30_000, rng) @ mixing
    model = fitted_model(name, x)
    density = model.inner.density
    order = np.argsort(density.sizes)
    assert density.sizes[order].tolist() == SIZES.tolist()
    assert density.exponents[order] == pytest.approx(EXPONENTS, abs=0.1)
    assert getattr(density, "p", 0.6) == pytest.approx(0.6, abs=0.1)
    # Each filter takes nearly all from the sources of the group that has its own group's size.
    powers = (model.inner.filters.matrix @ mixing.T) ** 2
    is_own = np.repeat(density.sizes, density.sizes)[:, None] == np.repeat(SIZES, SIZES)
    assert ((powers * is_own).sum(axis=1) > 0.97 * powers.sum(axis=1)).all()
    assert "log-determinant" in check_model(model, x[:200])


@models
def test_samples_map_to_independent_generalized_normals_as_the_density_says(name, rng):
    truth = TRUTHS[name]
    y = truth.sample(20_000, rng)
    z = truth.forward(y)
    p = np.repeat(EXPONENTS, SIZES)
    distribution = stats.gennorm(p, scale=1 / stats.gennorm(p).std())
    assert stats.kstest(distribution.cdf(z), "uniform").pvalue.min() > 0.001
    assert np.abs(np.corrcoef(np.abs(z).T) - np.eye(12)).max() < 0.03
    assert truth.log_density(y) == pytest.approx(
        distribution.logpdf(z).sum(axis=1) + truth.log_determinant(y), abs=1e-4
    )


def test_nested_with_one_exponent_equals_the_spherical_model(rng):
    y = rng.normal(size=(9, 12))
    nested = Nested(SIZES, np.full(3, 1.3), np.zeros(3), 1.3, RADII)
    assert nested.log_density(y) == pytest.approx(LpSpherical(12, 1.3, RADII).log_density(y))


@models
def test_the_rotation_gradient_matches_finite_differences(name, rng):
    objective = fit.objective(rng.laplace(size=(300, 12)), TRUTHS[name])
    start = np.eye(12)
    gradient = objective(start)[1]
    assert_gradient(lambda s: objective(cayley(start, (s - s.T) / 2))[0], gradient, 0 * start, rng)


def test_the_root_norms_gradient_matches_finite_differences(rng):
    t = log_norms(rng.normal(size=(50, 12)), SIZES, EXPONENTS).T
    point = rng.normal(0, 0.3, 4)
    assert_gradient(
        lambda v: fit.root_loss(v, SIZES, t)[0], fit.root_loss(point, SIZES, t)[1], point, rng
    )
