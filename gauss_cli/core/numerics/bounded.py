"""Minimisation within a box, which both kinds of marginal warp are fitted by."""

import numpy as np
from scipy.optimize import minimize

from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.descent import Objective


def minimize_near(
    objective: Objective, start: Array, max_change: Array | float, iterations: int
) -> Array:
    """Minimise by L-BFGS-B, keeping each parameter within `max_change` of its value in `start`.

    `objective` returns a value and its gradient. `start` and the result have shape (P,).
    """
    bounds = np.column_stack([start - max_change, start + max_change])
    options = {"maxiter": iterations}
    return minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
