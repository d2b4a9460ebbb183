"""What every class-wise transform and classifier must do."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.neighbors import NearestCentroid
from sklearn.preprocessing import PowerTransformer, QuantileTransformer

from gauss_cli.core.errors import GaussWarning, InputError, UnsuitableError
from gauss_cli.core.models.protocols import Bijection, Density
from gauss_cli.fitting.normality import normality
from gauss_cli.methods.classifiers import prediction
from gauss_cli.methods.classifiers.registry import CLASSIFIERS, PAPER_CLASSIFIERS
from gauss_cli.tables.builtin import moons
from tests.helpers import fitted_model

ours = pytest.mark.parametrize("name", ["G", "accG", "flow", "coupling"])
seeds = st.integers(0, 2**32 - 1)


def classify(name, train, labels, test, seed):
    return prediction.classify(
        CLASSIFIERS[name], prediction.ClassificationSplit(train, labels, test, seed)
    )


def fit(name, x, labels, **elastic):
    small = {"flow": {"max_layers": 3}, "coupling": {"steps": 30, "layers": 3}}
    return fitted_model(name, x, labels, elastic={"max_nodes": 5000} | elastic, **small)


@ours
@given(seed=seeds, features=st.integers(1, 3))
def test_round_trip_near_and_far(name, seed, features):
    rng = np.random.default_rng(seed)
    x, labels = moons(rng, 120)
    x = np.column_stack([x, rng.exponential(size=120)])[:, :features] * 10.0 ** rng.integers(
        -3, 4, features
    )
    model = fit(name, x, labels)
    sds = x.std(axis=0)
    far = x.mean(axis=0) + sds * rng.normal(size=(200, features)) * np.logspace(0, 3, 200)[:, None]
    points = np.vstack([x, far])
    assert (np.abs(model.inverse(model.forward(points)) - points) <= 1e-8 * sds).all()


@ours
def test_points_100_sd_out_stay_distinct(name, rng):
    x, labels = moons(rng, 300)
    model = fit(name, x, labels)
    z = model.forward(x.std(axis=0) * (100 + np.arange(5)[:, None] / 100))
    assert np.abs(model.forward(x) - x).max() > 0.01
    assert (np.linalg.norm(np.diff(z, axis=0), axis=1) > 1e-4).all()


@ours
@given(seed=seeds)
def test_row_order_changes_nothing(name, seed):
    rng = np.random.default_rng(seed)
    x, labels = moons(rng, 60)
    order = rng.permutation(60)
    assert (fit(name, x, labels).forward(x) == fit(name, x[order], labels[order]).forward(x)).all()


@ours
@given(seed=seeds, exponents=st.tuples(st.integers(-6, 6), st.integers(-6, 6)))
def test_units_change_nothing(name, seed, exponents):
    x, labels = moons(np.random.default_rng(seed), 100)
    rescaled = (x + 3) * 10.0 ** np.array(exponents)
    first, second = (fit(name, v, labels).forward(v) for v in (x, rescaled))
    standardized = [(z - z.mean(axis=0)) / z.std(axis=0) for z in (first, second)]
    assert np.abs(standardized[0] - standardized[1]).max() < 0.02


@pytest.mark.parametrize("name", ["G", "accG", "flow", "coupling", "power", "quantile"])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("constant", "constant or repeat others: '2'"),
        ("duplicate", "constant or repeat others: '2'"),
        ("constant in a class", "too few rows or a constant feature: 'one'"),
        ("tiny class", "too few rows or a constant feature: 'one'"),
    ],
)
def test_degenerate_features_work_with_a_warning(name, fault, message, rng):
    x, labels = moons(rng, 80)
    third = {
        "constant": np.full(80, 7.0),
        "duplicate": x[:, 0],
        "constant in a class": rng.normal(size=80) * (labels == 0),
        "tiny class": rng.normal(size=80),
    }[fault]
    x = np.column_stack([x, third])
    if fault == "tiny class":
        kept = (labels == 0) | (np.cumsum(labels) <= 2)
        x = x[kept]
        labels = labels[kept]
    with pytest.warns(GaussWarning, match=message):
        z = fit(name, x, np.array(["no", "one"])[labels]).forward(x)
    assert np.isfinite(z).all()
    for classifier in PAPER_CLASSIFIERS:
        assert np.mean(classify(classifier, z, labels, z, 0).labels == labels) > 0.65


def test_one_class_and_a_class_of_one_row_are_refused_by_name(rng):
    x = rng.normal(size=(6, 2))
    with pytest.raises(InputError, match="only one class, 'oak'"):
        fit("O", x, np.array(["oak"] * 6))
    with pytest.raises(InputError, match="fewer: 'elm'"):
        fit("O", x, np.array(["oak"] * 5 + ["elm"]))


@pytest.mark.parametrize(("reduce", "dimensions", "kept"), [("pca", 3, 3), ("lda", 3, 2)])
def test_reduction_lets_a_grid_take_wine_and_has_no_inverse(reduce, dimensions, kept):
    x, labels = load_wine(return_X_y=True)
    with pytest.raises(UnsuitableError, match=r"13 dimensions.*`flow`"):
        fit("accG", x, labels)
    model = fit("accG", x, labels, reduce=reduce, dimensions=dimensions)
    z = model.forward(x)
    assert z.shape == (178, kept)
    assert np.mean(classify("nL", z, labels, z, 0).labels == labels) > 0.95
    assert not isinstance(model, Bijection | Density)


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("power", PowerTransformer()),
        ("quantile", QuantileTransformer(n_quantiles=89, output_distribution="normal")),
    ],
)
def test_baselines_match_scikit_learn(name, theirs):
    x, labels = load_wine(return_X_y=True)
    model = fit(name, x[::2], labels[::2])
    assert model.forward(x) == pytest.approx(theirs.fit(x[::2]).transform(x), abs=1e-5)
    assert not isinstance(model, Bijection | Density)


def test_quantile_matches_scikit_learn_on_many_rows_with_ties(rng):
    x = np.column_stack([rng.poisson(3, 1500), rng.exponential(size=1500).round(1)]).astype(float)
    theirs = QuantileTransformer(output_distribution="normal", subsample=None).fit_transform(x)
    assert (fit("quantile", x, np.arange(1500) % 2).forward(x) == theirs).all()


def test_power_says_when_it_merges_values(rng):
    x = 1e5 + rng.exponential(1e3, (200, 1))
    with warnings.catch_warnings(record=True, action="always") as caught:
        z = fit("power", x, np.arange(200) % 2).forward(x)
    is_told = any("Rounding merges distinct values" in str(w.message) for w in caught)
    assert is_told == (len(np.unique(z)) < 200)


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("W", NearestCentroid()),
        ("L", LinearDiscriminantAnalysis()),
        ("nL", QuadraticDiscriminantAnalysis()),
    ],
)
def test_gaussian_classifiers_agree_with_scikit_learn(name, theirs, rng):
    x, labels = load_iris(return_X_y=True)
    points = x[rng.integers(150, size=500)] + rng.normal(0, 0.3, (500, 4))
    agreement = classify(name, x, labels, points, 0).labels == theirs.fit(x, labels).predict(points)
    # scikit-learn's QDA may divide by n where ours divides by n − 1.
    assert agreement.mean() >= (0.995 if name == "nL" else 1)


@pytest.mark.parametrize("name", ["L", "nL", "P"])
def test_classifiers_ignore_units(name):
    x, labels = load_iris(return_X_y=True)
    scaled = x * [1e-6, 1, 1e6, 0.01]
    expected = classify(name, x[::2], labels[::2], x, 0).labels
    assert (classify(name, scaled[::2], labels[::2], scaled, 0).labels == expected).all()


def test_normality_statistics_of_setosa_match_the_r_package_mvn():
    """MVN prints HZ 0.9488453, the skewness n·b₁/6 as 25.66434, and the kurtosis z as 1.294992."""
    found = normality(load_iris().data[:50])
    assert found.henze_zirkler == pytest.approx(0.9488453, abs=1e-6)
    assert found.mardia_skew * 24 * 249 / (51 * 53) * 50 / 6 == pytest.approx(25.66434, abs=1e-4)
    kurtosis = found.mardia_kurtosis * 24 * 49 / 51
    assert (kurtosis - 24) / np.sqrt(8 * 24 / 50) == pytest.approx(1.294992, abs=1e-5)


def test_normality_has_its_null_distribution(rng):
    found = [normality(rng.normal(size=(200, 2))) for _ in range(600)]
    assert np.mean([f.mardia_skew for f in found]) == pytest.approx(1, abs=0.1)
    assert np.mean([f.mardia_kurtosis for f in found]) == pytest.approx(1, abs=0.01)
    assert np.mean([f.henze_zirkler > 1.05 for f in found]) == pytest.approx(0.05, abs=0.025)
