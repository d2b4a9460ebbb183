import re
import shutil
import subprocess
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gauss_cli.report.summary import paired
from gauss_cli.storage import store
from tests.helpers import PATCHES, bent_classes, gauss, refusal, table, write_config

AWKWARD = ["<b>", "=1+1", "a/b", "50%_x", "$x$", r"[\bad]{ & #|^~ $\frac$"]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A run in which data sets, classes and features all have such names."""
    folder = tmp_path_factory.mktemp("awkward")
    frame = bent_classes(np.random.default_rng(0), 180).drop(columns="id")
    frame.columns = [AWKWARD[5], AWKWARD[4], "kind"]
    frame.assign(kind=np.resize(AWKWARD, 180)).to_csv(folder / "t.csv", index=False)
    datasets = {name: {"path": str(folder / "t.csv")} for name in AWKWARD}
    keys = {"splits": 1, "datasets": datasets, "transforms": ["O", "flow"], "note": "<script>"}
    gauss(
        "run",
        write_config(folder / "c.yaml", experiment="classification", **keys),
        "--out",
        folder / "out",
    )
    return folder / "out"


@pytest.mark.xdist_group("awkward")
def test_special_characters_in_names_are_escaped(awkward):
    page = (awkward / "report.html").read_text()
    assert "<b>" not in page
    assert "<script>" not in page
    assert all(f"Test error in % on {escape(name)}" in page for name in AWKWARD)
    assert list(table(awkward, "errors")["dataset"].unique()) == ["<b>", "'=1+1", *AWKWARD[2:]]
    assert r"| \<b\> |" in (awkward / "tables/gaussianity.md").read_text()
    assert r"50\%\_x" in (awkward / "tables/errors.tex").read_text()
    assert len(list(awkward.glob("figures/classes-*.pdf"))) == len(AWKWARD)
    (facts, *_) = store.read(awkward / "split-000/elastic.h5", "index")["datasets"]
    assert sorted(facts["classes"]) == sorted(AWKWARD)
    gauss(
        "apply",
        awkward / "split-000/elastic.h5",
        awkward.parent / "t.csv",
        "z.csv",
        "--model",
        "a/b/flow",
    )
    assert pd.read_csv("z.csv")["kind"][:6].tolist() == AWKWARD


@pytest.mark.xdist_group("awkward")
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_tables_compile(awkward, finished):
    paths = [*awkward.glob("tables/**/*.tex"), *Path("results").glob("*/tables/**/*.tex")]
    floats = (awkward / "tables/errors.tex").read_text()
    assert len(set(re.findall(r"\\label\{tab:[\w-]+\}", floats))) == len(AWKWARD)
    assert Path("results/patches/tables/tabular/all.tex").read_text().startswith(r"\begin{tabular}")
    body = "\\clearpage\n".join(path.read_text() for path in paths)
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    Path("all.tex").write_text(preamble + body + r"\end{document}")
    done = subprocess.run(["pdflatex", "-halt-on-error", "all.tex"], capture_output=True)
    assert done.returncode == 0, done.stdout[-800:]
    assert len(paths) == 35, done.stdout[-800:]


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        ("patches", ["filters", "gain", "images", "redundancy", "samples", "sweep"]),
        ("tables", ["classes-mine", "confusion-calibration-mine", "fields-mine"]),
    ],
)
@pytest.mark.figures
def test_the_html_page_is_self_contained(finished, name, figures):
    folder = Path("results", name)
    (folder / "report.html").unlink()
    gauss("report", folder)
    page = (folder / "report.html").read_text()
    assert all(
        link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page)
    )
    assert page.count("<img") == page.count("<figcaption>") == len(figures)
    assert page.index("What was found") < page.index("<table>") < page.index("<img")
    assert re.search(r"scikit-learn [\w.]+\.\s", page)
    pdf = (folder / f"figures/{figures[0]}.pdf").read_bytes()
    assert b"/Type3" not in pdf
    assert b"/FontFile2" in pdf
    for suffix in ("png", "pdf"):
        assert sorted(path.stem for path in folder.glob(f"figures/*.{suffix}")) == figures


def test_the_significance_test_matches_scipy(finished, rng):
    scores = [store.read(path, "scores") for path in Path("results/patches").glob("*/fit-lp.h5")]
    expected = stats.ttest_rel(*([s[name]["test"] for s in scores] for name in ("cICA", "cSYM")))
    row = table("results/patches", "significance").iloc[0]
    assert (row["t"], row["p_value"]) == pytest.approx((expected.statistic, expected.pvalue))
    differences = rng.normal(size=9)
    interval = stats.ttest_1samp(differences, 0).confidence_interval()
    assert paired(differences).margin == pytest.approx((interval.high - interval.low) / 2)


def test_the_sweep_has_the_bases_coincide_at_p_2(finished):
    losses = store.read(Path("results/patches/split-000/sweep-p.h5"), "losses")
    for prefix in ("", "c"):
        at_one, at_two = np.array([losses[prefix + basis] for basis in ("HAD", "SYM", "ICA")]).T
        assert np.ptp(at_two) < 1e-5 < 1e-3 < np.ptp(at_one)


def test_runs_are_stacked_with_the_settings_that_differ(finished):
    gauss("run", PATCHES, "--set", "patches.size=5", "--set", "models=[cICA]", "--out", "five")
    text = gauss("report", "results/patches", "five", "--out", "both").stdout
    both = table("both", "all")
    assert list(both.columns[:3]) == ["run", "patches.size", "model"]
    assert both["patches.size"].tolist() == [3] * 10 + [5] * 2
    assert both["all"].tolist() == [
        *table("results/patches", "all")["all"],
        *table("five", "all")["all"],
    ]
    assert "differ in patches.size" in text
    assert "one kind of experiment" in refusal("report", "five", "results/tables", "--out", "both")
    assert "run's own folder" in refusal("report", "five", "results/patches", "--out", "five")
    assert "--out" in refusal("report", "five", "results/patches")


def test_classification_runs_are_stacked(finished):
    gauss("run", "tables.yaml", "--set", "transforms=[O]", "--set", "seed=1", "--out", "plain")
    gauss("report", "results/tables", "plain", "--out", "both")
    assert table("both", "errors")["seed"].tolist() == [0] * 30 + [1] * 5


def test_figures_follow_the_order_of_the_config():
    datasets = {"wine": {"builtin": "wine"}, "iris": {"builtin": "iris"}}
    keys = {"splits": 1, "datasets": datasets, "transforms": ["O"], "classifiers": ["L"]}
    gauss("run", write_config("c.yaml", experiment="classification", **keys))
    page = Path("results/c/report.html").read_text()
    assert re.findall(r'alt="The classes of (\w+)"', page) == ["wine", "iris"]
