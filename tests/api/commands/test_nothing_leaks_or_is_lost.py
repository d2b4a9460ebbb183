"""With no flags, no identifier reaches a model, and no row, value or old file is destroyed."""

import resource
import signal
import subprocess
import sys
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pandas as pd
import PIL.Image
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tifffile

import gauss_cli
from gauss_cli.tables.formats.cells import is_meant_as_number
from tests.helpers import gauss, refusal

ROWS = 120
QUICK = ["--set", "steps=20", "--set", "checks=false"]


def text_of(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def fitted(frame, *flags, extra_lines=""):
    Path("t.csv").write_text(frame.to_csv(index=False) + extra_lines)
    return gauss("fit", "t.csv", "m.h5", *QUICK, *flags).stderr


def filled():
    gauss("fill", "m.h5", "t.csv", "filled.csv")
    return text_of("filled.csv")


@pytest.mark.parametrize("seed", range(6))
def test_identifiers_at_any_frequency_stay_out_of_the_file_and_the_samples(seed):
    rng = np.random.default_rng(seed)
    secrets = [f"user{k}@example.org" for k in range(3)] + ["User0@example.org", "+43 660 5551234"]
    is_secret = rng.random(ROWS) < [0.01, 0.1, 0.45, 0.7, 0.3, 0.3][seed]
    is_secret[-1] = True
    contact = np.where(is_secret, rng.choice(secrets, ROWS), "none")
    frame = pd.DataFrame({"contact": contact, "spent": rng.normal(size=ROWS)})
    if seed == 5:
        gauss_cli.fit(frame.astype({"contact": "category"}), steps=20).save("m.h5")
    else:
        fitted(frame, *(["--categorical", "auto"] if seed == 4 else []))
    gauss("sample", "m.h5", "samples.csv", "--count", 500)
    for path in ("m.h5", "samples.csv"):
        assert b"example.org" not in Path(path).read_bytes()
        assert b"5551234" not in Path(path).read_bytes()


def test_a_new_address_is_not_an_anomaly(rng):
    contact = rng.choice(["none", "none", "a@example.org"], ROWS)
    model = gauss_cli.fit(pd.DataFrame({"contact": contact, "x": rng.normal(size=ROWS)}), steps=20)
    known, new = model.score_samples(pd.DataFrame({"contact": ["a@example.org", "b@c.de"], "x": 0}))
    assert new == known


def test_a_columns_only_number_is_not_stored(rng):
    said = fitted(
        pd.DataFrame({"salary": [987654.32] + [None] * 119, "age": rng.normal(size=ROWS)})
    )
    assert "under 5 rows have a value in column 'salary'" in said
    assert b"987654" not in Path("m.h5").read_bytes()


def test_a_name_alone_makes_no_id(rng):
    frame = pd.DataFrame(rng.integers(0, [2, 9000, 9000], (ROWS, 3)))
    frame.columns = ["has_phone", "Savings account", "patient_id"]
    fitted(frame.assign(phone=rng.integers(10**8, 10**9, ROWS)))
    assert list(gauss_cli.load("m.h5").sample(as_frame=True)) == ["has_phone", "Savings account"]


@pytest.mark.parametrize("seed", range(8))
def test_fill_keeps_every_row_and_every_value_of_an_untidy_table(seed):
    rng = np.random.default_rng(seed)
    vocabularies = [
        ["#cats", "#dogs", "none"],
        ["NA", "EU", "APAC", "LATAM"],
        ["A", "B", "-"],
        ["Poor", "Good", "Average"],
        ["Total", "Partial", "=none"],
    ]
    chosen = rng.permutation(5)[:3]
    cells = {f"text{j}": rng.choice(vocabularies[j], ROWS) for j in chosen}
    cells |= {f"number{j}": rng.normal(size=ROWS).round(2).astype(str) for j in range(2)}
    frame = pd.DataFrame(cells)
    frame.iloc[:, 1:] = frame.iloc[:, 1:].mask(rng.random((ROWS, 4)) < 0.15, "")
    frame.iloc[-1, 1:] = ""
    assert f"on {ROWS} rows" in fitted(frame, "--model", "masked")
    result = filled()
    assert len(result) == ROWS
    assert (result != "").all(axis=None)
    assert ((result == frame) | (frame == "")).all(axis=None)


def test_a_marker_is_missing_if_the_file_has_it_among_numbers(rng):
    region = rng.choice(["NA", "Europe", "Asia"], ROWS)
    fitted(pd.DataFrame({"region": region, "x": ["NA", *rng.normal(size=ROWS - 1)]}))
    assert set(filled()["region"]) == {"Europe", "Asia"}


def test_last_rows_that_are_only_named_average_are_trained_on(rng):
    rating = [*rng.choice(["Poor", "Good"], ROWS - 3), *["Average"] * 3]
    assert f"on {ROWS} rows" in fitted(pd.DataFrame({"rating": rating, "x": rng.normal(size=ROWS)}))


@pytest.mark.parametrize("first", ["day", "town"])
def test_a_row_of_totals_passes_through_untouched_and_unscored(first, rng):
    firsts = {"day": pd.date_range("2024-01-01", periods=ROWS), "town": ["Graz", "Bern"] * 60}
    frame = pd.DataFrame({first: firsts[first], "items": 1, "price": rng.normal(size=ROWS)})
    total = f"{frame['price'].sum():.1f}"
    assert f"on {ROWS} rows" in fitted(frame, extra_lines=f"Total,,{total}\n")
    assert filled().iloc[-1].tolist() == ["Total", "", total]
    gauss("score", "m.h5", "t.csv", "scored.csv", "--explain")
    scores = text_of("scored.csv")["log_density"]
    assert (scores == "").tolist() == [False] * ROWS + [True]
    assert f'"rows": {ROWS}' in gauss("check", "m.h5", "t.csv", "--json").stdout


def test_a_total_without_a_label_gets_no_made_up_cell(rng):
    frame = pd.DataFrame({"town": ["Graz", "Bern"] * 60, "price": rng.integers(10, 99, ROWS)})
    total = str(frame["price"].sum())
    assert f"on {ROWS} rows" in fitted(frame, extra_lines=f",{total}\n")
    assert filled().iloc[-1].tolist() == ["", total]


def test_a_heavy_tail_is_not_clipped(rng):
    claims = np.r_[rng.uniform(10, 90, 295), 2e5, 3e5, 2.5e5, 4e5, 5e5]
    assert "to 500000" in fitted(pd.DataFrame({"claim": claims, "age": rng.normal(size=300)}))


def test_sparks_last_timestamp_is_read_as_written(rng):
    ends = np.where(np.arange(ROWS) % 5, "2024-05-01", "9999-12-31").astype("datetime64[us]")
    table = pa.table({"ends": ends, "price": rng.normal(size=ROWS)})
    pq.write_table(table, "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    gauss("fit", "t.parquet", "m.h5", *QUICK)
    gauss("score", "m.h5", "t.parquet", "scored.csv")
    assert text_of("scored.csv")["ends"][0].startswith("9999-12-31")


def test_long_comments_above_numbers_are_no_header(rng):
    comments = "Recordings of one night\nThe columns are pulse, breath, and oxygen."
    np.savetxt("t.txt", rng.normal(size=(200, 3)), fmt="%.3f", header=comments)
    assert "200 rows of 3 features" in gauss("fit", "t.txt", "m.h5", "--model", "Gaussian").stderr


def test_a_very_long_cell_is_classified_in_linear_time():
    assert not is_meant_as_number("ACGT,." * 200_000)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".npy"])
