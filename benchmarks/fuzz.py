"""Run commands on mutated tables and images: python -m benchmarks.fuzz [--count N] [--seed N].

Each must give a finite result or an input error, within 2 GB of memory and 20 seconds. A mutated
header can make a valid, large image, which gets 20 seconds more for each million values.
"""

import os

os.environ["OMP_NUM_THREADS"] = "1"

import logging
import resource
import shutil
import signal
import tempfile
import traceback
import warnings
import zipfile
from collections import Counter
from contextlib import chdir
from io import BytesIO
from pathlib import Path

import click
import numpy as np
import PIL.Image
import spectral
import tifffile
from click.testing import CliRunner

from gauss_cli.cli import main as gauss
from gauss_cli.core.errors import InputError
from gauss_cli.fitting.settings import FitSettings
from gauss_cli.images.options import ImageLayout
from gauss_cli.images.reading import read_image
from gauss_cli.storage import sources
from gauss_cli.tables.encoding import encode_table
from gauss_cli.tables.formats.layout import open_sheet
from gauss_cli.tables.reading import read_table
from gauss_cli.tables.schema import Schema
from gauss_cli.tables.writing import write_table
from tests.helpers import sales
from tests.tables.test_every_row_counts import write_as

MEMORY = 2 * 2**30
SECONDS = 20
HEADER_BYTES = 300
TOKENS = [bytes([mark]) for mark in b"\"',;#%{}?-\n\r\t \0\xff"]
TOKENS += [b"99999999", b"1e999", b"nan", b"@data", b"\xff\xff\xff\x7f", b"0000-00-00", b"\n\n,,"]


# A file that can be read gets one of these.
ON_TABLES = [
    "fit {} out.h5 --model masked --set steps=1",
    "fill table.h5 {} out.parquet",
    "fill table.h5 {} out.csv --draw",
    "score table.h5 {} out.npy",
    "score table.h5 {} out.csv --explain",
    "apply table.h5 {} out.npy",
    "check table.h5 {}",
    "information {} --between town --and price",
]
ON_IMAGES = [
    "denoise prior.h5 {} out.tif",
    "denoise prior.h5 {} out.png --sigma 5",
    "fill prior.h5 {} out.tif --mask mask.png",
    "check prior.h5 {} --image",
    "information {} --image",
    "apply pixelwise.h5 {} out.npy",
]


class Hang(BaseException):
    """No reader may take this for a fault of the file."""


def write_originals(rng: np.random.Generator) -> list[Path]:
    """A small file of each kind."""
    frame = sales(rng, 25)
    for name in ("t.csv", "t.csv.gz", "t.txt", "t.parquet"):
        write_as(frame, name)
    write_as(frame, "german.csv", sep=";", decimal=",", quoting=1)
    frame.to_excel("t.xlsx", index=False)
    write_as(frame[["town", "price", "refund"]], "t.arff")
    head = "@relation r\n@attribute a real\n@attribute k {x,'y z'}\n@data\n"
    Path("sparse.arff").write_text(head + "{0 1.5, 1 'y z'}\n2,x\n{0 3}\n" * 5)
    np.savez("t.npz", X=rng.random((9, 3)), y=list("abcabcabc"))
    pixels = rng.integers(256, size=(12, 16, 4), dtype=np.uint8)
    for name in ("i.jpg", "i.bmp", "i.ppm"):
        PIL.Image.fromarray(pixels[:, :, :3]).save(name)
    PIL.Image.fromarray(pixels).save("i.png")
    tifffile.imwrite("i.tif", pixels, photometric="rgb")
    np.save("i.npy", pixels)
    spectral.envi.save_image("i.hdr", pixels)
    return sorted(path for path in Path().iterdir() if path.suffix != ".img")


