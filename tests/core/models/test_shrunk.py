import numpy as np
import pytest
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from gauss_cli.core.models.shrunk import fit_shrunk, spike_and_slab_means
from tests.helpers import numerical_jacobian


def test_shrunk_lda_matches_plain_lda_on_many_rows(rng):
    labels = rng.integers(3, size=20_000)
    x = (rng.normal(size=(20_000, 3)) + np.eye(3)[labels]) @ (np.eye(3) + 0.5)
    model = fit_shrunk(x, labels)
    found = np.exp(model.base.log_posterior(model.map.forward(x)))
    assert found == pytest.approx(
        LinearDiscriminantAnalysis().fit(x, labels).predict_proba(x), abs=0.02
    )


@pytest.mark.parametrize("rows", [5, 50])
def test_the_density_matches_the_whitening_map(rows, rng):
    x = rng.normal(size=(rows, 1)) * 3 + rng.normal(size=(rows, 8))
    model = fit_shrunk(x, np.zeros(rows, int))
    root = np.linalg.inv(numerical_jacobian(model.map.forward, x[0]))
    gaussian = stats.multivariate_normal(x.mean(axis=0), root @ root.T)
    fresh = rng.normal(size=(4, 8))
    assert model.log_density(fresh) == pytest.approx(gaussian.logpdf(fresh))
    assert np.cov(model.sample(100_000, rng).T) == pytest.approx(gaussian.cov, abs=0.4)


def test_shrinkage_removes_noise_and_keeps_signal(rng):
    truth = 6.0 * (np.arange(2000) < 20)
    assert np.mean((spike_and_slab_means(truth + rng.normal(size=2000)) - truth) ** 2) < 0.04
