import os
import signal
from pathlib import Path

import pytest

from tests.helpers import (
    PATCHES,
    TABLES,
    gauss,
    refusal,
    rewritten,
    snapshot,
    start,
    table,
    wait_until,
)

pytestmark = pytest.mark.usefixtures("finished")
FEW = ["--set", "models=[cICA, dnICA]", "--set", "sweep.p=[]", "--set", "splits=1", "--out", "o"]


def test_a_killed_sweep_resumes_and_writes_one_page():
    words = ["run", PATCHES, *FEW, "--sweep", "patches.size=2,3"]
    process = start(*words)
    wait_until(Path("o/patches.size-3/split-000/patches.h5").exists)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    before = snapshot("o")
    text = gauss(*words).stdout
    assert not rewritten(before, "o") & before.keys()
    losses = table("o", "all").set_index(["patches.size", "model"])["all"]
    alone = table("o/patches.size-3", "all").set_index("model")["all"]
    assert losses[3].to_dict() == alone.to_dict()
    assert losses[2, "cICA"] != alone["cICA"]
    page = Path("o/report.html").read_text()
    assert page.count("<img") == 1
    assert "The result against patches.size" in page
    assert text.count("Lower ALL is better") == 1
    assert gauss(*words).stdout == text


def test_stages_independent_of_the_swept_key_are_computed_once():
    log = gauss("run", PATCHES, *FEW, "--sweep", "divisive.steps=5,20").stderr
    second = log.partition("Variant divisive.steps-20")[2]
    assert second.count("(copied)") == 2
    assert "(2 of 3 parts copied)" in second
    gauss("run", PATCHES, *FEW[:-1], "alone", "--set", "divisive.steps=20")
    assert table("alone", "all").equals(table("o/divisive.steps-20", "all"))


def test_two_keys_give_their_product_and_a_value_may_be_a_list():
    sweeps = ["--sweep", "seed=1,2", "--sweep", "transforms=[O],[O, power]"]
    plan = gauss("run", TABLES, *sweeps, "--dry-run").stdout
    assert plan.count("report\n") == 4
    assert not list(Path("results").glob("*sweep*"))
    gauss("run", TABLES, "--set", "splits=1", "--set", "transforms=O", *sweeps[:2], "--out", "o")
    assert table("o", "errors")["seed"].tolist() == [1] * 5 + [2] * 5
    assert Path("o/figures/comparison.pdf").exists()


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ("seed", "two values or more"),
        ("seed=1,1", "a value twice"),
        ("patches.sise=3,5", "Did you mean 'size'"),
        ("patches.size=3,500", "less than or equal to 64"),
        ("seed=" + ",".join(map(str, range(201))), "over the limit of 200"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_sweep_is_refused_before_any_work(sweep, message):
    assert message in refusal("run", PATCHES, "--sweep", sweep, "--out", "o")
    assert not Path("o").exists()
