"""The base class of config sections that name data files."""

from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import Field

from gauss_cli.core.settings.options import Options
from gauss_cli.storage import sources

Fraction = Annotated[float, Field(gt=0, lt=1)]
# A file's display name, and its path.
NamedFile = tuple[str, Path]


def exactly_one(options: Options, first: str, second: str) -> None:
    """Raise `ValueError` unless exactly one of the two keys is set."""
    if bool(getattr(options, first)) == bool(getattr(options, second)):
        raise ValueError(f"give exactly one of `{first}` and `{second}`")


class Data(Options):
    """A config section that specifies the input data."""

    # Keys that hold paths. Staleness depends on the files' contents, not on these keys.
    place_keys: ClassVar[set[str]] = set()

    def files(self) -> dict[str, list[NamedFile]]:
        """The data files that each key of this section refers to."""
        return {}


def one_file_each(names: dict[str, str | None], hint: str = "") -> dict[str, list[NamedFile]]:
    """The existing file that each key names, in the form that `Data.files` returns."""
    paths = {key: sources.existing_file(name, hint) for key, name in names.items() if name}
    return {key: [(path.name, path)] for key, path in paths.items()}
