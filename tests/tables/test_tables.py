import csv
import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gauss_cli.core import limits
from gauss_cli.core.errors import GaussWarning, InputError
from gauss_cli.tables.formats.text import open_text
from gauss_cli.tables.formats.text_file import TextFile
from gauss_cli.tables.labels import encode_labels
from tests.helpers import read_numbers

X = np.random.default_rng(0).normal(0, 20, (12, 3)).round(2)
LABELS = ["red oak", "élm"] * 6
FRAME = pd.DataFrame(X, columns=["height", "girth", "age"]).assign(kind=LABELS)
CSV = FRAME.to_csv(index=False)
TSV = FRAME.to_csv(index=False, sep="\t")
GERMAN = FRAME.to_csv(index=False, sep=";", decimal=",")


def read(content, name="t.csv", label=None, drop=(), missing="refuse", **layout):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_numbers(Path(name), label=label, drop=list(drop), missing=missing, **layout)


def with_cell(text, row=5, column="girth"):
    frame = FRAME.astype(object)
    frame.loc[row - 2, column] = text
    return frame.to_csv(index=False)


def assert_clean(table):
    assert (table.x == X).all()
    assert list(table.labels) == LABELS


FORMS = {
    "csv": CSV,
    "tsv": TSV,
    "doubled tabs": TSV.replace("\t", "\t\t", 7),
    "semicolons": FRAME.to_csv(index=False, sep=";"),
    "decimal commas": GERMAN,
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "whitespace": FRAME.to_csv(index=False, sep=" ").replace(" -", "    -"),
    "bars": FRAME.to_csv(index=False, sep="|"),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "spaces after commas": CSV.replace(",", ", "),
    "byte-order mark": CSV.encode("utf-8-sig"),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "blank rows": "\n" + CSV.replace("\n", "\n\n", 4) + ",,,\n\n",
    "trailing separators": CSV.replace("\n", ",\n"),
    "title": "Trees of the north wood, 2024\n\n" + CSV,
    "padded title": "Trees;;;\n;;;\n" + GERMAN,
    "sep line": "sep=;\n" + GERMAN,
    "a row commented out": CSV + "#1.5,2.5,3.5,élm\n#Done!\n",
    "comments": "# made by hand\n# " + CSV + "# the end\n",
    "no header": FRAME.to_csv(index=False, header=False),
    "label first": FRAME[["kind", "height", "girth", "age"]].to_csv(index=False),
    "pandas index": FRAME.to_csv(),
    "R write.table": FRAME.rename(index=str).to_csv(sep=" ", quoting=2, index_label=False),
    "an unnamed feature": CSV.removeprefix("height"),
    "a feature named y": CSV.replace("age", "y"),
    "a line under the header": CSV.replace("\n", "\n---,---,---,---\n", 1),
    "spaces after quotes": FRAME.to_csv(index=False, quoting=1).replace('",', '" ,'),
    "empty first columns": "".join(f",,{line}\n" for line in CSV.splitlines()),
    "a column named #": FRAME.to_csv(index_label="#"),
    "unicode minus": CSV.replace("-", "−"),
}


@pytest.mark.parametrize("form", FORMS)
def test_equivalent_file_formats_give_the_same_table(form):
    assert_clean(read(FORMS[form]))


@pytest.mark.parametrize("label", ["kind", "KIND", 3, -1])
def test_label_by_name_or_position(label):
    assert_clean(read(CSV, label=label))


def test_workbook_with_a_title_and_a_second_sheet():
    book = openpyxl.Workbook()
    book.active.append(["Notes on the survey"])
    sheet = book.create_sheet("data")
    for row in [["Trees"], [], list(FRAME), *FRAME.to_numpy().tolist()]:
        sheet.append(row)
    book.save("t.xlsx")
    assert_clean(read(None, "t.xlsx"))
    book.copy_worksheet(sheet)
    book.save("t.xlsx")
    with pytest.raises(InputError, match="Choose one with `sheet`"):
        read(None, "t.xlsx")
    assert_clean(read(None, "t.xlsx", sheet="data"))


def test_npz_and_arff():
    np.savez("t.npz", X=X, y=LABELS)
    assert_clean(read(None, "t.npz"))
    head = "@relation t\n" + "".join(f"@attribute {n} numeric\n" for n in "abc")
    rows = FRAME.assign(kind=["oak", "elm"] * 6).to_csv(index=False, header=False)
    table = read(head + "@attribute kind {oak,elm}\n@data\n" + rows, "t.arff")
    assert (table.x == X).all()
    assert list(table.labels) == ["oak", "elm"] * 6


