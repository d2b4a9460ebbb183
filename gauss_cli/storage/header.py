"""The provenance of a stored file: the settings and inputs that it was computed from."""

from dataclasses import dataclass, field
from typing import Any

from gauss_cli.version import __version__, library_versions


@dataclass(frozen=True)
class PartHeader:
    """The provenance of one model's part of a file: its settings, inputs and result digest."""

    revision: int
    settings: dict[str, Any]
    inputs: dict[str, str]
    digest: str = ""
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Header:
    """The provenance of a file. `inputs` and `digest` are hashes of contents, not paths.

    A stage's file has `parts`: one for each model, or a single one named "".
    """

    stage: str
    revision: int = 1
    split: int = 0
    settings: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    digest: str = ""
    libraries: dict[str, str] = field(default_factory=library_versions)
    version: str = __version__
    parts: dict[str, PartHeader] = field(default_factory=dict)
