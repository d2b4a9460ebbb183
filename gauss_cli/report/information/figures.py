"""The figures of `gauss information`. They import matplotlib late, because it is slow to load."""

from collections.abc import Iterator
from math import isinf

import numpy as np

from gauss_cli.fitting.information.questions import Answer
from gauss_cli.report.content import Picture
from gauss_cli.report.information.single import Names, columns_text

# Larger matrices have no space for numbers in their cells.
MAX_NUMBERED = 15
MAX_BARS = 40
COLOUR = "#2166AC"
GREY = "#BBBBBB"


def matrix(answers: list[Answer], names: Names) -> Iterator[Picture]:
    """The information of all pairs. With a lag, a row is the earlier column."""
    from gauss_cli.report.drawing import panels, picture, short

    columns = sorted({j for answer in answers for j in (*answer.question.x, *answer.question.y)})
    side = min(3 + 0.3 * len(columns), 14)
    figure, (panel,) = panels(1, 1, (side + 1, side))
    shown = [(a.question, a.found) for a in answers if a.found and a.is_significant]
    top = max((found.bits for _, found in shown if not isinf(found.high)), default=0) or 1
    bits = np.full((len(columns), len(columns)), np.nan)
    for question, found in shown:
        a, b = (columns.index(j) for j in (*question.x, *question.y))
        text = f"≥ {found.low:.0f}" if isinf(found.high) else f"{found.bits:.2f}"
        look = {"color": "w" if found.bits > top / 2 else "k", "ha": "center", "va": "center"}
        for i, j in [(a, b)] if question.lag else [(a, b), (b, a)]:
            bits[i, j] = found.bits
            if len(columns) <= MAX_NUMBERED:
                panel.text(j, i, text, fontsize=7, **look)
    image = panel.imshow(bits, cmap="Blues", vmin=-0.1 * top, vmax=top, interpolation="none")
    labels = [short(names[j]) for j in columns]
    panel.set_xticks(range(len(columns)), labels, rotation=90, fontsize=7)
    panel.set_yticks(range(len(columns)), labels, fontsize=7)
    if answers[0].question.lag:
        panel.set(xlabel="At t", ylabel="At t − lag")
    figure.colorbar(image, label="Bits", shrink=0.8).ax.set_ylim(0, top)
    caption = "The mutual information of each pair. Pairs that are not significant are blank."
    yield picture("matrix", "Information between pairs", caption, figure, leads=True)


def bars(answers: list[Answer], names: Names) -> Iterator[Picture]:
    """The columns with the most information about a target."""
    from gauss_cli.report.drawing import panels, picture, short

    shown = [answer for answer in answers if answer.found][:MAX_BARS]
    bits, low, high = _amounts(shown)
    figure, (panel,) = panels(1, 1, (6, 1 + 0.25 * len(shown)))
    colours = [COLOUR if answer.is_significant else GREY for answer in shown]
    panel.barh(range(len(shown)), bits, color=colours, xerr=[bits - low, high - bits])
    panel.set_yticks(range(len(shown)), [short(columns_text(a.question.x, names)) for a in shown])
    panel.invert_yaxis()
    panel.set_xlabel(f"Bits about {short(columns_text(shown[0].question.y, names))}")
    caption = "Lines are 95% intervals. Grey bars are not significant."
    yield picture("target", "Information about the target", caption, figure, leads=True)


def curve(answers: list[Answer], names: Names) -> Iterator[Picture]:
    """The information against the lag."""
    from gauss_cli.report.drawing import panels, picture, short

    shown = [answer for answer in answers if answer.found]
    lags = [answer.question.lag for answer in shown]
    bits, low, high = _amounts(shown)
    figure, (panel,) = panels(1, 1, (6, 3.5))
    panel.fill_between(lags, low, high, color=COLOUR, alpha=0.15, linewidth=0)
    panel.plot(lags, bits, color=COLOUR)
    faces = [COLOUR if answer.is_significant else "white" for answer in shown]
    panel.scatter(lags, bits, facecolors=faces, edgecolors=COLOUR, zorder=3, clip_on=False)
    x, y = (short(columns_text(side, names)) for side in (shown[0].question.x, shown[0].question.y))
    panel.set(xlabel=f"Lag: steps by which {x} precedes {y}", ylabel="Bits", ylim=(0, None))
    panel.locator_params(axis="x", integer=True)
    caption = "The band is a 95% interval. Filled points are significant."
    yield picture("lags", "Information against the lag", caption, figure, leads=True)


def _amounts(answers: list[Answer]) -> np.ndarray:
    """The estimates and their intervals' ends, (3, N). An open end is drawn at the estimate."""
    results = [answer.found for answer in answers if answer.found]
    return np.array([[r.bits, r.low, r.bits if isinf(r.high) else r.high] for r in results]).T
