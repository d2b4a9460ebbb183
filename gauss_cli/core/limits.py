"""The size limits on input. Each is checked before the memory is allocated."""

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
INFORMATION_CATEGORIES = 1000
INFORMATION_LAGS = 1000
PAIRED_COLUMNS = 100
GRID_DIMENSIONS = 6
STATIC_NODES = 5_000_000
ADAPTIVE_NODES = 200_000
SPLITS = 1_000
VARIANTS = 200
YAML_BYTES = 1_000_000
YAML_NODES = 100_000
MIN_TABLE_ROWS = 3
# The squares of numbers outside this range would underflow or overflow.
SMALLEST_SCALE = 1e-140
LARGEST_SCALE = 1e140

SMALLER = "Fit to a sample of the rows. `gauss apply` can then transform any number of rows."


def check(count: int, limit: int, what: str, remedy: str) -> None:
    """Raise an `InputError` if `count` exceeds `limit`."""
    if count > limit:
        raise InputError(f"{count:,} {what} are over the limit of {limit:,}. {remedy}")


def check_table(rows: int, columns: int) -> None:
    """Raise an `InputError` if a training table of this size exceeds the limits."""
    check(columns, TABLE_COLUMNS, "columns", "Is the table transposed?")
    check(rows, TABLE_ROWS, "rows or more", SMALLER)
    check(rows * columns, TABLE_CELLS, "cells or more", SMALLER)


def check_patches(rows: int, values: int) -> None:
    """Raise an `InputError` if `rows` patches of `values` values each exceed the limits."""
    check(
        values,
        PATCH_DIMENSIONS,
        "values per patch",
        "Use smaller patches. Is the array transposed?",
    )
    remedy = f"They would take {4e-9 * rows * values:,.0f} GB. Use fewer or smaller patches."
    check(rows * values, PATCH_VALUES, "patch values", remedy)
