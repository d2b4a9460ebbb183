"""Keeps personal values, such as e-mail addresses, out of models and their samples."""

from dataclasses import replace

import numpy as np

from gauss_cli.core.errors import warn
from gauss_cli.tables.categories import IDENTIFIER
from gauss_cli.tables.formats.cells import loose
from gauss_cli.tables.ids import PERSONAL
from gauss_cli.tables.options import TableReading
from gauss_cli.tables.table import Table


def without_identifiers(table: Table, settings: TableReading) -> Table:
    """Replace each identifier in a categorical column by one placeholder category.

    A column that the settings declare by name or position is left as it is.
    """
    listed = settings.categorical if isinstance(settings.categorical, list) else []
    declared = {loose(str(which)) for which in (*settings.types, *listed)}
    features = list(table.features)
    for i, (name, j) in enumerate(zip(table.form.names, table.form.positions, strict=True)):
        if features[i].dtype != object or declared & {loose(name), str(j)}:
            continue
        if personal := set(filter(PERSONAL.search, set(features[i]))):
            is_personal = np.fromiter(map(personal.__contains__, features[i]), bool)
            features[i] = np.where(is_personal, IDENTIFIER, features[i])
            warn(
                f"column {name!r} has {is_personal.sum():,} e-mail addresses or long numbers. The "
                f"model sees each as {IDENTIFIER!r}, and stores none of them."
            )
    return replace(table, features=features)
