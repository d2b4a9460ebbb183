"""The base class of all groups of settings. A method defines its own in its spec.py."""

from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict


class Options(BaseModel):
    """An immutable group of settings, which is validated when it is created."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
    # Keys added after the section's first release. At their defaults they don't make results stale.
    later_keys: ClassVar[set[str]] = set()

    def plain(self) -> dict[str, Any]:
        """The settings as JSON types, the form in which they are stored and compared."""
        return self.model_dump(mode="json")


def flattened(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flatten nested dicts into one dict with dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= (
            flattened(value, f"{prefix}{key}.")
            if isinstance(value, dict)
            else {prefix + key: value}
        )
    return flat
