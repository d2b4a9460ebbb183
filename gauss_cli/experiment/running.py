"""`gauss run` from Python."""

import json
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import pandas as pd

from gauss_cli.experiment.runner import local
from gauss_cli.experiment.runner.ownership import REPORT_STAMP
from gauss_cli.experiment.runner.plan import Plan

# These columns hold names, whatever they look like.
NAMES = ("model", "baseline", "dataset", "transform", "classifier", "class", "image")


def run(
    config: str | PathLike[str], out: str | PathLike[str] | None = None, **settings: Any
) -> dict[str, pd.DataFrame]:
    """Run an experiment, as `gauss run` does. Tasks that are up to date are skipped.

    Parameters
    ----------
    config : str or path-like
        A YAML file, the name of a built-in config, or a results folder.
    out : str or path-like, default=None
        The results folder. By default it is results/NAME.
    **settings
        Overrides of config keys, as with ``--set``: ``splits=2``, a whole section as a dict, or
        ``**{"patches.size": 9}``.

    Returns
    -------
    dict of str to DataFrame
        The report's tables, by name.

    Examples
    --------
    >>> import gauss_cli
    >>> tables = gauss_cli.run("quick", splits=1, models=["Gaussian", "cICA"])
    >>> losses = tables["all"].set_index("model")["all"]
    >>> bool(losses["cICA"] < losses["Gaussian"])
    True
    """
    overrides = [
        f"{key}={json.dumps(value, default=_plain, ensure_ascii=False)}"
        for key, value in settings.items()
    ]
    plan = Plan(fspath(config), overrides, None if out is None else Path(out))
    local.check_run(plan, split=None, force=False, is_trusted=False)
    local.run(plan, split=None, force=False, cores=None)
    written = map(Path, plan.folder.read_note(REPORT_STAMP)["files"])
    return {file.stem: _table(plan.folder.path / file) for file in written if file.suffix == ".csv"}


def _plain(value: Any) -> Any:
    """Convert paths and numpy values to JSON's types."""
    return fspath(value) if isinstance(value, PathLike) else value.tolist()


def _table(path: Path) -> pd.DataFrame:
    frame = pd.read_csv(
        path, dtype=dict.fromkeys(NAMES, str), keep_default_na=False, na_values=[""]
    )
    # The file has a ' before text that a spreadsheet would run.
    return frame.replace(r"^'(?=[=+@-])", "", regex=True)
