"""The manual's commands and code run as they are printed, from the built wheel."""

import os
import re
import runpy
import tomllib
from pathlib import Path
from shlex import quote

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest

from gauss_cli.storage import store
from tests.helpers import (
    ROOT,
    bent_classes,
    gauss,
    refusal,
    sales,
    shell,
    states,
    table,
    write_inputs,
)

PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "results/README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """A folder with the wheel installed in it."""
    folder = tmp_path_factory.mktemp("wheel")
    shell(f"cd {quote(str(ROOT))} && python -m hatchling build -t wheel -d {quote(str(folder))}")
    shell(f"cd {quote(str(folder))} && python -m pip install --no-deps --no-index -t site *.whl")
    return folder / "site"


@pytest.fixture(autouse=True)
def from_the_wheel(wheel, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(wheel), prepend=os.pathsep)


def test_commands_come_from_the_wheel(wheel):
    assert shell("python -c 'import gauss_cli; print(gauss_cli.__file__)'").startswith(str(wheel))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_reference_is_current():
    generated = runpy.run_path(str(ROOT / "docs/generate_reference.py"))["reference"]()
    assert (ROOT / "docs/reference.md").read_text() == generated + "\n", "Run `make docs`."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_architectures_table_is_the_import_checks():
    rows = re.findall(r"^\| (`[^|]*) \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    layers = [" | ".join(re.findall(r"`(\w+)", row)) for row in rows]
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert layers == settings["tool"]["importlinter"]["contracts"][0]["layers"]


def write_damaged_image(rng):
    """noisy.png, and photo.png with scratches.png. Returns the clean pixels."""
    clean = iio.imread("images/scene0.png")
    iio.imwrite("noisy.png", (clean + rng.normal(0, 300, clean.shape)).clip(0).astype(np.uint16))
    iio.imwrite("photo.png", clean)
    iio.imwrite("scratches.png", np.eye(len(clean), dtype=bool))
    return clean.astype(float)


def with_short_training(script):
    """The default training of `pixelwise` would take seconds that show nothing more."""
    return script.replace("--model pixelwise", "--model pixelwise --set steps=20")


def test_the_readmes_commands(rng):
    write_inputs()
    clean = write_damaged_image(rng)
    script = "".join(blocks("../README.md", "sh")).replace("pip install .\n", "")
    shell("exec 2> said.txt\n" + with_short_training(script))
    types, _, _ = blocks("../README.md", "text")[0].partition("Checked")
    assert types in Path("said.txt").read_text()
    assert np.mean(pd.read_csv("synthetic.csv")["town"] == "Graz") > 0.98
    assert (iio.imread("clean.png") - clean).std() < 0.7 * 300
    assert "exists already" in refusal("example", "shop.csv")


def test_the_classification_examples_of_the_tables_page(rng):
    bent_classes(rng, 160, features=4).to_csv("samples.csv", index=False)
    *_, deploy, ask = blocks("tables.md", "sh")
    assert re.search(
        r"On mine, coupling( helps| harms| makes no difference|'s effect is)",
        " ".join(shell(ask).split()),
    )
    shell(deploy)
    predicted = pd.read_csv("predicted.csv")
    assert (predicted["predicted"] == predicted["kind"]).mean() > 0.8


def test_the_mixed_type_examples_of_the_tables_page(rng):
    sales(rng, 150).to_csv("shop.csv", index=False)
    shell("".join(blocks("tables.md", "sh")[:2]))
    given, back, filled = (pd.read_csv(f"{name}.csv") for name in ("shop", "back", "filled"))
    pd.testing.assert_frame_equal(back, given)
    assert given.isna().any(axis=None)
    assert filled.notna().all(axis=None)
    assert set(pd.read_csv("synthetic.csv")["country"]) == {"Austria"}


def test_the_examples_of_the_images_page(rng):
    write_inputs()
    write_damaged_image(rng)
    shell(with_short_training("".join(blocks("images.md", "sh"))))
    assert np.array_equal(iio.imread("back.png"), iio.imread("photo.png"))
    test = store.read(Path("results/scenes/split-000/patches.h5"), "test")
    assert np.load("patches.npy") == pytest.approx(test, abs=1e-9)


def test_the_makefile_example_and_the_python_examples():
    Path("mine.yaml").write_text(gauss("init", "quick").stdout)
    Path("Makefile").write_text(*blocks("cluster.md", "make"))
    shell("make -j4")
    assert set(states("mine.yaml").values()) == {"done"}
    assert "gauss" not in shell("make -j4")
    Path("mine.yaml").touch()
    shell("make -j4 && make --question")

    Path("results/mine").rename("results/quick")
    Path("examples.py").write_text("".join(blocks("python.md", "python")))
    printed, _, redundancies = shell("python examples.py").partition("redundancy")
    accuracy, *synthetic, round_trip_error, filters, _ = printed.splitlines()
    assert filters.startswith("(")
    assert "cICA" in redundancies
    assert sum(line[:1].isdigit() for line in synthetic) == 3
    assert float(accuracy) > 0.95
    assert float(round_trip_error) < 1e-9


def test_the_job_script_and_the_sweep():
    sweep, job = blocks("cluster.md", "sh")
    Path("job.sh").write_text(job)
    shell("for n in 0 1; do PBS_O_WORKDIR=. PBS_ARRAY_INDEX=$n sh job.sh & done; wait")
    gauss("report", "quick")
    shell(sweep)
    assert set(table("results/sizes", "all")["patches.size"]) == {5, 7}


def test_the_slurm_section_is_valid():
    Path("mine.yaml").write_text(gauss("init", "quick").stdout + blocks("cluster.md", "yaml")[0])
    assert "whiten of split 1: missing" in gauss("run", "mine.yaml", "--dry-run").stdout


def test_the_examples_of_the_information_page():
    Path("examples.py").write_text("".join(blocks("information.md", "python")))
    printed = shell("python examples.py\n" + "".join(blocks("information.md", "sh")))
    shown = "".join(blocks("information.md", "text"))
    for estimate in re.findall(r"^I\(.*? = \d\.\d", shown, re.MULTILINE):
        assert estimate in printed
    assert "highest at lag 3" in Path("lags.html").read_text()
    before, after = map(float, re.findall(r"I\(1; 2\) = ([\d.]+) bits", printed))
    assert before > 0.1
    assert after < before / 3
