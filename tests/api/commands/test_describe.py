import json
from pathlib import Path

import numpy as np

from gauss_cli.storage import store
from tests.helpers import ROOT, gauss, table


def test_describe_summarizes_a_table_model():
    path = ROOT / "tests/format-2/fit/mixed/model.h5"
    facts = json.loads(gauss("describe", path, "--json").stdout)
    assert (facts["model"], facts["rows"], facts["classes"]) == ("coupling", 60, ["ash", "birch"])
    types = {"a": "number", "shade": "category", "fixed": "number", "b": "number"}
    assert facts["columns"] == [{"name": name, "type": kind} for name, kind in types.items()]
    assert facts["options"]["steps"] == 40
    assert facts["held_out"] == {}
    text = gauss("describe", path).stdout
    assert "kind: ash, birch" in text
    assert "shade   category  dark, light, pale" in text


def test_describe_lists_the_models_of_an_experiment():
    folder = ROOT / "tests/format-1"
    words = ["describe", folder / "patches/split-000/fit-lp.h5", "--model", "cICA"]
    loss = table(folder / "patches", "all").set_index("model")["all"]["cICA"]
    assert f"all {loss:.4g}" in gauss(*words).stdout
    words = ["describe", folder / "classification/split-000/elastic.h5", "--model", "G", "--json"]
    nodes = table(folder / "classification", "grids")["nodes"][0]
    assert json.loads(gauss(*words).stdout)["summary"]["nodes"] == nodes


def test_stored_warnings_omit_the_training_tables_path(rng):
    rows = np.column_stack([rng.normal(size=(60, 2)), np.ones(60)])
    np.savetxt("private.csv", rows, delimiter=",")
    assert "private.csv: These" in gauss("fit", "private.csv", "m.h5", "--model", "SYM").stderr
    (warning,) = store.read_header(Path("m.h5")).warnings
    assert warning.startswith("These features are constant")