def test_numeric_labels_need_a_name_and_ignore_their_spelling():
    text = FRAME.assign(kind=["1", "2.0", "1.0", "2"] * 3).to_csv(index=False)
    with pytest.raises(InputError, match="Set `label` to one of: height, girth, age, kind"):
        read(text)
    assert list(read(text, label="kind").labels) == ["1", "2"] * 6


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_cell(""), "row 5, column 'girth' has no value.*missing: drop"),
        (with_cell("NA"), "row 5, column 'girth' has no value"),
        (with_cell("?", column="kind"), "row 5, column 'kind' has no value"),
        (with_cell("12 cm"), "row 5, column 'girth': '12 cm' is not a finite number"),
        (with_cell("inf"), "row 5, column 'girth'"),
        (with_cell("1,234.5"), "Set `decimal` and `thousands`"),
        (with_cell("1_0"), "'1_0' is not a finite number"),
        (CSV + "1,2\n", "row 14 has 2 cells, but the table has 4"),
        (CSV + CSV, "row 14, column 'height'"),
        ("a;b;kind\n1,234;5,678;x\n2,345;6,789;y\n", "may be decimal or group thousands"),
        (CSV.encode("cp1252"), "not utf-8 text.*`encoding`"),
        (CSV.encode("utf-16"), "not utf-8 text.*`encoding`"),
        (CSV.replace("age", "girth"), "2 columns named 'girth'"),
        (CSV.replace(",kind", ""), "row 1 has 3 names, but the rows below have 4 cells"),
        (CSV.replace(".", ","), "row 1 has 4 names.*commas inside numbers"),
        (CSV.replace("age", "target"), "isn't clear which column is the label"),
        (with_cell("1\u00a0234.5"), "Set `decimal` and `thousands`"),
        (with_cell("#DIV/0!", row=2), "row 2, column 'girth'.*Correct the cell"),
        (with_cell("12%"), "'12%' is not a finite number.*per cent"),
        (CSV + "-,-,-,-\n", "1 rows have the label '-'"),
        (with_cell("#DIV/0!", row=2, column="height"), "row 2, column 'height': '#DIV/0!'"),
        (with_cell("#NAME?", column="height"), "row 5, column 'height': '#NAME"),
        (with_cell("#NV", column="height"), "row 5, column 'height': '#NV'"),
        ("a,b,kind\n1,2,x\n#WERT!,#WERT!,y\n3,4,x\n5,6,y\n", "row 3, column 'a': '#WERT!'"),
        ("", "no rows of data"),
        ("a,b,kind\n", "no column of numbers"),
    ],
)
def test_a_malformed_table_gets_a_specific_error(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_settings_resolve_ambiguous_tables():
    assert_clean(read(CSV.encode("cp1252"), encoding="cp1252"))
    assert_clean(read(TSV.encode("utf-16"), encoding="utf-16"))
    assert read(with_cell("1,234.5"), thousands=",").x[3, 1] == 1234.5
    with pytest.warns(GaussWarning, match="1 of 12 rows"):
        assert (read(with_cell(""), missing="drop").x == np.delete(X, 3, axis=0)).all()


def test_a_column_that_numbers_the_rows_is_left_out():
    text = FRAME.assign(number=range(1, 13)).to_csv(index=False)
    with pytest.warns(GaussWarning, match="'number' only numbers the rows"):
        assert_clean(read(text))
    assert read(text, types={"Number": "integer"}).x[:, -1].tolist() == list(range(1, 13))


def test_labels_that_differ_in_case_need_a_decision():
    labels = np.array(["Oak", "oak", "elm"], object)
    with pytest.raises(InputError, match="'Oak', 'oak' differ only in letter case"):
        encode_labels(labels, None)
    assert list(encode_labels(labels, "ignore")[0]) == [1, 1, 0]
    assert list(encode_labels(labels, "keep")[0]) == [1, 2, 0]


@pytest.mark.parametrize("limit", ["TABLE_BYTES", "TABLE_ROWS", "TABLE_COLUMNS", "TABLE_CELLS"])
def test_limits(limit, monkeypatch):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match="over the limit of 3"):
        read(CSV)


def test_values_keep_every_digit(rng):
    x = rng.normal(size=(20, 2)) * 1e-7
    text = io.StringIO()
    np.savetxt(text, np.column_stack([x, np.arange(20) % 2]), header="a b y")
    assert (read(text.getvalue(), "t.txt").x == x).all()


@given(
    st.lists(st.lists(st.text('ab1 ,;"§\n\r', max_size=5), min_size=1, max_size=4), max_size=12),
    st.sampled_from(",;\t§ "),
    st.sampled_from(["\n", "\r\n"]),
)
@settings(max_examples=200)
def test_rows_written_by_pythons_csv_are_read_back_with_their_line_numbers(rows, delimiter, ending):
    with Path("t.csv").open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(
            stream, delimiter=delimiter, lineterminator=ending, quoting=csv.QUOTE_ALL
        )
        writer.writerows(rows)
    with Path("t.csv").open(newline="", encoding="utf-8") as stream:
        reader = csv.reader(stream, delimiter=delimiter)
        expected = [(reader.line_num, cells) for cells in reader]
    cells = open_text(TextFile(Path("t.csv"), "utf-8", "utf-8"), delimiter, None)
    assert list(cells.rows()) == expected


def test_a_column_that_rises_in_wide_steps_stays_with_a_warning():
    text = FRAME.assign(ticket=range(100, 220, 10)).to_csv(index=False)
    with pytest.warns(GaussWarning, match="'ticket' follows the order of the rows"):
        assert read(text).x[:, -1].tolist() == list(range(100, 220, 10))
