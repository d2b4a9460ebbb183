"""`gauss information`: the mutual information between a file's columns."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from gauss_cli.api.commands.information_input import Source
from gauss_cli.api.commands.pages import page_path, write_page
from gauss_cli.core import limits
from gauss_cli.core.errors import about, collected_warnings, warn
from gauss_cli.fitting.information.questions import Question
from gauss_cli.fitting.settings import reading_settings
from gauss_cli.report import formats
from gauss_cli.report.information import figures, lists, single
from gauss_cli.storage import sources


@dataclass(frozen=True)
class Query:
    """What the user asked, with the columns as they were typed.

    If `x` is empty, each other column is compared with `y`. If `y` is empty too, all pairs are.
    `lags` is a range if a list of results is wanted.
    """

    x: Sequence[str]
    y: Sequence[str]
    given: Sequence[str]
    lags: int | range
    transfer: bool


def source_of(path: Path, key: str | None, time: str | None, flags: Mapping[str, object]) -> Source:
    """An existing file, with the flags that say how to read it."""
    return Source(sources.existing_file(str(path)), key, reading_settings(flags), time)


def one_question(source: Source, query: Query, as_json: bool, seed: int) -> str:
    """Estimate the information between two sides at one lag. Returns the text to print."""
    assert isinstance(query.lags, int)
    with about(source.path):
        table, (x, y, given) = source.read([query.x, query.y, query.given], False, seed)
        question = Question(x, y, given, query.lags, query.transfer)
        found = table.answer(question)
    if as_json:
        return json.dumps(single.as_dict(found), indent=2)
    return "\n".join(map(formats.wrapped, single.sentences(found, question, table.names)))


def many_questions(
    source: Source, query: Query, as_json: bool, page: Path | None, seed: int
) -> str:
    """Answer a list of pairs or of lags, and write any page. Returns the text to print."""
    page = page and page_path(page, sources.files_of(source.path))
    with about(source.path):
        with collected_warnings() as messages:
            table, (x, y, given) = source.read([query.x, query.y, query.given], not query.x, seed)
            template = Question(x, y, given, transfer=query.transfer)
            if isinstance(query.lags, range):
                limits.check(len(query.lags), limits.INFORMATION_LAGS, "lags", "Ask for fewer.")
                answers = table.answers([replace(template, lag=lag) for lag in query.lags])
            else:
                answers = table.pairs(replace(template, lag=query.lags))
        for message in messages:
            warn(message)

    if isinstance(query.lags, range):
        content = lists.of_lags(answers, table.names, source.path.name)
        result = {"lags": [lists.lag_as_dict(answer) for answer in answers]}
        draw = figures.curve
    else:
        content = lists.of_pairs(answers, table.names, source.path.name)
        result = {"pairs": [lists.pair_as_dict(answer, table.names) for answer in answers]}
        draw = figures.bars if y else figures.matrix
    if page:
        write_page(page, content, partial(draw, answers, table.names), messages)
    if as_json:
        return json.dumps(result, indent=2)
    findings = map(formats.wrapped, content.findings)
    return "\n".join([formats.as_text(content.sections[0].tables[0]), *findings])
