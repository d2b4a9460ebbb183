"""The command, `gauss_cli.fit`, the estimator and the stage give one model."""

from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import gauss_cli
from gauss_cli import load
from gauss_cli.core.models.records import to_tree
from gauss_cli.experiment.stages.task import Task
from gauss_cli.methods import registry
from gauss_cli.storage import trees
from tests.helpers import gauss, scene, write_config

pytestmark = pytest.mark.usefixtures("without_figures", "rough_radii")
SEED = 5
SMALL = {
    "causal": {"steps": 10, "width": 8, "batch_pixels": 256},
    "coupling": {"steps": 20, "layers": 2},
    "divisive": {"steps": 20},
    "elastic": {"max_nodes": 1000, "max_adaptive_nodes": 200},
    "flow": {"max_layers": 2},
    "masked": {"steps": 20},
}
READING = {"categorical": "auto", "missing": "impute"}


@pytest.fixture
def frame(rng):
    """A constant column, a category, ties and NaN. As text, class 10 sorts before class 2."""
    kind = np.array([2, 10, 7])[np.arange(150) % 3]
    frame = pd.DataFrame({"a": rng.lognormal(kind / 5, 0.4).round(3), "fixed": 3})
    frame["shade"] = rng.choice(["dark", "light", "pale"], 150, p=[0.5, 0.3, 0.2])
    frame["b"] = (frame["a"] + rng.normal(size=150)).round(1)
    frame["kind"] = kind
    frame.loc[::11, "a"] = np.nan
    frame.loc[::13, "shade"] = None
    return frame


def four_ways(name, source, data, label, keys, config, stage_file):
    sections = {section: SMALL.get(section, {}) for section in registry.MODELS[name].options}
    options = {key: value for group in sections.values() for key, value in group.items()}
    # An experiment checks only the models that need it.
    options["checks"] = registry.MODELS[name].needs_checks
    settings = keys | options | ({"label": label} if label else {})
    flags = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    gauss("fit", source, "m.h5", "--model", name, "--seed", SEED, *flags)
    # A run has one random stream per purpose. Replace this model's by the stream of --seed.
    stream = np.random.default_rng(SEED)
    is_whitened = not registry.MODELS[name].learns_classes
    with patch.object(
        Task, "rng", lambda *_: stream if is_whitened else np.random.default_rng(SEED)
    ):
        gauss("run", write_config("c.yaml", holdout="none", **config, **sections), "--split", 0)
    x, y = (data.drop(columns=label), data[label]) if label else (data, None)
    return {
        "command": load("m.h5"),
        "function": gauss_cli.fit(data, name, label, seed=SEED, **keys, **options),
        "estimator": clone(load("m.h5")).fit(x, y),
        "stage": load(Path("results/c/split-000", stage_file), name),
    }


def assert_all_the_same(models, data):
    digests = {way: trees.digest(to_tree(model.model_)) for way, model in models.items()}
    assert digests == dict.fromkeys(models, digests["command"])
    for model in models.values():
        assert (model.transform(data) == models["command"].transform(data)).all()


@pytest.mark.parametrize("name", registry.names("classification"))
def test_all_front_ends_fit_the_same_labelled_model(name, frame):
    frame.to_csv("t.csv", index=False)
    datasets = {"t": {"path": "t.csv", "label": "kind"} | READING}
    config = {"experiment": "classification", "datasets": datasets, "transforms": [name]}
    models = four_ways(name, "t.csv", frame, "kind", READING, config, "elastic.h5")
    assert_all_the_same(models, frame)
    for model in models.values():
        by_class = pd.DataFrame(model.predict_proba(frame), columns=model.classes_)
        expected = models["command"].predict_proba(frame)
        assert (by_class[[10, 2, 7]].to_numpy() == expected).all()
    assert models["estimator"].classes_.tolist() == [2, 7, 10]


@pytest.mark.parametrize("name", registry.names("density"))
def test_all_front_ends_fit_the_same_unlabelled_model(name, frame):
    frame = frame.drop(columns="kind")
    frame.to_csv("t.csv", index=False)
    config = {"experiment": "density", "table": {"path": "t.csv"} | READING, "models": [name]}
    assert_all_the_same(four_ways(name, "t.csv", frame, None, READING, config, "fit-lp.h5"), frame)


@pytest.mark.parametrize("name", registry.names("patches"))
def test_all_front_ends_fit_the_same_patch_model(name, rng):
    x = scene(rng, 60).reshape(20, 3, 20, 3).swapaxes(1, 2).reshape(-1, 9)
    x[7] = 100
    np.save("x.npy", x)
    config = {"experiment": "patches", "vectors": {"train": "x.npy"}, "models": [name]}
    models = four_ways(name, "x.npy", x, None, {"remove_dc": True}, config, "fit-lp.h5")
    assert_all_the_same(models, x)


def test_different_seeds_give_different_models(frame):
    models = [gauss_cli.fit(frame, label="kind", seed=seed, steps=5) for seed in (0, 1)]
    with pytest.raises(AssertionError):
        assert_all_the_same(dict(zip(["command", "other"], models, strict=True)), frame)
