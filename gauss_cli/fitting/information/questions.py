"""Answers questions about the mutual information between a table's columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, listing, setting, warn
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.streams import stream
from gauss_cli.core.progress import metered
from gauss_cli.fitting.information.columns import NamedColumn
from gauss_cli.fitting.information.history import history_length, past_of
from gauss_cli.fitting.information.order import RowOrder
from gauss_cli.methods.information.estimate import LEVEL, estimate
from gauss_cli.methods.information.mixture import MAX_COMPONENTS
from gauss_cli.methods.information.result import Information
from gauss_cli.methods.information.significance import q_values
from gauss_cli.methods.information.variables import FEW_VALUES, Side

MIN_ROWS = 30
MIN_ROWS_PER_CATEGORY = 4
MIN_MISSING_ROWS = 5


@dataclass(frozen=True)
class Effort:
    """The most rows and mixture components that one estimate may use."""

    rows: int
    components: int


SINGLE = Effort(50_000, MAX_COMPONENTS)
# A regression's design matrix takes more memory per row than a mixture does.
WITH_REGRESSION = Effort(20_000, MAX_COMPONENTS)
IN_A_LIST = Effort(10_000, 16)


@dataclass(frozen=True)
class Question:
    """I(x at t − lag; y at t | given at t), with columns named by their positions in the file.

    With `transfer`, the past of y is given too.
    """

    x: Sequence[int]
    y: Sequence[int]
    given: Sequence[int] = ()
    lag: int = 0
    transfer: bool = False


@dataclass(frozen=True)
class Answer:
    """One entry of a list of questions. If it can't be estimated, `refusal` says why.

    `q_value` is the p-value after Benjamini and Hochberg's adjustment for the whole list.
    """

    question: Question
    found: Information | None
    q_value: float | None = None
    refusal: str = ""

    @property
    def is_significant(self) -> bool:
        """Whether it is significant at a false discovery rate of 5%."""
        return self.q_value is not None and self.q_value <= LEVEL


class OrderedTable:
    """A table's columns, by their positions in the file, with the rows in their `order`.

    `ids` has the names of the identifier columns, by position.
    """

    def __init__(
        self, columns: dict[int, NamedColumn], ids: dict[int, str], order: RowOrder, seed: int
    ) -> None:
        self.names = {j: column.name for j, column in columns.items()}
        self._columns = {j: column.take(order.rows) for j, column in columns.items()}
        self._ids = ids
        self._order = order
        self._priorities = stream(seed, "rows").permutation(len(order.rows))
        self._seed = seed
        self._warnings: set[str] = set()

    def answer(self, question: Question) -> Information:
        """Estimate the information, from the rows that have all of the question's columns."""
        self._check(question)
        sides, history = self._sides(question)
        columns = [column for side in sides for column in side]
        needs_regression = len(columns) > 2 or any(map(_has_many_features, columns))
        found = self._estimate(sides, WITH_REGRESSION if needs_regression else SINGLE, question.lag)
        self._warn_of_missing_values(question)
        return replace(found, history=history)

    def pairs(self, template: Question) -> list[Answer]:
        """Every pair of the columns that are not given, or each against `template.y` if it is set.

        The strongest come first.
        """
        free = [j for j in self.names if j not in (*template.given, *template.y)]
        if template.y:
            questions = [replace(template, x=[j]) for j in free]
        else:
            advice = f"Leave some out with {setting('drop')}, or name the columns in question."
            limits.check(len(free), limits.PAIRED_COLUMNS, "columns to pair", advice)
            pairs = list(combinations(free, 2))
            # A lag gives a pair a direction.
            pairs += [(b, a) for a, b in pairs] if template.lag else []
            questions = [replace(template, x=[a], y=[b]) for a, b in pairs]
        if not questions:
            raise InputError("has no two columns to compare.")
        if self._ids:
            warn(
                f"these columns are identifiers, and were left out: {listing(self._ids.values())}."
            )
        answers = self.answers(questions)
        return sorted(answers, key=lambda answer: -answer.found.bits if answer.found else 1)

    def answers(self, questions: list[Question]) -> list[Answer]:
        """Answer a list of questions, and control the false discovery rate among them."""
        answers = []
        for question in questions:
            self._check(question)
        for question in metered(questions, "Estimating", len(questions)):
            sides, history = self._sides(question)
            try:
                found = self._estimate(sides, IN_A_LIST, question.lag)
                answers.append(Answer(question, replace(found, history=history)))
            except InputError as error:
                answers.append(Answer(question, None, refusal=str(error)))
        p_values = [answer.found.p_value for answer in answers if answer.found]
        if not p_values:
            raise InputError(answers[0].refusal)
        adjusted = iter(q_values(np.array(p_values)).tolist())
        return [replace(a, q_value=next(adjusted)) if a.found else a for a in answers]

    def _check(self, question: Question) -> None:
        named = [*question.x, *question.y, *question.given]
        limits.check(len(named), limits.INFORMATION_COLUMNS, "columns", "Name fewer.")
        for j in self._ids.keys() & named:
            raise InputError(
                f"column {self._ids[j]!r} is an id: it names the rows, and so says nothing of new "
                f"ones. To use it all the same, set {setting('types', {self._ids[j]: 'category'})}."
            )
        # At another time, a column of x is another variable.
        simultaneous = set(question.x if question.lag == 0 else ())
        twice = simultaneous & {*question.y, *question.given} | {*question.y} & {*question.given}
        for j in twice:
            raise InputError(
                f"column {self.names[j]!r} is named in two roles. Each column belongs to one side, "
                "or is given."
            )
        if question.transfer and question.lag < 1:
            raise InputError(f"transfer entropy needs a lag of 1 or more. Set {setting('lag')}.")

    def _sides(self, question: Question) -> tuple[list[list[NamedColumn]], int]:
        """The columns of X, Y and Z, aligned in time, and the length of the history in Z."""
        groups = (question.x, question.y, question.given)
        x, y, given = ([self._columns[j] for j in group] for group in groups)
        if question.lag:
            x = [column.take(self._order.earlier(question.lag)) for column in x]
        history = history_length(y, x + given, self._order) if question.transfer else 0
        return [x, y, given + past_of(y, history, self._order)], history

    def _estimate(self, sides: list[list[NamedColumn]], effort: Effort, lag: int) -> Information:
        columns = [column for side in sides for column in side]
        rows = np.flatnonzero(~_has_missing(columns))
        if len(rows) > effort.rows:
            self._warn_once(f"each estimate uses at most {effort.rows:,} rows, chosen at random.")
            # The sample stays in time order, so that its dependence remains visible.
            rows = np.sort(rows[np.argsort(self._priorities[rows])[: effort.rows]])
        _check_rows(columns, rows, lag)
        pairs = zip(Side, sides, strict=True)
        variables = [column.variable(rows, role) for role, side in pairs for column in side]
        groups = None if self._order.groups is None else self._order.groups[rows]
        return estimate(variables, groups, self._seed, effort.components)

    def _warn_of_missing_values(self, question: Question) -> None:
        """Say how many rows were left out, and whether their being incomplete is informative."""
        (x, y, given), _ = self._sides(replace(question, lag=0, transfer=False))
        is_incomplete = _has_missing(x + y + given)
        if is_incomplete.any():
            warn(
                f"{is_incomplete.sum():,} of {len(is_incomplete):,} rows have a missing value "
                "here, and were left out."
            )
        for side, other in ((x, y), (y, x)):
            is_missing = _has_missing(side)
            if is_missing.sum() < MIN_MISSING_ROWS:
                continue
            indicator = NamedColumn("", is_missing.astype(float), is_category=True)
            found = self._estimate([[indicator], other, given], IN_A_LIST, lag=0)
            if found.p_value <= LEVEL and found.bits >= 0.005:
                names = listing(repr(c.name) for c in side if np.isnan(c.values).any())
                warn(
                    f"whether {names} is missing carries about {found.bits:.2f} bits about the "
                    "other side. The estimate does not include that."
                )

    def _warn_once(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            warn(message)


def _has_missing(columns: list[NamedColumn]) -> Array:
    return np.any([np.isnan(column.values) for column in columns], axis=0)


def _has_many_features(column: NamedColumn) -> bool:
    return column.is_date or (column.is_category and np.nanmax(column.values) >= FEW_VALUES)


def _check_rows(columns: list[NamedColumn], rows: Array, lag: int) -> None:
    """Refuse rows that are too few, or that have too many categories."""
    if len(rows) < MIN_ROWS and lag:
        raise InputError(
            f"a lag of {lag:,} leaves {len(rows)} pairs of rows from the same series, but an "
            f"estimate needs {MIN_ROWS}."
        )
    if len(rows) < MIN_ROWS:
        raise InputError(f"{len(rows)} complete rows are too few: an estimate needs {MIN_ROWS}.")
    for column in columns:
        count = len(np.unique(column.values[rows])) if column.is_category else 0
        what = f"categories in column {column.name!r}"
        limits.check(count, limits.INFORMATION_CATEGORIES, what, "Merge the rare ones.")
        if len(rows) < MIN_ROWS_PER_CATEGORY * count:
            raise InputError(
                f"{len(rows):,} complete rows are too few for the {count:,} {what}: each needs "
                f"{MIN_ROWS_PER_CATEGORY} on average."
            )
