"""Benchmarks of `causal` on BSDS300."""

import warnings
from functools import cache
from pathlib import Path
from time import process_time

import numpy as np
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from benchmarks.measure import DATA, GAUSS, cost_of, medians, show, timed
from gauss_cli import CausalGaussianizer
from gauss_cli.core.models.patch_shape import PatchShape, ac_basis
from gauss_cli.core.numerics import Array
from gauss_cli.methods.causal.model import BLOCK_PIXELS
from gauss_cli.methods.causal.spec import CausalOptions
from gauss_cli.methods.causal.training import SHARD_PIXELS, CausalTrainer
from gauss_cli.storage import store

# From our nats to the benchmark's.
OFFSET = np.log(8)
MIXTURE_ROWS = 60_000
MIXTURE_ITERATIONS = 20


@cache
def patches(holdout: str) -> tuple[Array, Array]:
    """Training patches, and those of the validation or the test images."""
    settings = [
        f"images.paths={DATA}/bsds300/train/*.jpg",
        f"images.test_paths={DATA}/bsds300/test/*.jpg",
        f"holdout={holdout}",
        "patches.train=300000",
        "patches.test=50000",
    ]
    flags = [word for setting in settings for word in ("--set", setting)]
    cost_of(*GAUSS, "extract-patches", "bsds300", *flags, "--out", holdout)
    path = Path(holdout, "split-000/patches.h5")
    return store.read(path, "train"), store.read(path, "test")


def _products(layers: tuple[Array, ...], pixels: int, block: int, with_gradient: bool) -> float:
    """The time of the layers' bare float32 products, on this many pixels."""
    pairs = [(layer, np.ones((layer.shape[1], block), "f4")) for layer in layers]

    def multiply() -> None:
        for _ in range(pixels // block):
            for number, (layer, inputs) in enumerate(pairs):
                outputs = layer @ inputs
                if with_gradient:
                    outputs @ inputs.T
                if with_gradient and number:
                    layer.T @ outputs

    return timed(multiply)[0]


def step_and_score() -> None:
    """A step and the scoring against their matrix products; two cores; the inverse."""
    train, test = patches("validation")
    options = CausalOptions()
    steps = 100
    trainer = CausalTrainer(train, PatchShape(8, 8), options, np.random.default_rng(0))
    layers = trainer.network.layers
    pixels = 63 * options.batch_pixels // 64 * steps
    for _ in range(100):
        trainer.step()
    ours, bare = medians(
        3,
        lambda: sum(timed(trainer.step)[0] for _ in range(steps)),
        lambda: _products(layers, pixels, SHARD_PIXELS, with_gradient=True),
    )
    show("a step / its products", f"{ours / bare:.2f}")

    seconds = {}
    for threads in (1, 2):
        with threadpool_limits(threads):
            seconds[threads], estimator = timed(CausalGaussianizer(steps=1000).fit, train)
    show(
        "1,000 steps, one core / two",
        f"{seconds[1]:.1f} s / {seconds[2]:.1f} s = {seconds[1] / seconds[2]:.2f}",
    )

    model = estimator.model_
    rows = test[:10_000]
    ours, bare = medians(
        3,
        lambda: timed(model.log_density, rows)[0],
        lambda: _products(layers, 63 * len(rows), BLOCK_PIXELS, with_gradient=False),
    )
    show("scoring / its products", f"{ours / bare:.2f}")
    forward, z = timed(model.forward, rows[:4000])
    inverse, back = timed(model.inverse, z)
    show(
        "inverse / forward",
        f"{inverse / forward:.1f}  round trip {np.abs(back - rows[:4000]).max():.0e}",
    )


def against_mixtures() -> None:
    """The best GaussianMixture on validation patches, and causal in no more CPU time than it."""
    warnings.simplefilter("ignore")
    (train, validation) = patches("validation")
    (_, test) = patches("images")
    axes = ac_basis(64)
    fits = []
    rows = np.random.default_rng(0).permutation(train)[:MIXTURE_ROWS] @ axes
    for size, ridge in [(8, 1e-6), (8, 1e-8), (16, 1e-8), (32, 1e-8)]:
        mixture = GaussianMixture(
            size, reg_covar=ridge, max_iter=MIXTURE_ITERATIONS, random_state=0
        )
        start = process_time()
        mixture.fit(rows)
        fits.append((process_time() - start, mixture.score(validation @ axes) + OFFSET, mixture))
        show(
            f"{size} components, reg_covar {ridge:g}",
            "{:.0f} s  validation {:.2f}".format(*fits[-1]),
        )
    seconds, _, best = max(fits, key=lambda fit: fit[1])
    show("the best mixture", f"{seconds:.0f} s  test {best.score(test @ axes) + OFFSET:.2f}")

    pace = timed(CausalGaussianizer(steps=100).fit, train)[0] / 100
    start = process_time()
    model = CausalGaussianizer(steps=int(seconds / pace)).fit(train)
    spent = process_time() - start
    show(
        f"causal, {model.steps} steps",
        f"{spent:.0f} s  test {model.model_.log_density(test).mean() + OFFSET:.2f}",
    )
