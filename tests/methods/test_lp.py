from functools import partial

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import dblquad
from sklearn.mixture import GaussianMixture

from gauss_cli.core.numerics.entropy import marginal_entropy
from gauss_cli.methods.bases.norms import Norms
from gauss_cli.methods.lp.distributions import (
    GeneralizedNormal,
    LpSpherical,
    fit_best_p,
    log_norm,
    unit_variance_scale,
)
from gauss_cli.methods.lp.mixture import RadiusMixture, fit_mixture
from gauss_cli.methods.lp.radial import RadialMap, fit_gain
from tests.helpers import numerical_jacobian

FITS = {"factorial": GeneralizedNormal.fit, "spherical": partial(LpSpherical.fit, components=5)}
MIXTURE = RadiusMixture(np.array([0.3, 0.7]), np.array([-0.6, 0.5]), np.array([0.5, 0.3]))


@pytest.mark.parametrize("p", [0.7, 1.0, 2.0, 3.0])
@pytest.mark.parametrize("family", [GeneralizedNormal, LpSpherical])
def test_densities_integrate_to_one(family, p):
    distribution = family(2, p, 0.8 if family is GeneralizedNormal else MIXTURE)
    logs, step = np.linspace(-20, 6, 500, retstep=True)
    grid = np.stack(np.meshgrid(logs, logs), axis=2).reshape(-1, 2)
    mass = 4 * np.exp(distribution.log_density(np.exp(grid)) + grid.sum(axis=1)).sum() * step**2
    assert mass == pytest.approx(1, abs=1e-5)


def test_factorial_density_matches_scipy(rng):
    y = rng.normal(size=(20, 5))
    expected = stats.gennorm.logpdf(y, 1.3, scale=0.7 ** (1 / 1.3)).sum(axis=1)
    assert GeneralizedNormal(5, 1.3, 0.7).log_density(y) == pytest.approx(expected)
    assert stats.gennorm.var(1.3, scale=unit_variance_scale(1.3) ** (1 / 1.3)) == pytest.approx(1)


@pytest.mark.parametrize("p", [0.7, 1.4, 2.5])
@pytest.mark.parametrize("family", ["factorial", "spherical"])
def test_samples_give_back_p_and_entropy(family, p, rng):
    train, test = stats.gennorm.rvs(p, size=(2, 20_000, 10), random_state=rng).astype("f4")
    distribution, _ = fit_best_p(FITS[family], Norms(train), None)
    assert distribution.p == pytest.approx(p, rel=0.03)
    entropy = stats.gennorm.entropy(p) / np.log(2)
    assert distribution.loss(Norms(test)(distribution.p)) == pytest.approx(entropy, abs=0.01)


def test_a_scale_mixture_gives_back_its_p_and_entropy(rng):
    """Multivariate t is L2-spherical, and not factorial."""
    known = stats.multivariate_t(shape=np.eye(8), df=4)
    train, test = (known.rvs(40_000, random_state=rng).astype("f4") for _ in range(2))
    distribution, _ = fit_best_p(FITS["spherical"], Norms(train), None)
    assert distribution.p == pytest.approx(2, rel=0.03)
    assert distribution.loss(log_norm(test, distribution.p)) == pytest.approx(
        known.entropy() / 8 / np.log(2), abs=0.015
    )


def test_spherical_samples_match_the_density(rng):
    distribution = LpSpherical(2, 1.2, MIXTURE)
    y = distribution.sample(100_000, rng)
    mass, _ = dblquad(
        lambda a, b: np.exp(distribution.log_density(np.array([[a, b]])))[0],
        0.2,
        1,
        0.5,
        2,
        epsabs=1e-4,
    )
    inside = (y[:, 1] > 0.2) & (y[:, 1] < 1) & (y[:, 0] > 0.5) & (y[:, 0] < 2)
    assert inside.mean() == pytest.approx(mass, abs=0.004)


def test_binned_em_reaches_the_likelihood_of_scikit_learn(rng):
    t = MIXTURE.sample(20_000, rng)
    theirs = GaussianMixture(2, tol=1e-6, random_state=0).fit(t[:, None]).score(t[:, None])
    assert fit_mixture(t, 2).distribution.log_density(t).mean() == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize("p", [0.2, 1.0, 4.0])
