"""Estimates I(X; Y | Z), and tests whether it is 0.

1. If Z is given, regression removes its effect from X and Y (`adjustment`).
2. Rows that depend on each other are put into blocks, which are held out together (`blocks`).
3. A mixture is fitted to the columns (`mixture`), and to summaries of wide sides (`summaries`).
   Both give lower bounds, so the higher held-out value wins. For two columns, nearest neighbours
   may do better still (`neighbours`).
4. A separate test gives the p-value (`significance`).
"""

from dataclasses import replace

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.streams import stream
from gauss_cli.core.numerics.threads import one_blas_thread
from gauss_cli.methods.information import neighbours
from gauss_cli.methods.information.adjustment import Adjusted, adjust
from gauss_cli.methods.information.blocks import find_blocks, find_copies, with_copies
from gauss_cli.methods.information.mixture import MAX_COMPONENTS, FittedMixture, Mixtures
from gauss_cli.methods.information.result import Estimate, Information
from gauss_cli.methods.information.significance import Features, p_value
from gauss_cli.methods.information.summaries import Summaries, summarise
from gauss_cli.methods.information.variables import Side, Variable, combinations_of, on_side

LEVEL = 0.05
Z_99 = 2.58
# With fewer independent rows, a result that isn't significant says nothing about the information.
MIN_INDEPENDENT_ROWS = 20
# Nearest neighbours are noisier, so they must win by this many half-widths of their interval.
NEIGHBOURS_MARGIN = 1.3
UNKNOWN = Estimate(0.0, 0.0, np.inf, 0.0, 1.0, "none, since the rows are too few for the columns")


def estimate(
    variables: list[Variable], groups: Array | None, seed: int, max_components: int = MAX_COMPONENTS
) -> Information:
    """Estimate the information in N rows, which are in time order within any (N,) `groups`."""
    rows = len(variables[0].levels)
    variables = _canonical(variables)
    if not (on_side(variables, Side.X) and on_side(variables, Side.Y)):
        is_given = bool(on_side(variables, Side.Z))
        return _nothing(rows, "constant, or a copy of what is given" if is_given else "constant")

    rng = stream(seed, "information")
    with one_blas_thread():
        if on_side(variables, Side.Z):
            adjusted = adjust(variables, groups, rng)
            if adjusted is None:
                return _nothing(rows, "a function of what is given")
            found = _conditional(
                variables, adjusted, Mixtures(adjusted.blocks, max_components, rng)
            )
            features, blocks = adjusted.features, adjusted.blocks
        else:
            blocks = with_copies(find_blocks(variables, groups, rng), find_copies(variables), rng)
            features = [Features.of(on_side(variables, side)) for side in (Side.X, Side.Y)]
            found = _unconditional(variables, features, Mixtures(blocks, max_components, rng))
        p = p_value(features[0], features[1], blocks, found.p_value)

    if p > LEVEL:
        found = replace(found, low=0.0)
        if blocks.independent_rows < MIN_INDEPENDENT_ROWS or np.isinf(found.high):
            found = replace(found, nats=0.0, high=np.inf)
    bound = _entropy_bound(variables, blocks.independent_rows)
    nats = np.clip([found.nats, found.low, found.high], 0, bound)
    bits, low, high = (nats / np.log(2)).tolist()
    used = len(blocks.labels)
    independent = round(blocks.independent_rows) if blocks.cause != "none" else used
    return Information(bits, low, high, p, used, independent, blocks.cause.value, found.model)


def _nothing(rows: int, reason: str) -> Information:
    return Information(0.0, 0.0, 0.0, 1.0, rows, rows, "none", f"none, since one side is {reason}")


def _unconditional(
    variables: list[Variable], features: list[Features], mixtures: Mixtures
) -> Estimate:
    direct = _with_neighbours(mixtures.fit(variables), variables, mixtures)
    return _best(direct, summarise(variables, features, mixtures.blocks), mixtures)


