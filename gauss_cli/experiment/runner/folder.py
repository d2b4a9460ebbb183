"""A results folder and its notes: small files that record locks, failures, jobs and damage."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gauss_cli.config import loading
from gauss_cli.storage import atomic

NOTES = ".gauss"
# In the folder of a sweep, the names of its variants' folders.
SWEEP = "sweep.json"


@dataclass(frozen=True)
class Folder:
    """A results folder. Its notes only save work and explain states, so deleting them is safe."""

    path: Path

    def note(self, name: str) -> Path:
        """The path of the note file with this name."""
        return self.path / NOTES / name

    def read_note(self, name: str) -> dict[str, Any]:
        """A note file's JSON content, or an empty dict if the file is missing or damaged."""
        try:
            content = json.loads(self.note(name).read_bytes())
        except (OSError, ValueError):
            return {}
        return content if isinstance(content, dict) else {}

    def write_note(self, name: str, content: dict[str, Any]) -> None:
        """Write a note file as JSON, atomically."""
        atomic.write(self.note(name), json.dumps(content))

    def drop_note(self, name: str) -> None:
        """Delete a note file, if it exists."""
        self.note(name).unlink(missing_ok=True)

    @property
    def config_path(self) -> Path:
        """The path of the folder's saved config.yaml."""
        return self.path / loading.SAVED_NAME

    def other_variants(self) -> list[Path]:
        """The folders of the other variants, if this folder belongs to a parameter sweep."""
        names = Folder(self.path.parent).read_note(SWEEP).get("variants", [])
        if self.path.name not in names:
            return []
        return [self.path.parent / Path(name).name for name in names if name != self.path.name]
