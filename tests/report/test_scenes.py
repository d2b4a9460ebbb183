"""Images as the unit of evidence, and what a sweep says has changed."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gauss_cli.report.summary import Evidence
from gauss_cli.storage import store
from tests.helpers import PATCHES, TABLES, gauss, in_one_line, refusal, table, write_inputs

SMALL = [PATCHES, "--set=models=[SYM, cHAD, cICA]", "--set=sweep.p=[]", "--out", "o"]


def test_each_image_is_tested_once_and_intervals_are_over_images():
    write_inputs()
    said = gauss("run", *SMALL, "--set=holdout=image-folds", "--set=splits=3").stdout
    facts = [store.read(path, "about") for path in Path("o").glob("*/patches.h5")]
    names = [f"scene{number}.png" for number in range(4)]
    assert sorted(name for each in facts for name in each["held_out"]) == names
    images = table("o", "images")
    means = table("o", "all").set_index("model")["all"]
    assert list(images) == ["image", "model", "all", "patches"]
    for name, rows in images.groupby("model"):
        assert rows["image"].tolist() == names
        assert sorted(rows["patches"]) == [500, 500, 1000, 1000]
        assert np.average(rows["all"], weights=rows["patches"]) == pytest.approx(means[name])
    assert "paired over 4 images" in in_one_line(said)
    assert Path("o/figures/images.png").exists()

    gauss("run", *SMALL, "--set=holdout=image-folds", "--set=splits=4")
    losses = table("o", "images").pivot(index="image", columns="model", values="all")
    test = stats.ttest_rel(losses["cICA"], losses["cHAD"])
    (row,) = table("o", "significance").itertuples()
    assert (row.baseline, row.p_value) == ("cHAD", pytest.approx(test.pvalue, rel=1e-4))
    assert "too few for 5 folds" in refusal(
        "run", *SMALL, "--set=holdout=image-folds", "--set=splits=5"
    )


def test_a_report_says_when_splits_shared_their_test_images():
    write_inputs()
    said = gauss(
        "run", *SMALL, "--set=holdout=images", "--set=splits=5", "--set=models=[SYM]"
    ).stdout
    assert "The splits shared test images: their 5 tests are of" in in_one_line(said)


def test_the_interval_over_images_covers_the_true_difference(rng):
    """Each scene has its own contrast. A Laplace law and a Gaussian are fitted to the others."""

    def trial():
        scenes = rng.standard_t(8, (10, 400)) * rng.lognormal(0, 0.2, (10, 1))
        losses = np.empty((2, 10))
        patches = np.empty(10)
        for tests in np.array_split(rng.permutation(10), 4):
            train = np.delete(scenes, tests, axis=0)
            test = scenes[tests, : 800 // len(tests)]
            laws = stats.laplace(scale=np.abs(train).mean()), stats.norm(scale=train.std())
            losses[:, tests] = [-law.logpdf(test).mean(axis=1) for law in laws]
            patches[tests] = test.shape[1]
        first, second = (Evidence(pd.Series(rows), weights=pd.Series(patches)) for rows in losses)
        return first.minus(second)

    tests = [trial() for _ in range(200)]
    # Each trial is unbiased for the mean over new scenes, so together they give the truth.
    truth = np.mean([test.mean for test in tests])
    assert 0.9 <= np.mean([abs(test.mean - truth) <= test.margin for test in tests]) <= 0.99


def test_a_sweep_gives_paired_changes_from_its_first_value():
    write_inputs()
    said = gauss("run", *SMALL, "--set=splits=3", "--sweep", "lp.p=2,1").stdout
    first, second = (
        [
            store.read(path, "scores/SYM")["test"]
            for path in sorted(Path("o", run).glob("*/fit-lp.h5"))
        ]
        for run in ("lp.p-2", "lp.p-1")
    )
    row = table("o", "changes").set_index("model").loc["SYM"]
    ends = row["difference"] + np.array([-1, 1]) * row["difference_ci95"]
    assert ends == pytest.approx(np.array(stats.ttest_rel(second, first).confidence_interval()))
    assert "From lp.p-2, lp.p-1 changes SYM by -" in in_one_line(said)

    gauss("run", TABLES, "--set=transforms=[O]", "--sweep", "seed=0,1", "--out", "t")
    assert list(table("t", "changes"))[:6] == [
        "run",
        "seed",
        "dataset",
        "transform",
        "classifier",
        "difference",
    ]
