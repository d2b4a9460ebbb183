"""Tables that are easy to misread: each gives the right result, or a refusal with the cause."""

import bz2
import gzip
import lzma
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from gauss_cli import load
from gauss_cli.core import limits
from gauss_cli.core.errors import GaussWarning, InputError
from gauss_cli.storage import store
from gauss_cli.tables.options import TableReading
from gauss_cli.tables.reading import read_table
from tests.helpers import gauss, read_numbers, refusal, table, text_of, write_config

ROWS = np.arange(60)
X = (1 + np.random.default_rng(3).random((60, 3)) + np.outer(ROWS % 2, [2, 0, 0])).round(3)
CLEAN = pd.DataFrame(X, columns=list("abc")).assign(kind=np.array(["cat", "dog"])[ROWS % 2])


def save(frame, name="t.csv", **options):
    frame.to_csv(name, **{"index": False, "float_format": "%.3f"} | options)
    return Path(name)


def fit(name, *flags):
    """The identity, so that `apply` shows how a file was read."""
    return gauss(
        "fit", name, "m.h5", "--model", "O", "--label", "kind", "--set=checks=false", *flags
    )


def applied(name, *flags):
    gauss("apply", "m.h5", name, "z.npy", *flags)
    return np.load("z.npy")


def config(path="t.csv", **dataset):
    keys = {"splits": 2, "transforms": ["O"], "classifiers": ["L"]}
    datasets = {"t": {"path": path, **dataset}}
    return write_config("c.yaml", experiment="classification", datasets=datasets, **keys)


def classes_of(*words):
    gauss("elastic-gaussianize", *words, "--out", "o")
    path = Path("o/split-000/elastic.h5")
    names = store.read(path, "index")["datasets"][0]["classes"]
    return dict(zip(names, np.bincount(store.read(path, "datasets/0/labels")), strict=True))


@pytest.mark.parametrize("notes", [{19: '"big one'}, {19: '"big one', 40: '"again'}, {59: '"end'}])
def test_an_open_quote_is_named_by_its_line(notes):
    save(CLEAN.assign(note=[notes.get(i, "ok") for i in ROWS]), quoting=3)
    assert f"row {min(notes) + 2} has a quote that is not closed" in refusal(
        "run", config(drop="note")
    )


def test_quotes_that_swallow_rows_are_reported():
    save(CLEAN.assign(note=[{19: '"big', 22: '5"'}.get(i, "ok") for i in ROWS]), quoting=3)
    with pytest.warns(GaussWarning, match="rows 21 to 24 are read as one"):
        read_numbers(Path("t.csv"), drop=["note"])


def test_names_that_are_numbers_match_in_any_order():
    bands = CLEAN.set_axis(["400", "500", "600", "kind"], axis=1)
    fit(save(bands))
    for columns in (["400", "500", "600", "kind"], ["600", "400", "500"]):
        assert (applied(save(bands[columns], "new.csv")) == X).all()


def test_an_index_an_empty_label_and_ids_with_a_hash_change_nothing():
    fit(save(CLEAN))
    assert (applied(save(CLEAN.assign(kind=""), "new.tsv", sep="\t", index=True)) == X).all()
    ids = [f"#{i}" if 10 <= i < 20 else str(i) for i in ROWS]
    assert (applied(save(CLEAN.assign(id=ids)[["id", *CLEAN]], "new.csv")) == X).all()
    save(CLEAN.drop(columns="kind"), "new.csv", index=True, header=False)
    assert "can't be matched by name" in refusal("apply", "m.h5", "new.csv", "z.npy")


def test_a_row_that_is_commented_out_is_counted():
    Path("t.csv").write_text(CLEAN.to_csv(index=False) + "#1,2,3,cat\n")
    with pytest.warns(GaussWarning, match="skipped as comments .*: row 62"):
        assert len(read_numbers(Path("t.csv")).x) == 60


