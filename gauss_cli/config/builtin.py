"""The built-in configs."""

from pathlib import Path

from gauss_cli.core.errors import InputError, suggestion

_PACKAGE = Path(__file__).parent.parent
# The wheel carries them inside the package, and a checkout beside it.
FOLDER = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def names() -> list[str]:
    """The names of the built-in configs."""
    return sorted(path.stem for path in FOLDER.glob("*.yaml"))


def path_of(name: str) -> Path:
    """A built-in config's file."""
    if name not in names():
        raise InputError(f"No built-in config is named {name!r}. {suggestion(name, names())}")
    return FOLDER / f"{name}.yaml"
