"""What a fitted model says of some cells given the others, in the users' own terms."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from gauss_cli.core.errors import InputError, listing, setting, suggestion
from gauss_cli.core.models.protocols import Conditional
from gauss_cli.core.numerics import Array
from gauss_cli.fitting.fitted import Fitted
from gauss_cli.tables.columns import Category, Column, Date
from gauss_cli.tables.formats.cells import loose
from gauss_cli.tables.formats.sheet import as_text

# Given cells don't go together if the others make one of them this many times rarer.
IMPOSSIBLE_FACTOR = 40
EXPLANATION, INTERVAL = ["odd_column", "expected", "surprise"], ["predicted", "lower", "upper"]


def given_cells(fitted: Fitted, given: Iterable[tuple[str, str]]) -> dict[int, float]:
    """Pairs of a column and a typed value, as cells by their places in `whole`. "" is a gap."""
    columns, cells = fitted.whole.columns, {}
    for name, text in given:
        if (j := _place(name, fitted)) in cells:
            raise InputError(f"{setting('given')} names the column {name!r} twice.")
        if j < len(fitted.schema.columns):
            fitted.as_a(Conditional)
        cells[j] = _cell(columns[j], text.strip())
    if cells and isinstance(fitted.model, Conditional):
        _check_possible(fitted.model, columns, cells)
    return cells


def _place(name: str, fitted: Fitted) -> int:
    names = fitted.whole.form.names
    alike = [j for j, known in enumerate(names) if loose(known) == loose(name)]
    if name not in names and len(alike) != 1:
        raise InputError(f"the model has no column {name!r}. {suggestion(name, names)}")
    return names.index(name) if name in names else alike[0]


def _cell(column: Column, text: str) -> float:
    if not text and column.has_gaps:
        return np.nan
    if not text:
        raise InputError(f"no training row has a gap in column {column.name!r}.")
    cell = column.parse(text)
    if isinstance(column, Category):
        advice = suggestion(text, column.categories) if np.isnan(cell) else ""
    elif np.isnan(cell):
        advice = f"Give a {'date such as 2024-12-31' if isinstance(column, Date) else 'number'}."
    elif column.range and not column.range[0] <= cell <= column.range[1]:
        advice = f"Its values are {column.details}."
    elif column.rounded(np.array(cell)) != cell:
        advice = "It has too many decimals." if column.decimals else "Give a whole number."
    else:
        advice = ""
    if advice:
        raise InputError(f"no training row has {text!r} in column {column.name!r}. {advice}")
    return cell


def _check_possible(model: Conditional, columns: list[Column], cells: dict[int, float]) -> None:
    row = np.full((1, len(columns)), np.nan)
    row[0, list(cells)] = list(cells.values())
    surprises, expected = model.surprises(row)
    if surprises.max() > np.log(IMPOSSIBLE_FACTOR):
        j = int(surprises.argmax())
        named = {i: f"{columns[i].name}={_texts(columns[i], row[:, i])[0]}" for i in cells}
        others = listing(named[i] for i in cells if i != j)
        raise InputError(
            f"the training rows have next to nothing like {named[j]}"
            f"{f' together with {others}' if others else ''}. The likeliest value there is "
            f"{_texts(columns[j], expected[:, j])[0]}."
        )


def explanation(fitted: Fitted, x: Array) -> list[pa.Array]:
    """For (N, d) cells: the column that fits its row worst, its likeliest value, and how badly.

    The surprise is log p(cell) − log p(cell | the rest of its row), in nats.
    """
    surprises, expected = fitted.as_a(Conditional).surprises(x)
    # A cell that has its likeliest value is the last to be named.
    worst = np.where(expected == x, np.minimum(surprises, -1e9), surprises).argmax(axis=1)
    has_cells = ~np.isnan(x).all(axis=1)
    names, values = np.full((2, len(x)), None, object)
    for j, column in enumerate(fitted.whole.columns[: x.shape[1]]):
        rows = has_cells & (worst == j)
        names[rows], values[rows] = column.name, _texts(column, expected[rows, j])
    sizes = pa.array(surprises[np.arange(len(x)), worst], mask=~has_cells)
    return [pa.array(names, pa.string()), pa.array(values, pa.string()), sizes]


def interval(fitted: Fitted, x: Array, level: float) -> Array:
    """For (N, d) cells, the target's mean and the ends of its central interval: (N, 3)."""
    if fitted.schema.target is None:
        raise InputError(f"{setting('level')} is for a model that was fitted with a target.")
    if not 0 < level < 1:
        raise InputError(f"{setting('level')} must lie between 0 and 1, as 0.9 does, not {level}.")
    return fitted.as_a(Conditional).estimate(x, level)


def _texts(column: Column, cells: Array) -> list[str]:
    return as_text(column.spelled(cells)).to_pylist()
