"""A report's files, by their names in the results folder."""

from base64 import b64encode

import jinja2

from gauss_cli.config.loading import to_yaml
from gauss_cli.config.schema import PatchConfig
from gauss_cli.report import formats
from gauss_cli.report.class_tables import ClassTables
from gauss_cli.report.comparison import stacked
from gauss_cli.report.content import Content
from gauss_cli.report.drawing import house_style
from gauss_cli.report.patch_figures import has_sweep, patch_figures
from gauss_cli.report.patch_tables import PatchTables
from gauss_cli.report.published import published
from gauss_cli.report.results import PAGE, TEXT, Results
from gauss_cli.version import __version__


def build(results: Results) -> dict[str, bytes]:
    content, config = _content(results), results.config
    with house_style():
        if isinstance(config, PatchConfig):
            content.pictures += patch_figures(results)
            if not has_sweep(results) and config.holdout != "none":
                content.warnings.append("There is no sweep over p, so its figure is left out.")
        else:
            from gauss_cli.report.class_figures import class_figures  # It needs scikit-learn.

            content.pictures += class_figures(results, config)
    return _files(content, [results])


def build_comparison(runs: list[Results]) -> dict[str, bytes]:
    return _files(stacked(runs, list(map(_content, runs))), runs)


def _content(results: Results) -> Content:
    config = results.config
    if isinstance(config, PatchConfig):
        content = PatchTables(results, config).content()
    else:
        content = ClassTables(results, config).content()
    if results.is_partial:
        content.findings.insert(0, f"{results.extent}. The other splits are not done.")
    content.warnings += [*results.warnings(), *filter(None, [config.note])]
    return content


def _files(content: Content, runs: list[Results]) -> dict[str, bytes]:
    texts = {PAGE: _page(content, runs), TEXT: _text(content)}
    for section in content.sections:
        stem = f"tables/{section.name}"
        texts[f"{stem}.csv"] = formats.as_csv(section.frame)
        if section.tables:
            texts[f"{stem}.md"] = "\n".join(map(formats.as_markdown, section.tables))
            texts[f"{stem}.tex"] = "\n".join(map(formats.as_latex, section.tables))
    files = {name: text.encode() for name, text in texts.items()}
    for picture in content.pictures:
        stem = f"figures/{picture.name}"
        files |= {f"{stem}.png": picture.png, f"{stem}.pdf": picture.pdf}
    return files


def _text(content: Content) -> str:
    parts = [formats.as_text(table) for section in content.sections for table in section.tables]
    for heading, items in [
        ("Findings", content.findings),
        ("Warnings and notes", content.warnings),
    ]:
        if items:
            parts.append("\n".join([heading, "", *(formats.wrapped(i, "- ") for i in items), ""]))
    return "\n\n".join(parts)


def _page(content: Content, runs: list[Results]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gauss_cli.report", ""),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"base64": lambda data: b64encode(data).decode(), "yaml": to_yaml}
    papers = dict.fromkeys(run.config.compare_to for run in runs if run.config.compare_to)
    citations = [published(paper)["citation"] for paper in papers]
    template = environment.get_template("page.html")
    return template.render(content=content, runs=runs, citations=citations, version=__version__)