def _conditional(variables: list[Variable], adjusted: Adjusted, mixtures: Mixtures) -> Estimate:
    fitted = mixtures.fit(adjusted.variables)
    # Regression can't describe every dependence on Z. The better model of p(x, y | z) is used.
    original = mixtures.fit([variable.rows(adjusted.is_kept) for variable in variables])
    direct = fitted.estimate if fitted else None
    if fitted and original and original.score > fitted.score + adjusted.explained:
        direct = original.estimate
    elif direct:
        direct = replace(direct, model=f"{direct.model}, after regression on the given columns")
    summaries = summarise(adjusted.variables, adjusted.features, adjusted.blocks)
    found = _best(direct, summaries, mixtures)
    # A correlation ρ carries about ρ² / 2 nats, so a bias b in ρ moves the estimate by b √(2 I).
    low = found.low - adjusted.features[0].bias * np.sqrt(2 * found.nats)
    return replace(found, low=low)


def _with_neighbours(
    fitted: FittedMixture | None, variables: list[Variable], mixtures: Mixtures
) -> Estimate | None:
    """The mixture's estimate, unless that from nearest neighbours is significantly higher."""
    if fitted and np.isfinite(fitted.estimate.high) and neighbours.applies_to(variables):
        second = neighbours.from_neighbours(variables, mixtures.blocks, mixtures.rng)
        if second.nats - NEIGHBOURS_MARGIN * (second.nats - second.low) > fitted.estimate.nats:
            return second
    return fitted.estimate if fitted else None


def _best(direct: Estimate | None, summaries: Summaries | None, mixtures: Mixtures) -> Estimate:
    """Choose between the estimate from all columns and that from their low-dimensional summary."""
    if summaries is None:
        return direct or UNKNOWN
    held = _of_summaries(summaries.out_of_fold, mixtures)
    if direct and (not held or direct.held_out >= held.held_out or np.isinf(direct.high)):
        return direct
    trained = _of_summaries(summaries.in_sample, mixtures)
    if not held or not trained:
        return held or UNKNOWN
    # Out-of-fold predictions are worse than the best possible, by about as much as in-sample ones
    # are better. The correction is limited, so that overfitting alone gives no information.
    optimism = max(trained.nats - held.nats, 0)
    nats = held.nats + min(optimism / 2, max(held.nats, 0))
    high = max(held.high + optimism, direct.nats if direct else 0)
    return replace(held, nats=nats, high=high, model=f"{held.model}, of a regression's predictions")


def _of_summaries(variables: list[Variable], mixtures: Mixtures) -> Estimate | None:
    variables = [variable for variable in variables if variable.count > 1]
    if not (on_side(variables, Side.X) and on_side(variables, Side.Y)):
        return None
    return _with_neighbours(mixtures.fit(variables), variables, mixtures)


def _canonical(variables: list[Variable]) -> list[Variable]:
    """Drop constants and duplicates, and copies of a given column. Sort the rest by content.

    The result then doesn't depend on the order of the columns, nor on which side is X.
    """
    distinct = {(v.levels.tobytes(), v.is_category, v.side): v for v in variables if v.count > 1}
    kept = [
        variable
        for (content, is_category, side), variable in sorted(distinct.items())
        if side is Side.Z or (content, is_category, Side.Z) not in distinct
    ]
    first = next((variable.side for variable in kept if variable.side is not Side.Z), Side.X)
    swapped = {Side.X: Side.Y, Side.Y: Side.X} if first is Side.Y else {}
    return [replace(v, side=swapped.get(v.side, v.side)) for v in kept]


def _entropy_bound(variables: list[Variable], rows: float) -> float:
    """An upper confidence bound on the entropy of a discrete side, in nats, or else infinity."""
    bound = np.inf
    for side in (Side.X, Side.Y):
        values = combinations_of(on_side(variables, side))
        counts = np.bincount(values)
        # If many values occur only once, many more have not been seen.
        if len(counts) <= rows / 4 or len(counts) == 2:
            surprisal = -np.log(counts / len(values))[values]
            entropy = surprisal.mean() + Z_99 * surprisal.std() / np.sqrt(rows) + len(counts) / rows
            bound = min(bound, entropy, np.log(len(counts)))
    return bound
