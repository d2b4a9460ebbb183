"""A results folder's own records: its config, and notes on locks, failures and damage."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gauss_cli.config import loading
from gauss_cli.config.schema import Config
from gauss_cli.errors import InputError
from gauss_cli.io import atomic

NOTES = ".gauss"


def fingerprint(value: object) -> str:
    """A digest of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


@dataclass(frozen=True)
class Folder:
    """Notes only explain and save work: deleting them loses no result."""

    path: Path

    def note(self, name: str) -> Path:
        return self.path / NOTES / name

    def read_note(self, name: str) -> dict[str, Any]:
        try:
            return json.loads(self.note(name).read_bytes())
        except (OSError, ValueError):
            return {}

    def write_note(self, name: str, content: dict[str, Any]) -> None:
        atomic.write(self.note(name), json.dumps(content))

    def drop_note(self, name: str) -> None:
        self.note(name).unlink(missing_ok=True)

    @property
    def config_path(self) -> Path:
        return self.path / loading.SAVED_NAME

    def check_usable(self, config: Config) -> None:
        """Refuse a folder in which results would overwrite a config of the user's own."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give --out a folder.")
        is_ours = (self.path / NOTES).exists() or any(self.path.glob("split-*"))
        if self.config_path.exists() and not is_ours and not self._holds(config):
            raise InputError(
                f"{self.path} holds no results, and they would replace its {loading.SAVED_NAME}. "
                "Give --out another folder."
            )

    def save_config(self, config: Config) -> None:
        if not self._holds(config):
            self.note("").mkdir(parents=True, exist_ok=True)
            atomic.write(self.config_path, loading.to_yaml(config))

    def _holds(self, config: Config) -> bool:
        with suppress(InputError):
            saved, _ = loading.load(str(self.config_path))
            return loading.to_yaml(saved) == loading.to_yaml(config)
        return False
