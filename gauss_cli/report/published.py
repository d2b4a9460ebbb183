"""The papers' figures, for showing beside ours."""

from collections import defaultdict
from functools import cache
from importlib.resources import files
from typing import Any

import yaml


@cache
def published(paper: str | None) -> dict[str, Any]:
    """A paper's entry. With no paper every part of it is empty."""
    papers = yaml.safe_load(files(__package__).joinpath("published.yaml").read_bytes())
    return papers[paper] if paper else defaultdict(dict)
