"""The README's figures are those of results/reference, and a user can compare with them."""

import runpy
import shutil
from pathlib import Path

import pandas as pd

from gauss_cli.methods.lp.spec import PAPER_MODELS
from gauss_cli.report.published import published
from tests.helpers import ROOT, table

REFERENCE = ROOT / "results/reference"
README = (ROOT / "README.md").read_text()


def line(*cells):
    return f"| {' | '.join(cells)} |\n"


def test_the_first_papers_table():
    ours = table(REFERENCE / "photos", "all").set_index("model")["percent"]
    theirs = published("sinz-bethge-2008")["percent"]
    expected = line("Ours, on six photographs", *(f"{ours[name]:.1f}" for name in PAPER_MODELS))
    expected += line(
        "The paper's, on its own scenes", *(f"{theirs[name][0]:.1f}" for name in PAPER_MODELS)
    )
    assert line(*PAPER_MODELS) in README
    assert expected in README


def test_the_second_papers_table():
    errors = table(REFERENCE / "elastic", "errors").query("classifier == 'nL'")
    ours = errors.set_index(["dataset", "transform"])["error"]
    for dataset, theirs in published("condurache-mertins-2013")["errors"].items():
        cells = [f"{ours[dataset, name]:.2f} ({theirs[name]['nL']})" for name in ("O", "G", "accG")]
        assert line(f"`{dataset}`", *cells) in README


def test_the_reference_stays_small():
    assert sum(path.stat().st_size for path in REFERENCE.rglob("*")) < 2_000_000


def test_the_comparison_gives_the_largest_differences():
    shutil.copytree(REFERENCE, "mine")
    for name, column, change in [
        ("photos/tables/all.csv", "all", -0.0123),
        ("elastic/tables/errors.csv", "error", 0.5),
    ]:
        frame = pd.read_csv(Path("mine", name))
        frame.loc[3, column] += change
        frame[::-1].to_csv(Path("mine", name), index=False)
    said = runpy.run_path(str(ROOT / "results/compare.py"))["comparison"](Path("mine"))
    assert "within 0.0123 bits" in said
    assert "within 0.50 points" in said
