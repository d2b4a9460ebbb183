import numpy as np
import pytest
from sklearn.datasets import load_digits

from gauss_cli import FlowGaussianizer
from gauss_cli.core.errors import GaussWarning
from gauss_cli.core.models.protocols import LabelledRows
from gauss_cli.methods.ridge_flow.fit import Validation, fit
from gauss_cli.methods.ridge_flow.ridge import KNOTS, PENALTY, RidgeLoss, unpack
from gauss_cli.methods.ridge_flow.spec import FlowOptions
from gauss_cli.methods.ridge_flow.warps import WarpLoss, Warps
from gauss_cli.tables.builtin import moons
from tests.helpers import assert_gradient, numerical_jacobian


def spread(z, labels):
    """½ Σ π_c log det S_c, written out."""
    d = z.shape[1]
    groups = [z[labels == c] for c in np.unique(labels)]
    scatters = [np.cov(group.T) * (len(group) - 1) for group in groups]
    pooled = sum(scatters) / (len(z) - len(groups))
    return sum(
        len(group) / len(z) / 2 * np.linalg.slogdet((scatter + d * pooled) / (len(group) + d))[1]
        for group, scatter in zip(groups, scatters, strict=True)
    )


def test_ridge_loss_is_the_change_in_likelihood_and_has_its_gradient(rng):
    z = rng.normal(size=(90, 4))
    labels = np.arange(90) % 3
    flat = rng.normal(0, 0.1, 8 + KNOTS)
    knots = np.linspace(-2, 2, KNOTS)
    layer = unpack(flat, knots)
    loss = RidgeLoss(z, labels)
    volumes = [np.linalg.slogdet(numerical_jacobian(layer.forward, row))[1] for row in z]
    penalty = PENALTY * layer.c @ layer.c / (90 * layer.width**2)
    expected = spread(layer.forward(z), labels) - spread(z, labels) - np.mean(volumes) + penalty
    assert loss(flat, knots)[0] == pytest.approx(expected, abs=1e-8)
    assert_gradient(lambda v: loss(v, knots)[0], loss(flat, knots)[1], flat, rng)


def test_warp_loss_is_the_likelihood_and_has_its_gradient(rng):
    x = rng.normal(size=(80, 3))
    labels = np.arange(80) % 2
    knots = np.sort(rng.normal(size=(3, 6)))
    theta = rng.normal(0, 0.3, 18)
    warps = Warps(knots, np.exp(theta.reshape(3, 6)))
    volumes = [np.linalg.slogdet(numerical_jacobian(warps.forward, row))[1] for row in x]
    assert warps.forward_with_log_det(x)[1] == pytest.approx(volumes, abs=1e-6)
    expected = spread(warps.forward(x), labels) - np.mean(volumes)
    assert WarpLoss(x, labels, knots, 0.0)(theta)[0] == pytest.approx(expected, abs=1e-6)
    loss = WarpLoss(x, labels, knots, 10.0)
    assert_gradient(lambda v: loss(v)[0], loss(theta)[1], theta, rng)


@pytest.mark.parametrize(("rows", "d"), [(100, 2), (1000, 2), (150, 4), (600, 10), (400, 30)])
def test_gaussian_classes_get_no_layer(rows, d, rng):
    labels = np.arange(rows) % 2
    shapes = np.eye(d) + rng.normal(0, 0.3, (2, d, d))
    x = np.einsum("ni,nij->nj", rng.normal(size=(rows, d)), shapes[labels]) + 2 * labels[:, None]
    assert fit(LabelledRows(x, labels), rng, FlowOptions()).summary["layers"] == 0


def test_one_outlier_hides_no_gain(rng):
    def validation(log_likelihoods):
        return Validation(log_likelihoods, np.zeros((100, 2)), np.zeros((100, 2)))

    gains = rng.normal(0.4, 0.6, 100)
    assert validation(np.r_[gains[1:], -15]).beats(validation(np.zeros(100)))
    assert validation(np.r_[gains[1:], 500]).beats(validation(np.zeros(100)))
    assert not validation(np.r_[gains[1:] - 0.4, 500]).beats(validation(np.zeros(100)))


def test_moons_get_layers_up_to_the_limit_with_a_warning(rng):
    with pytest.warns(GaussWarning, match="limit of 2 layers. Raise flow.max_layers"):
        fitted = fit(LabelledRows(*moons(rng, 400)), rng, FlowOptions(max_layers=2))
    assert fitted.summary["layers"] == 2
    assert not fitted.converged


def test_columns_that_are_nearly_always_zero_are_ordinary():
    x, y = load_digits(return_X_y=True)
    model = FlowGaussianizer(max_layers=2, checks=False).fit(x, y)
    assert model.inverse_transform(model.transform(x)) == pytest.approx(x, abs=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_values_between_two_binary_levels_are_mapped_to_moderate_values(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(2, size=(200, 2)).astype(float)
    model = FlowGaussianizer().fit(x, (x[:, 0] != x[:, 1]) ^ (rng.random(200) < 0.1))
    z = model.transform([[0.5, 0.5]])
    assert np.abs(z).max() < 20
    assert model.inverse_transform(z) == pytest.approx(np.array([[0.5, 0.5]]), abs=1e-8)
