"""Gaussian outputs, maps by contrast, and pictures of samples."""

import numpy as np
import PIL.Image
import pytest
from scipy import stats

from gauss_cli.methods import registry
from tests.helpers import gauss, refusal, scene, write_config

SMALL = {"causal": ["steps=10", "width=8"], "dnICA": ["steps=50"]}


def fit(name, rng):
    np.save("x.npy", scene(rng, 150).reshape(50, 3, 50, 3).swapaxes(1, 2).reshape(-1, 9))
    flags = [f"--set={each}" for each in ["remove_dc=true", *SMALL.get(name, [])]]
    gauss("fit", "x.npy", "m.h5", "--model", name, *flags)


@pytest.mark.parametrize("name", registry.names("patches"))
def test_gaussian_outputs_are_standard_normal_and_invert(name, rng, rough_radii):
    fit(name, rng)
    gauss("sample", "m.h5", "s.npy", "--count", 5000)
    gauss("apply", "m.h5", "s.npy", "z.npy", "--gaussian")
    z = np.load("z.npy")
    assert stats.kstest(z, "norm").pvalue.min() > 1e-4
    assert stats.kstest((z**2).sum(axis=1), stats.chi2(9).cdf).pvalue > 1e-3
    assert np.abs(np.cov(z.T) - np.eye(9)).max() < 0.08

    x = np.load("x.npy")
    x = np.vstack([x, x[:20] + 30 * x.std() * rng.normal(size=(20, 9))])
    np.save("x.npy", x)
    gauss("apply", "m.h5", "x.npy", "z.npy", "--gaussian")
    gauss("apply", "m.h5", "z.npy", "back.npy", "--gaussian", "--inverse")
    assert np.abs(np.load("back.npy") - x).max() <= 1e-6


def test_png_samples_and_gaussian_output_need_a_patch_model(rng):
    fit("cSYM", rng)
    gauss("sample", "m.h5", "s.png", "--count", 10)
    assert PIL.Image.open("s.png").size == (16, 12)
    gauss("fit", "x.npy", "m.h5", "--set=steps=1", "--set=checks=false")
    assert "must be a file that ends in" in refusal("sample", "m.h5", "s.png")
    assert "for the models of patches" in refusal("apply", "m.h5", "x.npy", "z.npy", "--gaussian")


def test_a_contrast_adjusted_map_finds_a_texture_that_the_raw_map_misses(rng):
    image = scene(rng, 200)
    np.save("scene.npy", image)
    keys = {"images": {"paths": ["scene.npy"], "standardize": False}, "models": ["cSYM"]}
    keys |= {"patches": {"size": 5, "train": 5000}, "holdout": "none"}
    gauss("run", write_config("c.yaml", experiment="patches", **keys), "--split", 0)
    # The noise is faint, and so the plain map takes it for likely.
    image[80:120, 80:120] = 100 + 0.05 * rng.normal(size=(40, 40))
    np.save("new.npy", image)
    words = ["score", "results/c/split-000/fit-lp.h5", "new.npy", "--image"]
    lowest = []
    for flags in ([], ["--by-contrast"]):
        gauss(*words, "map.npy", *flags)
        scores = np.load("map.npy")
        lowest.append(np.mean(scores[80:116, 80:116] < np.quantile(scores, 0.1)))
    assert lowest[0] < 0.2
    assert lowest[1] > 0.9
    assert (scores[:70].mean(), scores[:70].std()) == pytest.approx((0, 1), abs=0.15)
    gauss(*words, "map.png")
    assert PIL.Image.open("map.png").size == (196 + 77, 196)
