"""The overview of a table's columns: their types and their training values."""

from collections import Counter

from gauss_cli.core.errors import aligned
from gauss_cli.tables.schema import Schema
from gauss_cli.tables.types import ID


def column_table(schema: Schema, max_lines: int | None = None) -> str:
    """A text table with a line per column. Past `max_lines`, columns are only counted by type."""
    lines = column_lines(schema)
    rest = Counter(kind for _, kind, _ in lines[max_lines or len(lines) :])
    table = aligned([["Column", "Type", "In training"], *lines[:max_lines]])
    return table + "".join(f"\nand {count} more of the type {kind}" for kind, count in rest.items())


def column_lines(schema: Schema) -> list[list[str]]:
    """The name, type and training values of each column except a label, in the table's order."""
    columns = dict(zip(schema.form.positions, schema.columns, strict=True))
    if schema.target:
        columns[schema.form.label_position or 0] = schema.target

    lines = {j: [name, ID, "not modelled"] for j, name in schema.form.ids}
    for j, column in columns.items():
        details = f"{column.details}; has missing values" if column.has_gaps else column.details
        lines[j] = [column.name, column.type, details]
    return [lines[j] for j in sorted(lines)]
