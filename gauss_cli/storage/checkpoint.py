"""The file from which a long training resumes."""

import os
from pathlib import Path
from time import monotonic
from typing import Any

from gauss_cli.core.errors import InputError, say
from gauss_cli.core.numerics.sgd import Checkpoint
from gauss_cli.storage import store
from gauss_cli.storage.header import Header

SECONDS_VARIABLE = "GAUSS_CHECKPOINT_SECONDS"
DEFAULT_SECONDS = 60


class FileCheckpoint(Checkpoint):
    """A checkpoint in a file. `key` identifies the settings and data; other keys are ignored."""

    def __init__(self, path: Path, key: str) -> None:
        self._path = path
        self._key = key
        self._saved = monotonic()
        try:
            self._seconds = float(os.environ.get(SECONDS_VARIABLE, DEFAULT_SECONDS))
        except ValueError as error:
            raise InputError(f"{SECONDS_VARIABLE} must be a number of seconds.") from error

    def load(self) -> dict[str, Any] | None:
        """The saved state, or None if the file is missing, damaged or from another training."""
        try:
            if store.read_header(self._path).inputs != {"training": self._key}:
                return None
            state = store.read(self._path, "state")
        except (InputError, FileNotFoundError):
            return None
        say(f"Resuming from {self._path}")
        return state

    def is_due(self) -> bool:
        """Whether the interval has passed since the last save."""
        return monotonic() - self._saved >= self._seconds

    def save(self, state: dict[str, Any]) -> None:
        """Write the state to the checkpoint file atomically."""
        header = Header("checkpoint", inputs={"training": self._key})
        store.write(self._path, header, {"state": state})
        self._saved = monotonic()
