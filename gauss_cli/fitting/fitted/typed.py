"""A fitted model of mixed-type columns, which predicts any cell from the rest of its row."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import cast

import numpy as np
import pyarrow as pa

from gauss_cli.core.errors import InputError, listing, setting, warn
from gauss_cli.core.models.protocols import Conditional, Density, Model
from gauss_cli.core.numerics import Array, refuse_overflow
from gauss_cli.fitting.fitted.table import MAX_DEVIATION, FittedToTable, HeldOut
from gauss_cli.fitting.measures import LEVEL
from gauss_cli.tables.columns import Column
from gauss_cli.tables.encoding import EncodedRows
from gauss_cli.tables.formats.sheet import as_text

# The names of the columns that `explain` and `predict_target` return.
EXPLANATION = ["odd_column", "expected", "surprise"]
INTERVAL = ["predicted", "lower", "upper"]
# Given values are refused if the others make one of them this many times less likely.
IMPOSSIBLE_FACTOR = 40
# A column's held-out variance is shrunk toward 1 with the weight of this many rows.
TRUSTED_ROWS = 200


@dataclass(frozen=True, kw_only=True)
class FittedToTypedRows(FittedToTable):
    """A table model whose rows are numbers and category indices, with NaN for missing values."""

    model: Conditional = field(kw_only=False)

    def transform(self, x: Array) -> Array:
        """Gaussianize (N, d) rows, with a warning about values that the inverse won't restore."""
        return self.transform_in_blocks()(x)

    def transform_in_blocks(self) -> Callable[[Array], Array]:
        """A `transform` for consecutive blocks of one table. It remembers their repeated rows."""
        forward = self.model.forward_in_blocks()

        def transform(x: Array) -> Array:
            self._warn_of_lost_values(x)
            return forward(x)

        return transform

    def _warn_of_lost_values(self, x: Array) -> None:
        is_lost = (self.schema.snapped(x, clips=False) != x) & ~np.isnan(x)
        is_lost |= self.schema.are_unseen(x)
        if names := [repr(self.schema.form.names[j]) for j in np.flatnonzero(is_lost.any(axis=0))]:
            warn(
                f"{listing(names)}: the inverse won't restore a category that training never saw, "
                "or more decimals than it had."
            )

    def inverse(self, z: Array) -> Array:
        """Transform (N, d) Gaussianized rows back to cells, some of which may be missing."""
        with np.errstate(over="ignore", invalid="ignore"):
            x = self.model.inverse(z)
        refuse_overflow(np.isinf(x))
        return x

    def candidates(
        self, count: int, rng: np.random.Generator, given: dict[int, float]
    ) -> tuple[Array, Array]:
        """Sample rows and outcomes, conditional on the `given` cells."""
        cells = self.model.sample_given(count, rng, given)
        return cells[:, : len(self.schema.columns)], cells[:, -1]

    def are_later(self, cells: Array) -> Array:
        """Which of (N, d) cells are times after the training period, as new rows' should be."""
        return self.model.are_later(cells)

    def given_cells(self, given: Iterable[tuple[str, str]]) -> dict[int, float]:
        """Parse the given values, and refuse a combination that the training rows rule out."""
        cells = super().given_cells(given)
        if cells:
            self._refuse_impossible(cells)
        return cells

    def _refuse_impossible(self, cells: dict[int, float]) -> None:
        columns = self.full_schema.columns
        row = self._row_of(cells)
        surprises, expected = self.model.surprises(row)
        if surprises.max() <= np.log(IMPOSSIBLE_FACTOR):
            return
        worst = int(surprises.argmax())
        named = {j: f"{columns[j].name}={_texts(columns[j], row[:, j])[0]}" for j in cells}
        others = listing(named[j] for j in cells if j != worst)
        context = f" together with {others}" if others else ""
        raise InputError(
            f"the training rows have almost nothing like {named[worst]}{context}. The most "
            f"likely value there is {_texts(columns[worst], expected[:, worst])[0]}."
        )

    def fill(self, x: Array, rng: np.random.Generator | None) -> Array:
        """Impute the missing values of (N, d) cells: with the most likely ones, or by draws."""
        return self.model.fill(x, rng)

    def explain(self, x: Array) -> list[pa.Array]:
        """For each of (N, d) rows: its most anomalous column, the expected value, and a score.

        The score, or surprise, is log p(cell) − log p(cell | the rest of its row), in nats.
        """
        surprises, expected = self.model.surprises(x)
        # A cell that already has its most likely value is never the anomaly, if avoidable.
        worst = np.where(expected == x, np.minimum(surprises, -1e9), surprises).argmax(axis=1)
        has_cells = ~np.isnan(x).all(axis=1)
        names, values = np.full((2, len(x)), None, object)
        for j, column in enumerate(self.full_schema.columns[: x.shape[1]]):
            rows = has_cells & (worst == j)
            names[rows] = column.name
            values[rows] = _texts(column, expected[rows, j])
        sizes = pa.array(surprises[np.arange(len(x)), worst], mask=~has_cells)
        return [pa.array(names, pa.string()), pa.array(values, pa.string()), sizes]

    def predict_target(self, x: Array, level: float = LEVEL) -> Array:
        """The target's mean and its central prediction interval at `level`, (N, 3)."""
        if not 0 < level < 1:
            raise InputError(
                f"{setting('level')} must lie between 0 and 1, as 0.9 does, not {level}."
            )
        estimates = self.model.predict_target(x, level)
        # A trend can extrapolate below 0, which a price or a count can't reach.
        limits = self.schema.target and self.schema.target.range
        return estimates.clip(min=0) if limits and limits[0] >= 0 else estimates

    def mapped(self, rows: EncodedRows) -> Array:
        """Gaussianize an experiment's data set, with its missing values restored, (N, d)."""
        return self.model.forward(rows.as_cells().x)

    def baseline(self, model: Model, training: EncodedRows) -> Density:
        """The model with the same marginal distributions and independent columns."""
        return cast(Conditional, model).independent()

    def with_unit_output(self, folds: list[HeldOut], training_fraction: float) -> Model:
        """The model with each output scaled by its held-out sd, shrunk toward 1."""
        z = np.vstack(
            [
                cast(Conditional, model).forward(held.x[np.lexsort(held.x.T)])
                for model, held in folds
            ]
        )
        squares = (z.clip(-MAX_DEVIATION, MAX_DEVIATION) ** 2).sum(axis=0)
        sds = np.sqrt((squares + TRUSTED_ROWS) / (len(z) + TRUSTED_ROWS))
        return self.model.scaled(sds**-training_fraction)


def _texts(column: Column, cells: Array) -> list[str]:
    return as_text(column.formatted(cells)).to_pylist()
