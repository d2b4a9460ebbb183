"""A data frame's columns are read by their dtypes, and come back in them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline

import gauss_cli
from gauss_cli import CouplingGaussianizer, GaussianizingClassifier, MaskedGaussianizer

ROWS = 120


def masked():
    return MaskedGaussianizer(steps=5)


@pytest.fixture
def frame(rng):
    return pd.DataFrame({"a": rng.normal(size=ROWS), "b": rng.normal(size=ROWS)})


@pytest.fixture
def times(rng):
    seconds = pd.to_timedelta(rng.integers(3 * 10**7, size=ROWS), "s")
    return pd.Series(pd.Timestamp("2024-01-01") + seconds)


@pytest.mark.parametrize("name", ["class", "target"])
def test_an_unnamed_y_does_not_take_a_features_name(name, frame):
    y = frame.b.to_numpy() if name == "target" else np.where(frame.b > 0, "up", "down")
    X = frame[["a"]].rename(columns={"a": name})
    model = masked().fit(X, y)
    drawn = model.sample(50, 0, as_frame=True)
    assert list(drawn) == [name, f"gauss_{name}"]
    assert drawn[name].between(frame.a.min(), frame.a.max()).all()
    assert model.fill(X).equals(X)


def test_the_classifier_saves_checks_and_gives_p_values(frame):
    y = frame.a > 0
    model = GaussianizingClassifier(CouplingGaussianizer(steps=5)).fit(frame, y)
    assert model.p_values(frame + 50).max() < 0.02
    assert model.check(frame)["rows"] == ROWS
    model.save("model.h5")
    assert gauss_cli.load("model.h5").predict_proba(frame) == pytest.approx(
        model.predict_proba(frame)
    )


def test_a_categorical_dtype_of_numbers_is_treated_as_categories(frame, rng):
    X = frame.assign(size=pd.Categorical(rng.choice([10, 20, 30], ROWS, p=[0.6, 0.3, 0.1])))
    names = CouplingGaussianizer(steps=5, checks=False).fit(X).get_feature_names_out()
    assert names.tolist() == ["a", "b", "size=20", "size=30"]


@pytest.mark.parametrize("model", [masked(), CouplingGaussianizer(steps=5, checks=False)])
def test_dates_give_the_same_result_at_any_datetime_resolution(model, times):
    X = times.dt.as_unit("us").to_frame("seen")
    z = model.fit_transform(X)
    assert np.abs(z).max() < 5
    assert model.transform(X.astype("datetime64[ns]")).tolist() == z.tolist()


@pytest.mark.parametrize("zone", ["Europe/Vienna", "UTC", "America/St_Johns"])
def test_times_come_back_with_their_zone(zone, frame, times):
    X = frame.assign(seen=times.dt.tz_localize("UTC").dt.tz_convert(zone))
    model = masked().fit(X)
    back = model.inverse_transform(model.transform(X)).seen
    assert back.tolist() == X.seen.tolist()
    assert str(back.dt.tz) == zone
    assert str(model.sample(5, 0, as_frame=True).seen.dt.tz) == zone


def test_fill_keeps_every_dtype(frame, times, rng):
    X = frame.assign(
        stay=times - times.min(),
        month=times.dt.to_period("M"),
        band=pd.cut(frame.a, 3),
        seen=times.dt.tz_localize("Asia/Tokyo"),
        hour=times.dt.time,
        day=times.dt.date,
        rare=pd.arrays.SparseArray(np.where(rng.random(ROWS) < 0.7, 0, frame.b), fill_value=0),
        count=pd.array(rng.integers(5, size=ROWS), "Int8"),
        small=frame.a.round(1).astype("float32"),
    )
    gappy = X.apply(lambda column: column.mask(rng.random(ROWS) < 0.2))
    assert gappy.dtypes.equals(X.dtypes)
    filled = gauss_cli.fit(gappy, steps=5).fill(gappy)
    assert filled.dtypes.to_dict() == X.dtypes.to_dict()
    for name in X:
        is_known = np.asarray(gappy[name].notna())
        assert filled[name].notna().all()
        assert filled[name][is_known].tolist() == X[name][is_known].tolist()


def test_float32_arrays_score_like_their_decimal_values(rng):
    x = (rng.integers(1, 20, (ROWS, 2)) * 0.35).round(2)
    scores = masked().fit(x).score_samples(x)
    assert masked().fit(x.astype("f4")).score_samples(x).tolist() == scores.tolist()
    assert masked().fit(x).score_samples(x.astype("f4")).tolist() == scores.tolist()


def test_output_feature_names_skip_an_id_column(frame):
    X = frame.assign(patient_id=np.arange(ROWS) * 7)[["patient_id", "a", "b"]]
    columns = ColumnTransformer([("g", masked(), list(X))], verbose_feature_names_out=False)
    for model in (columns, make_pipeline(masked())):
        assert list(model.set_output(transform="pandas").fit_transform(X)) == ["a", "b"]
        assert model.get_feature_names_out().tolist() == ["a", "b"]
