import json

import h5py
import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

import gauss_cli
from gauss_cli.core.models.patch_shape import ac_basis
from gauss_cli.methods.mixture import training
from gauss_cli.methods.mixture.density import Mixture
from gauss_cli.methods.mixture.model import NoisyPatches
from tests.helpers import numerical_jacobian


@pytest.fixture
def mixture(rng):
    roots = rng.normal(size=(3, 3, 3)) * np.array([0.3, 1, 2])[:, None, None]
    covariances = roots @ roots.mT + 0.05 * np.eye(3)
    return Mixture(np.array([0.5, 0.3, 0.2]), 2 * rng.normal(size=(3, 3)), covariances)


def test_the_density_matches_scipy(mixture, rng):
    y = mixture.sample(50, rng)
    parts = zip(mixture.weights, mixture.means, mixture.covariances, strict=True)
    expected = [np.log(w) + stats.multivariate_normal(m, c).logpdf(y) for w, m, c in parts]
    assert mixture.log_density(y) == pytest.approx(logsumexp(expected, axis=0))


def test_the_map_is_triangular_gaussian_and_inverts_far_out(mixture, rng):
    y = mixture.sample(4000, rng)
    z = mixture.forward(y)
    assert min(stats.kstest(column, "norm").pvalue for column in z.T) > 0.01
    assert np.cov(z.T) == pytest.approx(np.eye(3), abs=0.06)
    jacobian = numerical_jacobian(mixture.forward, y[0])
    assert not np.triu(jacobian, 1).any()
    assert mixture.log_determinant(y[:1]) == pytest.approx(
        np.log(np.diag(jacobian)).sum(), abs=1e-6
    )
    far = np.vstack([y[:20], 50 * y[:20]])
    assert mixture.inverse(mixture.forward(far)) == pytest.approx(far, rel=1e-8, abs=1e-8)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_em_step_matches_scikit_learn(mixture, rng, monkeypatch):
    monkeypatch.setattr(training, "MIN_RESPONSIBILITY", 0)
    monkeypatch.setattr(training, "PRIOR_ROWS", 0)
    y = (mixture.sample(3000, rng) + 0.5).astype("f4")
    start = {"weights_init": mixture.weights, "means_init": mixture.means}
    theirs = GaussianMixture(3, precisions_init=mixture.precisions, max_iter=1, **start)
    theirs.fit(y.astype(float))
    ours = training.em_step(mixture, y, theirs.reg_covar)
    assert ours.weights == pytest.approx(theirs.weights_, abs=1e-4)
    assert ours.covariances == pytest.approx(theirs.covariances_, abs=1e-3)


def test_it_nears_the_true_density_whatever_the_threads(mixture, rng):
    train = mixture.sample(10_000, rng)
    test = mixture.sample(5000, rng)
    scores = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            scores.append(gauss_cli.fit(train, "GMM", components=5, checks=False).score(test))
    assert scores[0] == scores[1] == pytest.approx(mixture.log_density(test).mean(), abs=0.03)


def test_the_posterior_mean_matches_tweedies_formula(mixture, rng, monkeypatch):
    monkeypatch.setattr("gauss_cli.methods.mixture.model.MIN_RESPONSIBILITY", 0)
    noisy = NoisyPatches(mixture, ac_basis(4), 0.7)
    y = 2 * rng.normal(size=4)
    slope = numerical_jacobian(noisy.log_density, y)
    assert noisy.posterior(y[None].astype("f4"))[0][0] == pytest.approx(y + 0.7 * slope, abs=1e-4)


def test_imputed_pixels_are_the_conditional_mean(mixture, rng):
    axes = ac_basis(4)
    y = 10 + mixture.sample(1, rng) @ ac_basis(4).T
    grid = np.linspace(-20, 40, 6001)
    density = np.exp(mixture.log_density(np.where(np.arange(4) == 2, grid[:, None], y) @ axes))
    mean = np.average(grid, weights=density)
    found = NoisyPatches(mixture, axes, 0.1).completion(y.astype("f4"), np.arange(4)[None] != 2)
    assert found[0][0, 2] == pytest.approx(mean, abs=0.05)
    assert found[1][0, 2] == pytest.approx(np.average((grid - mean) ** 2, weights=density), rel=0.1)


def test_its_file_gives_the_density_as_the_manual_says(rng):
    x = rng.laplace(size=(2000, 4))
    model = gauss_cli.fit(x, shape=(2, 2), components=2)
    model.save("m.h5")
    with h5py.File("m.h5") as file:
        filters = file["model/filters"]
        density = file["model/density"]
        y = (x - filters["mean"]) @ filters["matrix"][()].T
        parts = zip(density["weights"], density["means"], density["covariances"], strict=True)
        of_y = sum(w * stats.multivariate_normal(m, c).pdf(y) for w, m, c in parts)
        expected = np.log(of_y) + 3 * json.loads(filters.attrs["log_scale"])
    assert model.score_samples(x) == pytest.approx(expected, abs=1e-5)