def mutated(content: bytes, reach: int, rng: np.random.Generator) -> bytes:
    """With a few bytes among the first changed, removed, repeated or added."""
    for _ in range(rng.integers(1, 5)):
        place = rng.integers(min(len(content), reach) + 1)
        size = rng.geometric(0.2)
        token = TOKENS[rng.integers(len(TOKENS))]
        rest = content[place:]
        ends = [
            token + rest,
            token + rest[len(token) :],
            rng.bytes(1) + rest[1:],
            rest[size:],
            rest[:size] + rest,
            b"",
        ]
        content = content[:place] + ends[rng.choice(6, p=[0.25, 0.25, 0.25, 0.12, 0.1, 0.03])]
    return content


def mutant_of(original: Path, rng: np.random.Generator) -> bytes:
    """A workbook's checksums would catch nearly all, so its sheet is changed inside it."""
    if original.suffix != ".xlsx":
        return mutated(original.read_bytes(), HEADER_BYTES if original.stem == "i" else 10**9, rng)
    stream = BytesIO()
    with zipfile.ZipFile(original) as old, zipfile.ZipFile(stream, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(name, mutated(content, 10**9, rng) if "sheet1" in name else content)
    return stream.getvalue()


def read(path: Path) -> None:
    """A table is read to train on, and passed through."""
    if path.stem == "i":
        sources.files_of(path)
        pixels, _ = read_image(path, ImageLayout())
        signal.alarm(round(SECONDS * (1 + pixels.size / 10**6)))
        return
    keys = FitSettings()
    sheet = open_sheet(path, keys)
    write_table(Path("out.csv"), sheet.header, (b.columns for b in sheet.blocks(set())))
    encode_table(read_table(path, keys, labelled=False, finds_types=True), keys, kind=Schema)


def fit_models(rng: np.random.Generator) -> None:
    """The small models and the mask that the commands take."""
    sales(rng, 300).to_csv("training.csv", index=False)
    PIL.Image.fromarray(rng.integers(256, size=(40, 40), dtype=np.uint8)).save("training.png")
    PIL.Image.fromarray(rng.random((12, 16)) < 0.1).save("mask.png")
    run("fit training.csv table.h5 --set steps=25")
    run("fit training.png prior.h5 --set patches.size=3 --set components=2")
    run("fit training.png pixelwise.h5 --model pixelwise --set steps=1")
    # A command that refused every file would find nothing.
    for commands, original in [(ON_TABLES, "training.csv"), (ON_IMAGES, "i.png")]:
        for command in commands:
            run(command.format(original))


def run(command: str) -> None:
    """A command in this process. Its own mistakes are raised, and so is a refusal."""
    Path("out.npy").unlink(missing_ok=True)
    result = CliRunner().invoke(gauss, command.split(), catch_exceptions=False)
    if result.exit_code == 2:
        raise InputError(result.stderr)
    assert result.exit_code == 0, result.stderr
    assert not Path("out.npy").exists() or np.isfinite(np.load("out.npy")).all()


def _hang(*_: object) -> None:
    raise Hang


@click.command()
@click.option("--count", default=5000, help="Mutated files in all.")
@click.option("--seed", default=0)
def main(count: int, seed: int) -> None:
    """Print how they ended. Any failure is shown with the seed that repeats it."""
    warnings.simplefilter("ignore")
    logging.disable()
    signal.signal(signal.SIGALRM, _hang)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        originals = write_originals(np.random.default_rng(0))
        fit_models(np.random.default_rng(0))
        Path("mutants").mkdir()
        shutil.copy("i.img", "mutants")
        for number in range(seed, seed + count):
            original = originals[number % len(originals)]
            path = "mutants" / original
            rng = np.random.default_rng(number)
            path.write_bytes(mutant_of(original, rng))
            command = rng.choice(ON_IMAGES if path.stem == "i" else ON_TABLES).format(path)
            signal.alarm(SECONDS)
            try:
                read(path)
                run(command)
                tally["read"] += 1
            except InputError:
                tally["refused"] += 1
            except (Exception, Hang):
                tally["failed"] += 1
                click.echo(f"{command}, with --seed {number}:\n{traceback.format_exc(-2)}")
            signal.alarm(0)
    click.echo(", ".join(f"{n} {what}" for what, n in tally.items()))
    raise SystemExit(tally["failed"] > 0)


if __name__ == "__main__":
    main()
