"""Small inputs, and ways to run the command and read what it wrote."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import imageio.v3 as iio
import numpy as np
import pandas as pd
import yaml
from click.testing import CliRunner
from scipy.ndimage import gaussian_filter

from gauss_cli.cli import main
from gauss_cli.fitting.fit_model import fit_model
from gauss_cli.fitting.settings import fit_settings
from gauss_cli.methods import registry
from gauss_cli.tables.options import TableReading
from gauss_cli.tables.reading import read_table
from gauss_cli.tables.table import Table

ROOT = Path(__file__).parent.parent
GAUSS = [sys.executable, "-m", "gauss_cli"]
PATCHES = "patches.yaml"
TABLES = "tables.yaml"


def gauss(*words, status=0):
    """Run the command in this process. Any exception but an exit is a traceback, and fails."""
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def refusal(*words):
    """The one message with which the command exits 2."""
    result = gauss(*words, status=2)
    assert result.stderr.count("Error:") == 1
    assert result.stdout == ""
    return result.stderr[result.stderr.index("Error:") :]


def start(*words, **options):
    """Run the command as a process group of its own."""
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    if "preexec_fn" in options:
        # Under a limit on the file size, Python would leave truncated bytecode behind.
        options["env"] = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.Popen(
        [*GAUSS, *map(str, words)], start_new_session=True, **streams, **options
    )


def shell(script):
    """Run lines of bash, with this environment's gauss on the PATH."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "MAKEFLAGS": "", "MAKELEVEL": "0"}
    done = subprocess.run(["bash", "-ec", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wait_until(condition, seconds=120):
    """The limit only keeps a broken test from hanging."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, "gave up waiting"
        time.sleep(0.01)
    return value


def write_config(name, **keys):
    Path(name).write_text(yaml.safe_dump(keys, sort_keys=False))
    return name


def scene(rng, side=64):
    """Correlated pixels whose contrast varies from place to place, as floats around 100."""
    contrast = np.exp(12 * gaussian_filter(rng.normal(size=(side, side)), 4))
    return 100 + contrast * gaussian_filter(rng.laplace(size=(side, side)), 0.7)


def bent_classes(rng, rows=120, features=2):
    """Two skewed classes as a frame, with the columns id, f0, f1, … and kind."""
    kind = np.arange(rows) % 2
    x = np.exp(0.5 * (rng.normal(size=(rows, features)) + 2.5 * kind[:, None] / np.sqrt(features)))
    frame = pd.DataFrame(x.round(6), columns=[f"f{j}" for j in range(features)])
    frame.insert(0, "id", [f"{n:04}" for n in rng.permutation(5 * rows)[:rows]])
    return frame.assign(kind=np.array(["ash", "birch"])[kind])


TOWNS = {
    "Lyon": "France",
    "Nice": "France",
    "Graz": "Austria",
    "Linz": "Austria",
    "Bern": "Switzerland",
}


def sales(rng, rows=2000):
    """A column of each type. The town fixes the country, and members skip the rating less often."""
    age = rng.integers(18, 80, rows)
    town = pd.Series(rng.choice(list(TOWNS), rows, p=[0.35, 0.35, 0.18, 0.1, 0.02]))
    member = rng.random(rows) < age / 100
    is_unrated = rng.random(rows) < np.where(member, 0.05, 0.4)
    columns = {
        "order": [f"A-{number}" for number in rng.permutation(rows)],
        "age": age,
        "town": town,
        "country": town.map(TOWNS),
        "member": member,
        "refund": (rng.lognormal(3, 1, rows) * (rng.random(rows) < 0.15)).round(2),
        "price": rng.lognormal(2 + age / 50, 0.4).round(2),
        "rating": pd.Series(rng.integers(1, 6, rows), dtype="Int64").mask(is_unrated),
        "day": np.datetime64("2024-01-01") + rng.integers(0, 366, rows).astype("timedelta64[D]"),
        "version": 3,
    }
    return pd.DataFrame(columns)


def write_inputs():
    rng = np.random.default_rng(0)
    Path("images").mkdir()
    for number in range(4):
        pixels = np.clip(200 * scene(rng), 1, 65535).astype(np.uint16)
        iio.imwrite(f"images/scene{number}.png", pixels)
    bent_classes(rng).to_csv("samples.csv", index=False)
    write_config(
        PATCHES,
        experiment="patches",
        splits=2,
        images={"paths": ["images/*.png"]},
        patches={"size": 3, "train": 2000, "test": 1000},
        models=["HAD", "SYM", "ICA", "cHAD", "cSYM", "cICA", "cOPT", "cOPT-random", "dnICA"],
        divisive={"steps": 50},
        lp={"components": 2},
        sweep={"p": [1, 2]},
    )
    write_config(
        TABLES,
        experiment="classification",
        splits=2,
        datasets={"mine": {"path": "samples.csv", "label": "kind", "drop": ["id"]}},
        transforms=["O", "G", "accG", "flow", "power", "quantile"],
    )


def table(folder, name):
    return pd.read_csv(Path(folder, "tables", f"{name}.csv"))


def snapshot(folder):
    """The content and the time of every result. Logs and the folder's notes aren't results."""
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): (path.read_bytes(), path.stat().st_mtime_ns)
        for path in paths
        if not {".gauss", "logs"} & set(path.parts)
    }


def rewritten(before, folder):
    """The stages' files that are new or changed since a snapshot."""
    return {n for n, v in snapshot(folder).items() if before.get(n) != v and n.endswith(".h5")}


def tasks(*words):
    """What `status` says, by stage and split."""
    listed = json.loads(gauss("status", *words, "--json").stdout)["tasks"]
    return {(task["stage"], task["split"]): task for task in listed}


def states(*words):
    return {key: task["state"] for key, task in tasks(*words).items()}


def fitted_model(name, x, labels=None, **sections):
    """A model of an array. `sections` hold options by section, and may be of other models too."""
    spec = registry.MODELS[name]
    options = {section: sections.get(section, {}) for section in spec.options}
    keys = fit_settings(spec, options | {"checks": False})
    data = x if labels is None else Table.of_array(x).with_labels(labels)
    return fit_model(data, spec, keys, seed=1).model


def text_of(name, **options):
    return pd.read_csv(name, dtype=str, keep_default_na=False, **options)


def in_one_line(text):
    return " ".join(text.split())


def numerical_jacobian(function, point, step=1e-6):
    """Central differences of a function of rows, at one row."""
    steps = step * np.eye(len(point))
    return (function(point + steps) - function(point - steps)).T / (2 * step)


def assert_gradient(value, gradient, point, rng, step=1e-6, rtol=1e-5):
    """The gradient against central differences along three random directions."""
    for direction in rng.normal(size=(3, *np.shape(point))):
        slope = (value(point + step * direction) - value(point - step * direction)) / (2 * step)
        assert abs(np.vdot(gradient, direction) - slope) <= rtol * abs(slope)


def read_numbers(path, **keys):
    """A table of numeric features, as its rows `x` and its `labels`."""
    found = read_table(path, TableReading(**keys))
    return SimpleNamespace(x=np.column_stack(found.features), labels=found.labels)