def test_the_layout_of_training_holds_unless_a_flag_or_the_file_says_otherwise():
    fit(save(CLEAN, "t.tsv", sep="\t"), "--thousands", ".")
    assert applied("t.tsv") == pytest.approx(1000 * X)
    assert applied("t.tsv", "--decimal", ".") == pytest.approx(X)
    assert applied(save(CLEAN, "new.tsv", sep="\t", float_format="%.5f")) == pytest.approx(X)
    assert "may be decimal or group" in refusal("apply", "m.h5", save(CLEAN), "z.npy")

    french = CLEAN.rename(columns={"a": "âge"})
    fit(save(french, encoding="cp1252"), "--encoding", "cp1252")
    assert "`--encoding cp1252`" in refusal("apply", "m.h5", "t.csv", "z.npy")
    assert (applied("t.csv", "--encoding", "cp1252") == X).all()
    assert (applied(save(french, "new.csv")) == X).all()


@pytest.mark.parametrize("cell", ["1.5", "24.12.2024", "1234.567"])
def test_a_thousands_separator_needs_groups_of_three_digits(cell):
    Path("t.csv").write_text(f"a;b;kind\n{cell};2,5;x\n1.200,5;3,5;x\n2,5;1,5;y\n3,5;4,5;y\n")
    with pytest.raises(InputError, match=r"row 2, column 'a'.*three digits"):
        read_numbers(Path("t.csv"), thousands=".")


@pytest.mark.parametrize("mark", ["-", "NA", "null"])
def test_a_label_that_looks_like_a_missing_value_needs_a_setting(mark):
    save(CLEAN.assign(kind=np.array(["+", mark, "o"])[ROWS % 3]))
    for missing in ("refuse", "impute"):
        message = refusal("run", config(missing=missing))
        assert f"20 rows have the label {mark!r}" in message
        assert "missing_marks" in message
    assert classes_of(config(missing_marks=[])) == {"+": 20, mark: 20, "o": 20}
    dropping = gauss("elastic-gaussianize", config(missing="drop"))
    assert f"20 cells marked {mark!r}" in dropping.stderr


def test_missing_value_markers_may_be_numbers():
    save(CLEAN.assign(b=np.where(ROWS < 5, -999, CLEAN["b"])))
    assert len(read_numbers(Path("t.csv"), missing="drop", missing_marks=["-999"]).x) == 55


def test_labels_such_as_1_1_and_1_10_are_not_merged_silently():
    save(CLEAN.assign(kind=np.array(["1.1", "1.10", "1.2"])[ROWS % 3]))
    assert "'1.1', '1.10' differ only in their zeros" in refusal("run", config(label="kind"))
    assert len(classes_of(config(label="kind", label_case="keep"))) == 3


def test_a_test_files_label_goes_by_the_training_labels_name():
    coded = CLEAN.assign(kind=ROWS % 2, batch=ROWS // 2 % 2)
    save(coded)
    save(coded[["a", "b", "c", "batch", "kind"]], "test.csv")
    gauss("run", config(label=3, drop=[4], test="test.csv"))
    assert table("results/c", "errors")["error"].tolist() == [0]


def test_a_column_named_class_is_the_label_and_other_text_is_then_named():
    save(CLEAN.rename(columns={"kind": "class"}).assign(colour="red"))
    message = refusal("run", config())
    assert "column 'colour'" in message
    assert "`categorical`" in message
    assert "`drop`" in message


def test_a_guessed_label_is_the_first_finding():
    save(CLEAN)
    text = " ".join(gauss("run", config()).stdout.split())
    assert "Findings - On t, no `label` was given, so column 'kind' was taken" in text


def test_a_workbook_may_start_anywhere_and_an_uncomputed_formula_is_named():
    CLEAN.to_excel("t.xlsx", index=False, startrow=2, startcol=2)
    assert (read_numbers(Path("t.xlsx")).x == X).all()
    assert (read_numbers(Path("t.xlsx"), thousands=".").x == X).all()
    book = openpyxl.load_workbook("t.xlsx")
    book.active["D9"] = "=C9*2"
    book.save("t.xlsx")
    with pytest.raises(InputError, match="row 9, column 'b' is a formula with no saved value"):
        read_numbers(Path("t.xlsx"), missing="drop")


def test_per_cent_signs_and_a_column_named_hash():
    save(CLEAN.assign(b=[f"{i}%" for i in ROWS]))
    assert "per cent" in refusal("run", config(categorical="auto"))
    save(CLEAN, index=True, index_label="#")
    assert (read_numbers(Path("t.csv"), drop=["#"]).x == X).all()


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_compressed_text(suffix):
    content = save(CLEAN).read_bytes()
    path = Path(f"t.csv.{suffix}")
    if suffix == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("t.csv", content)
    else:
        path.write_bytes({"gz": gzip, "bz2": bz2, "xz": lzma}[suffix].compress(content))
    assert (read_numbers(path).x == X).all()
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="can't be read to its end"):
        read_numbers(path)


