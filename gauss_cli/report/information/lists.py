"""Mutual information for a list of pairs or of lags, as a table with findings and as JSON."""

from dataclasses import fields
from math import isinf
from typing import Any

import pandas as pd

from gauss_cli.fitting.information.questions import Answer
from gauss_cli.methods.information.result import Information
from gauss_cli.report.content import Content, Exhibit, Line, Section, without_empty_columns
from gauss_cli.report.information.single import (
    Names,
    as_dict,
    columns_text,
    is_undetermined,
    p_text,
)

HEADER = ["Bits", "Low", "High", "q", "Rows", "Independent"]
NOTE = (
    "Low and High are a 95% interval. q is the p-value after Benjamini and Hochberg's adjustment "
    "for the whole list."
)
INDEPENDENT_NOTE = "Independent is the effective number of rows, where rows depend on each other."


def pair_as_dict(answer: Answer, names: Names) -> dict[str, Any]:
    """A pair's entry in the JSON output."""
    a, b = _pair(answer, names)
    return {"a": a, "b": b} | _as_dict(answer)


def lag_as_dict(answer: Answer) -> dict[str, Any]:
    """A lag's entry in the JSON output."""
    return {"lag": answer.question.lag} | _as_dict(answer)


def of_pairs(answers: list[Answer], names: Names, source: str) -> Content:
    """The table and findings for pairs of columns."""
    lag = answers[0].question.lag
    header = [f"Column at t {'−' if lag > 0 else '+'} {abs(lag)}" if lag else "Column", "Column"]
    labels = [_pair(answer, names) for answer in answers]
    table = _table(_title(answers, names), f"Pairs of {source}", header, labels, answers)
    return _content("pairs", table, answers, [])


def of_lags(answers: list[Answer], names: Names, source: str) -> Content:
    """The table and findings for one question at several lags."""
    x, y = _pair(answers[0], names)
    labels = [[str(answer.question.lag)] for answer in answers]
    subject = f"{x} at t − lag and {y} at t, in {source}"
    table = _table(_title(answers, names), subject, ["Lag"], labels, answers)
    significant = [(a.found.bits, a.question.lag) for a in answers if a.found and a.is_significant]
    findings = []
    if significant:
        bits, lag = max(significant)
        findings.append(f"The information is highest at lag {lag}, with {bits:.3f} bits.")
    return _content("lags", table, answers, findings)


def _as_dict(answer: Answer) -> dict[str, Any]:
    unknown = dict.fromkeys([*(field.name for field in fields(Information)), "at_least"])
    return (as_dict(answer.found) if answer.found else unknown) | {"q_value": answer.q_value}


def _pair(answer: Answer, names: Names) -> list[str]:
    return [columns_text(side, names) for side in (answer.question.x, answer.question.y)]


def _title(answers: list[Answer], names: Names) -> str:
    question = answers[0].question
    title = "Transfer entropy" if question.transfer else "Mutual information"
    return title + (f", given {columns_text(question.given, names)}" if question.given else "")


def _content(kind: str, table: Exhibit, answers: list[Answer], findings: list[str]) -> Content:
    count = sum(answer.is_significant for answer in answers)
    summary = (
        f"{count:,} of the {len(answers):,} {kind} {'is' if count == 1 else 'are'} significant, at "
        "a false discovery rate of 5%."
    )
    refusals = list(dict.fromkeys(f"Not estimated: {a.refusal}" for a in answers if a.refusal))
    section = Section(kind, pd.DataFrame(map(_as_dict, answers)), [table])
    return Content(table.title, [summary, *findings, *refusals[:3]], [section], [])


def _table(
    title: str, subject: str, header: list[str], labels: list[list[str]], answers: list[Answer]
) -> Exhibit:
    pairs = zip(labels, answers, strict=True)
    lines = [Line([*label, _remark(answer), *_figures(answer)]) for label, answer in pairs]
    notes = [NOTE, INDEPENDENT_NOTE] if any(line.cells[-1] for line in lines) else [NOTE]
    table = Exhibit(title, [subject], notes, [*header, "", *HEADER], lines, len(header) + 1)
    return without_empty_columns(table)


def _remark(answer: Answer) -> str:
    if answer.found is None or is_undetermined(answer.found):
        return "too few rows"
    if not answer.is_significant:
        return "not significant"
    return "one may be a function of the other" if isinf(answer.found.high) else ""


def _figures(answer: Answer) -> list[str]:
    found = answer.found
    if found is None or answer.q_value is None:
        return [""] * len(HEADER)
    amounts = [f"{bits:.3f}" for bits in (found.bits, found.low, found.high)]
    if isinf(found.high):
        amounts = ["" if is_undetermined(found) else f"at least {found.low:.1f}", "", ""]
    independent = "" if found.dependence == "none" else f"{found.independent_rows:,}"
    return [*amounts, p_text(answer.q_value), f"{found.rows:,}", independent]
