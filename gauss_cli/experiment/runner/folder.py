"""A results folder's notes on locks, failures, jobs and damage."""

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
    """Notes only explain and save work: deleting them loses no result."""

    path: Path

    def note(self, name: str) -> Path:
        """Where a note is kept."""
        return self.path / NOTES / name

    def read_note(self, name: str) -> dict[str, Any]:
        """A note's content, which is empty if the note is missing or damaged."""
        try:
            content = json.loads(self.note(name).read_bytes())
        except (OSError, ValueError):
            return {}
        return content if isinstance(content, dict) else {}

    def write_note(self, name: str, content: dict[str, Any]) -> None:
        """Replace a note."""
        atomic.write(self.note(name), json.dumps(content))

    def drop_note(self, name: str) -> None:
        """Delete a note, if it is there."""
        self.note(name).unlink(missing_ok=True)

    @property
    def config_path(self) -> Path:
        """Where the config is saved."""
        return self.path / loading.SAVED_NAME

    def other_variants(self) -> list[Path]:
        """If this folder belongs to a sweep, those of its other variants."""
        names = Folder(self.path.parent).read_note(SWEEP).get("variants", [])
        if self.path.name not in names:
            return []
        return [self.path.parent / Path(name).name for name in names if name != self.path.name]
