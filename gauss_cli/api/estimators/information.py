"""`gauss information` from Python."""

from operator import index

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from gauss_cli.api.estimators import frames
from gauss_cli.api.estimators.frames import as_pandas
from gauss_cli.core.errors import InputError, settings_formatted_by
from gauss_cli.core.numerics import Array
from gauss_cli.fitting.information.columns import NamedColumn, columns_of
from gauss_cli.fitting.information.order import RowOrder
from gauss_cli.fitting.information.questions import OrderedTable, Question
from gauss_cli.fitting.settings import reading_settings
from gauss_cli.methods.information.result import Information


def mutual_information(
    x: ArrayLike,
    y: ArrayLike,
    given: ArrayLike | None = None,
    seed: int = 0,
    *,
    group: ArrayLike | None = None,
    lag: int = 0,
    transfer: bool = False,
) -> Information:
    """Estimate the mutual information I(x; y | given) in bits, and test whether it is 0.

    Rows are matched by position. They may depend on each other, as in a time series. Their time
    order is that of a date column or of x's DatetimeIndex, or else the order that they are in.
    Text and categorical dtypes are treated as categories. Rows with missing values are dropped.

    Parameters
    ----------
    x, y : array-like, Series or DataFrame of shape (n_samples,) or (n_samples, n_columns)
        The two variables.
    given : array-like, Series or DataFrame, default=None
        Variables to condition on.
    seed : int, default=0
        The seed of all random choices.
    group : array-like of shape (n_samples,), default=None
        Each row's subject or session. The rows of a group are held out together, and no lag
        reaches from one group into another.
    lag : int, default=0
        Pair x at the time t − lag with y and `given` at the time t.
    transfer : bool, default=False
        Also condition on the past of y, which gives the transfer entropy. It needs a lag of 1 or
        more.

    Returns
    -------
    Information
        The estimate in `bits`, a 95% interval from `low` to `high`, and a `p_value`. It also has
        the number of `rows`, and of effectively `independent_rows`.

    Examples
    --------
    >>> import numpy as np
    >>> from gauss_cli import mutual_information
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    >>> found = mutual_information(x, x + noise)
    >>> round(found.bits, 1), found.p_value < 0.001
    (0.5, True)
    >>> round(mutual_information(x, np.roll(x, 3) + noise, lag=3).bits, 1)
    0.5
    """
    arguments = {"x": x, "y": y, "given": given, "group": group}
    parts = {name: _frame(name, part) for name, part in arguments.items() if part is not None}
    if len(set(map(len, parts.values()))) > 1:
        lengths = ", ".join(f"{name} has {len(part):,}" for name, part in parts.items())
        raise InputError(f"the numbers of rows differ: {lengths}.")
    groups = _group_numbers(parts.pop("group")) if "group" in parts else None
    ends = np.cumsum([part.shape[1] for part in parts.values()])
    x_columns, y_columns, given_columns = map(list, np.split(np.arange(ends[-1]), ends[:2]))
    with settings_formatted_by(lambda key, _: 'astype("category")' if key == "types" else key):
        frame = pd.concat(parts.values(), axis=1)
        # A column of ranks looks like row numbers, and must stay.
        table = frames.table(frame, reading_settings({}), keeps_row_numbers=True)
        table.warn_of_missing_values(are_kept=True)
        columns = columns_of(table)
        ids = dict(table.form.ids)
        for j in set(range(frame.shape[1])) - columns.keys() - ids.keys():
            raise InputError(f"{frame.columns[j]} has only missing values, or nearly so.")
        order = RowOrder.of(list(columns.values()), groups, _index_times(x))
        question = Question(x_columns, y_columns, given_columns, index(lag), transfer)
        return OrderedTable(columns, ids, order, seed).answer(question)


def information_scores(X: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    """Score each feature by its mutual information with a target, as `SelectKBest` expects.

    Parameters
    ----------
    X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
        The features.
    y : array-like of shape (n_samples,)
        Class labels or a numeric target.

    Returns
    -------
    bits : ndarray of shape (n_features,)
        Each feature's mutual information with y.
    p_values : ndarray of shape (n_features,)
        The p-values, without adjustment. `SelectFdr` adjusts them for the number of features.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.feature_selection import SelectKBest
    >>> from gauss_cli import information_scores
    >>> X, y = load_iris(return_X_y=True)
    >>> SelectKBest(information_scores, k=2).fit(X, y).get_support().tolist()
    [False, False, True, True]
    """
    if sparse.issparse(X):
        columns = (column.toarray().ravel() for column in sparse.csr_matrix(X).T.tocsr())
    else:
        columns = (column for _, column in pd.DataFrame(as_pandas(X)).items())
    results = [mutual_information(column, y) for column in columns]
    return np.array([r.bits for r in results]), np.array([r.p_value for r in results])


def _frame(name: str, values: ArrayLike) -> pd.DataFrame:
    """An argument as a data frame, with column names that no other argument has."""
    if np.ndim(values) not in (1, 2) or not np.size(values):
        raise InputError(f"{name} has the shape {np.shape(values)}, but must be (N,) or (N, d).")
    frame = pd.DataFrame(as_pandas(values)).reset_index(drop=True)
    return frame.set_axis([f"{name}[{column}]" for column in frame.columns], axis=1)


def _group_numbers(group: pd.DataFrame) -> Array:
    if group.isna().any(axis=None):
        raise InputError("group has missing values. Give every row a group.")
    return np.asarray(group.groupby(list(group), observed=True).ngroup())


def _index_times(x: ArrayLike) -> NamedColumn | None:
    """The times of a pandas object's DatetimeIndex, in seconds."""
    times = getattr(x, "index", None)
    if not isinstance(times, pd.DatetimeIndex):
        return None
    return NamedColumn("x.index", np.asarray((times - times.min()).total_seconds()), is_date=True)
