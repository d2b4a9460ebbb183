"""A group of settings that names data files."""

from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import Field

from gauss_cli.core.settings.options import Options
from gauss_cli.storage import sources

Fraction = Annotated[float, Field(gt=0, lt=1)]
# A file, with the name that it goes by.
NamedFile = tuple[str, Path]


def exactly_one(options: Options, first: str, second: str) -> None:
    """Refuse a section that gives both keys, or neither."""
    if bool(getattr(options, first)) == bool(getattr(options, second)):
        raise ValueError(f"give exactly one of `{first}` and `{second}`")


class Data(Options):
    """A section that says what the rows are."""

    # Files count by their content, and not by these keys.
    place_keys: ClassVar[set[str]] = set()

    def files(self) -> dict[str, list[NamedFile]]:
        """For each key that names data, the files behind it."""
        return {}


def one_file_each(names: dict[str, str | None], hint: str = "") -> dict[str, list[NamedFile]]:
    paths = {key: sources.existing_file(name, hint) for key, name in names.items() if name}
    return {key: [(path.name, path)] for key, path in paths.items()}
