"""L-BFGS with a preconditioner and a retraction, neither of which scipy's accepts."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gauss_cli.core.errors import warn
from gauss_cli.core.numerics import Array

Objective = Callable[[Array], tuple[float, Array]]
History = deque[tuple[Array, Array, float]]

ARMIJO = 1e-4
MAX_HALVINGS = 12


@dataclass(frozen=True)
class Descent:
    """The result of a minimisation. `decrease` is the objective's last relative decrease."""

    point: Array
    value: float
    iterations: int
    decrease: float
    reason: Literal["converged", "no descent", "iteration limit"]

    @property
    def converged(self) -> bool:
        """Whether the minimisation stopped before its iteration limit."""
        return self.reason != "iteration limit"

    def warn_if_not_converged(self, subject: str, tolerance: float, key: str) -> None:
        """Warn if the iteration limit was reached, and name the setting `key` that raises it."""
        if not self.converged:
            warn(
                f"{subject} stopped at its limit of {self.iterations} iterations, with a relative "
                f"decrease of {self.decrease:.1e} where {tolerance:.1e} was asked for. Raise {key}."
            )


def minimize(
    objective: Objective,
    start: Array,
    tolerance: float,
    max_iterations: int,
    max_step: float,
    memory: int = 8,
    precondition: Callable[[Array], Array] = np.asarray,
    retract: Callable[[Array, Array], Array] = np.add,
) -> Descent:
    """Minimise until two successive relative decreases are below `tolerance`.

    `objective` returns a value and its gradient. `retract(point, step)` takes a step, no entry of
    which exceeds `max_step`. With `memory=0` this is preconditioned gradient descent.
    """
    point = start
    value, gradient = objective(point)
    history: History = deque(maxlen=memory)
    decrease = np.inf
    for iteration in range(max_iterations):
        step = -_inverse_hessian_times(gradient, history, precondition)
        step *= max_step / max(np.abs(step).max(initial=0.0), max_step)
        for _ in range(MAX_HALVINGS):
            trial = retract(point, step)
            trial_value, trial_gradient = objective(trial)
            if trial_value < value + ARMIJO * np.vdot(gradient, step):
                break
            step /= 2
        else:
            return Descent(point, value, iteration, 0.0, "no descent")

        change = trial_gradient - gradient
        curvature = float(np.vdot(step, change))
        if curvature > 0:
            history.append((step, change, curvature))
        previous = decrease
        decrease = (value - trial_value) / max(abs(value), 1e-300)
        point = trial
        value = trial_value
        gradient = trial_gradient
        if max(previous, decrease) < tolerance:
            return Descent(point, value, iteration + 1, decrease, "converged")
    return Descent(point, value, max_iterations, decrease, "iteration limit")


def _inverse_hessian_times(
    gradient: Array, history: History, precondition: Callable[[Array], Array]
) -> Array:
    """L-BFGS's two-loop recursion, from the preconditioner scaled to the latest curvature."""
    vector = gradient.copy()
    weights = []
    for step, change, curvature in reversed(history):
        weights.append(np.vdot(step, vector) / curvature)
        vector -= weights[-1] * change
    vector = precondition(vector)
    if history:
        _, change, curvature = history[-1]
        vector *= curvature / np.vdot(change, precondition(change))
    for (step, change, curvature), weight in zip(history, reversed(weights), strict=True):
        vector += (weight - np.vdot(change, vector) / curvature) * step
    return vector
