"""`gauss check`: how a model does on a file's rows, and which of their columns have moved."""

import json
from pathlib import Path

from gauss_cli.api.commands.request import Source
from gauss_cli.core.errors import about, collected_warnings, say, warn
from gauss_cli.report import check, formats
from gauss_cli.storage import atomic, writers


def check_file(source: Source, page: Path | None, as_json: bool) -> str:
    """Write any page, and return what is to be printed."""
    if page:
        writers.check_suffix(page, (".html", ".htm"))
        page = source.output(page)
    assess = source.fitted.verb("assess")
    with collected_warnings() as messages, about(source.source):
        found = assess(source.rows(with_answer=True).batches)
    for message in messages:
        warn(message)
    content = check.content(
        source.fitted, found, [f"{source.model_file.name} on {source.source.name}"]
    )
    if page:
        # matplotlib is slow to import.
        from gauss_cli.report import build, check_figures, drawing

        with drawing.house_style():
            content.pictures += check_figures.figures(source.fitted, found)
        content.warnings += messages
        atomic.write(page, build.page(content, []))
        say(f"Wrote the page to {page}")
    if as_json:
        return json.dumps(found.plain(), indent=2)
    table = formats.as_text(content.sections[0].tables[0])
    return "\n".join([table, *map(formats.wrapped, content.findings)])
