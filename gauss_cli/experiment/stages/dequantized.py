"""Adapts a mixed-type model to the dequantized rows on which density experiments compare models."""

from dataclasses import dataclass

import numpy as np

from gauss_cli.core.models.protocols import Conditional, Map
from gauss_cli.core.models.transform import complete_rows
from gauss_cli.core.numerics import Array
from gauss_cli.tables.schema import Schema


@dataclass(frozen=True)
class DequantizedDensity:
    """A density on the `kept` encoded columns, dequantized by their `spacings`."""

    model: Conditional
    schema: Schema
    kept: Array
    completion: Map | None
    spacings: Array

    def log_density(self, rows: Array) -> Array:
        """The log density (N,) in nats.

        An indicator's noise has width 1, so its probability is kept.
        """
        is_indicator = self.schema.is_indicator[self.kept]
        encoded = complete_rows(
            np.where(is_indicator, rows.round(), rows), self.kept, self.completion
        )
        feature_of_column = np.repeat(np.arange(len(self.schema.columns)), self.schema.widths)
        widths = np.full(len(self.schema.columns), np.nan)
        widths[feature_of_column[self.kept]] = np.where(is_indicator, 0, self.spacings)
        return self.model.log_density(self.schema.decode(encoded), widths)
