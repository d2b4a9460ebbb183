"""Comparing what a file was computed from with what the config asks for now."""

import json
from dataclasses import dataclass, field
from typing import Any

from gauss_cli.core.errors import listing
from gauss_cli.experiment.runner.inputs import READERS
from gauss_cli.experiment.stages.recipes import Recipes
from gauss_cli.storage.header import PartHeader


@dataclass(frozen=True)
class Difference:
    """How a file's stored parts differ from what the config asks for.

    Attributes:
        changed: The parts that are out of date, each with the reason.
        missing: The parts that have not been computed.
        surplus: The stored parts that the config no longer lists.
    """

    changed: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    surplus: list[str] = field(default_factory=list)

    def describe(self, count: int) -> str:
        """The differences as one line, for a file of `count` parts.

        It is empty if there are none.
        """
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.changed.items():
            by_reason.setdefault(reason, []).append(name)
        texts = []
        for reason, names in by_reason.items():
            is_general = len(names) >= count - 1 > 1 or len(names) == count
            texts.append(reason if is_general else f"{_named(names)}: {reason}")
        if self.missing:
            texts.append(f"{_named(self.missing)}: not computed yet")
        if self.surplus:
            texts.append(f"{_named(self.surplus)}: no longer asked for")
        return "; ".join(texts)


def compare(stored: Recipes, wanted: Recipes, any_revision: bool, any_data: bool) -> Difference:
    """Compare a file's stored parts with the wanted ones.

    `any_revision` accepts results of an older version of a method, and `any_data` ignores changes
    of the inputs.
    """
    shared = [name for name in wanted if name in stored]
    reasons = {n: why_stale(stored[n], wanted[n], any_revision, any_data) for n in shared}
    return Difference(
        changed={name: reason for name, reason in reasons.items() if reason},
        missing=[name for name in wanted if name not in stored],
        surplus=[name for name in stored if name not in wanted],
    )


def why_stale(
    old: PartHeader, new: PartHeader, any_revision: bool = False, any_data: bool = False
) -> str:
    """Why a stored part is out of date, or "" if it matches what is wanted."""
    if changes := _changes(old.settings, new.settings):
        return changes
    keys = [] if any_data else [*(new.inputs | old.inputs)]
    changed = [key for key in keys if old.inputs.get(key) != new.inputs.get(key)]
    if content := [key for key in changed if not key.endswith(READERS)]:
        return f"the content of {listing(content)} changed"
    if changed and not any_revision:
        return "an earlier gauss may have misread the files' metadata"
    if old.revision != new.revision and not any_revision:
        return "it is from another revision of the method"
    return ""


def _changes(old: dict[str, Any], new: dict[str, Any]) -> str:
    def show(settings: dict[str, Any], key: str) -> str:
        return json.dumps(settings[key], ensure_ascii=False) if key in settings else "unset"

    changed = [key for key in old | new if key not in old or key not in new or old[key] != new[key]]
    return "; ".join(f"{key} was {show(old, key)}, is now {show(new, key)}" for key in changed[:4])


def _named(names: list[str]) -> str:
    return listing(name.removesuffix("/") for name in names)
