"""Linear trends in numbers, categories and calendar features, and their extrapolation."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import orth

from gauss_cli.core.models.protocols import TypedRows
from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array
from gauss_cli.methods.masked.calendar import SEASON, TIME_OF_DAY, WEEKDAY, CalendarPart
from gauss_cli.methods.masked.levels import has_trend
from gauss_cli.methods.masked.relations import FLOAT_NOISE, Effect, Relation
from gauss_cli.methods.masked.timeline import TimeColumn

KNOTS = {
    WEEKDAY: np.arange(7.0),
    SEASON: np.array([0.0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365]),
    TIME_OF_DAY: np.arange(25.0) * 60,
}
MAX_CATEGORIES = 30
MAX_TERMS = 20
# Terms are selected on this many values of the design matrix, and fitted to this many rows.
MAX_VALUES = 2_000_000
MAX_ROWS = 20_000
# A term must lower the leave-one-out error by this many standard errors.
MIN_Z_SCORE = 1.645
# The outer fraction of a column's rows that is held out to measure the extrapolation error.
OUTER_FRACTION = 0.25

# The index of a numeric column, or an effect that is not fitted yet.
Term = int | Effect


@stored("Trend")
class Trend:
    """Extrapolates a target where its T numeric predictors leave their training `ranges` (2, T).

    When the outermost rows on each side were held out, the `relation` predicted them with the RMS
    `errors` (2, T), at mean `distances` (2, T) from the other rows.
    """

    relation: Relation
    ranges: Array
    errors: Array
    distances: Array

    def shift(self, cells: Array) -> Array:
        """The extrapolated change of the target, Σ slope · distance outside the range, (N,)."""
        below, above = self._beyond(cells)
        return (below - above) @ self.relation.slopes[1:]

    def extrapolation_sd(self, cells: Array) -> Array:
        """The extra sd (N,) of an extrapolation: error · √(u (1 + u) / 2).

        u is the distance outside the range, as a multiple of the held-out rows' distance. So the sd
        grows like a random walk nearby, and like a wrong slope far away.
        """
        u = self._beyond(cells) / self.distances[:, None]
        return (self.errors[:, None] * np.sqrt(u) * np.sqrt((1 + u) / 2)).max(
            axis=(0, 2), initial=0
        )

    def _beyond(self, cells: Array) -> Array:
        values = cells[:, self.relation.columns[1:]]
        return np.fmax([self.ranges[0] - values, values - self.ranges[1]], 0)


def linear_part(
    rows: TypedRows,
    dependent: int,
    allowed: Collection[int],
    parts: Sequence[CalendarPart],
    times: Sequence[TimeColumn],
) -> Relation | None:
    """A linear regression of one column on the terms that clearly help, or None.

    Forward selection adds terms by the Bayesian information criterion. So an uninformative column
    gets no slope at all, however narrow its range. Any random walk seems to have a slope in time,
    so a slope in one of the `times` must also pass `has_trend`.
    """
    cells = _rows_with_value(dependent, rows.cells)
    terms: list[Term] = [j for j in allowed if not rows.is_category[j]]
    terms += [
        _effect(j, None, _category_knots(cells[:, j])) for j in allowed if rows.is_category[j]
    ]
    terms += [_effect(p.column, p, KNOTS[p.name]) for p in parts if p.column in allowed]
    while relation := _regression(cells, dependent, terms, rows.decimals[dependent]):
        sloped = (time for time in times if time.column in relation.columns[1:])
        spurious = [time.column for time in sloped if not _holds(relation, time, cells)]
        if not spurious:
            break
        terms = [term for term in terms if isinstance(term, Effect) or term not in spurious]
    return relation


def _holds(relation: Relation, time: TimeColumn, cells: Array) -> bool:
    """Whether the partial residuals of a relation's term in `time` have a trend."""
    partial_residuals = relation.rest(cells, time.column)
    times = cells[:, time.column]
    is_known = ~np.isnan(partial_residuals) & (times <= time.end)
    return has_trend(times[is_known] / time.year, partial_residuals[is_known])


