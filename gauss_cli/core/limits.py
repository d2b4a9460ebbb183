"""The sizes past which input is refused. Each is checked before its memory is taken."""

from gauss_cli.core.errors import InputError

IMAGE_PIXELS = 100_000_000
IMAGE_VALUES = 1_000_000_000
PATCH_SIZE = 64
PATCH_DIMENSIONS = PATCH_SIZE**2
PATCH_VALUES = 2_000_000_000
MIXTURE_VALUES = 50_000_000
MIN_TEST_ROWS = 10
TABLE_BYTES = 1_000_000_000
TABLE_ROWS = 2_000_000
TABLE_COLUMNS = 2_000
TABLE_CELLS = 50_000_000
CLASSES = 1_000
TYPED_COLUMNS = 600
INFORMATION_COLUMNS = 200
PAIRED_COLUMNS = 100
GRID_DIMENSIONS = 6
STATIC_NODES = 5_000_000
ADAPTIVE_NODES = 200_000
SPLITS = 1_000
VARIANTS = 200
YAML_BYTES = 1_000_000
YAML_NODES = 100_000
MIN_TABLE_ROWS = 3
# The squares of numbers past these sizes would overflow or vanish.
SMALLEST_SCALE = 1e-140
LARGEST_SCALE = 1e140

SMALLER = "Use a sample of the rows: `gauss apply` then transforms any number of them."


def check(count: int, limit: int, what: str, remedy: str) -> None:
    """Refuse a count that is over its limit."""
    if count > limit:
        raise InputError(f"{count:,} {what} are over the limit of {limit:,}. {remedy}")


def check_table(rows: int, columns: int) -> None:
    """Refuse a table to train on that has so many rows, or more."""
    check(columns, TABLE_COLUMNS, "columns", "Is the table transposed?")
    check(rows, TABLE_ROWS, "rows or more", SMALLER)
    check(rows * columns, TABLE_CELLS, "cells or more", SMALLER)


def check_patches(rows: int, values: int) -> None:
    """Refuse so many patches of so many values each, if they are over the limits."""
    check(
        values, PATCH_DIMENSIONS, "values a patch", "Use smaller ones. Are the samples in columns?"
    )
    remedy = f"They would take {4e-9 * rows * values:,.0f} GB. Use fewer or smaller patches."
    check(rows * values, PATCH_VALUES, "patch values", remedy)
