from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest

from gauss_cli import load
from gauss_cli.storage import store
from tests.helpers import TABLES, bent_classes, gauss, refusal, text_of, write_config

pytestmark = pytest.mark.usefixtures("finished")
LP = "results/patches/split-000/fit-lp.h5"
ELASTIC = "results/tables/split-000/elastic.h5"
PATCH_FILE = Path("results/patches/split-000/patches.h5")


@pytest.mark.parametrize("model", ["HAD", "cHAD", "cSYM", "cICA", "cOPT", "cOPT-random", "dnICA"])
@pytest.mark.parametrize("suffix", ["npy", "h5", "csv"])
def test_inverse_restores_patches_including_their_dc(model, suffix):
    gauss("apply", LP, PATCH_FILE, f"z.{suffix}", "--model", model, "--key", "test")
    gauss("apply", LP, f"z.{suffix}", "back.npy", "--model", model, "--inverse")
    assert np.load("back.npy") == pytest.approx(store.read(PATCH_FILE, "test"), abs=1e-9)


def test_the_first_column_is_dc_and_the_others_have_unit_variance():
    train = store.read(PATCH_FILE, "train")
    np.save("square.npy", train.reshape(-1, 3, 3))
    gauss("apply", LP, "square.npy", "z.h5", "--model", "cica")
    with h5py.File("z.h5") as file:
        z = file["data"][()]
    assert z[:, 0] == pytest.approx((train - train.mean(axis=0)).sum(axis=1) / 3, abs=1e-4)
    assert z[:, 1:].var() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("model", ["O", "G", "accG", "flow"])
def test_columns_are_matched_by_name_and_others_pass_through(model):
    frame = text_of("samples.csv")
    frame["remark"] = np.resize(["=1+1", 'say "hi", twice', "", "NA", "1.10", "a\nb"], len(frame))
    shuffled = frame[["kind", "f1", "remark", "id", "f0"]].rename(columns={"f1": "F1"})
    shuffled.to_csv("new.csv", index=False)
    gauss("apply", ELASTIC, "new.csv", "z.csv", "--model", f"mine/{model}")
    gauss("apply", ELASTIC, "z.csv", "back.csv", "--model", model, "--inverse")
    z = text_of("z.csv")
    back = text_of("back.csv")
    others = ["kind", "remark", "id"]
    assert list(z) == list(back) == list(shuffled)
    assert z[others].equals(frame[others])
    assert back[others].equals(frame[others])
    stored = store.read(Path(ELASTIC), f"datasets/0/transforms/{model}/z")
    assert z[["f0", "F1"]].to_numpy(float) == pytest.approx(stored, abs=1e-12)
    assert back[["f0", "F1"]].to_numpy(float) == pytest.approx(
        frame[["f0", "f1"]].to_numpy(float), abs=1e-9
    )


def test_output_keeps_decimal_commas():
    frame = pd.read_csv("samples.csv").assign(price=2.5)
    frame.to_csv("de.csv", index=False, sep=";", decimal=",")
    gauss("apply", ELASTIC, "de.csv", "z.csv", "--model", "flow")
    z = pd.read_csv("z.csv", sep=";", decimal=",")
    assert z[["f0", "f1"]].to_numpy() == pytest.approx(
        load(ELASTIC, "flow").transform(frame[["f0", "f1"]])
    )
    assert (z["price"] == 2.5).all()


def test_a_reduced_transform_renames_columns_and_has_no_inverse():
    gauss(
        "elastic-gaussianize", TABLES, "--split", 0, "--out", "lda", "--set", "elastic.reduce=lda"
    )
    model = "lda/split-000/elastic.h5"
    gauss("apply", model, "samples.csv", "z.csv", "--model", "G")
    assert list(text_of("z.csv")) == ["component0", "id", "kind"]
    assert "no inverse" in refusal("apply", model, "z.csv", "x.csv", "--model", "G", "--inverse")


def test_the_npz_file_used_for_training_can_be_transformed(rng):
    frame = bent_classes(rng)
    np.savez("t.npz", X=frame[["f0", "f1"]], y=np.arange(120) % 2)
    keys = {"holdout": "none", "datasets": {"a": {"path": "t.npz"}}, "transforms": ["flow"]}
    gauss("elastic-gaussianize", write_config("c.yaml", experiment="classification", **keys))
    model = Path("results/c/split-000/elastic.h5")
    gauss("apply", model, "t.npz", "z.npy", "--model", "flow")
    assert np.load("z.npy") == pytest.approx(store.read(model, "datasets/0/transforms/flow/z"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([ELASTIC, "samples.csv", "z.csv"], "--model: mine/G, mine/O"),
        ([ELASTIC, "samples.csv", "z.csv", "--model", "power", "--inverse"], "no inverse"),
        ([ELASTIC, "samples.csv", "samples.csv", "--model", "G"], "is an input too"),
        ([ELASTIC, "samples.csv", "z.doc", "--model", "G"], "ends in .csv"),
        (
            [ELASTIC, "missing.csv", "z.csv", "--model", "G"],
            "missing.csv: row 3, column 'f1' has no value",
        ),
        ([ELASTIC, "other.csv", "z.csv", "--model", "G"], "other.csv: has no column 'f1'"),
        ([ELASTIC, "none.csv", "z.csv", "--model", "G"], "No file is at none.csv"),
        ([ELASTIC, "missing.csv", "z.csv", "--model", "G", "--decimal", "x"], "decimal: should be"),
        (
            [LP, "samples.csv", "z.csv", "--model", "cICA"],
            "3 columns of numbers, but the model takes 9",
        ),
        ([LP, PATCH_FILE, "z.csv", "--model", "cICA"], "Name one with --key"),
        ([LP, PATCH_FILE, "z.csv", "--model", "PIX"], "has no model 'PIX'"),
        ([PATCH_FILE, "samples.csv", "z.csv", "--model", "cICA"], "holds no model"),
        (
            ["samples.csv", "missing.csv", "z.csv", "--model", "cICA"],
            "No result file is at samples.csv",
        ),
    ],
)
def test_bad_input_is_reported_and_the_old_output_is_kept(words, message):
    Path("z.csv").write_text("earlier")
    Path("missing.csv").write_text("f0,f1\n1,2\n3,\n4,5\n")
    Path("other.csv").write_text("f0,g\n1,2\n3,4\n")
    assert message in refusal("apply", *words)
    assert Path("z.csv").read_text() == "earlier"
    assert not list(Path().glob("*.partial"))


def test_rows_with_missing_values_can_be_dropped():
    Path("missing.csv").write_text("f0,f1\n1,2\n3,\n4,5\n")
    result = gauss("apply", ELASTIC, "missing.csv", "z.csv", "--model", "O", "--missing", "drop")
    assert Path("z.csv").read_text() == "f0,f1\n1.0,2.0\n4.0,5.0\n"
    assert "1 row has a missing value" in result.stderr


def test_results_do_not_depend_on_the_block_size(monkeypatch, rng):
    for name in ("storage.arrays.BLOCK_VALUES", "tables.formats.text_file.CHUNK_CHARACTERS"):
        monkeypatch.setattr(f"gauss_cli.{name}", 50)
    x = rng.normal(size=(101, 9))
    np.save("x.npy", x)
    for source, target in [("x.npy", "z.csv"), ("z.csv", "z2.h5"), ("z2.h5", "z3.npy")]:
        gauss("apply", LP, source, target, "--model", "dnICA")
    model = load(LP, "dnICA")
    assert np.load("z3.npy") == pytest.approx(model.transform(model.transform(model.transform(x))))
