"""Evaluates a fitted model on new rows, and finds the columns that have drifted."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from gauss_cli.core.errors import InputError, warn
from gauss_cli.core.models.protocols import Conditional, Density
from gauss_cli.core.numerics import Array
from gauss_cli.fitting import drift, measures
from gauss_cli.fitting.dependence_drift import ChangedPair, PairCounts, moved_pairs
from gauss_cli.fitting.fitted.refusals import NO_P_VALUES
from gauss_cli.fitting.later_rows import LaterRows
from gauss_cli.tables.columns import Column
from gauss_cli.tables.new_rows import Batch

if TYPE_CHECKING:
    from gauss_cli.fitting.fitted.table import FittedToTable

KEPT_ROWS = 5000


@dataclass(frozen=True)
class Assessment:
    """The result of `gauss check` on a table.

    Attributes:
        figures: The metrics that `check --json` prints.
        changes: The most significant change in each column, by column name.
        cells: A random sample of the rows, with any label or target last.
        by_row: Each row's `p_values`. If its label or target is known, also that `truth`, and
           either the `estimates` of a target or the `outcomes` of a classification.
        moved_pairs: The pairs whose dependence has changed, or None for an older model file.
        later: The columns with times after the training period. They are not tested for drift.
    """

    figures: dict[str, float]
    changes: dict[str, drift.Change]
    cells: Array
    by_row: dict[str, Array]
    moved_pairs: list[ChangedPair] | None = None
    later: list[str] = field(default_factory=list)

    @property
    def moved(self) -> list[str]:
        """The names of the columns with significant drift."""
        return [
            name
            for name, change in self.changes.items()
            if change.p_value <= drift.FAMILY_WISE_LEVEL
        ]

    def plain(self) -> dict[str, Any]:
        """The result in JSON's types. A metric that is not available is None."""
        figures = {
            key: value if np.isfinite(value) else None for key, value in self.figures.items()
        }
        always = dict.fromkeys(["rows", "log_density", "false_alarms"])
        pairs = [pair.names for pair in self.moved_pairs or ()]
        return always | figures | {"moved": self.moved, "moved_pairs": pairs}


def assess(
    fitted: "FittedToTable",
    batches: Iterable[Batch],
    compared: list[Column],
    pairs: PairCounts | None,
) -> Assessment:
    """Evaluate a model on new rows, and test the `compared` columns and `pairs` for drift."""
    rng = np.random.default_rng(0)
    count = 0
    results = defaultdict(list)
    tallies: dict[int, Any] = defaultdict(int)
    kept = None
    for batch in map(Batch.without_totals, batches):
        cells = batch.cells_under(fitted.schema)
        count += len(cells)
        for j, values in enumerate(cells.T):
            tallies[j] += fitted.full_schema.columns[j].tally(values)
        for key, values in _by_row(fitted, batch.x[:, : fitted.schema.width], cells).items():
            results[key].append(values)
        # The rows with the lowest random keys are a uniform sample of all rows.
        keyed = np.column_stack([rng.random(len(cells)), cells])
        keyed = keyed if kept is None else np.vstack([kept, keyed])
        kept = keyed[np.argsort(keyed[:, 0])[:KEPT_ROWS]]
    if kept is None:
        raise InputError("has no rows to check.")
    by_row = {key: np.concatenate(values) for key, values in results.items()}
    cells = kept[:, 1:]
    columns = fitted.full_schema.columns
    later = None
    if fitted.rows and fitted.are_later(cells).any():
        later = LaterRows(fitted.model_as(Conditional), columns, cells, fitted.rows)
    changes = _changes(fitted, compared, tallies, count, later)
    times = [columns[j].name for j in np.flatnonzero(later.is_time)] if later else []
    found = Assessment(_figures(fitted, count, by_row), changes, cells, by_row, later=times)
    if pairs:
        moved = moved_pairs(pairs, columns, cells, found.moved)
        moved = later.unexpected(moved, found.moved) if later else moved
        return replace(found, moved_pairs=moved)
    if changes:
        warn(
            "this model's file has no counts of column pairs. To test for changed dependence, "
            "fit again."
        )
    return found


def _by_row(fitted: "FittedToTable", x: Array, cells: Array) -> dict[str, Array]:
    features = len(fitted.schema.columns)
    results = {}
    if isinstance(fitted.model, Density):
        results["scores"] = fitted.log_density(Batch(x, [], cells[:, :features]))
        if fitted.has_p_values:
            results["p_values"] = fitted.p_values(results["scores"])
    if cells.shape[1] == features:
        return results
    is_known = cells[:, -1] >= 0 if fitted.classes else ~np.isnan(cells[:, -1])
    results["truth"] = truth = cells[is_known, -1]
    if len(truth) and fitted.classes:
        probabilities = np.exp(fitted.log_posterior(x[is_known]))
        results["outcomes"] = measures.outcomes(probabilities, truth.astype(int))
    elif len(truth):
        results["estimates"] = fitted.model_as(Conditional).predict_target(
            x[is_known], measures.LEVEL
        )
    return results


def _figures(fitted: "FittedToTable", count: int, by_row: dict[str, Array]) -> dict[str, float]:
    figures: dict[str, float] = {"rows": count}
    if "scores" in by_row:
        figures |= measures.density_metrics(by_row["scores"], by_row.get("p_values"))
    if "scores" in by_row and "p_values" not in by_row:
        warn(f"`false_alarms` is left out: {NO_P_VALUES}")
    if "truth" in by_row and len(by_row["truth"]) < count:
        unknown = count - len(by_row["truth"])
        name = fitted.full_schema.form.names[-1]
        warn(
            f"{unknown:,} rows have no known value of {name!r}, so the prediction errors omit them."
        )
    if "outcomes" in by_row:
        figures |= measures.classification_metrics(by_row["outcomes"])
    if "estimates" in by_row:
        figures |= measures.regression_metrics(by_row["estimates"], by_row["truth"])
    return figures


def _changes(
    fitted: "FittedToTable",
    columns: list[Column],
    tallies: dict[int, Array],
    count: int,
    later: LaterRows | None,
) -> dict[str, drift.Change]:
    if not (fitted.schema.rows and fitted.rows):
        warn(
            "this model's file has no counts of the training columns. To test for drift, fit again."
        )
        return {}
    changes = {}
    for j, (column, tally) in enumerate(zip(columns, tallies.values(), strict=False)):
        if later and later.is_time[j]:
            continue
        change = drift.change_of(column, fitted.rows, tally, count)
        p_value = later.p_value(j, tally, count) if later else 0
        changes[column.name] = replace(change, p_value=max(change.p_value, p_value))
    corrected = drift.holm_corrected(np.array([change.p_value for change in changes.values()]))
    return {
        name: replace(changes[name], p_value=p_value)
        for name, p_value in zip(changes, corrected.tolist(), strict=True)
    }
