import numpy as np
import pytest
from scipy import stats
from scipy.special import log_softmax
from sklearn.datasets import load_digits, load_iris
from sklearn.kernel_ridge import KernelRidge

from gauss_cli import CouplingGaussianizer, GaussianizingClassifier
from gauss_cli.core.models.compose import Chain, FlowDensity, GaussianClasses, Scaling
from gauss_cli.core.models.protocols import LabelledRows
from gauss_cli.fitting.normality import normality
from gauss_cli.methods.coupling import fit, teacher
from gauss_cli.methods.coupling.marginals import PRIOR, MarginalLoss
from gauss_cli.methods.coupling.network import Network
from gauss_cli.methods.coupling.spec import CouplingOptions
from tests.helpers import assert_gradient


def test_the_training_gradient_matches_the_stored_maps_loss(rng):
    log_priors = np.log([0.2, 0.3, 0.5])
    weight = 0.4
    network = Network(np.eye(5) + rng.normal(0, 0.2, (4, 5, 5)), 6, 3, log_priors, 20, float)
    x = rng.normal(size=(20, 5))
    targets = rng.dirichlet(np.ones(3), 20)
    network.axes += rng.normal(0, 0.3, network.axes.shape)

    def loss(flat):
        network.parameters.flat[...] = flat
        z, log_det = Chain(tuple(network.steps())).forward_with_log_det(x)
        squares = ((z[:, None] - network.parameters.means) ** 2).sum(axis=2) / 2
        by_class = weight * squares - log_softmax(log_priors - squares, axis=1)
        return ((targets * by_class).sum(axis=1) - weight * log_det).mean()

    start = rng.normal(0, 0.3, network.parameters.flat.shape)
    loss(start)
    network.differentiate(x.T.copy(), targets.T, weight, np.zeros((3, 6)))
    assert_gradient(loss, network.gradient.flat.copy(), start, rng)


@pytest.mark.parametrize(("rows", "d"), [(80, 3), (6, 9)])
def test_the_warp_gradient_matches_finite_differences(rows, d, rng):
    knots = np.sort(rng.normal(size=(d, 7)))
    widths = rng.uniform(0.3, 1, (d, 7))
    loss = MarginalLoss(rng.exponential(size=(rows, d)), np.arange(rows) % 2, knots, widths)
    theta = np.tile(PRIOR, d) + rng.normal(size=8 * d)
    assert_gradient(lambda v: loss(v)[0], loss(theta)[1], theta, rng)


def test_soft_labels_match_kernel_ridge_regression(monkeypatch):
    for name, only in [("SHARPNESSES", 2.0), ("RIDGES", 0.3), ("GAINS", 3.0)]:
        monkeypatch.setattr(teacher, name, (only,))
    x, y = load_iris(return_X_y=True)
    x -= x.mean(axis=0)
    ridge = KernelRidge(alpha=0.3, kernel="rbf", gamma=1 / x.var(axis=0).sum())
    expected = log_softmax(3 * ridge.fit(x, np.eye(3)[y] - 1 / 3).predict(x + 0.1), axis=1)
    found = teacher.fit_teacher(x, y).predict_proba((x + 0.1).astype("f4"))
    assert found == pytest.approx(np.exp(expected), abs=1e-4)


def test_unlabelled_rows_become_a_standard_normal(rng):
    t = rng.normal(size=(3000, 3))
    x = np.column_stack([np.exp(t[:, 0]), t[:, 1] + t[:, 0] ** 2, 100 * t[:, 2]])
    model = CouplingGaussianizer(steps=400, layers=6, checks=False).fit(x[:2000])
    z = model.transform(x[:2000])
    assert z.mean(axis=0) == pytest.approx(0, abs=1e-9)
    assert np.cov(z.T, ddof=0) == pytest.approx(np.eye(3), abs=1e-9)
    assert normality(model.transform(x[2000:])).mardia_skew < normality(x[2000:]).mardia_skew / 30
    truth = (stats.norm.logpdf(t).sum(axis=1) - t[:, 0] - np.log(100))[2000:].mean()
    assert truth - 0.2 < model.score(x[2000:]) < truth + 0.02


def test_the_jitter_is_chosen_by_full_training_runs(rng, monkeypatch):
    def train(u, labels, kernel, schedule, rng):
        """A flow that lies further off the rows, the further the jitter is from the best."""
        best = 0.07 if schedule.steps == 400 else 0.28
        off = Scaling(np.full(2, np.log(schedule.jitter / best)), np.ones(2))
        return FlowDensity(off, GaussianClasses(np.ones(1), np.zeros((1, 2)), np.eye(2)[None]))

    monkeypatch.setattr(fit, "train", train)
    rows = LabelledRows(rng.normal(size=(500, 2)), np.zeros(500, int))
    assert fit.fit(rows, rng, CouplingOptions(steps=400, layers=2)).summary["jitter"] == 0.07


def test_digits_round_trip_and_are_classified():
    x, y = load_digits(return_X_y=True)
    classifier = GaussianizingClassifier(CouplingGaussianizer(checks=False)).fit(x[::2], y[::2])
    model = classifier.gaussianizer_
    errors = np.abs(model.inverse_transform(model.transform(x)) - x)
    assert (errors <= 1e-8 * np.maximum(x.std(axis=0), 1e-3)).all()
    assert classifier.score(x[1::2], y[1::2]) > 0.96


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("shape", [(120, 3), (12, 30), (40, 1)])
def test_awkward_columns_and_far_points_give_moderate_values(shape, labelled, rng):
    labels = np.arange(shape[0]) % 2
    x = rng.normal(size=shape) + labels[:, None]
    if shape[1] > 1:
        x = np.column_stack([x, rng.integers(2, size=len(x)), np.full(len(x), 7), x[:, 0]])
    model = CouplingGaussianizer(steps=150, layers=4).fit(x, labels if labelled else None)
    far = x.mean(axis=0) + 100 * x.std(axis=0) * np.sign(rng.normal(size=(5, x.shape[1])))
    assert np.abs(model.transform(x)).max() < 50
    assert np.abs(model.transform(far)).max() < 1e5
    assert np.isfinite(model.score_samples(far)).all()
    assert model.inverse_transform(model.transform(far)) == pytest.approx(far, abs=1e-7)
    if shape[1] > 1:
        drawn = model.sample(20, random_state=0)
        assert (drawn[:, -2] == 7).all()
        assert drawn[:, -1] == pytest.approx(drawn[:, 0])
