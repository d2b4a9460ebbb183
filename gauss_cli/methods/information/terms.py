"""The terms that a regression chooses from: piecewise linear splines, and their interactions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import prod

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.methods.information.variables import Variable, combinations_of, standardized

# The numbers of knots that are tried for each column of a term, by the term's number of columns.
KNOTS = {1: (2, 3, 5, 9, 17, 33, 65), 2: (2, 3, 5, 9), 3: (2, 3)}
# Terms of one, two and three columns are searched among this many of the most promising columns.
SEARCHED_COLUMNS = {1: 30, 2: 12, 3: 6}
MIN_ROWS_PER_LEVEL = 4


@dataclass(frozen=True)
class Basis:
    """Basis functions of one column: a linear spline with `size` knots, or one-hot indicators.

    `positions` (N,) places each row between the knots, from 0 to size − 1. Whole positions give
    one-hot indicators.
    """

    column: int
    positions: Array
    size: int

    @cached_property
    def bins(self) -> Array:
        """Each row's nearest knot, (N,)."""
        return self.positions.round().astype(np.int16)

    def matrix(self) -> Array:
        """The basis functions' values, (N, size)."""
        matrix = np.zeros((len(self.positions), self.size), np.float32)
        rows = np.arange(len(matrix))
        lower = self.positions.astype(int).clip(max=self.size - 2)
        matrix[rows, lower + 1] = self.positions - lower
        matrix[rows, lower] = 1 - matrix[rows, lower + 1]
        return matrix


@dataclass(frozen=True)
class Term:
    """The tensor product of the bases of one to three columns."""

    bases: tuple[Basis, ...]

    @property
    def name(self) -> tuple[tuple[int, int], ...]:
        """Each basis's column and size, which identify the term."""
        return tuple((basis.column, basis.size) for basis in self.bases)

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return prod(basis.size for basis in self.bases)

    def bins(self) -> Array:
        """Each row's cell in the grid of the nearest knots, (N,)."""
        bins = self.bases[0].bins.astype(int)
        for basis in self.bases[1:]:
            bins = bins * basis.size + basis.bins
        return bins

    def matrix(self) -> Array:
        """The term's columns of the design matrix, (N, size)."""
        matrix = self.bases[0].matrix()
        for basis in self.bases[1:]:
            matrix = (matrix[:, :, None] * basis.matrix()[:, None]).reshape(len(matrix), -1)
        return matrix


class Predictors:
    """The input columns of a regression, with the terms that can be built from them.

    `groups` (N,) numbers any sets of rows that depend on each other. If `uses_values` is false,
    only ranks are used, so monotone transforms change nothing.
    """

    def __init__(self, variables: list[Variable], groups: Array | None, uses_values: bool) -> None:
        self.variables = variables + [part for v in variables for part in v.calendar_parts()]
        self.groups = groups
        self._uses_values = uses_values
        self._rows = len(variables[0].levels)
        self._bases: dict[tuple[int, int], Basis] = {}

    def fixed_blocks(self) -> list[Array]:
        """The design's blocks that every regression has: linear terms, and one-hot categories."""
        numbers = [v for v in self.variables if not v.is_category or v.count == 2]
        linear = [self._values(variable) for variable in numbers]
        blocks = [standardized(np.column_stack(linear))] if linear else []
        categories = (j for j, v in enumerate(self.variables) if v.is_category and v.count > 2)
        return blocks + [self._basis(j, 2).matrix() for j in categories]

    def candidates(self, residuals: Array, max_size: int) -> Iterator[Term]:
        """Yield the terms that might explain (N, T) residuals, up to `max_size` coefficients."""
        promising = self._ranked_columns(residuals)
        terms = self._discrete_terms.copy()
        for order, sizes in KNOTS.items():
            columns = sorted(promising[: SEARCHED_COLUMNS[order]])
            for chosen in combinations(columns, order):
                terms += [Term(tuple(self._basis(j, size) for j in chosen)) for size in sizes]
        distinct = {term.name: term for term in terms}
        return (term for term in distinct.values() if term.size <= max_size)

    def is_group_level(self, term: Term) -> bool:
        """Whether a term is constant within each group, like a patient's age over visits."""
        if self.groups is None:
            return False
        bins = term.bins()
        of_group = np.zeros(self.groups.max() + 1, int)
        of_group[self.groups] = bins
        return bool((of_group[self.groups] == bins).all())

    @cached_property
    def _discrete_terms(self) -> list[Term]:
        """One-hot terms for numbers that repeat, which may be codes, and for their combinations."""
        max_levels = self._rows / MIN_ROWS_PER_LEVEL
        discrete = {j: v for j, v in enumerate(self.variables) if v.count <= max_levels}
        levels = {j: variable.levels for j, variable in discrete.items()}
        if len(discrete) > 1:
            levels[-1] = combinations_of(list(discrete.values()))
        bases = (Basis(j, column.astype(float), column.max() + 1) for j, column in levels.items())
        return [Term((basis,)) for basis in bases if basis.size <= max_levels]

    def _ranked_columns(self, residuals: Array) -> list[int]:
        """The columns, ordered by their strongest linear or pairwise effect on the residuals."""
        if len(self.variables) <= min(SEARCHED_COLUMNS.values()):
            return list(range(len(self.variables)))
        scores = np.column_stack([np.ones(self._rows), *(v.scores for v in self.variables)])
        effects = sum(((scores.T * column) @ scores) ** 2 for column in residuals.T)
        return np.argsort(-np.max(effects, axis=0)[1:]).tolist()

    def _values(self, variable: Variable) -> Array:
        return variable.values if self._uses_values else variable.scores

    def _basis(self, j: int, size: int) -> Basis:
        variable = self.variables[j]
        size = variable.count if variable.is_category else min(size, variable.count)
        if (j, size) not in self._bases:
            self._bases[j, size] = self._new_basis(j, size)
        return self._bases[j, size]

    def _new_basis(self, j: int, size: int) -> Basis:
        variable = self.variables[j]
        if size == variable.count:
            return Basis(j, variable.levels.astype(float), size)
        # Knots are denser than quantiles in the tails, where values lie far apart.
        even = np.linspace(0, 1, size)
        levels = (even + np.sin(np.pi / 2 * even) ** 2) / 2
        values = self._values(variable)
        knots = np.unique(np.quantile(values, levels))
        return Basis(j, np.interp(values, knots, np.arange(len(knots))), len(knots))
