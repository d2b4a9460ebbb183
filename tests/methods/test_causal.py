import os
import signal
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from scipy import stats
from threadpoolctl import threadpool_limits

from gauss_cli import CausalGaussianizer
from gauss_cli.core.models.patch_shape import PatchShape, ac_basis
from gauss_cli.methods.causal.context import fit_context
from gauss_cli.methods.causal.model import Causal
from gauss_cli.methods.causal.network import Network
from gauss_cli.methods.causal.training import loss_gradients
from gauss_cli.storage import store, trees
from tests.helpers import (
    PATCHES,
    assert_gradient,
    gauss,
    numerical_jacobian,
    refusal,
    start,
    wait_until,
)

SMALL = {"steps": 200, "width": 16, "batch_pixels": 1024}


SHAPES = [(2, 2, 1), (3, 3, 1), (8, 8, 1), (2, 5, 1), (4, 3, 3), (2, 2, 7)]


def patches(rng, *sides, count=2000):
    """Smooth patches whose contrast varies. One side makes them grey squares."""
    noise = rng.normal(size=(count, *np.resize(sides, max(len(sides), 2)))).cumsum(1).cumsum(2)
    return noise.reshape(count, -1) * rng.lognormal(0, 1, (count, 1))


def untrained(rng, rows, *sides):
    """A model whose every weight is in play, so that any leak would show."""
    shape = PatchShape(*sides)
    context = fit_context(rows, shape)
    layers = Network.start(context.geometry(rows.dtype).inputs, 8, 2, rng).layers
    network = Network(tuple(layer + rng.normal(0, 0.05, layer.shape) for layer in layers))
    return Causal(context, network, np.zeros(shape.bands), np.eye(shape.bands))


@pytest.mark.parametrize("sides", SHAPES)
def test_a_numerical_jacobian_gives_the_score(sides, rng):
    rows = patches(rng, *sides)
    bands = sides[2]
    model = untrained(rng, rows, *sides)
    for row in rows[:3]:
        jacobian = numerical_jacobian(model.forward, row, 1e-7)
        normal = stats.norm.logpdf(model.forward(row[None])[0, bands:]).sum()
        expected = normal + np.linalg.slogdet(jacobian).logabsdet
        assert model.log_density(row[None])[0] == pytest.approx(expected, abs=1e-4)
        # The i-th output sees pixels 0 to i, and none after.
        assert not np.triu(jacobian, 1)[bands:].any()


@pytest.mark.parametrize("sides", [*SHAPES, (15, 15, 1)])
def test_round_trips(sides, rng):
    rows = patches(rng, *sides)
    model = untrained(rng, rows, *sides)
    x = np.vstack([rows[:10], 100 * rows[:2], np.ones(rows.shape[1])])
    assert np.abs(model.inverse(model.forward(x)) - x).max() < 1e-6
    assert model.log_density(rows[:50].astype("f4")) == pytest.approx(
        model.log_density(rows[:50]), abs=0.02
    )


@pytest.mark.parametrize("layer", range(6))
def test_the_gradient_matches_finite_differences(layer, rng):
    rows = patches(rng, 4)
    model = untrained(rng, rows, 4, 4)
    batch = rows[np.argsort(rows.std(axis=1))[:6]]
    layers = model.network.layers

    def loss(weights):
        network = Network((*layers[:layer], weights, *layers[layer + 1 :]))
        return -Causal(model.context, network, 0.0, 1.0).log_density(batch).sum()

    gradient = loss_gradients(model.context, model.network, batch)[layer]
    assert_gradient(loss, gradient, layers[layer], rng, step=1e-7, rtol=1e-4)


def test_on_gaussian_patches_it_nears_the_true_density_from_below(rng):
    places = np.indices((4, 4)).reshape(2, -1).T
    mixing = np.linalg.cholesky(0.7 ** np.linalg.norm(places[:, None] - places, axis=2)).T
    train, test = rng.normal(size=(2, 20_000, 16)) @ mixing
    axes = ac_basis(16)
    truth = stats.multivariate_normal(cov=axes.T @ mixing.T @ mixing @ axes).logpdf(test @ axes)
    model = CausalGaussianizer(**SMALL | {"steps": 400}).fit(train)
    assert truth.mean() - 0.2 < model.score(test) < truth.mean()
    assert model.transform(test[:2000])[:, 1:].var() == pytest.approx(1, abs=0.05)


def test_it_learns_contrast_and_no_result_depends_on_the_threads(rng):
    train = patches(rng, 4)
    test = patches(rng, 4)
    scores = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            model = CausalGaussianizer(**SMALL).fit(train)
            scores.append(model.score_samples(test))
    assert (scores[0] == scores[1]).all()
    spreads = [np.log(rows.std(axis=1)).std() for rows in (test, model.sample(1000, 0))]
    assert spreads[1] == pytest.approx(spreads[0], rel=0.2)


def test_a_killed_training_resumes_to_the_same_model(finished):
    words = ["fit-lp", PATCHES, "--split", 0, "--out", "results/patches", "--set", "models=causal"]
    words += ["--set", "causal={steps: 400, width: 8, batch_pixels: 256}"]
    process = start(*words, env=os.environ | {"GAUSS_CHECKPOINT_SECONDS": "0.05"})
    wait_until(lambda: list(Path("results/patches/.gauss").glob("split*checkpoint-????????")))
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert "Resuming from" in start(*words).communicate()[1]
    path = Path("results/patches/split-000/fit-lp.h5")
    resumed = trees.digest(store.read(path, "models/causal"))
    assert not list(Path("results/patches/.gauss").glob("split*checkpoint*"))
    gauss(*words, "--force")
    assert trees.digest(store.read(path, "models/causal")) == resumed


@pytest.mark.parametrize("change", [None, "seed", "data"])
def test_fit_resumes_only_from_the_same_seed_and_data(change, rng, monkeypatch):
    np.save("x.npy", patches(rng, 3))
    words = ["fit", "x.npy", "m.h5", "--model", "causal", "--set", "steps=3", "--set", "width=4"]
    monkeypatch.setenv("GAUSS_CHECKPOINT_SECONDS", "0")
    with monkeypatch.context() as broken:
        broken.setattr(
            "gauss_cli.fitting.saved.write", Mock(side_effect=OSError("The disk is full."))
        )
        gauss(*words, status=1)
    if change == "data":
        np.save("x.npy", patches(rng, 3))
    said = gauss(*words, "--seed", int(change == "seed")).stderr
    assert ("Resuming from" in said) == (change is None)


def test_rows_that_are_no_square_are_refused(rng):
    np.save("x.npy", rng.normal(size=(100, 6)))
    assert "need `--shape`" in refusal("fit", "x.npy", "m.h5", "--model", "causal")
