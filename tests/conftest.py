import os

# Tests run in parallel, and their matrices are small. This must precede numpy's import.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Without bytecode, each command that a test starts would compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

import shutil
from contextlib import chdir
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
from hypothesis import settings

from gauss_cli.config.experiments import KINDS
from tests.helpers import PATCHES, ROOT, TABLES, gauss, write_inputs

settings.register_profile("quick", max_examples=12, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
THIRD_PARTY = os.environ.get("GAUSS_TEST_DATA") and Path(os.environ["GAUSS_TEST_DATA"]).resolve()


def pytest_collection_modifyitems(items):
    """The manual's tests are long. At the end, they would leave the other workers idle."""
    items.sort(key=lambda item: item.path.name != "test_docs.py")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def skip_rendering(monkeypatch):
    monkeypatch.setattr("gauss_cli.report.drawing._rendered", lambda _: (b"png", b"pdf"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests/unrendered"), prepend=os.pathsep)


@pytest.fixture(autouse=True)
def unrendered_figures(request, monkeypatch):
    """Figures are built, but only tests marked `figures` wait for them to be rendered."""
    if not request.node.get_closest_marker("figures"):
        skip_rendering(monkeypatch)


@pytest.fixture
def without_figures(request, monkeypatch):
    """For tests that run many experiments, and look at their files alone."""
    if not request.node.get_closest_marker("figures"):
        for kind in KINDS.values():
            monkeypatch.setattr(resolve_name(kind.report), "figures", lambda _: [])


@pytest.fixture
def rough_radii(monkeypatch):
    """For tests that fit many Lp models, and don't care how good those are."""
    monkeypatch.setattr("gauss_cli.methods.lp.mixture.MAX_STEPS", 20)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def third_party():
    if not THIRD_PARTY:
        pytest.skip("GAUSS_TEST_DATA is not set")
    return THIRD_PARTY


@pytest.fixture(scope="session")
def finished_runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    with chdir(folder), pytest.MonkeyPatch.context() as monkeypatch:
        skip_rendering(monkeypatch)
        write_inputs()
        gauss("run", PATCHES)
        gauss("run", TABLES)
    return folder


@pytest.fixture
def finished(finished_runs, tmp_path):
    """The working directory holds a small finished run of each kind, and their inputs."""
    shutil.copytree(finished_runs, tmp_path, dirs_exist_ok=True)
