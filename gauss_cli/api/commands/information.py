"""`gauss information`: the bits that a file's columns share."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from math import prod
from pathlib import Path

import numpy as np
import pandas as pd

from gauss_cli.api.commands.pages import page_path, write_page
from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, about, collected_warnings, warn
from gauss_cli.fitting.information import Columns
from gauss_cli.fitting.settings import FitSettings, reading_settings
from gauss_cli.report import formats, information
from gauss_cli.storage import sources
from gauss_cli.storage.arrays import open_rows
from gauss_cli.tables.formats.sheet import Sheet
from gauss_cli.tables.formats.typed import open_frame
from gauss_cli.tables.reading import table_of, training_sheet


def between(
    source: Path,
    groups: list[Sequence[str]],
    as_json: bool,
    seed: int,
    key: str | None,
    flags: Mapping[str, object],
) -> str:
    """What is to be printed for the columns of x, of y and that are given, as they were typed."""
    source = sources.existing_file(str(source))
    with about(source):
        columns, places = _read(source, groups, False, seed, key, flags)
        found = columns.between(*places)
    if as_json:
        return json.dumps(information.plain(found), indent=2)
    names = [[columns.names[j] for j in group] for group in places]
    return "\n".join(map(formats.wrapped, information.sentences(found, *names)))


def all_pairs(
    source: Path,
    given: Sequence[str],
    as_json: bool,
    page: Path | None,
    seed: int,
    key: str | None,
    flags: Mapping[str, object],
) -> str:
    """Write any page, and return what is to be printed."""
    source = sources.existing_file(str(source))
    page = page and page_path(page, sources.files_of(source))
    with about(source):
        with collected_warnings() as messages:
            columns, (places,) = _read(source, [given], True, seed, key, flags)
            pairs = columns.all_pairs(places)
        for message in messages:
            warn(message)
    content = information.content(pairs, [columns.names[j] for j in places], source.name)
    if page:
        names = [name for j, name in columns.names.items() if j not in places]
        write_page(page, content, partial(information.figures, pairs, names), messages)
    if as_json:
        return json.dumps({"pairs": list(map(information.plain_pair, pairs))}, indent=2)
    return formats.as_text(content.sections[0].tables[0]).rstrip()


def _read(
    source: Path,
    groups: list[Sequence[str]],
    reads_all: bool,
    seed: int,
    key: str | None,
    flags: Mapping[str, object],
) -> tuple[Columns, list[list[int]]]:
    """The table, and the positions of each group's columns."""
    settings = reading_settings(flags)
    names = [name for group in groups for text in group for name in text.split(",")]
    sheet = _sheet(source, key, settings, names)
    places = [[j for text in group for j in _positions(sheet, text)] for group in groups]
    named = {j for group in places for j in group}
    left_out = sheet.ignored | set(map(sheet.column, settings.drop))
    if unread := named & left_out:
        raise InputError(f"column {sheet.names[min(unread)]!r} is dropped, or is the rows' index.")
    if not reads_all:
        # A fault in another column is no reason to refuse these.
        settings = settings.model_copy(update={"drop": sorted(set(range(sheet.width)) - named)})
    return Columns(table_of(sheet, settings, labelled=False, finds_types=True), seed), places


def _sheet(source: Path, key: str | None, settings: FitSettings, names: list[str]) -> Sheet:
    if not sources.is_array(source, key):
        return training_sheet(source, settings, names)
    stored = open_rows(source, key, "--key")
    limits.check_table(stored.shape[0], prod(stored.shape[1:]))
    return open_frame(pd.DataFrame(stored.all_rows(np.float64, allow_nan=True)))


def _positions(sheet: Sheet, text: str) -> list[int]:
    """Commas part the names, unless a column has them in its own."""
    names = [text] if text in sheet.names else text.split(",")
    return [sheet.column(name.strip()) for name in names]
