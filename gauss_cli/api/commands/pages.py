"""The page that a command writes with `--page`."""

from collections.abc import Callable, Iterator
from pathlib import Path

from gauss_cli.core.errors import say
from gauss_cli.report.content import Content, Picture
from gauss_cli.storage import atomic, writers


def page_path(page: Path, inputs: list[Path]) -> Path:
    """Check the path of an HTML page before the work starts, and return it resolved."""
    writers.check_suffix(page, (".html", ".htm"))
    return atomic.named_output(page, inputs)


def write_page(
    page: Path, content: Content, figures: Callable[[], Iterator[Picture]], warnings: list[str]
) -> None:
    """Draw the figures, and write them with the content as one HTML page."""
    from gauss_cli.report import build, drawing  # matplotlib is slow to import.

    with drawing.house_style():
        content.pictures += figures()
    content.warnings += warnings
    atomic.write(page, build.page(content, []))
    say(f"Wrote the page to {page}")
