"""Chooses how much of a series' past transfer entropy conditions on."""

import numpy as np

from gauss_cli.fitting.information.columns import NamedColumn
from gauss_cli.fitting.information.order import RowOrder
from gauss_cli.methods.information.variables import Side, principal_components

MAX_HISTORY = 8
MAX_ROWS = 20_000
MAX_TARGETS = 10


def past_of(y: list[NamedColumn], steps: int, order: RowOrder) -> list[NamedColumn]:
    """The columns y at each of the previous `steps` times."""
    return [column.take(order.earlier(lag)) for lag in range(1, steps + 1) for column in y]


def history_length(y: list[NamedColumn], others: list[NamedColumn], order: RowOrder) -> int:
    """The order k of y's autoregression with the lowest BIC, given the `others` as regressors.

    BIC = N log det S + (coefficients) · log N, where S is the residuals' covariance. If k is too
    small, x is credited with what y's earlier past would have predicted.
    """
    is_complete = ~np.isnan([column.values for column in y + others]).any(axis=0)
    complete_rows = []
    for lag in range(1, MAX_HISTORY + 1):
        earlier = [column.take(order.earlier(lag)).values for column in y]
        is_complete &= ~np.isnan(earlier).any(axis=0)
        complete_rows.append(np.flatnonzero(is_complete))
    # A longer history must not cost most of the rows, as it would in short groups.
    longest = sum(len(rows) >= max(len(complete_rows[0]) / 2, 50) for rows in complete_rows)
    if longest <= 1:
        return 1
    rows = complete_rows[longest - 1][:MAX_ROWS]

    def features(columns: list[NamedColumn]) -> list[np.ndarray]:
        return [column.variable(rows, Side.Z).linear_features() for column in columns]

    targets = principal_components(np.hstack(features(y)), MAX_TARGETS)
    criteria = []
    for steps in range(1, longest + 1):
        design = np.hstack([np.ones((len(rows), 1)), *features(others + past_of(y, steps, order))])
        coefficients, _, rank, _ = np.linalg.lstsq(design, targets)
        residuals = targets - design @ coefficients
        covariance = residuals.T @ residuals / len(rows) + 1e-9 * np.eye(targets.shape[1])
        penalty = rank * targets.shape[1] * np.log(len(rows))
        fit = len(rows) * np.linalg.slogdet(covariance).logabsdet
        criteria.append(fit + penalty if rank < len(rows) / 4 else np.inf)
    return int(np.argmin(criteria)) + 1
