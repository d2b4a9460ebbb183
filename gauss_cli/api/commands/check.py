"""`gauss check`: how a model does on a file's rows, or how many bits it needs for images."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from gauss_cli.api.commands.pages import page_path, write_page
from gauss_cli.api.commands.request import InputSettings, Source
from gauss_cli.core.errors import InputError, collected_warnings, setting, warn
from gauss_cli.core.settings.checking import checked
from gauss_cli.fitting import saved
from gauss_cli.fitting.fitted import require
from gauss_cli.report import check, check_images, formats
from gauss_cli.report.content import Content, Picture
from gauss_cli.storage import sources


@dataclass(frozen=True)
class Checked:
    """The result of a check: as JSON values, as a report, and as figures to draw on demand."""

    plain: dict[str, Any]
    content: Content
    figures: Callable[[], Iterator[Picture]]


def check_files(
    model_file: Path | None,
    model: str | None,
    inputs: list[Path],
    page: Path | None,
    as_json: bool,
    flags: Mapping[str, object],
) -> str:
    """Check a model on a table or on images. Writes any page, and returns the text to print.

    Without a model, it counts the bits of images as `gauss information` does.
    """
    settings = checked(InputSettings, dict(flags))
    are_images = settings.image or sources.are_images(inputs)
    if are_images and (unused := settings.model_fields_set - {"key", "image"}):
        raise InputError(f"{setting(min(unused))} is for tables, and doesn't apply to images.")
    paths = sources.images_among(inputs) if are_images else [sources.existing_file(str(inputs[0]))]
    if page:
        files = [file for path in paths for file in sources.files_of(path)]
        page = page_path(
            page, [model_file, *files] if model_file and model_file.exists() else files
        )

    with collected_warnings() as messages:
        if are_images or model_file is None:
            found = _check_images(model_file, model, paths, settings.key)
        else:
            found = _check_table(Source(model_file, model, inputs[0], flags))
    for message in messages:
        warn(message)

    content = found.content
    if page:
        write_page(page, content, found.figures, messages)
    if as_json:
        return json.dumps(found.plain, indent=2)
    table = formats.as_text(content.sections[0].tables[0])
    return "\n".join([table, *map(formats.wrapped, content.findings)])


def _check_table(source: Source) -> Checked:
    fitted = require.table_model(source.fitted)
    with source.named():
        found = fitted.assess(source.rows(with_outcome=True).batches)

    def figures() -> Iterator[Picture]:
        from gauss_cli.report import check_figures  # matplotlib is slow to import.

        return check_figures.figures(fitted, found)

    origin = [f"{source.model_file.name} on {source.source.name}"]
    return Checked(found.plain(), check.content(fitted, found, origin), figures)


def _check_images(
    model_file: Path | None, model: str | None, paths: list[Path], key: str | None
) -> Checked:
    from gauss_cli.api.commands.check_images import code_images  # Tables needn't import codecs.

    fitted = saved.read(model_file, model) if model_file else None
    found = code_images(fitted, paths, key)
    origin = [f"The model of {model_file.name}"] if model_file else []
    content = check_images.content(fitted.name if fitted else None, found, origin)
    return Checked(found.plain(), content, partial(check_images.figures, found))