def test_a_chunk_may_end_inside_a_quote_or_among_empty_rows(monkeypatch):
    monkeypatch.setattr("gauss_cli.tables.formats.text_file.CHUNK_CHARACTERS", 100)
    notes = ["two\nlines" if i % 17 == 0 else "ok" for i in ROWS]
    lines = CLEAN.assign(note=notes).to_csv(index=False)
    Path("t.csv").write_text(lines.replace("dog,ok\n", "dog,ok\n,,,,\n", 20) + "1,x,3,cat,ok\n")
    with pytest.raises(InputError, match="row 86, column 'b': 'x'"):
        read_numbers(Path("t.csv"), drop=["note"])
    Path("t.csv").write_text(lines.replace("dog,ok\n", "dog,ok\n\n", 20))
    assert (read_numbers(Path("t.csv"), drop=["note"]).x == X).all()


def arff(attributes, rows):
    lines = [
        "% remark",
        "@RELATION a table",
        *(f"@attribute {a}" for a in attributes),
        "@data",
        *rows,
    ]
    Path("t.arff").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return Path("t.arff")


def test_arffs_nominals_are_categories():
    rows = [f"{X[i, 0]},{'mf'[i // 2 % 2]},{i % 3},{i % 2}" for i in ROWS]
    path = arff(["a numeric", "sex {m,f}", "colour {0,1,2}", "outcome {0,1}"], rows)
    assert "one of: sex, colour, outcome" in refusal("run", config("t.arff"))
    with pytest.warns(GaussWarning, match=r"'colour': declared nominal.*`categorical: \[\]`"):
        assert read_table(path, TableReading(label="outcome")).form.categorical == ["sex", "colour"]
    as_numbers = read_table(path, TableReading(label="outcome", categorical=[]))
    assert as_numbers.form.categorical == ["sex"]
    assert (as_numbers.features[2] == ROWS % 3).all()


def test_informally_written_arff_is_read():
    attributes = ["id string", '"leaf length"\tinteger', "day date 'yyyy-MM-dd'"]
    attributes += ["'class' { 'sehr müde' , red oak, - }"]
    labels = ["'sehr müde'", "red oak", "-"]
    rows = [f"s{i},{X[i, 0]},2024-01-01,{labels[i % 3]}" for i in ROWS]
    found = read_numbers(arff(attributes, [*rows, "{0 s, 2 2024-01-02}"]), drop=["id", "day"])
    assert found.x[:, 0].tolist() == [*X[:, 0], 0]
    assert found.labels.tolist() == ["sehr müde", "red oak", "-"] * 20 + ["sehr müde"]
    for row, message in [("s,1,d,-,{2}", "has a weight"), ("s,1,d,elm", "doesn't declare")]:
        with pytest.raises(InputError, match=f"row 68 .*{message}"):
            read_numbers(arff(attributes, [*rows, row]), drop=["id", "day"])


