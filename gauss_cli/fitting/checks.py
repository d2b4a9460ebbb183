"""The results of the held-out checks that are stored with a model, for judging new rows."""

import numpy as np

from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array
from gauss_cli.fitting.calibration import Calibration


@stored("Checks")
class Checks:
    """The reference scores and the calibration from a model's held-out rows.

    Attributes:
        scores: The held-out rows' sorted log densities, if the model has a density.
        novel_share: The expected fraction of new rows that have an unseen category.
    """

    scores: Array | None
    calibration: Calibration | None
    novel_share: float | None = None

    @property
    def max_score_of_unseen(self) -> float:
        """The cap on the score of a row with an unseen category.

        If 2% of new rows should have one, the cap gives such a row a p-value of at most 0.02.
        """
        if self.scores is None or self.novel_share is None:
            return np.inf
        return float(np.quantile(self.scores, self.novel_share))

    def p_values(self, log_densities: Array) -> Array:
        """Conformal p-values (N,): (1 + held-out scores at or below) / (1 + held-out rows)."""
        assert self.scores is not None
        return (1 + np.searchsorted(self.scores, log_densities, "right")) / (1 + len(self.scores))
