"""Loads and validates a config from a command's CONFIG, `--set` and `--out`."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gauss_cli.config import builtin
from gauss_cli.config.experiments import DEFAULT_FOLDS, KINDS, Config, config_class
from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, about, suggestion
from gauss_cli.core.settings import yaml_text
from gauss_cli.core.settings.checking import checked, with_overrides
from gauss_cli.core.settings.spelling import fold

SAVED_NAME = "config.yaml"
MAX_FOLDER_NAME = 100


def locate(source: str) -> Path:
    """The YAML file that CONFIG names: a file, a results folder or a built-in config."""
    path = Path(source)
    if (path / SAVED_NAME).is_file():
        return path / SAVED_NAME
    if path.exists() and not path.is_dir():
        return path
    if source not in builtin.names():
        raise InputError(
            f"{source} is not a YAML file, a results folder or a built-in config. "
            + suggestion(source, builtin.names())
        )
    return builtin.path_of(source)


def load(
    source: str, overrides: Sequence[str] = (), out: Path | None = None
) -> tuple[Config, Path]:
    """Load and validate a config. Returns it with its results folder."""
    path = locate(source)
    folder = path.parent if path == Path(source, SAVED_NAME) else None
    with about(source), path.open("rb") as stream:
        data = yaml_text.parse(stream.read(limits.YAML_BYTES + 1))
        config = validate(_with_saved_bases(data) if is_saved_form(path) else data, overrides)
    return config, out or folder or Path("results", folder_name(path.stem, overrides))


def _with_saved_bases(data: dict[str, Any]) -> dict[str, Any]:
    """Migrate a saved config. A basis was saved as a bare path only while none was whitened."""
    for name, basis in (data.get("bases") or {}).items():
        if isinstance(basis, str):
            data["bases"][name] = {"path": basis, "whiten": False}
    return data


def validate(data: Any, overrides: Sequence[str] = ()) -> Config:
    """Validate parsed YAML as a config, after applying the `--set` overrides."""
    keys = {fold(key): value for key, value in data.items()} if isinstance(data, dict) else {}
    experiment = fold(str(keys.get("experiment")))
    if experiment not in KINDS:
        raise InputError(
            "a config needs `experiment: patches`, `classification` or `density`. "
            "`gauss init quick`, `gauss init table` and `gauss init density` print examples."
        )
    options_class = config_class(experiment)
    data = with_overrides(data, overrides, options_class)
    for key in options_class.name_lists:
        choices = [*options_class.choices(key, experiment), *(data.get("custom") or ())]
        choices += [name for pair in _models_of_bases(data) for name in pair]
        spellings = {fold(name): name for name in choices} | {name: name for name in choices}
        if isinstance(data.get(key), list):
            data[key] = [spellings.get(n) or spellings.get(fold(n), n) for n in map(str, data[key])]
    for pair in _models_of_bases(data):
        models = data.get("models", options_class.model_fields["models"].default)
        if isinstance(models, list) and not set(pair) & set(models):
            data["models"] = [*models, *pair]
    config = checked(options_class, data)
    if config.holdout == "none" or (config.splits_are_identical and "splits" not in data):
        return config.model_copy(update={"splits": 1})
    if config.has_folds and "splits" not in data:
        return config.model_copy(update={"splits": DEFAULT_FOLDS})
    if config.has_folds and config.splits < 2 and not config.splits_are_identical:
        raise InputError(f"`holdout: {config.holdout}` needs `splits` of 2 or more.")
    return config


def _models_of_bases(data: dict[str, Any]) -> list[tuple[str, str]]:
    bases = data.get("bases")
    return [(name, f"c{name}") for name in bases] if isinstance(bases, dict) else []


def is_saved_form(path: Path) -> bool:
    """Whether a YAML file is exactly as `to_yaml` writes it, and so was not written by hand."""
    try:
        with path.open("rb") as stream:
            text = stream.read(limits.YAML_BYTES + 1)
            data = yaml_text.parse(text)
    except (InputError, OSError):
        return False
    has_every_key = isinstance(data, dict) and {"experiment", "seed", "note", "slurm"} <= set(data)
    return has_every_key and yaml_text.dump(data).encode() == text


def to_yaml(config: Config) -> str:
    """A config as YAML with every key, so that later changes of defaults don't affect it."""
    return yaml_text.dump({"experiment": config.experiment} | config.plain())


def split_values(text: str, subject: str) -> list[str]:
    """Split a comma-separated list of YAML values into the text of each value."""
    with about(subject):
        return yaml_text.items_of(f"[{text}]")


def folder_name(stem: str, overrides: Sequence[str], with_slurm: bool = False) -> str:
    """The name of a results folder: safe in a shell and a Makefile, and unique to the overrides."""
    tail = " ".join(
        o for o in overrides if with_slurm or not re.match(r"slurm[.=]", o, re.IGNORECASE)
    )
    safe = re.sub(r"[^\w.-]+", "-", tail.replace(" ", "_")).strip("-")
    if re.search(r"[^\w.= -]", tail) or len(safe) > MAX_FOLDER_NAME:
        safe = f"{safe[:MAX_FOLDER_NAME]}-{hashlib.sha256(tail.encode()).hexdigest()[:6]}"
    return "_".join(filter(None, [stem, safe]))
