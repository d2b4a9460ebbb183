import numpy as np
import pytest
from scipy import stats

from gauss_cli.methods.divisive.fit import fit_divisive, from_parameters, loss_gradient
from gauss_cli.methods.divisive.spec import DivisiveOptions
from tests.helpers import assert_gradient, numerical_jacobian


def parameters(rng, n):
    return {
        "log_weights": rng.normal(-np.log(n), 0.5, (n, n)),
        "log_offsets": rng.normal(-1, 0.3, n),
        "log_degrees": rng.normal(2, 0.2, n),
        "log_exponent": np.array(0.3),
        "prediction": rng.normal(0, 0.3 / n, (n, n)),
    }


def test_density_integrates_to_one(rng):
    model = from_parameters(parameters(rng, 2))
    t, step = np.linspace(-9, 9, 900, retstep=True)
    grid = np.stack(np.meshgrid(t, t), axis=2).reshape(-1, 2)
    mass = np.exp(model.log_density(np.sinh(grid))) @ np.cosh(grid).prod(axis=1) * step**2
    assert mass == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("n", [2, 224])
def test_inverts_at_any_radius(n, rng):
    model = from_parameters(parameters(rng, n))
    y = rng.normal(size=(49, n)) * np.logspace(-6, 6, 49)[:, None]
    errors = np.linalg.norm(model.inverse(model.forward(y)) - y, axis=1)
    assert (errors <= 1e-6 * np.linalg.norm(y, axis=1)).all()


def test_log_determinant_and_density_match_the_jacobian(rng):
    model = from_parameters(parameters(rng, 5))
    y = rng.normal(size=(1, 5))
    expected = np.linalg.slogdet(numerical_jacobian(model.forward, y[0]))[1]
    assert model.log_determinant(y)[0] == pytest.approx(expected, abs=1e-6)
    base = stats.t.logpdf(model.forward(y), model.degrees).sum()
    assert model.log_density(y)[0] == pytest.approx(base + expected, abs=1e-6)


@pytest.mark.parametrize(
    "name", ["log_weights", "log_offsets", "log_degrees", "log_exponent", "prediction"]
)
def test_gradient_matches_finite_differences(name, rng):
    start = parameters(rng, 4)
    y = rng.laplace(size=(50, 4))

    def loss(value):
        return -from_parameters(start | {name: value}).log_density(y).mean()

    assert_gradient(loss, loss_gradient(start, y)[name], start[name], rng)


def test_fit_reaches_the_likelihood_of_the_true_model(rng):
    truth = from_parameters(parameters(rng, 4))
    train = truth.sample(20_000, rng)
    test = truth.sample(20_000, rng)
    fitted = fit_divisive(train.astype("f4"), DivisiveOptions(), rng)
    assert fitted.log_density(test).mean() == pytest.approx(
        truth.log_density(test).mean(), abs=0.02
    )


def test_without_subtraction_it_only_divides(rng):
    y = rng.laplace(size=(500, 3)).astype("f4")
    model = fit_divisive(y, DivisiveOptions(steps=20, subtract=False), rng)
    assert (np.sign(model.forward(y)) == np.sign(y)).all()
    assert not model.prediction.any()