def test_a_write_that_is_cut_short_fails_and_keeps_the_old_file(suffix, rng):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    iio.imwrite("noisy.png", rng.integers(0, 256, (96, 96), np.uint8))
    old = Path(f"old{suffix}")
    old.write_text("old")
    command = [sys.executable, "-B", "-m", "gauss_cli", "denoise", "noisy.png", old, "--sigma", "0"]
    done = subprocess.run(command, preexec_fn=limit_file_size, capture_output=True)
    assert (done.returncode, old.read_text()) == (1, "old")


def test_animations_and_one_bit_pngs_are_refused(rng):
    frames = [PIL.Image.fromarray(f) for f in rng.integers(0, 256, (3, 20, 20), np.uint8)]
    frames[0].save("animated.png", save_all=True, append_images=frames[1:])
    assert "3 frames" in refusal("denoise", "animated.png", "out.png")
    frames[0].convert("1").save("bits.png")
    assert "black and white" in refusal("denoise", "bits.png", "out.png")


@pytest.mark.parametrize("kind", ["imagej", "ome"])
@pytest.mark.parametrize("rate", [2, 200])
def test_a_microscopes_axes_and_units_are_kept(kind, rate, rng):
    units = {"unit": "um", "spacing": 0.5} if kind == "imagej" else {"PhysicalSizeX": 0.2}
    stack = rng.poisson(rate, (3, 2, 40, 48)).astype(np.uint16)
    tifffile.imwrite("a.tif", stack, metadata={"axes": "ZCYX", **units}, **{kind: True})
    gauss("denoise", "a.tif", "b.tif")
    with tifffile.TiffFile("b.tif") as file:
        series = file.series[0]
        assert (series.kind, series.axes, series.shape) == (kind, "ZCYX", stack.shape)
        assert series.asarray().mean() == pytest.approx(rate, rel=0.03)
        assert ("unit=um" if kind == "imagej" else 'PhysicalSizeX="0.2"') in file.pages[
            0
        ].description


def test_a_tiffs_text_tags_are_kept(rng):
    texts = {315: "Zoë", 42112: '<GDALMetadata><Item role="unittype">°C</Item></GDALMetadata>'}
    tags = [(code, "s", 0, text.encode(), True) for code, text in texts.items()]
    tags.append((50844, "d", 3, (1.0, 2.0, 3.0), True))
    pixels = rng.integers(0, 256, (20, 20), np.uint8)
    tifffile.imwrite("a.tif", pixels, description="A field", metadata=None, extratags=tags)
    gauss("denoise", "a.tif", "b.tif")
    with tifffile.TiffFile("b.tif") as file:
        found = {tag.code: tag.value for tag in file.pages[0].tags}
    assert found.items() >= (texts | {270: "A field", 50844: (1.0, 2.0, 3.0)}).items()


@pytest.mark.parametrize("output", ["b.jpg", "b.png", "b.tif"])
def test_a_jpegs_resolution_is_kept(output, rng):
    PIL.Image.fromarray(rng.integers(0, 256, (20, 20), np.uint8)).save("a.jpg", dpi=(300, 300))
    gauss("denoise", "a.jpg", output)
    with PIL.Image.open(output) as image:
        assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)


def test_the_ringing_of_a_jpeg_mask_is_not_filled(rng):
    iio.imwrite("a.png", rng.integers(0, 256, (40, 40), np.uint8))
    iio.imwrite("mask.jpg", 255 * np.eye(40, dtype=np.uint8), quality=75)
    assert "40 pixels filled" in gauss("fill", "a.png", "b.png", "--mask", "mask.jpg").stderr
