"""The contract that every model keeps, and what a new model gets for free."""

import ast
import json
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsClassifier

import gauss_cli
from gauss_cli import CouplingGaussianizer, check_model, load
from gauss_cli.core.models.compose import Affine, FlowDensity, GaussianClasses
from gauss_cli.methods import registry
from gauss_cli.methods.classifiers.registry import CLASSIFIERS
from gauss_cli.methods.spec import Takes
from gauss_cli.report import drawing
from gauss_cli.storage import store
from gauss_cli.tables.builtin import moons
from tests.helpers import PATCHES, ROOT, TABLES, fitted_model, gauss, refusal, table

SMALL = {
    "causal": {"steps": 30, "width": 8, "batch_pixels": 256},
    "coupling": {"steps": 60, "layers": 3},
    "divisive": {"steps": 50},
    "flow": {"max_layers": 3},
    "masked": {"steps": 100},
}
METHODS = {"apply": "forward", "invert": "inverse", "score": "log_density", "sample": "sample"}


@pytest.mark.parametrize(
    "name", [n for n, s in registry.MODELS.items() if s.takes is not Takes.IMAGES]
)
def test_every_model_passes_check_model_and_supports_what_its_spec_says(name, rng):
    entry = registry.MODELS[name]
    is_square = entry.takes is Takes.PATCHES
    if not entry.learns_classes:
        width = 4 if is_square else 2
        x = stats.multivariate_t(shape=np.eye(width) + 1, df=6).rvs(1000, random_state=rng)
        model = fitted_model(name, x, **SMALL)
    else:
        x, labels = moons(rng, 300)
        model = fitted_model(name, x, labels, **SMALL)
    passed = set(check_model(model, x))
    assert {verb for verb, method in METHODS.items() if hasattr(model, method)} == (
        set(METHODS) if entry.is_invertible else {"apply"}
    )
    expected = {"save and load", "tails"}
    if entry.is_invertible:
        expected |= (
            {"round trip"} if entry.takes is Takes.CELLS else {"round trip", "log-determinant"}
        )
    if entry.is_invertible and not is_square:
        expected |= {"integral", "samples"}
    assert passed == expected


class WrongInverse(Affine):
    def inverse(self, z):
        return 1.01 * super().inverse(z)


class WrongVolume(Affine):
    def forward_with_log_det(self, x):
        return self.forward(x), np.zeros(len(x))


class WrongSamples(GaussianClasses):
    def sample(self, count, rng):
        return 1.5 * super().sample(count, rng)


class Overflowing:
    def forward(self, x):
        return np.where(np.abs(x) > 50, np.inf, x)


STANDARD = np.ones(1), np.zeros((1, 2)), np.eye(2)[None]
DOUBLING = np.zeros(2), 2 * np.eye(2)


@pytest.mark.parametrize(
    ("model", "check"),
    [
        (WrongInverse(*DOUBLING), "round trip"),
        (WrongVolume(*DOUBLING), "log-determinant"),
        (FlowDensity(WrongVolume(*DOUBLING), GaussianClasses(*STANDARD)), "integral"),
        (WrongSamples(*STANDARD), "samples"),
        (Overflowing(), "tails"),
    ],
)
def test_check_model_detects_each_kind_of_defect(model, check, rng):
    with pytest.raises(AssertionError, match=f"^{check}:"):
        check_model(model, rng.normal(size=(200, 2)))


def test_check_model_accepts_estimators(rng):
    x, _ = moons(rng, 200)
    assert "samples" in check_model(GaussianMixture(3, random_state=0).fit(x), x)
    assert "log-determinant" in check_model(CouplingGaussianizer(steps=20, jitter=0.3).fit(x), x)


@pytest.fixture
def toys():
    with patch.dict(registry.MODELS), patch.dict(CLASSIFIERS):
        registry.MODELS.register("tests.toys.model")
        CLASSIFIERS.register("tests.toys.classifier")
        yield


@pytest.fixture
def drawn(monkeypatch):
    """The titles of all panels that the report draws."""
    titles = []
    savefig = drawing.Figure.savefig

    def watch(figure, *arguments, **keywords):
        titles.extend(axes.get_title() or axes.get_title("left") for axes in figure.axes)
        savefig(figure, *arguments, **keywords)

    monkeypatch.setattr(drawing.Figure, "savefig", watch)
    return titles


@pytest.mark.figures
def test_a_new_density_needs_its_folder_and_one_line(finished, toys, drawn):
    gauss("run", PATCHES, "--set", "models=[SYM, cauchy]", "--set", "toy.scale=0.5", "--out", "o")
    test = store.read(Path("o/split-000/patches.h5"), "test")
    model = load("o/split-000/fit-lp.h5", "Cauchy")
    expected = stats.cauchy.logpdf(model.transform(test)[:, 1:], scale=0.5).mean() / -np.log(2)
    assert store.read(Path("o/split-000/fit-lp.h5"), "scores")["Cauchy"]["test"] == (
        pytest.approx(expected, abs=1e-5)
    )
    assert "Cauchy" in set(table("o", "all")["model"]) & set(table("o", "significance")["model"])
    assert "Cauchy" in drawn
    assert "scale: 0.5" in Path("o/config.yaml").read_text()
    assert table("o", "toys")[["model", "width"]].to_numpy().tolist() == [["Cauchy", 1]]
    np.save("x.npy", test)
    gauss("apply", "o/split-000/fit-lp.h5", "x.npy", "z.npy", "--model", "Cauchy")
    assert np.load("z.npy") == pytest.approx(model.transform(test))