@pytest.mark.parametrize(
    "line", ["{0},{1},'{2}' % checked, twice", "{0} {1}\t'{2}'", "{{0 {0}, 1 {1}, 2 '{2}'}}"]
)
def test_arff_rows_as_weka_reads_them(line):
    labels = ["5% off, or less", "it\\'s"]
    attributes = ["a numeric", "b real % cm", f"kind {{'{labels[0]}','{labels[1]}'}}"]
    found = read_numbers(arff(attributes, [line.format(*X[i, :2], labels[i % 2]) for i in ROWS]))
    assert (found.x == X[:, :2]).all()
    assert found.labels.tolist() == [labels[0], "it's"] * 30


def test_a_table_over_the_limit_is_read_once(monkeypatch):
    monkeypatch.setattr(limits, "TABLE_ROWS", 59)
    save(CLEAN)
    assert "over the limit of 59" in refusal(
        "run", config(), "--set", "splits=9", "--jobs", 1, "--out", "o"
    )
    assert len(list(Path("o/logs").iterdir())) == 1


def test_relabel_and_rare_classes():
    save(CLEAN.assign(kind=["yak", "dog.", *CLEAN["kind"][2:]]))
    assert "`rare_classes: drop`" in refusal("run", config())
    found = classes_of(config(relabel={"dog.": "dog"}, rare_classes="drop"))
    assert found == {"cat": 29, "dog": 30}


def test_no_suggestion_points_at_an_unrelated_key():
    save(CLEAN)
    for key in ("impute", "groups_by", "weights"):
        message = refusal("run", config(**{key: 1}))
        assert "Did you mean" not in message or "'group'" in message


def test_a_saved_model_names_its_encoded_features():
    fit(save(CLEAN.assign(b=np.where(ROWS % 3, "u", "v"))), "--categorical", "b")
    assert load("m.h5").get_feature_names_out().tolist() == ["a", "b=v", "c"]
    gauss("sample", "m.h5", "s.csv")
    assert set(text_of("s.csv")["b"]) == {"u", "v"}


def test_dashes_under_the_header_are_refused_with_their_row():
    header, *rows = save(CLEAN).read_text().splitlines()
    Path("units.csv").write_text("\n".join([header, "-,-,-,", *rows]))
    fit("t.csv")
    assert "row 2, column 'a' has no value" in refusal("apply", "m.h5", "units.csv", "z.npy")


@pytest.mark.parametrize("form", ["({:.3f})", "{:.3f}-"])
def test_accountants_negatives_are_not_taken_for_categories(form):
    save(CLEAN.assign(b=[form.format(value) for value in X[:, 1]]))
    assert "is not a finite number" in refusal("fit", "t.csv", "m.h5", "--categorical", "auto")


def test_full_width_digits_are_digits():
    wide = str.maketrans("0123456789.", "０１２３４５６７８９．")
    Path("wide.csv").write_text(save(CLEAN).read_text().translate(wide), encoding="utf-8")
    fit("t.csv")
    assert applied("wide.csv") == pytest.approx(X)


@pytest.mark.parametrize("delimiter", [";", "\t", "|"])
@pytest.mark.parametrize("title", ["", "Report, January\nAs of Monday, 3 May\n"])
def test_one_column_of_decimal_commas_among_text_is_no_delimiter(delimiter, title):
    frame = CLEAN[["kind", "a"]].assign(town="Bonn", country="DE", shop="north")
    Path("t.csv").write_text(title + frame.to_csv(index=False, sep=delimiter, decimal=","))
    found = read_numbers(Path("t.csv"), label="kind", drop=["town", "country", "shop"])
    np.testing.assert_array_equal(found.x, X[:, :1])


def test_semicolons_inside_a_cell_are_no_delimiter():
    save(CLEAN[["kind", "a"]].assign(answers=[f"1;2;{i};4" for i in ROWS]))
    found = read_numbers(Path("t.csv"), label="kind", drop=["answers"])
    np.testing.assert_array_equal(found.x, X[:, :1])
