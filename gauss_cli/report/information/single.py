"""One estimate of mutual information, in sentences and as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from math import isinf
from typing import Any

from gauss_cli.fitting.information.questions import Question
from gauss_cli.methods.information.estimate import LEVEL, MIN_INDEPENDENT_ROWS
from gauss_cli.methods.information.result import Information

Names = Mapping[int, str]
MAX_LISTED = 4
SMALLEST_P = 1e-15
DEPENDENCE = {
    "series": "successive rows are correlated",
    "groups": "the rows come in groups",
    "copies": "some rows are copies of others",
}


def as_dict(found: Information) -> dict[str, Any]:
    """What `--json` prints. JSON has no infinity, so an unbounded interval ends in None."""
    is_open = isinf(found.high)
    return asdict(found) | {"high": None if is_open else found.high, "at_least": is_open}


def sentences(found: Information, question: Question, names: Names) -> list[str]:
    """The estimate, its significance, and what it rests on."""
    subject = formula(question, names, found.history)
    basis = f"From {found.rows:,} rows. Model: {found.model}."
    if not found.high:
        return [f"{subject} = 0 bits.", basis]
    verdict = "significant" if found.p_value <= LEVEL else "not significant"
    p_value = p_text(found.p_value)
    test = f"The dependence is {verdict} (p {'' if '<' in p_value else '= '}{p_value})."
    lines = [*_amount(found, subject), test, basis]
    if found.dependence in DEPENDENCE:
        lines.append(
            f"Because {DEPENDENCE[found.dependence]}, they count as about "
            f"{found.independent_rows:,} independent rows."
        )
    return lines


def _amount(found: Information, subject: str) -> list[str]:
    if is_undetermined(found):
        is_few = found.independent_rows < MIN_INDEPENDENT_ROWS
        reason = "too few independent rows" if is_few else "too few rows for these columns"
        return [f"{subject} can't be estimated: there are {reason}."]
    if isinf(found.high):
        reason = "One side may be a function of the other. Between numbers, that is infinite."
        return [f"{subject} is at least {found.low:.1f} bits.", reason]
    interval = f"with a 95% interval from {found.low:.3f} to {found.high:.3f}"
    return [f"{subject} = {found.bits:.3f} bits, {interval}."]


def is_undetermined(found: Information) -> bool:
    """Whether the interval runs from 0 to infinity."""
    return isinf(found.high) and not found.low


def p_text(p_value: float) -> str:
    """A p-value with two digits, or a bound where the test's approximations no longer hold."""
    return f"< {SMALLEST_P:g}" if p_value < SMALLEST_P else f"{p_value:.2g}"


def formula(question: Question, names: Names, history: int = 0) -> str:
    """A question such as "I(rain at t − 3; river | season)"."""
    x = columns_text(question.x, names)
    if question.lag:
        x += f" at t {'−' if question.lag > 0 else '+'} {abs(question.lag)}"
    y = columns_text(question.y, names)
    given = [columns_text(question.given, names)] if question.given else []
    if history:
        given.append(f"{y} at t − 1" + (f" to t − {history}" if history > 1 else ""))
    return f"I({x}; {y}{' | ' if given else ''}{', '.join(given)})"


def columns_text(columns: Sequence[int], names: Names) -> str:
    """The columns' names. Of a long list, only the first and the last are shown."""
    if len(columns) > MAX_LISTED:
        return f"{names[columns[0]]}, …, {names[columns[-1]]} ({len(columns)} columns)"
    return ", ".join(names[j] for j in columns)
