"""The score of a table's rows: the log density, with adjustments for what it would miss.

After the adjustments it is an anomaly score, and no longer a normalized density.
"""

import numpy as np

from gauss_cli.core.models.protocols import Conditional, Density
from gauss_cli.core.models.transform import KeptDensity
from gauss_cli.core.numerics import Array, finite_in_blocks
from gauss_cli.fitting.checks import Checks
from gauss_cli.tables.categories import Category
from gauss_cli.tables.columns import Column, Integer
from gauss_cli.tables.schema import Schema

# A value may be off by rounding: by these fractions of its column's sd and of its magnitude.
SD_TOLERANCE = 1e-3
SIZE_TOLERANCE = 1e-6


def anomaly_scores(
    model: Density, schema: Schema, checks: Checks | None, x: Array, cells: Array
) -> Array:
    """The adjusted log densities (N,) in nats, of encoded rows x and their unencoded `cells`.

    With N training rows, the adjustments are:

    1. A fraction in a column of whole numbers costs log(N + 1).
    2. If categories are dummy-encoded, an unseen one costs log(N + 1).
    3. A redundant column that misses its value by m > 1 tolerances costs log(1 + N m²).
    4. A row with an unseen category scores at most the held-out quantile of such rows' rate.
    5. A row that violates an order constraint scores at most the lowest held-out score.
    """
    scores = finite_in_blocks(model.log_density, x)
    unseen = schema.are_unseen(cells).sum(axis=1)

    for column, values in zip(schema.columns, cells.T, strict=True):
        if isinstance(column, Integer) and column.atoms is not None:
            scores[values % 1 > 0] -= np.log1p(schema.rows)

    if isinstance(model, KeptDensity):
        counts = (sum(column.counts) for column in schema.columns if isinstance(column, Category))
        scores -= unseen * np.log1p(max(counts, default=0))
        # Skip the penalty for rows with imputed values: imputation may have broken the constraint.
        is_complete = ~np.isnan(cells).any(axis=1) & (unseen == 0)
        scores -= np.where(is_complete, _constraint_penalties(model, schema, x), 0)

    if checks and checks.scores is not None:
        scores[unseen > 0] = scores[unseen > 0].clip(max=checks.max_score_of_unseen)
        if isinstance(model, Conditional):
            is_violated = model.order_violations(x) > 0
            scores[is_violated] = scores[is_violated].clip(max=checks.scores[0])
    return scores


def _constraint_penalties(model: KeptDensity, schema: Schema, x: Array) -> Array:
    """Σ log(1 + N m²) over the redundant columns that miss their value by m > 1 tolerances."""
    expected = model.completed(x[:, model.columns])
    tolerances = np.repeat(list(map(_tolerance, schema.columns)), schema.widths)
    errors = np.abs(x - expected) / tolerances
    penalties = np.log1p(schema.rows * errors.clip(max=1e100) ** 2)
    return np.where(errors > 1, penalties, 0).sum(axis=1)


def _tolerance(column: Column) -> float:
    if isinstance(column, Category):
        return 0.5
    return SD_TOLERANCE * column.sd + SIZE_TOLERANCE * abs(column.median) or SIZE_TOLERANCE
