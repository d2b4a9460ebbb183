"""`masked` against closed forms, finite differences and counting."""

from itertools import product

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import r2_score

from gauss_cli.core.errors import UnsuitableError
from gauss_cli.core.models.protocols import TypedRows
from gauss_cli.methods.masked.bins import category_bins, number_bins
from gauss_cli.methods.masked.conditionals import exclusions
from gauss_cli.methods.masked.fit import fit
from gauss_cli.methods.masked.network import Layout, Loss
from gauss_cli.methods.masked.spec import MaskedOptions
from gauss_cli.methods.masked.training import MaskedBatches, MaskedTrainer
from tests.helpers import assert_gradient

CATEGORY = "category"


def masked(cells, kinds, has_outcome=False, **options):
    """A column's kind is CATEGORY, its decimals, or None."""
    decimals = [None if kind == CATEGORY else kind for kind in kinds]
    rows = TypedRows(np.array(cells, float), [k == CATEGORY for k in kinds], decimals, has_outcome)
    options = MaskedOptions(**{"steps": 300, "width": 32} | options)
    return fit(rows, np.random.default_rng(1), options).model


def mixed(rng, rows):
    """A category, a count, an amount that is mostly 0, and a continuous number; some missing."""
    cause = rng.normal(size=rows)
    amount = (rng.lognormal(cause) * (rng.random(rows) < 0.3)).round(2)
    kind = np.digitize(cause + rng.normal(size=rows), [0, 1.5])
    cells = np.column_stack([kind, rng.poisson(np.exp(cause / 2)), amount, cause])
    cells[:, :2][rng.random((rows, 2)) < 0.1] = np.nan
    return cells


MIXED = [CATEGORY, 0, 2, None]


@pytest.fixture(scope="module")
def model():
    return masked(mixed(np.random.default_rng(5), 2000), MIXED)


def test_the_gradient_is_that_of_the_loss_with_dropout(rng):
    cells = mixed(rng, 200)
    columns = [category_bins(cells[:, 0], 10)]
    columns += [number_bins(cells[:, j], MIXED[j], 8, np.array([0.5])) for j in (1, 2, 3)]
    bins = np.column_stack(
        [column.of(values) for column, values in zip(columns, cells.T, strict=True)]
    )
    layout = Layout(columns, 6)
    loss = Loss(columns, layout, np.float64)
    point = rng.normal(0, 0.2, layout.size)
    x, true, weights = MaskedBatches(columns, bins, np.arange(4), [3]).draw(np.arange(40), rng)
    batch = x.astype(float), true, weights.astype(float)
    kept = np.array([[1, 0, 1, 1, 0, 1], [0, 1, 1, 1, 1, 0]]) / 0.8
    gradient = np.zeros(layout.size)

    def value(flat):
        # Dropping a unit in all rows is scaling its weights.
        network = layout.network(flat.copy())
        layers = (network.first, network.first_bias), (network.second, network.second_bias)
        for (matrix, bias), scales in zip(layers, kept[:, :, None], strict=True):
            matrix *= scales
            bias *= scales
        return loss(network, *batch)

    loss.differentiate(layout.network(point), *batch, kept[:, :, None], layout.network(gradient))
    assert_gradient(value, gradient, point, rng)


def test_all_rows_of_categories_sum_to_1_and_samples_follow_them(rng):
    first = rng.choice(3, 600, p=[0.5, 0.3, 0.2])
    second = (first + (rng.random(600) < 0.2)) % 2
    third = np.where(rng.random(600) < 0.7, first + second, rng.integers(4, size=600))
    model = masked(np.column_stack([first, second, third]), [CATEGORY] * 3, width=128)
    rows = np.array(list(product(range(3), range(2), range(4))), float)
    probabilities = np.exp(model.log_density(rows))
    assert probabilities.sum() == pytest.approx(1, abs=1e-9)
    drawn = model.sample(50_000, rng)
    counts = [(drawn == row).all(axis=1).sum() for row in rows]
    assert sum(counts) == 50_000
    assert stats.chisquare(counts, 50_000 * probabilities / probabilities.sum()).pvalue > 0.001
    # The truth, for the commonest row: 0.5 · 0.8 · (0.7 + 0.3 / 4).
    assert probabilities[0] == pytest.approx(0.31, abs=0.04)


