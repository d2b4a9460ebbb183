"""A table's columns and their relations, in words."""

from collections import Counter

from gauss_cli.core.errors import aligned
from gauss_cli.tables.schema import Schema
from gauss_cli.tables.types import ID


def column_table(schema: Schema, most: int | None = None) -> str:
    """A line for each column, or for the first `most` and then one on the others."""
    lines = column_lines(schema)
    rest = Counter(kind for _, kind, _ in lines[most or len(lines) :])
    table = aligned([["Column", "Type", "In training"], *lines[:most]])
    return table + "".join(f"\nand {count} more of the type {kind}" for kind, count in rest.items())


def relation_list(relations: list[str], most: int | None = None) -> str:
    """The relations under a heading, or the first `most` of them. Nothing if there are none."""
    lines = relations[:most]
    if len(lines) < len(relations):
        lines.append(f"and {len(relations) - len(lines)} more, which `gauss describe` lists")
    return "\n  ".join(["Relations in the training rows:", *lines]) if lines else ""


def column_lines(schema: Schema) -> list[list[str]]:
    """The name, the type and a few words for all but a label, in the training table's order."""
    columns = dict(zip(schema.form.positions, schema.columns, strict=True))
    if schema.target:
        columns[schema.form.label_position or 0] = schema.target
    lines = {j: [name, ID, "not modelled"] for j, name in schema.form.ids}
    for j, column in columns.items():
        details = f"{column.details}; has gaps" if column.has_gaps else column.details
        lines[j] = [column.name, column.type, details]
    return [lines[j] for j in sorted(lines)]
