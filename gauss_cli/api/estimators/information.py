"""`gauss information` from Python."""

from typing import Any

import numpy as np
import pandas as pd

from gauss_cli.api.estimators import frames
from gauss_cli.core.errors import InputError, settings_formatted_by
from gauss_cli.fitting.information import Columns
from gauss_cli.fitting.settings import reading_settings
from gauss_cli.methods.information.estimate import Information


def mutual_information(x: Any, y: Any, given: Any = None, seed: int = 0) -> Information:
    """Estimate the mutual information I(x; y | given), in bits.

    Rows are matched by position. Text and categorical dtypes are treated as categories. Rows
    with missing values are dropped.

    Parameters
    ----------
    x, y : array-like, Series or DataFrame of shape (n_samples,) or (n_samples, n_columns)
        The two variables.
    given : array-like, Series or DataFrame, default=None
        Variables to condition on.
    seed : int, default=0
        The seed of all random choices.

    Returns
    -------
    Information
        The estimate in `bits`, and a 95% interval from `low` to `high`.

    Examples
    --------
    >>> import numpy as np
    >>> from gauss_cli import mutual_information
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    >>> round(mutual_information(x, x + noise).bits, 1)
    0.5
    """
    arguments = {"x": x, "y": y} | ({} if given is None else {"given": given})
    parts = {name: _frame(name, values) for name, values in arguments.items()}
    if len(set(map(len, parts.values()))) > 1:
        lengths = ", ".join(f"{name} has {len(part):,}" for name, part in parts.items())
        raise InputError(f"the numbers of rows differ: {lengths}.")
    ends = np.cumsum([part.shape[1] for part in parts.values()])
    places = [own.tolist() for own in np.split(np.arange(ends[-1]), ends[:2])]
    with settings_formatted_by(lambda key, _: 'astype("category")' if key == "types" else key):
        # A column of ranks looks like row numbers.
        frame = pd.concat(parts.values(), axis=1)
        table = frames.table(frame, reading_settings({}), keeps_row_numbers=True)
        return Columns(table, seed).between(*places)


def _frame(name: str, values: Any) -> pd.DataFrame:
    """Its columns get names that are distinct from those of the other arguments."""
    if np.ndim(values) not in (1, 2) or not np.size(values):
        raise InputError(f"{name} has the shape {np.shape(values)}, but must be (N,) or (N, d).")
    frame = pd.DataFrame(values).reset_index(drop=True)
    return frame.set_axis([f"{name}[{column}]" for column in frame.columns], axis=1)
