"""What the held-out checks give a fit, against data whose truth is known."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.metrics import log_loss

import gauss_cli
from gauss_cli import CouplingGaussianizer
from gauss_cli.core.errors import GaussWarning
from gauss_cli.core.numerics import splits
from gauss_cli.core.numerics.splits import part_training_mask
from gauss_cli.fitting.calibration import BlendLoss
from tests.helpers import assert_gradient, bent_classes, gauss, sales

QUICK = {"steps": 150, "layers": 4}


def test_the_calibration_gradient_matches_finite_differences(rng):
    model, linear = np.log(rng.dirichlet(np.ones(3), (2, 40)))
    loss = BlendLoss(model, linear, np.arange(40) % 3, np.array([0.2, 0.3, 0.5]))
    point = rng.normal(size=5)
    assert_gradient(lambda v: loss(v)[0], loss(point)[1], point, rng)


def test_a_fold_keeps_groups_together_and_two_rows_of_each_class(rng):
    labels = np.r_[np.zeros(98, int), 1, 1]
    groups = np.arange(100) // 4
    order = rng.permutation(100)
    held = np.array([~part_training_mask(labels, groups, order, 5, part) for part in range(5)])
    assert held.sum(axis=0).tolist() == [1] * 98 + [0, 0]
    assert all(len(set(held[:, groups == g].argmax(axis=0))) == 1 for g in range(24))


def test_calibrated_probabilities_are_close_to_the_true_ones(rng):
    x = rng.normal(size=(3300, 20))
    truth = expit(1.5 * x[:, 0])
    labels = rng.random(3300) < truth
    checked, plain = (
        CouplingGaussianizer(checks=checks).fit(x[:300], labels[:300]).predict_proba(x[300:])[:, 1]
        for checks in (True, False)
    )
    best = log_loss(labels[300:], truth[300:])
    assert log_loss(labels[300:], checked) < best + 0.04 < log_loss(labels[300:], plain)


def test_a_wide_table_gets_a_small_model_near_the_bayes_rule(rng):
    labels = np.arange(1100) % 2
    x = rng.normal(size=(1100, 600)) + np.outer(labels, np.arange(600) < 15)
    model = CouplingGaussianizer().fit(x[:100], labels[:100])
    # The Bayes error is Φ(−√15 / 2) = 2.6%.
    assert np.mean(model.predict(x[100:]) != labels[100:]) < 0.06
    assert log_loss(labels[100:], model.predict_proba(x[100:])) < 0.2
    assert np.abs(model.inverse_transform(model.transform(x)) - x).max() < 1e-6
    model.save("m.h5")
    assert Path("m.h5").stat().st_size < 20 * x[:100].nbytes
    assert (gauss_cli.load("m.h5").predict_proba(x) == model.predict_proba(x)).all()


@pytest.mark.parametrize(
    ("model", "options"), [("coupling", QUICK), ("masked", {"steps": 50}), ("Gaussian", {})]
)
def test_p_values_of_new_rows_are_uniform_and_z_has_sd_1(model, options, rng):
    x = stats.multivariate_t(shape=np.eye(8) + 1, df=8).rvs(4600, random_state=rng)
    fitted = gauss_cli.fit(x[:600], model, **options)
    p_values = fitted.p_values(x[600:])
    assert 0.03 < np.mean(p_values <= 0.05) < 0.07
    assert stats.kstest(p_values, "uniform").statistic < 0.07
    assert fitted.p_values(np.array([[500.0, -500] * 4])) == 1 / 601
    assert np.median(fitted.transform(x[600:]).std(axis=0)) == pytest.approx(1, abs=0.07)


def test_a_large_table_is_fitted_once_with_a_validation_set(rng):
    x = rng.normal(size=(splits.LARGE_ROWS, 2))
    model = gauss_cli.fit(x, "Gaussian")
    assert model.held_out_["rows"] == 500
    # The held-out scores are the model's own, so just 500 rows have one of them.
    assert (
        np.isin(model.score_samples(x).round(9), model.fitted_.checks.scores.round(9)).sum() == 500
    )
    assert np.abs(model.transform(x).mean(axis=0)).max() > 1e-4


def test_masked_inverts_values_seen_only_in_held_out_rows(rng):
    frame = sales(rng, splits.LARGE_ROWS).drop(columns=["order", "day"])
    frame.loc[:99, "town"] = [f"village {number}" for number in range(100)]
    model = gauss_cli.fit(frame, steps=10)
    back = model.inverse_transform(model.transform(frame))
    pd.testing.assert_frame_equal(back, frame, check_dtype=False)


def test_groups_are_held_out_whole(rng):
    patients = pd.DataFrame(rng.normal(size=(40, 6)), columns=list("abcdef"))
    patients = patients.assign(kind=np.arange(40) % 2, patient=np.arange(40))
    visits = pd.concat([patients] * 5)
    visits[list("abcdef")] += rng.normal(0, 0.01, (200, 6))
    mixed = gauss_cli.fit(visits, label="kind", drop=["patient"], **QUICK)
    whole = gauss_cli.fit(visits, label="kind", group="patient", **QUICK)
    assert mixed.held_out_["error"] < 15
    assert whole.held_out_["error"] > 30


def test_fit_reports_held_out_scores_and_a_failure_to_beat_the_baseline(rng):
    frame = bent_classes(rng, 300).drop(columns="id")
    rings = frame.assign(kind=np.abs(np.log(frame["f0"]) - 0.45) > 0.45)
    noise = frame.assign(kind=rng.permutation(frame["kind"]))
    said = {}
    for name, rows in {"rings": rings, "noise": noise}.items():
        rows.to_csv("t.csv", index=False)
        said[name] = gauss("fit", "t.csv", "m.h5", "--label", "kind", "--set", "steps=150").stderr
    assert "Checked on 300 rows" in said["rings"]
    assert "no better" not in said["rings"]
    assert "not significantly better than always predicting" in said["noise"]
    held_out = json.loads(gauss("describe", "m.h5", "--json").stdout)["held_out"]
    assert held_out["log_loss"] == pytest.approx(np.log(2), abs=0.02)
    assert f"error rate is {held_out['error']:.1f}%" in gauss("describe", "m.h5").stdout


def test_without_checks_score_says_that_it_has_no_p_value(rng):
    bent_classes(rng).drop(columns=["id", "kind"]).to_csv("t.csv", index=False)
    words = ["fit", "t.csv", "m.h5", "--model", "Gaussian"]
    assert "Checked" not in gauss(*words, "--set", "checks=false").stderr
    assert "`p_value` is left out" in gauss("score", "m.h5", "t.csv", "s.csv").stderr
    assert list(pd.read_csv("s.csv")) == ["f0", "f1", "log_density"]
    gauss(*words)
    gauss("score", "m.h5", "t.csv", "s.csv")
    scored = pd.read_csv("s.csv").sort_values("log_density")
    assert scored["p_value"].is_monotonic_increasing
    assert scored["p_value"].max() > 0.9


def test_too_few_rows_for_validation_give_a_warning(rng):
    with pytest.warns(GaussWarning, match="not checked .* needs at least 20 rows"):
        model = gauss_cli.fit(rng.normal(size=(12, 2)), "Gaussian")
    with pytest.raises(ValueError, match="no p-values"):
        model.p_values(np.zeros((1, 2)))


def test_an_undertrained_masked_model_is_scaled_and_still_inverts(rng):
    x = rng.normal(size=(3000, 1)) + 0.03 * rng.normal(size=(3000, 4))
    models = [gauss_cli.fit(x[:1000], "masked", steps=60, checks=flag) for flag in (True, False)]
    checked, plain = (np.median(model.transform(x[1000:]).std(axis=0)) for model in models)
    assert abs(checked - 1) < 0.75 * abs(plain - 1)
    assert models[0].inverse_transform(models[0].transform(x)) == pytest.approx(x, abs=1e-6)


def test_p_values_hold_when_folds_see_a_column_as_discrete(rng):
    x = rng.integers(0, 40, (3400, 6)).astype(float)
    # 40 bins hold each column's 40 values, but not the one more that a single row has.
    x[np.arange(6), np.arange(6)] = 40
    fitted = gauss_cli.fit(x[:400] / 100, "masked", steps=5, bins=40)
    assert np.ptp(np.quantile(fitted.p_values(x[400:] / 100), [0.1, 0.9])) > 0.7
    assert fitted.held_out_["log_density"] == pytest.approx(fitted.score(x[400:] / 100), abs=0.3)


@pytest.mark.filterwarnings("ignore")
def test_unseen_categories_are_not_anomalies_if_they_are_common(rng):
    frame = pd.DataFrame(rng.normal(size=(700, 2)), columns=["a", "b"])
    frame["code"] = [f"own {n}" if n % 5 == 0 else f"usual {n % 3}" for n in range(700)]
    model = gauss_cli.fit(frame[:300], "coupling", types={"code": "category"})
    p_values = model.p_values(frame[300::5])
    # A fifth of the rows are like these, so that is how low they rank.
    assert np.median(p_values) == pytest.approx(0.2, abs=0.03)