def test_both_norm_implementations_match_numpy(p, rng):
    y = rng.normal(size=(700, 6))
    expected = np.log(np.linalg.norm(y, p, axis=1))
    assert log_norm(y, p) == pytest.approx(expected)
    assert Norms(y.astype("f4"))(p) == pytest.approx(expected, abs=1e-5)


def test_pixel_entropy_of_a_gaussian_survives_quantisation(rng):
    pixels = np.rint(rng.normal(0, 30, (50_000, 3)))
    assert marginal_entropy(pixels) == pytest.approx(
        stats.norm(0, 30).entropy() / np.log(2), abs=0.05
    )


def test_pixel_entropy_matches_scipy(rng):
    pixels = rng.gamma(2, size=(2500, 20))
    expected = stats.differential_entropy(pixels, window_length=100, base=2, method="vasicek")
    assert marginal_entropy(pixels) == pytest.approx(expected.mean())


@pytest.mark.parametrize(("n", "p"), [(2, 0.6), (5, 1.0), (224, 1.3), (3, 4.0)])
def test_radial_map_inverts_at_any_radius(n, p, rng):
    radial = RadialMap(LpSpherical(n, p, MIXTURE))
    y = rng.normal(size=(241, n))
    y *= (np.logspace(-6, 6, 241) / np.exp(log_norm(y, p)))[:, None]
    z = radial.forward(y)
    assert (np.diff(log_norm(z, p)) > 0).all()
    np.testing.assert_allclose(radial.inverse(z), y, rtol=1e-6, equal_nan=False)


def test_radial_map_keeps_the_origin():
    radial = RadialMap(LpSpherical(3, 1.0, MIXTURE))
    assert (radial.inverse(radial.forward(np.zeros((1, 3)))) == 0).all()


@pytest.mark.parametrize("radius", [1e-5, 0.3, 1, 4, 1e4])
def test_radial_log_determinant_matches_the_jacobian(radius, rng):
    radial = RadialMap(LpSpherical(4, 1.3, MIXTURE))
    y = radius * rng.normal(size=4)
    jacobian = numerical_jacobian(radial.forward, y, 1e-6 * radius)
    assert radial.log_determinant(y[None])[0] == pytest.approx(
        np.linalg.slogdet(jacobian)[1], abs=1e-5
    )


@pytest.mark.parametrize("p", [0.8, 2.0])
def test_mapped_samples_are_p_generalized_normal(p, rng):
    target = stats.gennorm(p, scale=1 / stats.gennorm.std(p))
    y = target.rvs((20_000, 6), random_state=rng) * rng.lognormal(0, 0.8, (20_000, 1))
    train = y[:17_000]
    test = y[17_000:]
    z = RadialMap(LpSpherical.fit(log_norm(train, p), 6, p, 5)).forward(test)
    assert stats.kstest(test[:, 0], target.cdf).pvalue < 5e-4
    assert min(stats.kstest(column, target.cdf).pvalue for column in z.T) > 0.01 / 6
    assert abs(np.corrcoef(np.abs(z).T)[0, 1]) < 0.06


def test_gain_fits_recover_known_curves(rng):
    log_r = rng.normal(2, 1, 500)
    assert fit_gain(log_r, 1 - 0.9 * log_r).kappa == pytest.approx(0.9)
    assert fit_gain(log_r, 1 - 0.9 * log_r).sigma_share < 1e-3
    fit = fit_gain(log_r, np.log(3 / (2 + np.exp(0.8 * log_r))))
    assert (fit.sigma, fit.saturating_kappa) == pytest.approx((2, 0.8), rel=1e-4)


def test_samples_of_the_generalized_normal_follow_scipys_law(rng):
    samples = GeneralizedNormal(4, 0.7, 1.5).sample(5000, rng)
    assert (
        stats.kstest(samples.ravel(), stats.gennorm(0.7, scale=1.5 ** (1 / 0.7)).cdf).pvalue > 0.01
    )
