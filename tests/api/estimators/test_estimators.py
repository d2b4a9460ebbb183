from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.datasets import make_moons
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PowerTransformer
from sklearn.utils.estimator_checks import check_estimator

import gauss_cli
from gauss_cli import (
    CouplingGaussianizer,
    DivisiveNormalizer,
    ElasticGaussianizer,
    FlowGaussianizer,
    GaussianizingClassifier,
    MaskedGaussianizer,
    RadialGaussianizer,
    load,
)
from gauss_cli.storage import store
from tests.helpers import bent_classes

TOO_WIDE = "It fits 10 features, and a grid takes at most 6."
EXPECTED_FAILURES = {"ElasticGaussianizer": {"check_dtype_object": TOO_WIDE}}
patch_estimators = pytest.mark.parametrize("kind", [RadialGaussianizer, DivisiveNormalizer])


def heavy_tailed(rng, rows=3000, n=3):
    return stats.multivariate_t(np.arange(n), np.eye(n) + 1, df=5).rvs(rows, random_state=rng)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        RadialGaussianizer(checks=False),
        DivisiveNormalizer(steps=20, checks=False),
        ElasticGaussianizer(max_adaptive_nodes=300, checks=False),
        FlowGaussianizer(max_layers=1, checks=False),
        CouplingGaussianizer(steps=10, layers=2, checks=False),
        MaskedGaussianizer(steps=5, width=8),
        GaussianizingClassifier(CouplingGaussianizer(steps=30, layers=2)),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learn_estimator_checks_pass(estimator, rough_radii):
    expected = EXPECTED_FAILURES.get(type(estimator).__name__, {})
    results = check_estimator(estimator, expected_failed_checks=expected, on_fail=None)
    failures = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert not failures
    assert {r["check_name"] for r in results if r["status"] == "xfail"} == set(expected)


@pytest.mark.parametrize(
    ("estimator", "fraction"),
    [
        (ElasticGaussianizer(alpha=0.05, checks=False), 0.9),
        (FlowGaussianizer(checks=False), 0.3),
        (CouplingGaussianizer(checks=False), 0.3),
    ],
)
def test_a_pipeline_with_qda_has_a_lower_error_than_qda_alone(estimator, fraction):
    x, y = make_moons(600, noise=0.15, random_state=0)
    alone = QuadraticDiscriminantAnalysis()
    before, after = (
        1 - cross_val_score(model, x, y, cv=3, error_score="raise").mean()
        for model in (alone, make_pipeline(estimator, alone))
    )
    assert after < fraction * before


@patch_estimators
def test_gain_control_removes_the_dependence_of_magnitudes(kind, rng):
    x = stats.multivariate_t(shape=np.eye(2), df=4).rvs(8000, random_state=rng)
    z = make_pipeline(kind()).fit(x[:4000]).transform(x[4000:])
    before, after = (stats.spearmanr(np.abs(rows)).statistic for rows in (x[4000:], z))
    assert abs(after) < 0.05 < 0.13 < before


def test_the_classifier_has_probabilities_a_density_and_samples():
    x, y = make_moons(600, noise=0.15, random_state=0)
    model = GaussianizingClassifier().fit(x[:300], np.array([2, 10])[y[:300]])
    assert np.mean(model.predict_proba(x[300:]).argmax(axis=1) == y[300:]) > 0.97
    assert model.score_samples([[9, 9]])[0] < model.score_samples(x).min()
    rows, labels = model.sample(500, random_state=0)
    assert np.mean(model.predict(rows) == labels) > 0.9
    around_another = GaussianizingClassifier(PowerTransformer()).fit(x, y)
    assert around_another.score(x, y) > 0.8
    assert not hasattr(around_another, "sample")


def test_iteration_limits_are_parameters_and_set_converged(rng):
    x = heavy_tailed(rng, 500, 20)
    assert RadialGaussianizer().fit(x).converged_
    assert not RadialGaussianizer(ica_max_iterations=1).fit(x).converged_
    assert not RadialGaussianizer(model="cOPT-random", max_rounds=1).fit(x).converged_


@pytest.mark.parametrize("kind", [RadialGaussianizer, FlowGaussianizer, CouplingGaussianizer])
def test_a_failed_fit_leaves_an_unfitted_estimator(kind):
    model = kind()
    with pytest.raises(ValueError, match=r"constant|rank-deficient"):
        model.fit(np.ones((10, 2)), np.arange(10) % 2)
    with pytest.raises(NotFittedError):
        model.transform(np.ones((10, 2)))


