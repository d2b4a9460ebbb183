"""`masked` from Python, on data frames."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import gauss_cli
from gauss_cli import MaskedGaussianizer
from tests.helpers import TOWNS, gauss, sales

pytestmark = pytest.mark.xdist_group("frames")


@pytest.fixture(scope="module")
def model():
    return gauss_cli.fit(sales(np.random.default_rng(1), 500), steps=150)


@pytest.fixture
def frame(rng):
    return sales(rng, 200).set_axis(range(1000, 1200))


def test_a_mixed_type_frame_round_trips_with_its_dtypes(model, frame):
    assert isinstance(model, MaskedGaussianizer)
    back = model.inverse_transform(model.transform(frame))
    expected = frame.drop(columns="order").reset_index(drop=True)
    pd.testing.assert_frame_equal(back, expected, check_dtype=False)
    assert [t.kind for t in back.dtypes] == [t.kind for t in expected.dtypes]


def test_commands_and_estimators_give_the_same_results(model, frame):
    model.save("m.h5")
    frame.to_csv("t.csv", index=False)
    for verb, method in [("apply", model.transform), ("score", model.score_samples)]:
        gauss(verb, "m.h5", "t.csv", "out.npy")
        assert method(frame) == pytest.approx(np.load("out.npy"))
    gauss("score", "m.h5", "t.csv", "out.csv", "--explain")
    explained = model.explain(frame)
    assert explained["odd_column"].tolist() == pd.read_csv("out.csv")["odd_column"].tolist()
    assert explained.index.equals(frame.index)


@pytest.mark.parametrize(
    "dtypes",
    [
        {},
        {"town": "category", "member": "boolean"},
        {"town": object, "member": object, "rating": float},
    ],
)
def test_fill_keeps_the_frames_index_and_columns(dtypes, model, frame):
    frame = frame.astype({"member": "boolean"} | dtypes)
    frame.loc[:1020, ["town", "member", "price", "day"]] = None
    before = frame.copy()
    filled = model.fill(frame)
    pd.testing.assert_frame_equal(frame, before)
    assert filled.notna().all(axis=None)
    assert (filled.dtypes == frame.dtypes).all()
    assert (filled.eq(frame) | frame.isna()).all(axis=None)
    assert (filled["town"].map(TOWNS) == filled["country"]).all()


def test_given_takes_values_of_any_type(model):
    given = {"member": False, "age": 30, "day": pd.Timestamp("2024-05-01"), "rating": None}
    drawn = model.sample(20, 0, given=given, as_frame=True)
    assert drawn.pop("rating").isna().all()
    assert all((drawn[name] == given[name]).all() for name in ["member", "age", "day"])
    with pytest.raises(ValueError, match="no training row has 'Oslo'"):
        model.sample(given={"town": "Oslo"})


def test_a_continuous_y_is_a_regression_target(frame):
    x = frame.drop(columns="price")
    y = frame["price"]
    model = gauss_cli.fit(frame, target="price", types={"rating": "category"}, steps=50)
    assert clone(model).fit(x, y).predict(x) == pytest.approx(model.predict(x))
    wide, narrow = (np.diff(model.predict_interval(x, level)) for level in (0.9, 0.5))
    assert (wide > narrow).all()
    with pytest.raises(ValueError, match="between 0 and 1"):
        model.predict_interval(x, 90)


def test_a_categorical_dtype_holds_categories_even_of_numbers(rng):
    frame = pd.DataFrame(
        {"zip": pd.Categorical(rng.choice([1010, 4020, 8010], 100)), "x": rng.random(100)}
    )
    model = gauss_cli.fit(frame, steps=5)
    assert set(model.sample(500, as_frame=True)["zip"].astype(int)) == {1010, 4020, 8010}
    assert model.fitted_.schema.columns[0].type == "category"
