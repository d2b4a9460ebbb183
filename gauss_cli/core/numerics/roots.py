"""Inverses of increasing scalar functions."""

from collections.abc import Callable

from scipy.optimize.elementwise import find_root

from gauss_cli.core.numerics import Array


def invert_increasing(
    function: Callable[[Array], Array], targets: Array, lower: Array, upper: Array
) -> Array:
    """Solve function(t) = targets for t in [lower, upper], elementwise, to machine precision."""
    return find_root(
        lambda t, target: function(t) - target,
        (lower, upper),
        args=(targets,),
        tolerances={"xatol": 1e-15},
    ).x
