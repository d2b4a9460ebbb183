"""A fitted model of typed rows, which tells any cell from the rest of its row."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from gauss_cli.core.errors import InputError, listing, setting, warn
from gauss_cli.core.models.protocols import Conditional, Density
from gauss_cli.core.numerics import Array, refuse_overflow
from gauss_cli.fitting.fitted.table import MAX_DEVIATION, FittedToTable, HeldOut
from gauss_cli.fitting.measures import LEVEL
from gauss_cli.tables.columns import Column
from gauss_cli.tables.encoding import EncodedRows
from gauss_cli.tables.formats.sheet import as_text
from gauss_cli.tables.new_rows import Batch

# The names of the columns that `explain` and `interval` return.
EXPLANATION = ["odd_column", "expected", "surprise"]
INTERVAL = ["predicted", "lower", "upper"]
# Given cells don't go together if the others make one of them this many times rarer.
IMPOSSIBLE_FACTOR = 40
# A column's held-out variance counts for half when it rests on this many rows.
TRUSTED_ROWS = 200


@dataclass(frozen=True, kw_only=True)
class FittedToTypedRows(FittedToTable):
    """Its rows are cells: numbers or the places of categories, with NaN for gaps."""

    baseline_name: ClassVar[str] = "independent columns"

    model: Conditional = field(kw_only=False)

    def verbs(self) -> dict[str, bool]:
        """The verbs of every table's model, and those on single cells."""
        return super().verbs() | {
            "fill": True,
            "explain": True,
            "interval": self.schema.target is not None,
        }

    def transform(self, x: Array) -> Array:
        """The Gaussianized rows, with a warning of cells that the inverse won't give back."""
        is_lost = (self.schema.snapped(x, clips=False) != x) & ~np.isnan(x)
        is_lost |= self.schema.are_unseen(x)
        if names := [repr(self.schema.form.names[j]) for j in np.flatnonzero(is_lost.any(axis=0))]:
            warn(
                f"{listing(names)}: the inverse won't restore a category that training never saw, "
                "or more decimals than it had."
            )
        return self.model.forward(x)

    def inverse(self, z: Array) -> Array:
        """The cells of (N, d) Gaussianized rows. Some may be gaps."""
        with np.errstate(over="ignore", invalid="ignore"):
            x = self.model.inverse(z)
        refuse_overflow(np.isinf(x))
        return x

    def log_density(self, batch: Batch) -> Array:
        """A row that breaks an order which all training rows kept ranks below all of those."""
        scores = super().log_density(batch)
        if self.checks and self.checks.scores is not None:
            is_broken = self.model.order_violations(batch.x) > 0
            scores[is_broken] = scores[is_broken].clip(max=self.checks.scores[0])
        return scores

    def candidates(
        self, count: int, rng: np.random.Generator, given: dict[int, float]
    ) -> tuple[Array, Array]:
        """Rows in which the other cells follow the `given` ones."""
        cells = self.model.sample_given(count, rng, given)
        return cells[:, : len(self.schema.columns)], cells[:, -1]

    def given_cells(self, given: Iterable[tuple[str, str]]) -> dict[int, float]:
        """The cells by their places. A combination that the training rows rule out is refused."""
        cells = super().given_cells(given)
        if cells:
            self._refuse_impossible(cells)
        return cells

    def _refuse_impossible(self, cells: dict[int, float]) -> None:
        columns = self.whole.columns
        row = np.full((1, len(columns)), np.nan)
        row[0, list(cells)] = list(cells.values())
        surprises, expected = self.model.surprises(row)
        if surprises.max() <= np.log(IMPOSSIBLE_FACTOR):
            return
        worst = int(surprises.argmax())
        named = {j: f"{columns[j].name}={_texts(columns[j], row[:, j])[0]}" for j in cells}
        others = listing(named[j] for j in cells if j != worst)
        company = f" together with {others}" if others else ""
        raise InputError(
            f"the training rows have next to nothing like {named[worst]}{company}. The likeliest "
            f"value there is {_texts(columns[worst], expected[:, worst])[0]}."
        )

    def fill(self, x: Array, rng: np.random.Generator | None) -> Array:
        """(N, d) cells with the likeliest one in each gap, or with a drawn one."""
        return self.model.fill(x, rng)

    def explain(self, x: Array) -> list[pa.Array]:
        """For (N, d) cells: the column that fits its row worst, its likeliest value, and how badly.

        The surprise is log p(cell) − log p(cell | the rest of its row), in nats.
        """
        surprises, expected = self.model.surprises(x)
        # A cell that has its likeliest value is the last to be named.
        worst = np.where(expected == x, np.minimum(surprises, -1e9), surprises).argmax(axis=1)
        has_cells = ~np.isnan(x).all(axis=1)
        names, values = np.full((2, len(x)), None, object)
        for j, column in enumerate(self.whole.columns[: x.shape[1]]):
            rows = has_cells & (worst == j)
            names[rows] = column.name
            values[rows] = _texts(column, expected[rows, j])
        sizes = pa.array(surprises[np.arange(len(x)), worst], mask=~has_cells)
        return [pa.array(names, pa.string()), pa.array(values, pa.string()), sizes]

    def interval(self, x: Array, level: float = LEVEL) -> Array:
        """For (N, d) cells, the target's mean and the ends of its central interval: (N, 3)."""
        if not 0 < level < 1:
            raise InputError(
                f"{setting('level')} must lie between 0 and 1, as 0.9 does, not {level}."
            )
        return self.model.estimate(x, level)

    def relations(self) -> list[str]:
        """By the columns' names."""
        return self.model.relations(self.whole.form.names)

    def mapped(self, rows: EncodedRows) -> Array:
        """From the rows with their gaps."""
        return self.model.forward(rows.as_cells().x)

    def baseline(self, model: Any, training: EncodedRows) -> Density:
        """Each column's own distribution."""
        return model.independent()

    def with_unit_output(self, folds: list[HeldOut], share: float) -> Any:
        """Each column gets a factor of its own, drawn toward 1 if the held-out rows are few."""
        z = np.vstack([model.forward(held.x[np.lexsort(held.x.T)]) for model, held in folds])
        squares = (z.clip(-MAX_DEVIATION, MAX_DEVIATION) ** 2).sum(axis=0)
        sds = np.sqrt((squares + TRUSTED_ROWS) / (len(z) + TRUSTED_ROWS))
        return self.model.scaled(sds**-share)


def _texts(column: Column, cells: Array) -> list[str]:
    return as_text(column.formatted(cells)).to_pylist()