@patch_estimators
def test_scores_are_a_density_in_the_datas_units_and_samples_follow_it(kind, rng):
    x = heavy_tailed(rng, 10_000, 2) * [1, 50]
    model = kind().fit(x)
    t, step = np.linspace(-7, 7, 400, retstep=True)
    grid = np.stack(np.meshgrid(t, t), axis=2).reshape(-1, 2)
    density = np.exp(model.score_samples(np.sinh(grid) * [1, 50]))
    assert 50 * density @ np.cosh(grid).prod(axis=1) * step**2 == pytest.approx(1, abs=2e-3)
    samples = model.sample(10_000, random_state=0)
    assert max(stats.ks_2samp(a, b).statistic for a, b in zip(samples.T, x.T, strict=True)) < 0.03


@patch_estimators
@given(seed=st.integers(0, 2**32 - 1), remove_dc=st.booleans(), exponent=st.integers(-6, 6))
def test_transforms_invert_and_ignore_units_and_row_order(kind, seed, remove_dc, exponent):
    rng = np.random.default_rng(seed)
    x = heavy_tailed(rng, 500, 4)
    scale = 10.0**exponent
    settings = {"remove_dc": remove_dc, "checks": False}
    if kind is DivisiveNormalizer:
        settings["steps"] = 30
    model = kind(**settings).fit(x)
    other = kind(**settings).fit(scale * rng.permutation(x))
    assert model.inverse_transform(model.transform(x)) == pytest.approx(x, abs=1e-8)
    volume = (4 - remove_dc) * np.log(scale)
    assert other.score(scale * x) + volume == pytest.approx(model.score(x), abs=2e-3)


def test_frames_keep_their_names_and_a_wrong_order_is_refused(rng):
    frame = bent_classes(rng)
    x = frame[["f0", "f1"]]
    flow = FlowGaussianizer().set_output(transform="pandas").fit(x, frame["kind"])
    z = flow.transform(x)
    assert list(z.columns) == ["f0", "f1"]
    assert flow.inverse_transform(z) == pytest.approx(x.to_numpy())
    with pytest.raises(ValueError, match="same order"):
        flow.inverse_transform(z[["f1", "f0"]])


def test_a_reduced_transform_names_its_columns_and_has_no_inverse(rng):
    frame = bent_classes(rng, features=8)
    model = ElasticGaussianizer(reduce="pca").set_output(transform="pandas")
    z = model.fit_transform(frame.filter(like="f"), frame["kind"])
    assert list(z.columns) == ["component0", "component1"]
    with pytest.raises(ValueError, match="no inverse"):
        model.inverse_transform(z)


@pytest.mark.parametrize("name", ["ICA", "cICA", "cOPT-random", "dnICA"])
def test_a_loaded_patch_model_reproduces_the_stored_loss(finished, name):
    model = load("results/patches/split-000/fit-lp.h5", name)
    test = store.read(Path("results/patches/split-000/patches.h5"), "test")
    stored = store.read(Path("results/patches/split-000/fit-lp.h5"), "scores")[name]["test"]
    nats = model.model_.filters.log_scale - model.score(test) / 8
    assert nats / np.log(2) == pytest.approx(stored, abs=1e-5)
    assert model.get_params()["remove_dc"] is True


@pytest.mark.parametrize(("name", "kind"), [("G", ElasticGaussianizer), ("flow", FlowGaussianizer)])
def test_a_loaded_transform_reproduces_the_stored_output(finished, name, kind):
    path = Path("results/tables/split-000/elastic.h5")
    model = load(path, f"mine/{name}")
    z = model.transform(pd.read_csv("samples.csv")[["f0", "f1"]])
    assert isinstance(model, kind)
    assert z == pytest.approx(store.read(path, f"datasets/0/transforms/{name}/z"))
    with pytest.raises(ValueError, match="Did you mean 'mine/flow'"):
        load(path, "mine/flwo")


def test_every_parameter_comes_back_from_a_file(rng):
    given = {"model": "ICA", "p": 1.5, "ica_max_iterations": 77, "checks": False, "random_state": 4}
    model = gauss_cli.RadialGaussianizer(**given).fit(rng.laplace(size=(200, 3)))
    model.save("m.h5")
    assert gauss_cli.load("m.h5").get_params() == model.get_params()
