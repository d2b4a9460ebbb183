"""Conditional mutual information: a confounder that is given must leave no information."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from gauss_cli import mutual_information

ROWS = 400
# Each maps (N, 3) confounders and (N,) noise to a column.
MODELS = {
    "sum": lambda z, noise: 2 * np.exp(z).sum(axis=1) + noise,
    "wave": lambda z, noise: 2 * np.sin(4 * z[:, 0]) + noise,
    "product": lambda z, noise: np.exp(z[:, 0] * z[:, 1] / 2 + noise / 3),
    "spread": lambda z, noise: np.exp(z[:, 0]) * noise,
}


def assert_nothing_is_found(results):
    assert np.mean([found.bits for found in results]) < 0.02
    assert sum(found.p_value <= 0.05 for found in results) <= 1


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_a_confounder_leaves_no_information(model, rng):
    draws = zip(rng.normal(size=(5, ROWS, 3)), rng.normal(size=(5, 2, ROWS)), strict=True)
    assert_nothing_is_found(
        [mutual_information(model(z, a), model(z, b), z) for z, (a, b) in draws]
    )


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_correlated_noise_keeps_its_information(model, rng):
    z = rng.normal(size=(2000, 3))
    a, b = rng.normal(size=(2, 2000))
    found = mutual_information(model(z, a), model(z, (a + b) / np.sqrt(2)), z)
    assert found.bits == pytest.approx(0.5, abs=0.08)
    assert found.p_value < 1e-6


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, cause: rng.random(ROWS) < expit(2 * cause),
        lambda rng, cause: rng.poisson(np.exp(cause)),
        lambda rng, cause: pd.Categorical(np.digitize(cause + rng.normal(size=ROWS), [-1, 0, 1])),
    ],
)
def test_confounded_discrete_sides_have_no_information(draw, rng):
    confounders = rng.normal(size=(5, ROWS, 2))
    causes = confounders @ [0.8, 0.5]
    pairs = zip(confounders, causes, strict=True)
    assert_nothing_is_found([mutual_information(draw(rng, c), draw(rng, c), z) for z, c in pairs])


def test_rows_that_are_alone_in_their_category_are_left_out(rng):
    codes = np.r_[np.arange(40), 40 + np.arange(360) % 30]
    x, y = 5 * rng.normal(size=70)[codes] + rng.normal(size=(2, 400))
    found = mutual_information(x, y, pd.Categorical(codes))
    assert found.rows == 360
    assert found.low == 0


def test_a_correlation_whose_sign_depends_on_the_given_column(rng):
    x, noise, z = rng.normal(size=(3, 2000))
    assert mutual_information(x, np.sign(z) * x + noise, z).bits == pytest.approx(0.5, abs=0.1)


def test_functions_of_the_given_column_have_no_information(rng):
    z = rng.normal(size=ROWS)
    assert mutual_information(z**2, np.sin(2 * z), z).high == 0


def test_more_given_columns_than_rows_are_refused(rng):
    x, y, *given = rng.normal(size=(62, 50))
    with pytest.raises(ValueError, match="too few to adjust"):
        mutual_information(x, y, np.transpose(given))


@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_covariate_that_identifies_the_subjects_does_not_absorb_them(noise, rng):
    subject = np.arange(1200) % 200
    age, a, b = rng.normal(size=(3, 200))[:, subject] + [[0], [noise], [noise]] * rng.normal(
        size=(3, 1200)
    )
    group = subject if noise else None
    found = mutual_information(age**2 + a, age**2 + a + b, age, group=group)
    assert found.bits == pytest.approx(0.5, abs=0.2)
    assert found.independent_rows < 300