def test_rare_categories_are_pooled_in_a_bin_and_keep_their_frequencies(rng):
    sizes = np.maximum(3000 // np.arange(1, 401), 1)
    model = masked(np.repeat(np.arange(400), sizes)[:, None], [CATEGORY], steps=1)
    assert model.columns[0].missing_bin < 400
    probabilities = np.exp(model.log_density(np.arange(400.0)[:, None]))
    assert probabilities == pytest.approx(sizes / sizes.sum(), rel=0.02)
    assert len(np.unique(model.sample(100_000, rng))) == 400


def test_the_density_of_a_gaussian_is_near_its_closed_form(rng):
    truth = stats.multivariate_normal(cov=[[1, 0.9], [0.9, 1]])
    model = masked(truth.rvs(4000, rng), [None, None])
    fresh = truth.rvs(4000, rng)
    assert 0 < np.mean(truth.logpdf(fresh) - model.log_density(fresh)) < 0.15


def test_new_rows_map_to_a_standard_normal_and_back(model, rng):
    fresh = mixed(rng, 4000)
    z = model.forward(fresh)
    assert np.abs(np.cov(z.T) - np.eye(4)).max() < 0.12
    assert max(stats.kstest(column, "norm").statistic for column in z.T) < 0.05
    np.testing.assert_allclose(model.inverse(z), fresh, atol=1e-9)
    assert model.forward(fresh[1500:][::-1]) == pytest.approx(z[1500:][::-1])


def test_far_values_come_back_and_score_by_their_distance(model):
    rows = np.array([[0, 1, 0, far] for far in (10, 100, 1e6, -1e9)])
    assert model.inverse(model.forward(rows)) == pytest.approx(rows)
    assert (np.diff(model.log_density(rows)) < -5).all()


def test_a_missing_value_adds_its_expected_log_density(model, rng):
    whole = mixed(rng, 4000)
    whole = whole[~np.isnan(whole).any(axis=1)]
    for j in range(4):
        gappy = np.where(np.arange(4) == j, np.nan, whole)
        assert model.log_density(gappy).mean() == pytest.approx(
            model.log_density(whole).mean(), abs=0.45
        )


def test_a_target_gets_its_conditional_mean_and_interval(rng):
    x = rng.uniform(-2, 2, 6000)
    y = np.sin(2 * x) + 0.1 * (3 + x) * rng.normal(size=6000)
    model = masked(np.column_stack([x, y])[:3000], [None, None], has_outcome=True, steps=600)
    x = x[3000:]
    y = y[3000:]
    mean, lower, upper = model.predict_target(x[:, None], 0.8).T
    assert r2_score(np.sin(2 * x), mean) > 0.97
    for side in (x < 0, x > 0):
        assert np.mean(((lower < y) & (y < upper))[side]) == pytest.approx(0.8, abs=0.07)


def test_a_sharp_class_threshold_becomes_a_bin_edge(rng):
    x = rng.normal(size=(4000, 2))
    cells = np.column_stack([x, x[:, 0] > 1.234])
    model = masked(cells[:2000], [None, None, CATEGORY], has_outcome=True, bins=8)
    assert np.mean(model.log_posterior(x[2000:]).argmax(axis=1) != cells[2000:, 2]) < 0.003


def test_a_functional_dependency_excludes_impossible_pairs_even_if_rare(rng):
    town = np.repeat(np.arange(6), [100, 80, 50, 20, 4, 3])
    bins = np.column_stack([town, town % 2, rng.integers(2, size=len(town))])
    columns = [category_bins(values.astype(float), 10) for values in bins.T]
    pairs = {(a, b) for a, b in exclusions(columns, bins).tolist() if a < b}
    # The towns' bins are 0 to 6, and the countries' 7 to 9.
    assert pairs == {(t, 8 - t % 2) for t in range(6)}


@pytest.mark.parametrize("kind", [CATEGORY, 0, None])
def test_a_constant_column_with_missing_values(kind, rng):
    cells = np.column_stack([np.where(rng.random(300) < 0.3, np.nan, 0), rng.normal(size=300)])
    model = masked(cells, [kind, None], steps=25)
    drawn = model.sample(5000, rng)[:, 0]
    assert set(drawn[~np.isnan(drawn)]) == {0}
    assert np.isnan(drawn).mean() == pytest.approx(np.isnan(cells[:, 0]).mean(), abs=0.04)
    np.testing.assert_allclose(model.inverse(model.forward(cells)), cells, atol=1e-9)


def test_the_order_of_the_rows_changes_nothing(rng):
    cells = mixed(rng, 200)
    first, second = (masked(rows, MIXED, steps=25) for rows in (cells, cells[::-1]))
    assert (first.forward(cells) == second.forward(cells)).all()


@pytest.mark.parametrize("shape", [(4, 2), (20, 601)])
def test_too_few_rows_or_too_many_columns_are_refused(shape, rng):
    with pytest.raises(UnsuitableError, match="at least 5 rows and at most 600 columns"):
        masked(rng.normal(size=shape), [None] * shape[1])


def test_each_fold_network_is_trained_without_its_held_out_rows(rng):
    x = rng.normal(size=200)
    kind = np.r_[2, rng.integers(2, size=199)]
    folds = [np.arange(200) % 2 != fold for fold in range(2)]
    rows = TypedRows(np.column_stack([kind, x]), [True, False], [None, None], False, folds)
    whole = fit(rows, rng, MaskedOptions(width=8))
    assert whole.summary["networks"] == 2
    for part, network, trains in zip(whole.fold_models, whole.model.networks, folds, strict=True):
        assert part.networks[0] is network
        kinds, numbers = part.columns
        assert kinds.counts[:-1].tolist() == np.bincount(kind[trains], minlength=3).tolist()
        assert numbers.marginal.knots[[0, -1]].tolist() == [x[trains].min(), x[trains].max()]


@pytest.mark.parametrize(("rows", "best"), [(2000, 25), (20_000, 400)])
def test_a_short_plateau_does_not_stop_training(rows, best, rng, monkeypatch):
    monkeypatch.setattr(
        MaskedTrainer, "validation_loss", lambda trainer: -float(trainer.steps == 400)
    )
    cells = rng.integers(2, size=(rows + 50, 1)).astype(float)
    training = TypedRows(cells, [True], [None], False, [np.arange(rows + 50) >= 50])
    assert fit(training, rng, MaskedOptions(width=4, steps=400)).summary["steps"] == best
