"""The settings that several parts share. A method's own are in its spec.py."""

from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict


class Options(BaseModel):
    """A group of settings that is checked once and never changes."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
    # Keys that came after the section's first release. At their defaults they make nothing stale.
    later_keys: ClassVar[set[str]] = set()

    def plain(self) -> dict[str, Any]:
        """As JSON's types, which is how settings are stored and compared."""
        return self.model_dump(mode="json")


def flattened(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested values by their dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= (
            flattened(value, f"{prefix}{key}.")
            if isinstance(value, dict)
            else {prefix + key: value}
        )
    return flat
