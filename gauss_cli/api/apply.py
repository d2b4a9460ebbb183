"""`gauss apply`: rows from a file, through a saved model and into another file, block by block."""

from collections.abc import Callable, Iterator
from math import prod
from pathlib import Path

import numpy as np

from gauss_cli.api.saved import Saved, read_saved
from gauss_cli.errors import InputError, about, listing, warn
from gauss_cli.io import sources, writers
from gauss_cli.io.arrays import open_rows
from gauss_cli.io.layout import open_sheet
from gauss_cli.io.sheet import Sheet
from gauss_cli.numerics import Array, in_blocks
from gauss_cli.options import TableLayout

Function = Callable[[Array], Array]


def apply_model(
    model_path: Path,
    name: str | None,
    source: Path,
    target: Path,
    *,
    inverse: bool,
    key: str | None,
    layout: TableLayout,
    drop_missing: bool,
) -> int:
    """Returns the number of rows written. After any error `target` is as it was."""
    saved = read_saved(model_path, name)
    source = sources.existing_file(str(source))
    writers.check_target(target)
    if target.exists() and any(map(target.samefile, (source, model_path))):
        raise InputError(f"{target} is an input too. Give the output another name.")
    mapping = saved.model.inverse if inverse else saved.model.forward
    with about(name):
        # A transform with no inverse says so here, before any file is read.
        mapping(np.zeros((1, saved.width)))

    def function(x: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            result = in_blocks(mapping, x)
        if not np.isfinite(result).all():
            raise InputError("a row lies so far from the training data that its result overflows.")
        return result

    suffix = source.suffix.lower()
    is_labelled_archive = suffix == ".npz" and saved.columns and key is None
    with about(source):
        if suffix in sources.ARRAY_SUFFIXES and not is_labelled_archive:
            return _from_array(saved, function, source, key, target)
        sheet = open_sheet(source, layout, saved.columns.names if saved.columns else ())
        return _from_table(saved, function, sheet, drop_missing, target)


def _from_array(
    saved: Saved, function: Function, source: Path, key: str | None, target: Path
) -> int:
    stored = open_rows(source, key, "--key")
    if prod(stored.shape[1:]) != saved.width:
        raise InputError(
            f"has shape {stored.shape}, but the model takes rows of {saved.width} values."
        )
    results = map(function, stored.row_blocks())
    if target.suffix.lower() in writers.ARRAY_WRITERS:
        return writers.write_array(target, results)
    named = saved.columns.names if saved.columns and saved.columns.named else None
    return writers.write_table(target, _reduced_names(saved) or named, results)


def _from_table(
    saved: Saved, function: Function, sheet: Sheet, drop_missing: bool, target: Path
) -> int:
    features = (
        saved.columns.find_in(sheet) if saved.columns else _numeric_columns(sheet, saved.width)
    )
    others = [j for j in range(sheet.width) if j not in features]
    blocks = _complete_rows(sheet, features, drop_missing)
    if target.suffix.lower() in writers.ARRAY_WRITERS:
        if left_out := [repr(sheet.names[j]) for j in others if j not in sheet.ignored]:
            warn(f"an array holds the features alone, so it lacks the columns {listing(left_out)}.")
        return writers.write_array(target, (function(x) for x, _ in blocks))

    reduced = _reduced_names(saved)

    def merged(x: Array, cells: Array) -> Array:
        if any(cell.startswith("=") for cell in cells[:, others].flat):
            warn("cells that start with = are unchanged; a spreadsheet may take them for formulas.")
        if reduced:
            return np.hstack([function(x).astype(object), cells[:, others]])
        cells[:, features] = function(x)
        return cells

    header = sheet.header
    if header and reduced:
        header = [*reduced, *(header[j] for j in others)]
    return writers.write_table(target, header, (merged(*block) for block in blocks), sheet.decimal)


def _reduced_names(saved: Saved) -> list[str]:
    return getattr(saved.model, "reduced_names", [])


def _numeric_columns(sheet: Sheet, width: int) -> list[int]:
    columns = sorted(sheet.numeric - sheet.ignored)
    if len(columns) != width:
        raise InputError(f"has {len(columns)} columns of numbers, but the model takes {width}.")
    return columns


def _complete_rows(sheet: Sheet, features: list[int], drop: bool) -> Iterator[tuple[Array, Array]]:
    """Blocks of feature values, each with all the cells of its rows."""
    dropped = 0
    for rows, cells in sheet.blocks():
        x = sheet.numbers(rows, cells, features)
        if len(gaps := np.argwhere(np.isnan(x))) and not drop:
            raise InputError(
                f"{sheet.place(rows[gaps[0, 0]], features[gaps[0, 1]])} has no value. "
                "Fill it in, or add `--missing drop` to leave such rows out."
            )
        whole = ~np.isnan(x).any(axis=1)
        dropped += int((~whole).sum())
        if whole.any():
            yield x[whole], cells[whole]
    if dropped:
        warn(f"{dropped} rows have a missing value and were left out.")