@pytest.mark.figures
def test_a_new_transform_needs_its_folder_and_one_line(finished, toys, drawn):
    gauss("run", TABLES, "--set", "transforms=[O, asinh]", "--set", "toy.scale=2", "--out", "o")
    assert table("o", "errors").query("transform == 'asinh'")["error"].notna().sum() == 5
    assert "asinh: a toy map" in drawn
    assert table("o", "toys")["width"].tolist() == [4]
    gauss("apply", "o/split-000/elastic.h5", "samples.csv", "z.csv", "--model", "asinh")
    x = pd.read_csv("samples.csv")[["f0", "f1"]]
    assert pd.read_csv("z.csv")[["f0", "f1"]].to_numpy() == pytest.approx(np.arcsinh(x / 2))
    assert "integral" in check_model(load("o/split-000/elastic.h5", "asinh"), x)


def test_a_new_model_reaches_fit_describe_and_python(finished, toys):
    words = ["samples.csv", "m.h5", "--label", "kind", "--drop", "id", "--set", "scale=3"]
    gauss("fit", *words, "--model", "asinh")
    facts = json.loads(gauss("describe", "m.h5", "--json").stdout)
    assert (facts["options"], facts["summary"]) == ({"scale": 3}, {"width": 6})
    frame = pd.read_csv("samples.csv")
    x = frame[["f0", "f1"]]
    in_python = gauss_cli.fit(frame, "asinh", "kind", drop="id", scale=3)
    for model in (in_python, load("m.h5"), clone(load("m.h5")).fit(x, frame["kind"])):
        assert model.transform(frame) == pytest.approx(np.arcsinh(x / 3))
        assert (model.predict(frame) == frame["kind"]).mean() > 0.8


def test_a_new_classifier_needs_its_folder_and_one_line(finished, toys):
    words = [TABLES, "--set", "transforms=[O]", "--set", "peers=[Vote]", "--out", "o"]
    assert "Voters" in gauss("run", *words, "--set", "vote.neighbours=7").stdout
    errors = []
    for path in Path("o").glob("*/elastic.h5"):
        data = store.read(path, "datasets/0")
        x = data["x"]
        labels = data["labels"]
        trains = data["trains"]
        rule = KNeighborsClassifier(7).fit(x[trains], labels[trains])
        errors.append(100 - 100 * rule.score(x[~trains], labels[~trains]))
    assert table("o", "errors").set_index("classifier")["error"]["vote"] == pytest.approx(
        np.mean(errors)
    )
    assert table("o", "votes")["voters"].tolist() == [7]
    assert "mine/O/vote: vote.neighbours was 7, is now 1" in gauss("status", *words).stdout


def test_no_model_is_named_outside_its_folder_the_registry_and_the_papers_tables():
    naming = set()
    for path in (ROOT / "gauss_cli").rglob("*.py"):
        place = path.relative_to(ROOT / "gauss_cli")
        nodes = ast.walk(ast.parse(path.read_text()))
        texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
        if texts & set(registry.MODELS) and not place.match("methods/*/spec.py"):
            naming.add(place.as_posix())
    # The first paper calls its three bases what it calls their factorial models.
    the_papers = {"methods/bases/options.py", "report/densities/findings.py"}
    older_files = {"storage/migrations/headers.py"}
    assert naming == {"methods/registry.py", *the_papers, *older_files}


def test_every_model_has_a_distinct_colour():
    names = [*registry.MODELS, "mine", "yours"]
    assert len({drawing.colour_of(name) for name in names}) == len(names)


def test_an_unknown_kind_is_named(finished):
    path = "results/patches/split-000/fit-lp.h5"
    with h5py.File(path, "r+") as file:
        file["models/cICA/density"].attrs["kind"] = np.bytes_(b'"FromTheFuture"')
    message = refusal("sample", path, "s.npy", "--model", "cICA")
    assert "kind 'FromTheFuture'" in message
    assert "Upgrade gauss" in message


def test_a_raised_revision_makes_one_model_stale_and_all_still_opens(finished, monkeypatch):
    monkeypatch.setitem(registry.MODELS, "dnICA", replace(registry.MODELS["dnICA"], revision=9))
    assert "dnICA: it is from another revision" in gauss("status", PATCHES).stdout
    expected = table("results/patches", "all")
    assert "would compute some results again" in gauss("report", PATCHES).stdout
    assert table("results/patches", "all").equals(expected)
    assert load("results/patches/split-000/fit-lp.h5", "dnICA").sample(3).shape == (3, 9)
