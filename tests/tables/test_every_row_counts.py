"""Each line is data, header or reported, and a column that isn't modelled leaves as it came."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest

from gauss_cli import load
from gauss_cli.core import limits
from gauss_cli.tables.formats import text_file
from tests.helpers import gauss, refusal, text_of
from tests.tables.test_tables_as_they_come import CLEAN, ROWS, X, applied, config, fit, save

PLAIN = ["m.h5", "--model", "Gaussian", "--set", "checks=false"]


def types():
    columns = json.loads(gauss("describe", "m.h5", "--json").stdout)["columns"]
    return {column["name"]: column["type"] for column in columns}


@pytest.mark.parametrize("cell", ["####", "#Н/Д", "#GETTING_DATA", "#oops"])
def test_a_spreadsheet_error_in_the_first_column_is_not_a_comment(cell):
    save(CLEAN.assign(a=np.where(ROWS % 9 == 4, cell, CLEAN["a"].astype(str))))
    assert f"row 6, column 'a': {cell!r}" in refusal("fit", "t.csv", "m.h5", "--label", "kind")


def test_every_skipped_comment_and_ruled_line_is_reported():
    header, *rows = save(CLEAN).read_text().splitlines()
    lines = [header, "---,---,---,---", *rows[:9], "# a word", "####", "===,===,===,===", *rows[9:]]
    Path("t.csv").write_text("\n".join(lines))
    said = fit("t.csv").stderr
    assert "above the table: row 2." in said
    assert "row 12, 13, 14." in said
    assert "on 60 rows" in said


@pytest.mark.parametrize("cell", ["12 cm", "<0.5", "forty"])
@pytest.mark.parametrize("words", [CLEAN["kind"], [f"name {i}" for i in ROWS]])
def test_a_malformed_number_in_the_first_row_is_refused(cell, words):
    save(pd.DataFrame({"id": [f"s{i}" for i in ROWS], "what": words, "a": [cell, *X[1:, 0]]}))
    assert f"row 2, column 'a': {cell!r}" in refusal("fit", "t.csv", "m.h5")


def test_a_malformed_first_row_is_not_a_header_and_a_units_row_is_not_data():
    save(CLEAN.assign(a=["12 cm", *X[1:, 0]], b=CLEAN["kind"])[["a", "b", "kind"]], header=False)
    assert "row 1, column '0': '12 cm'" in refusal("fit", "t.csv", "m.h5")
    header, *rows = save(CLEAN).read_text().splitlines()
    Path("t.csv").write_text("\n".join([header, "m2,1/s,kg,", *rows]))
    assert "above the table: row 2." in fit("t.csv").stderr


def test_array_output_warns_of_omitted_rows():
    fit(save(CLEAN))
    Path("new.csv").write_text("a,b,c\n1,1,1\n,,\n2,2,2\n\n3,,3\n4,4,4\n,,\n")
    said = gauss("score", "m.h5", "new.csv", "s.npy", "--missing", "drop").stderr
    assert "no result for row 3, 5, 6," in said
    assert len(np.load("s.npy")) == 3
    said = gauss("score", "m.h5", "new.csv", "s.csv", "--missing", "drop").stderr
    assert "no result" not in said
    assert "left out: row 6." in said


def test_a_first_row_of_consecutive_numbers_is_data_if_training_had_no_header():
    gauss("fit", save(CLEAN[["a", "b", "c"]], header=False), *PLAIN)
    Path("new.csv").write_text("0,1,2\n1.5,1.5,1.5\n1.2,1.3,1.4\n")
    assert "row 1 is read as data" in gauss("score", "m.h5", "new.csv", "s.npy").stderr
    assert len(np.load("s.npy")) == 3


@pytest.mark.parametrize(
    ("name", "summary", "place"),
    [("Total", np.sum, 60), ("all", np.sum, 60), ("all", np.sum, 0), ("Average", np.mean, 30)],
)
def test_a_line_of_totals_is_named_and_left_out(name, summary, place):
    rows = [[f"s{i}", *X[i]] for i in ROWS]
    frame = pd.DataFrame(rows, columns=["id", *"abc"])
    assert "is a total or mean" not in gauss("fit", save(frame), *PLAIN, "--drop", "id").stderr
    rows.insert(place, [name, *summary(X, axis=0)])
    said = gauss(
        "fit", save(pd.DataFrame(rows, columns=frame.columns)), *PLAIN, "--drop", "id"
    ).stderr
    assert f"row {place + 2} is a total or mean" in said
    assert "on 60 rows" in said


def test_a_long_cell_is_read_and_the_csv_field_limit_is_restored():
    limit = csv.field_size_limit()
    notes = np.where(ROWS == 7, "word " * 40_000, "short")
    assert "on 60 rows" in fit(save(CLEAN.assign(note=notes)), "--drop", "note").stderr
    assert csv.field_size_limit() == limit


def test_an_encoding_error_late_in_a_file_names_the_training_encoding():
    fit(save(CLEAN.assign(note="café"), encoding="cp1252"), "--encoding=cp1252", "--drop=note")
    save(pd.concat([CLEAN] * 100).assign(note=["tea"] * 5999 + ["café"]), encoding="cp1252")
    assert "`--encoding cp1252`" in refusal("predict", "m.h5", "t.csv", "p.csv")


def test_a_hash_in_a_name_stays_and_may_be_left_out():
    fit(save(CLEAN.rename(columns={"a": "# of rooms"})))
    gauss("predict", "m.h5", "t.csv", "p.csv")
    assert next(iter(text_of("p.csv"))) == next(iter(types())) == "# of rooms"
    assert (applied(save(CLEAN.rename(columns={"a": "of rooms"}))) == X).all()
    np.savetxt("t.csv", np.c_[ROWS % 2, X], delimiter=",", header="kind,a,b,c")
    assert "in 2 classes" in fit("t.csv").stderr


@pytest.mark.parametrize(
    ("name", "cell"),
    [("n", "+1+1"), ("n", "@SUM(A1)"), ("n", "-2+A1"), ("=n", "x"), ("n", "-1.5"), ("n", "-")],
)
def test_formulas_from_a_text_file_pass_through(name, cell):
    fit(save(CLEAN))
    gauss("predict", "m.h5", save(CLEAN.assign(**{name: cell})), "p.csv")
    assert set(text_of("p.csv")[name]) == {cell}


@pytest.mark.parametrize("labels", [[2, 10], [True, False], ["2", "10"], ["007", "8"], [0.5, 1.5]])
def test_predicted_labels_keep_their_type_in_parquet(labels):
    CLEAN.assign(kind=labels * 30).to_parquet("t.parquet")
    fit("t.parquet")
    gauss("predict", "m.h5", "t.parquet", "p.parquet")
    assert pd.read_parquet("p.parquet")["predicted"].tolist() == labels * 30


def test_an_index_large_ids_and_durations_pass_through():
    fit(save(CLEAN))
    ids = pd.array([None, *(2**60 + ROWS[1:])], "Int64")
    took = pd.to_timedelta(ROWS * 61.5, "m")
    frame = CLEAN.assign(id=ids, took=took).set_axis(pd.RangeIndex(1000, 1120, 2, name="sample"))
    frame.to_parquet("t.parquet")
    gauss("predict", "m.h5", "t.parquet", "p.parquet")
    pd.testing.assert_frame_equal(
        pd.read_parquet("p.parquet")[[*frame, "sample"]], frame.reset_index()[[*frame, "sample"]]
    )
    gauss("predict", "m.h5", "t.parquet", "p.csv")
    out = text_of("p.csv")
    assert out["id"][59] == str(2**60 + 59)
    assert (pd.to_timedelta(out["took"]) == took).all()


def test_a_declared_integer_category_is_numeric_to_an_older_model():
    sites = ROWS // 2 % 3 * 10
    CLEAN.assign(site=pd.Categorical(sites)).to_parquet("t.parquet")
    assert "read as categories" in fit("t.parquet").stderr
    assert types()["site"] == "category"
    fit(save(CLEAN.assign(site=sites)))
    assert (applied("t.parquet")[:, 3] == sites).all()


def test_a_folder_of_parquet_parts_is_one_table():
    for number in range(12):
        folder = Path("t.parquet", f"year={2020 + number // 6}")
        folder.mkdir(parents=True, exist_ok=True)
        CLEAN[5 * number : 5 * number + 5].to_parquet(
            folder / f"part-{number}.parquet", index=False
        )
    Path("t.parquet/_SUCCESS").touch()
    fit("t.parquet")
    assert (applied("t.parquet") == np.c_[X, 2020 + ROWS // 30]).all()
    gauss("run", config("t.parquet", label="kind"))
    CLEAN[["a"]].to_parquet(folder / "part-99.parquet")
    assert "stale" in gauss("status", "c.yaml").stdout
    assert "parts differ" in refusal("apply", "m.h5", "t.parquet", "z.npy")


def test_a_merged_cell_is_repeated_in_each_of_its_rows():
    CLEAN.sort_values("kind").to_excel("t.xlsx", index=False, startrow=1)
    book = openpyxl.load_workbook("t.xlsx")
    book.active["A1"] = "A title"
    for cells in ("A1:D1", "D3:D32", "D33:D62"):
        book.active.merge_cells(cells)
    book.save("t.xlsx")
    fit("t.xlsx")
    assert load("m.h5").fitted_.class_counts == [30, 30]


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "txt", "arff", "xlsx", "parquet"])
def test_a_table_over_the_limit_is_refused_before_its_rows_are_parsed(suffix, monkeypatch):
    path = f"t.{suffix}"
    write_as(CLEAN, path)
    monkeypatch.setattr(limits, "TABLE_ROWS", 60)
    fit(path)
    monkeypatch.setattr(limits, "TABLE_ROWS", 59)
    monkeypatch.setattr("gauss_cli.tables.rows.RowReader._parse", None)
    assert "60 rows or more are over the limit of 59" in refusal("fit", path, "m.h5")


# Properties: any table, in any format, through any command.
NAMES = [
    "id",
    "# of",
    " padded",
    "naïve",
    "a,b",
    'say "x"',
    "semi;colon",
    "=1",
    "1e3",
    "名前",
    "NA",
]
CELLS = ["007", " left", "right ", "a,b", 'say "x"', "x;y", "two\nlines", "", "NA", "1e3", "1.50"]
CELLS += [
    "#7",
    "=1+1",
    "é",
    "名前",
    "-",
    "---",
    str(2**70),
    "TRUE",
    "2024-01-02",
    "it's",
    "50%",
    "a|b",
]
DIALECTS = [
    {},
    {"sep": ";", "decimal": ","},
    {"sep": "\t"},
    {"sep": "|"},
    {"quoting": csv.QUOTE_ALL},
]
DIALECTS += [{"lineterminator": "\r\n", "encoding": "utf-8-sig"}]


def write_as(frame, path, **dialect):
    def quoted(cell):
        return "'" + re.sub(r"(['\\])", r"\\\1", cell).replace("\n", r"\n") + "'"

    if path.endswith(".arff"):
        kinds = ["numeric" if frame[name].dtype.kind == "f" else "string" for name in frame]
        lines = [
            f"@attribute {quoted(name)} {kind}" for name, kind in zip(frame, kinds, strict=True)
        ]
        rows = [
            [quoted(c) if isinstance(c, str) else str(c) for c in row] for row in frame.to_numpy()
        ]
        Path(path).write_text(
            "\n".join([*lines, "@data", *map(",".join, rows), ""]), encoding="utf-8"
        )
    elif path.endswith(".xlsx"):
        book = openpyxl.Workbook()
        for row in [list(frame), *frame.to_numpy().tolist()]:
            book.active.append(row)
        for cell in (cell for row in book.active for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
        book.save(path)
    elif path.endswith(".parquet"):
        frame.to_parquet(path, index=False, row_group_size=17)
    else:
        frame.to_csv(path, index=False, **({"sep": " "} if path.endswith(".txt") else dialect))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    flags = ["--label=kind", "--model=masked", "--set=steps=5", "--set=width=4"]
    gauss("fit", save(CLEAN, folder / "t.csv"), folder / "m.h5", *flags)
    return folder / "m.h5"


@pytest.mark.xdist_group("properties")
@pytest.mark.parametrize("command", ["apply", "predict", "score", "fill"])
@pytest.mark.parametrize(
    ("suffix", "dialect"),
    [
        *(("csv", dialect) for dialect in DIALECTS),
        *((s, {}) for s in ["csv.gz", "parquet", "xlsx", "arff"]),
    ],
)
def test_one_row_out_for_each_row_in_with_other_columns_unchanged(
    command, suffix, dialect, model, monkeypatch
):
    monkeypatch.setattr(text_file, "CHUNK_CHARACTERS", 300)
    for module in ("typed", "workbook", "arff"):
        monkeypatch.setattr(f"gauss_cli.tables.formats.{module}.BLOCK_CELLS", 30)
    for seed in range(2):
        rng = np.random.default_rng([seed, *f"{command}{suffix}{dialect}".encode()])
        frame = pd.DataFrame(rng.uniform(1, 2, (90, 3)).round(3), columns=list("abc"))
        others = {name: rng.choice(rng.choice(CELLS, 5), 90) for name in rng.choice(NAMES, 3)}
        frame = frame.assign(**others)
        frame = frame[rng.permutation(frame.columns)]
        path = f"new.{suffix}"
        write_as(frame, path, **dialect)
        np.save("x.npy", frame[["a", "b", "c"]].to_numpy())
        gauss(command, model, "x.npy", "expected.npy")
        expected = np.load("expected.npy").reshape(90, -1)
        results = {"predict": ["p_cat", "p_dog"], "score": ["log_density"]}.get(
            command, list("abc")
        )

        gauss(command, model, path, "out.csv")
        marks = {"sep": ";"} if "decimal" in dialect else {}
        as_text = text_of("out.csv", **marks)
        if suffix in ("parquet", "xlsx", "arff"):
            assert "=1+1" not in as_text.to_numpy()
            as_text = as_text.replace("'=1+1", "=1+1").rename(columns={"'=1": "=1"})
        for out in (as_text, parquet_of(command, model, path)):
            assert list(out)[: frame.shape[1]] == list(frame)
            assert out[list(others)].to_numpy().tolist() == frame[list(others)].to_numpy().tolist()
            found = out[results].map(lambda cell: float(str(cell).replace(",", ".")))
            assert found.to_numpy() == pytest.approx(expected)


def parquet_of(command, model, path):
    gauss(command, model, path, "out.parquet")
    return pq.read_table("out.parquet").to_pandas()
