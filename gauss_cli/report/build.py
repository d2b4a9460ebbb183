"""Builds a report's files, by their names in the results folder."""

from base64 import b64encode
from pkgutil import resolve_name

import jinja2

from gauss_cli.config.loading import to_yaml
from gauss_cli.report import comparison, formats
from gauss_cli.report.content import Content
from gauss_cli.report.drawing import house_style
from gauss_cli.report.published import published
from gauss_cli.report.results import PAGE, TEXT, Results
from gauss_cli.version import __version__


def build(results: Results) -> dict[str, bytes]:
    """The contents of all files of one run's report, by file name."""
    with house_style():
        return _files(_content(results, is_compared=False), [results])


def build_comparison(runs: list[Results]) -> dict[str, bytes]:
    """The contents of all files of a report that compares several runs, by file name."""
    contents = [_content(run, is_compared=True) for run in runs]
    with house_style():
        return _files(comparison.stacked(runs, contents), runs)


def _content(results: Results, is_compared: bool) -> Content:
    config = results.config
    report = resolve_name(config.report)(results, config)
    content = report.content()
    if is_compared:
        content.evidence = report.all_evidence()
    else:
        content.pictures += report.figures()
    if results.is_partial:
        content.findings.insert(0, f"{results.extent}. The other splits are not done.")
    content.warnings += [
        f"`gauss run` would compute some results again: {why}." for why in results.outdated
    ]
    content.warnings += [*results.warnings(), *filter(None, [config.note])]
    return content


def _files(content: Content, runs: list[Results]) -> dict[str, bytes]:
    texts = {PAGE: page(content, runs), TEXT: _text(content)}
    for section in content.sections:
        stem = f"tables/{section.name}"
        texts[f"{stem}.csv"] = formats.as_csv(section.frame)
        if section.tables:
            texts[f"{stem}.md"] = "\n".join(map(formats.as_markdown, section.tables))
            floats = []
            for number, table in enumerate(section.tables):
                name = section.name_of(number)
                floats.append(formats.as_latex(table, label=f"tab:{name}"))
                texts[f"tables/tabular/{name}.tex"] = formats.as_tabular(table)
            texts[f"{stem}.tex"] = "\n".join(floats)
    files = {name: text.encode() for name, text in texts.items()}
    for picture in content.pictures:
        stem = f"figures/{picture.name}"
        files |= {f"{stem}.png": picture.png, f"{stem}.pdf": picture.pdf}
    return files


def _text(content: Content) -> str:
    parts = [formats.as_text(table) for section in content.sections for table in section.tables]
    lists = {"Findings": content.findings, "Warnings and notes": content.warnings}
    for heading, items in lists.items():
        if items:
            parts.append("\n".join([heading, "", *(formats.wrapped(i, "- ") for i in items), ""]))
    return "\n\n".join(parts)


def page(content: Content, runs: list[Results]) -> str:
    """Render a report as one self-contained HTML page, with the provenance of any runs."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gauss_cli.report", ""),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "base64": lambda data: b64encode(data).decode(),
        "yaml": to_yaml,
        "code_spans": formats.code_spans,
    }
    papers = dict.fromkeys(run.config.compare_to for run in runs if run.config.compare_to)
    citations = [published(paper)["citation"] for paper in papers]
    template = environment.get_template("page.html")
    return template.render(content=content, runs=runs, citations=citations, version=__version__)
