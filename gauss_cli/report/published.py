"""Published figures, for showing beside ours."""

from collections import defaultdict
from functools import cache
from importlib.resources import files
from typing import Any

import yaml


@cache
def published(source: str | None) -> dict[str, Any]:
    """The published figures of one source. A part that it lacks is empty, as all are for None."""
    sources = yaml.safe_load(files(__package__).joinpath("published.yaml").read_bytes())
    return defaultdict(dict, sources[source] if source else {})