def _regression(
    cells: Array, dependent: int, terms: list[Term], decimals: int | None
) -> Relation | None:
    width = sum(len(term.knots) if isinstance(term, Effect) else 1 for term in terms)
    some = cells[: MAX_VALUES // max(width, 1)]
    if not terms or len(some) < 2:
        return None
    chosen = [
        terms[i] for i in _chosen([_centred(_block(t, some)) for t in terms], some[:, dependent])
    ]
    if not chosen:
        return None
    columns = np.array([dependent, *(term for term in chosen if not isinstance(term, Effect))])
    effects = tuple(term for term in chosen if isinstance(term, Effect))
    slopes = np.ones(len(columns))
    return fitted(Relation(columns, slopes, decimals, effects=effects), cells)


def fitted(relation: Relation, cells: Array) -> Relation:
    """Refit a relation's terms to (N, d) cells by least squares, with mean imputation."""
    cells = _rows_with_value(relation.dependent, cells)
    if not len(cells):
        return relation
    terms: list[Term] = [*relation.columns[1:].tolist(), *relation.effects]
    blocks = [_block(term, cells) for term in terms]
    design = np.hstack(blocks)
    centred = _centred(design)
    scales = np.abs(centred).max(axis=0)
    # A term that is constant in these rows gets no slope.
    scales[scales <= FLOAT_NOISE * np.abs(_means(design))] = np.inf
    response = cells[:, relation.dependent]
    weights = -np.linalg.lstsq(centred / scales, response - response.mean(), 1e-9)[0] / scales
    by_term = np.split(weights, np.cumsum([block.shape[1] for block in blocks])[:-1])
    count = len(relation.columns) - 1
    pairs = zip(relation.effects, by_term[count:], strict=True)
    return replace(
        relation,
        slopes=np.r_[1, weights[:count]],
        effects=tuple(replace(effect, heights=np.r_[0, heights]) for effect, heights in pairs),
        offset=float(-response.mean() - _means(design) @ weights),
    )


def trend_of(relation: Relation, cells: Array, times: Sequence[TimeColumn]) -> Trend:
    """Measure a relation's extrapolation error, by holding out each predictor's outer rows.

    The `times` have no upper limit here, since a `Forecast` extrapolates them.
    """
    numbers = cells[:, relation.columns[1:]]
    ranges = np.array([np.fmin.reduce(numbers), np.fmax.reduce(numbers)])
    ranges[1, np.isin(relation.columns[1:], [time.column for time in times])] = np.inf
    cells = _rows_with_value(relation.dependent, cells)
    errors, distances = np.zeros((2, *ranges.shape))
    filled = np.where(np.isnan(cells), _means(cells), cells)
    for i, j in enumerate(relation.columns[1:]):
        for side, sign in enumerate((-1, 1)):
            values = sign * filled[:, j]
            inner = values[values < values.max()]
            cut = min(
                np.quantile(values, 1 - OUTER_FRACTION, method="lower"), inner.max(initial=-np.inf)
            )
            is_outer = values > cut
            residuals = replace(fitted(relation, cells[~is_outer]), decimals=None).of(
                filled[is_outer]
            )
            errors[side, i] = np.sqrt(np.mean(residuals**2))
            distances[side, i] = np.mean(values[is_outer] - cut)
    return Trend(relation, ranges, errors, distances)


def _rows_with_value(dependent: int, cells: Array) -> Array:
    """Up to MAX_ROWS of the shuffled rows in which the dependent column is not missing."""
    return cells[np.flatnonzero(~np.isnan(cells[:, dependent]))[:MAX_ROWS]]


def _chosen(blocks: list[Array], values: Array) -> list[int]:
    """The indices that forward selection picks among centred (N, k) blocks of the design matrix."""
    count = len(values)
    errors = values - values.mean()
    errors /= np.abs(errors).max() or 1
    floor = 1e-20 * errors @ errors
    leverages = np.full(count, 1 / count)
    # The best of many useless terms gains this much by chance.
    chance_gain = 2 * np.log(len(blocks)) + 4
    bases = {i: _basis(block) for i, block in enumerate(blocks)}
    chosen: list[int] = []
    while bases and len(chosen) < MAX_TERMS and (before := errors @ errors) > floor:
        gains = {
            i: count * np.log(before / max(before - np.sum((errors @ basis) ** 2), floor))
            - basis.shape[1] * np.log(count)
            for i, basis in bases.items()
        }
        best = max(gains, key=gains.__getitem__)
        if gains[best] < chance_gain:
            break
        basis = bases.pop(best)
        new_errors = errors - basis @ (errors @ basis)
        new_leverages = leverages + (basis**2).sum(axis=1)
        saved = _leave_one_out_errors(errors, leverages) - _leave_one_out_errors(
            new_errors, new_leverages
        )
        if saved.mean() * np.sqrt(count) > MIN_Z_SCORE * saved.std():
            chosen.append(best)
            errors = new_errors
            leverages = new_leverages
            bases = {i: _basis(b - basis @ (basis.T @ b), 1e-7) for i, b in bases.items()}
    return chosen


def _leave_one_out_errors(errors: Array, leverages: Array) -> Array:
    """Each row's squared leave-one-out error. A row with leverage 1 keeps its training error."""
    return (errors / np.where(leverages < 0.999, 1 - leverages, 1)) ** 2


def _basis(block: Array, least: float = 0.0) -> Array:
    """An orthonormal basis of a block's columns. Columns shorter than `least` are dropped."""
    lengths = np.linalg.norm(block, axis=0)
    units = block[:, lengths > least] / lengths[lengths > least]
    return orth(units, 1e-7) if units.shape[1] > 1 else units


def _block(term: Term, cells: Array) -> Array:
    """The (N, k) columns of the design matrix for one term."""
    if not isinstance(term, Effect):
        return cells[:, [term]]
    columns = [replace(term, heights=heights).of(cells) for heights in np.eye(len(term.knots))[1:]]
    return np.reshape(columns, (-1, len(cells))).T


def _effect(column: int, part: CalendarPart | None, knots: Array) -> Effect:
    return Effect(column, part, knots, np.zeros(len(knots)))


def _category_knots(values: Array) -> Array:
    return np.arange(min(np.fmax.reduce(values, initial=1) + 1, MAX_CATEGORIES))


def _means(x: Array) -> Array:
    return np.ma.masked_invalid(x).mean(axis=0).filled(0)


def _centred(x: Array) -> Array:
    return np.nan_to_num(x - _means(x))
