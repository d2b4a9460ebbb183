"""What `gauss information` found: in sentences, in a table of pairs, and as a matrix."""

from collections.abc import Iterator
from dataclasses import asdict
from math import isinf
from typing import Any

import numpy as np
import pandas as pd

from gauss_cli.fitting.information import PairInformation
from gauss_cli.methods.information.estimate import Information
from gauss_cli.report.content import Content, Exhibit, Line, Picture, Section, in_words

LIMIT = "An interval can't cover dependence that the model misses."
LIKE_A_FUNCTION = "one may be a function of the other"
LIKE_INDEPENDENCE = "can't be told from independence"
# Larger matrices have no room for numbers in their cells.
MAX_NUMBERED = 15


def plain(found: Information) -> dict[str, Any]:
    """What `--json` prints. JSON has no infinity, so an open upper end is None."""
    is_open = isinf(found.high)
    return asdict(found) | {"high": None if is_open else found.high, "at_least": is_open}


def plain_pair(pair: PairInformation) -> dict[str, Any]:
    """The same for a pair, with None for all that too few rows can't tell."""
    unknown = dict.fromkeys(["bits", "low", "high", "rows", "model", "at_least"])
    return {"a": pair.a, "b": pair.b} | (plain(pair.found) if pair.found else unknown)


def sentences(found: Information, x: list[str], y: list[str], given: list[str]) -> list[str]:
    """The answer to one question, whose columns have these names."""
    question = f"I({', '.join(x)}; {', '.join(y)}{' | ' if given else ''}{', '.join(given)})"
    basis = f"From {found.rows:,} rows. Model: {found.model}."
    if isinf(found.high):
        reason = "One side may be a function of the other. Between numbers, that is infinite."
        return [f"{question} is at least {found.low:.1f} bits.", reason, basis]
    if not found.high:
        return [f"{question} = 0 bits.", basis]
    interval = f"with a 95% interval from {found.low:.3f} to {found.high:.3f}"
    verdict = [] if found.low else [f"That {LIKE_INDEPENDENCE}."]
    return [f"{question} = {found.bits:.3f} bits, {interval}.", *verdict, f"{basis} {LIMIT}"]


def content(pairs: list[PairInformation], given: list[str], source: str) -> Content:
    """All but the matrix."""
    title = "Mutual information" + (f", given {in_words(given)}" if given else "")
    lines = [Line([pair.a, pair.b, *_cells(pair.found)]) for pair in pairs]
    header = ["Column", "Column", "", "Bits", "Low", "High", "Rows"]
    notes = [
        f"Low and High are a 95% interval. {LIMIT} A pair that is asked for by name gets more rows "
        "and a finer model."
    ]
    table = Exhibit(title, [f"Pairs of {source}"], notes, header, lines, labels=3)
    dependent = sum(pair.found.low > 0 for pair in pairs if pair.found)
    finding = f"{dependent:,} of the {len(pairs):,} pairs share information beyond chance."
    section = Section("pairs", pd.DataFrame(map(plain_pair, pairs)), [table])
    return Content(title, [finding], [section], [])


def _cells(found: Information | None) -> list[str]:
    if found is None:
        return ["too few rows", "", "", "", ""]
    rows = f"{found.rows:,}"
    if isinf(found.high):
        return [LIKE_A_FUNCTION, f"at least {found.low:.1f}", "", "", rows]
    figures = [f"{bits:.3f}" for bits in (found.bits, found.low, found.high)]
    return ["" if found.low else LIKE_INDEPENDENCE, *figures, rows]


def figures(pairs: list[PairInformation], names: list[str]) -> Iterator[Picture]:
    """The matrix of the columns with these names."""
    from gauss_cli.report.drawing import panels, picture, short  # matplotlib is slow to import.

    side = min(3 + 0.3 * len(names), 14)
    figure, (panel,) = panels(1, 1, (side + 1, side))
    shown = [(pair, pair.found) for pair in pairs if pair.found and pair.found.low]
    top = max((found.bits for _, found in shown if not isinf(found.high)), default=1)
    matrix = np.full((len(names), len(names)), np.nan)
    for pair, found in shown:
        places = [names.index(pair.a), names.index(pair.b)]
        matrix[places, places[::-1]] = found.bits
        text = f"≥ {found.low:.0f}" if isinf(found.high) else f"{found.bits:.2f}"
        look = {"color": "w" if found.bits > top / 2 else "k", "ha": "center", "va": "center"}
        for i, j in (places, places[::-1]) if len(names) <= MAX_NUMBERED else ():
            panel.text(i, j, text, fontsize=7, **look)
    image = panel.imshow(matrix, cmap="Blues", vmin=-0.1 * top, vmax=top, interpolation="none")
    labels = list(map(short, names))
    panel.set_xticks(range(len(names)), labels, rotation=90, fontsize=7)
    panel.set_yticks(range(len(names)), labels, fontsize=7)
    figure.colorbar(image, label="Bits", shrink=0.8).ax.set_ylim(0, top)
    caption = f"The bits that each pair shares. A pair is blank if it {LIKE_INDEPENDENCE}."
    yield picture("matrix", "Information between pairs", caption, figure, leads=True)
