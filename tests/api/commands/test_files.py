"""Files as people save them give the clean file's result, and each column leaves as it came."""

import json
import resource
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.helpers import gauss, in_one_line, refusal, start, text_of

ROWS = 200
QUICK = ["--model", "masked", "--set", "steps=5"]


def fit(frame, *flags, **csv):
    frame.to_csv("t.csv", index=False, **csv)
    return gauss("fit", "t.csv", "model.h5", *QUICK, *flags).stderr


def types():
    described = json.loads(gauss("describe", "model.h5", "--json").stdout)
    return {column["name"]: column["type"] for column in described["columns"]}


def sampled(**csv):
    gauss("sample", "model.h5", "synthetic.csv", "--count", 500)
    return text_of("synthetic.csv", **csv)


def run(command, text, *flags):
    Path("new.csv").write_text(text)
    said = gauss(command, "model.h5", "new.csv", "out.csv", *flags).stderr
    return text_of("out.csv"), said


@pytest.fixture
def abc(rng):
    return pd.DataFrame(rng.normal(3, 1, (ROWS, 3)).round(2), columns=list("abc"))


@pytest.fixture
def times(rng):
    return pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(3 * 10**7, size=ROWS), "s")


def test_a_blank_column_is_passed_through(abc):
    fit(abc, "--target", "c")
    predicted, _ = run("predict", "a,b,c\n1.5,5.1,\n2.5,4.2,\n")
    assert predicted.a.tolist() == ["1.5", "2.5"]
    assert predicted.predicted.astype(float).tolist() == pytest.approx([3, 3], abs=0.5)


@pytest.mark.parametrize(
    "header", ["id,a,b,c\n", "Samples\n\nid,a,b,c\n", "Samples,,,\nid,a,b,c\n"]
)
def test_a_row_with_only_an_id_is_not_skipped(header, abc):
    fit(abc)
    filled, _ = run("fill", f"{header}x1,,,\nx2,2.5,4.2,1\nx3,1.5,3.2,1\nx4,,,\n")
    assert filled.id.tolist() == ["x1", "x2", "x3", "x4"]
    assert (filled != "").all(axis=None)


def test_a_row_with_only_an_id_is_not_skipped_without_a_header(abc):
    abc.insert(0, "id", [f"x{i}" for i in range(ROWS)])
    fit(abc, header=False)
    run("fill", "x1,,,\nx2,2.5,4.2,1\nx3,1.5,3.2,1\n")
    assert text_of("out.csv", header=None)[0].tolist() == ["x1", "x2", "x3"]


@pytest.mark.parametrize("flags", [[], ["--header"]])
def test_the_header_is_detected_above_dates_and_an_empty_column_is_reported(flags, times, rng):
    frame = pd.DataFrame(
        {"day": times.date, "town": rng.choice(["Lyon", "Graz"], ROWS), "remark": None}
    )
    said = fit(frame, *flags)
    assert "no row has a value in column 'remark'" in in_one_line(said)
    assert f"on {ROWS} rows" in said
    assert types() == {"day": "date", "town": "category"}


@pytest.mark.parametrize("names", [["2024-01", "2024-02", "2024-03"], ["08:00", "12:00", "16:00"]])
def test_dates_and_times_may_name_columns_of_numbers(names, abc):
    assert f"on {ROWS} rows" in fit(abc.set_axis(names, axis=1))
    assert list(types()) == names


@pytest.mark.parametrize("first", ["day", "year"])
def test_a_totals_row_under_dates_or_numbers_is_excluded(first, abc, times):
    frame = pd.DataFrame({first: times.date if first == "day" else times.year, "a": abc.a})
    said = fit(pd.concat([frame, pd.DataFrame({first: ["Total"], "a": abc.a.sum()})]))
    assert f"row {ROWS + 2} is a total or mean of other rows" in in_one_line(said)
    assert f"on {ROWS} rows" in said


@pytest.mark.parametrize("firsts", [("1", "2"), ("x", "y")])
def test_a_header_one_name_short_implies_row_names(firsts, abc):
    fit(abc)
    scored, said = run("score", "a,b,c\n{},2,3,4\n{},3,1,1\n".format(*firsts))
    assert scored.a.tolist() == ["2", "3"]
    assert "R's row names" in in_one_line(said)


