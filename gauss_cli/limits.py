"""The sizes past which input is refused. Each is checked before its memory is taken."""

from gauss_cli.errors import InputError

IMAGE_PIXELS = 100_000_000
IMAGE_VALUES = 1_000_000_000
PATCH_SIZE = 64
PATCH_DIMENSIONS = PATCH_SIZE**2
PATCH_VALUES = 2_000_000_000
MIN_TEST_ROWS = 10
TABLE_BYTES = 1_000_000_000
TABLE_ROWS = 2_000_000
TABLE_COLUMNS = 2_000
TABLE_CELLS = 50_000_000
CLASSES = 1_000
GRID_DIMENSIONS = 6
STATIC_NODES = 5_000_000
ADAPTIVE_NODES = 200_000
SPLITS = 1_000
VARIANTS = 200
YAML_BYTES = 1_000_000
YAML_NODES = 100_000


def check(count: int, limit: int, what: str, remedy: str) -> None:
    """Refuse a count that is over its limit."""
    if count > limit:
        raise InputError(f"{count:,} {what} are over the limit of {limit:,}. {remedy}")