@pytest.mark.parametrize("firsts", [("2", "1"), ("3", "5"), ("x", "x")])
def test_a_header_one_name_short_is_refused_if_the_first_column_repeats(firsts, abc):
    fit(abc)
    Path("new.csv").write_text("a,b,c\n{},2,3,4\n{},3,1,1\n".format(*firsts))
    assert "3 names, but the rows below have 4" in refusal("score", "model.h5", "new.csv", "o.csv")


@pytest.mark.parametrize("convert", [np.float32, lambda price: Decimal(f"{price:.2f}")])
def test_decimal_and_float_prices_are_read_alike(convert, rng):
    prices = pd.DataFrame({"price": (rng.integers(1, 40, ROWS) * 0.35).round(2)})
    prices["shop"] = rng.choice(["north", "south"], ROWS)
    fit(prices)
    prices.assign(price=pa.array(map(convert, prices.price)).to_pandas()).to_parquet("t.parquet")
    gauss("fit", "t.parquet", "typed.h5", *QUICK)
    for model in ("model", "typed"):
        gauss("score", f"{model}.h5", "t.csv", f"{model}.csv")
    assert Path("typed.csv").read_text() == Path("model.csv").read_text()


@pytest.mark.parametrize(("first", "last"), [(1940, 1994), (1962, 2011), (2019, 2031)])
def test_two_digit_years_fall_into_one_contiguous_span(first, last, rng):
    born = pd.date_range(f"{first}-01-13", f"{last}-12-31", ROWS).strftime("%d/%m/%y")
    said = fit(pd.DataFrame({"born": born, "size": rng.normal(size=ROWS)}))
    assert f"13/01/{first} to 31/12/{last}" in said
    in_full, _ = run("score", f"born,size\n{first + 1}-02-20,0\n")
    for short in (f"20/02/{first % 100 + 1}", f"02-20-{first % 100 + 1}"):
        assert run("score", f"born,size\n{short},0\n")[0].log_density[0] == in_full.log_density[0]


@pytest.mark.parametrize(
    ("spelling", "kind"),
    [
        ("%Y-%m-%d %H:%M:%S+00", "date"),
        ("%Y-%m-%d %H:%M:%S UTC", "date"),
        ("%Y-%m-%dT%H:%M:%SZ", "date"),
        ("%Y-%m-%d %H:%M:%S.250000 +0530", "date"),
        ("%d/%m/%Y %H:%M:%S.250000", "date"),
        ("%Y-%m", "date"),
        ("%b %Y", "date"),
        ("%H:%M", "time"),
        ("%-I:%M:%S %p", "time"),
        ("1%m:%M:%S", "duration"),
        ("%-m days %H:%M:%S", "duration"),
    ],
)
def test_times_are_modelled_and_written_in_their_input_format(spelling, kind, times, rng):
    frame = pd.DataFrame({"seen": times.strftime(spelling), "size": rng.normal(size=ROWS)})
    fit(frame)
    assert types()["seen"] == kind
    gauss("apply", "model.h5", "t.csv", "z.csv")
    gauss("apply", "model.h5", "z.csv", "back.csv", "--inverse")
    assert text_of("back.csv").seen.tolist() == frame.seen.tolist()
    assert set(sampled().seen.str.len()) <= set(frame.seen.str.len())


def test_mixed_hh_mm_and_hh_mm_ss_durations_are_refused(abc):
    abc.assign(lap=["59:10", "1:02:03"] * (ROWS // 2)).to_csv("t.csv", index=False)
    assert "'59:10' may be hours or minutes" in refusal("fit", "t.csv", "model.h5")


@pytest.mark.parametrize(("trained", "new"), [("%Y-%m-%d", "%d/%m/%Y"), ("%d.%m.%Y", "%Y-%m-%d")])
def test_an_imputed_date_uses_the_format_of_its_file(trained, new, times, rng):
    fit(pd.DataFrame({"day": times.strftime(trained), "size": rng.normal(size=ROWS)}))
    filled, _ = run("fill", f"day,size\n{pd.Timestamp('2024-04-13'):{new}},1\n,0\n")
    assert pd.to_datetime(filled.day, format=new).dt.year.tolist() == [2024, 2024]


def test_samples_keep_decimal_commas(abc):
    fit(abc, sep=";", decimal=",")
    assert sampled(sep=";").a.str.fullmatch(r"-?\d,\d\d?").all()


def test_a_partitioned_parquet_folder_keeps_codes_and_column_types(abc, times):
    first = abc.assign(a=abc.a.round().astype(int), seen=times.date)
    second = abc.assign(seen=times)
    for name, part in [("zip=00501/year=2023", first), ("zip=10001/year=2024", second)]:
        Path("parts", name).mkdir(parents=True)
        part.to_parquet(Path("parts", name, "part.parquet"))
    fit(abc)
    gauss("score", "model.h5", "parts", "out.parquet")
    out = pd.read_parquet("out.parquet")
    assert out.zip.tolist() == ["00501"] * ROWS + ["10001"] * ROWS
    assert out.year.tolist() == [2023] * ROWS + [2024] * ROWS
    assert out.a.tolist() == [*first.a, *second.a]
    assert out.seen.tolist() == [*times.normalize(), *times]


def test_a_pandas_period_passes_through_as_text(abc):
    fit(abc)
    abc.assign(month=pd.Period("2020-01")).to_parquet("new.parquet")
    assert start("score", "model.h5", "new.parquet", "out.csv").wait() == 0
    assert set(text_of("out.csv").month) == {"2020-01"}


def workbook(frame):
    book = openpyxl.Workbook()
    for row in [list(frame), *frame.to_numpy().tolist()]:
        book.active.append(row)
    for cell in book.active["D"]:
        cell.data_type = "s"
    book.save("t.xlsx")


def test_a_spreadsheet_error_in_a_text_column_is_refused(abc):
    workbook(abc.assign(town=["Graz", "#REF!"] + ["Lyon", "Graz"] * (ROWS // 2 - 1)))
    assert "row 3, column 'town': #REF!" in refusal("fit", "t.xlsx", "model.h5")


def test_a_binary_file_gets_the_list_of_formats():
    Path("sound.wav").write_bytes(b"RIFF\xa4\xff\x00\x00WAVEfmt \x10\x00\x00\x00\x80\xbb")
    assert "CSV, Parquet, .xlsx, ARFF or .npz" in refusal("fit", "sound.wav", "model.h5")


def test_formulas_are_escaped_unless_they_come_from_a_text_file(abc):
    formulas = ["=1+1", "@SUM(A1)", "-cmd|' /C calc'!A0", "+A1"]
    others = ["+", "-1.5e3", "+43 (1) 234-56", "A-"]
    frame = abc.assign(note=(formulas + others) * (ROWS // 8))
    escape_formulas = {f"'{cell}" for cell in formulas} | set(others)
    fit(frame, "--type", "note=category")
    assert set(sampled().note) == escape_formulas
    assert "not seen in training" not in gauss("score", "model.h5", "synthetic.csv", "o.csv").stderr
    frame.to_parquet("t.parquet")
    workbook(frame)
    for source, cells in [
        ("t.parquet", escape_formulas),
        ("t.xlsx", escape_formulas),
        ("t.csv", set(frame.note)),
    ]:
        for command in ("score", "fill"):
            gauss(command, "model.h5", source, "out.csv")
            assert set(text_of("out.csv").note) == cells
    filled, _ = run("fill", "a,b,c,note\n" + "3,3,3,\n" * ROWS, "--draw")
    assert set(filled.note) == escape_formulas


def test_a_read_only_output_is_refused(abc):
    fit(abc)
    Path("out.csv").write_text("kept")
    Path("out.csv").chmod(0o444)
    assert "out.csv is read-only" in refusal("score", "model.h5", "t.csv", "out.csv")
    assert Path("out.csv").read_text() == "kept"


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.npy", "out.h5"])
def test_a_full_disk_is_reported_with_the_outputs_name(name, abc):
    fit(abc)

    def limited():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    process = start("sample", "model.h5", name, "--count", 20_000, preexec_fn=limited)
    assert f"{name}: File too large." in str(process.communicate()[1])
    assert not Path(name).exists()


@pytest.mark.parametrize("command", ["score", "apply", "fill"])
def test_a_huge_value_is_reported_with_its_position(command, abc):
    fit(abc)
    Path("new.csv").write_text("a,b,c\n1,2,3\n1,1e300,3\n")
    assert "row 3, column 'b': 1e+300" in refusal(command, "model.h5", "new.csv", "out.csv")


def test_an_array_row_that_overflows_is_reported(abc):
    np.save("t.npy", abc.to_numpy())
    gauss("fit", "t.npy", "model.h5", "--model", "Gaussian")
    np.save("new.npy", [[1, 2, 3], [1, 2, 3], [1, 1e300, 3]])
    assert "row 2 lies so far" in refusal("score", "model.h5", "new.npy", "out.csv")


def columns_of_every_type(rng):
    counts = pa.array(rng.integers(1, 100, ROWS))
    words = pa.array(rng.choice(["north", "south", "west"], ROWS))
    amounts = pa.array(counts.to_numpy() / 4)
    seconds = pa.array(rng.integers(86_400, size=ROWS))
    moments = pa.array(rng.integers(10**9, 2 * 10**9, ROWS)).cast(pa.timestamp("s"))
    whole = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    texts = ["string", "large_string", "string_view", "binary", "large_binary"]
    stamps = [("ms", None), ("us", "UTC"), ("ns", "Europe/Vienna"), ("ms", "-03:30")]
    return [
        *(counts.cast(kind) for kind in whole),
        *(amounts.cast(kind) for kind in ["float16", "float32", "float64"]),
        *(amounts.cast(kind) for kind in [pa.decimal128(6, 2), pa.decimal256(50, 3)]),
        *(words.cast(kind) for kind in texts),
        words.dictionary_encode(),
        words.cast(pa.dictionary(pa.int8(), pa.string(), ordered=True)),
        pa.array(rng.random(ROWS) < 0.5),
        moments.cast(pa.date32()),
        *(moments.cast(pa.timestamp(*stamp)) for stamp in stamps),
        seconds.cast(pa.int32()).cast(pa.time32("s")).cast(pa.time32("ms")),
        seconds.cast(pa.int32()).cast(pa.time32("s")).cast(pa.time64("ns")),
        *(seconds.cast(pa.duration("s")).cast(pa.duration(unit)) for unit in ("s", "ms", "ns")),
        *(pa.array(pd.DatetimeIndex(moments.to_pandas()).to_period(every)) for every in "DMY"),
        pa.array(pd.DatetimeIndex(["2020-01", "2020-04"] * (ROWS // 2)).to_period("Q")),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_fill_preserves_every_arrow_type(seed, monkeypatch):
    monkeypatch.setattr("gauss_cli.methods.masked.cycles.MAX_DATE_SLOTS", 10_000)
    rng = np.random.default_rng(seed)
    modelled = columns_of_every_type(rng)
    others = [
        pa.nulls(ROWS),
        pa.array([[1, 2], None] * (ROWS // 2)),
        pa.array([{"x": 1.5}, None] * (ROWS // 2)),
        pa.array([[("key", 1)], None] * (ROWS // 2), pa.map_(pa.string(), pa.int8())),
        pa.array([b"\xff" * 16, None] * (ROWS // 2), pa.uuid()),
        pa.array(pd.arrays.IntervalArray.from_breaks(range(ROWS + 1))),
    ]
    masks = rng.random((len(modelled), ROWS)) < 0.2
    incomplete = [
        (column.cast("string") if column.type == "string_view" else column)
        .take(pa.array(rng.permutation(ROWS), mask=mask))
        .cast(column.type)
        for column, mask in zip(modelled, masks, strict=True)
    ]
    pq.write_table(
        pa.table({f"c{j}": column for j, column in enumerate(incomplete + others)}), "t.parquet"
    )
    gauss("fit", "t.parquet", "model.h5", *QUICK, "--set", "checks=false")
    gauss("fill", "model.h5", "t.parquet", "out.parquet", *["--draw"][:seed])
    before, after = map(pq.read_table, ["t.parquet", "out.parquet"])
    assert after.schema.types == before.schema.types
    assert after.columns[len(masks) :] == before.columns[len(masks) :]
    for old, new, mask in zip(before.columns, after.columns, masks, strict=False):
        known, kept = (np.array(column.to_pylist(), object)[~mask] for column in (old, new))
        assert kept.tolist() == known.tolist()
        assert new.null_count == 0
        assert min(known) <= min(new.to_pylist())
        assert max(new.to_pylist()) <= max(known)
