"""Linear filters with a density on their responses, as in the first paper's models and dnICA."""

from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import numpy as np

from gauss_cli.core.models.patch_shape import PatchShape
from gauss_cli.core.models.protocols import Density, Invertible
from gauss_cli.core.models.records import stored
from gauss_cli.core.models.standardized import Distributions
from gauss_cli.core.models.whitening import Whitening
from gauss_cli.core.numerics import Array, in_blocks
from gauss_cli.core.numerics.sgd import Checkpoint
from gauss_cli.methods.bases.norms import Norms


@runtime_checkable
class NormDensity(Protocol):
    """A density that depends on ‖y‖_p alone."""

    p: float

    def log_density_at(self, log_r: Array, /) -> Array:
        """The log density, from the (N,) rows' log norms."""


class ResponseDensity(Density, Protocol):
    """A density of whitened filter responses."""

    def output_distributions(self) -> Distributions:
        """The marginal distributions of the responses, after any gain control."""


@runtime_checkable
class GainControl(Invertible, Protocol):
    """A nonlinear map that makes filter responses independent."""

    def log_determinant(self, y: Array, /) -> Array:
        """log |det ∂z/∂y| for (N, n) responses, of shape (N,)."""


class Sample:
    """A sample of (N, D) rows, which caches its norms under the latest basis for the next model."""

    def __init__(self, rows: Array) -> None:
        self.rows = rows
        self._latest: tuple[Whitening, Norms] | None = None

    def responses(self, basis: Whitening) -> Array:
        """The rows' filter responses (N, n) under a basis, in float32."""
        self._latest = None  # Free the cache before allocating the responses.
        return basis.responses(self.rows)

    def norms(self, basis: Whitening) -> Norms:
        """The Lp norms of the rows' responses under a basis, as a function of p."""
        if self._latest is None or self._latest[0] is not basis:
            self._latest = basis, Norms(self.responses(basis))
        return self._latest[1]


@dataclass(frozen=True)
class WhitenedRows:
    """The input of a density's fit: its training rows, and the whitening basis that it asked for.

    Rows that are patches have a `shape`.
    """

    sample: Sample
    basis: Whitening
    shape: PatchShape | None = None
    checkpoint: Checkpoint = field(default_factory=Checkpoint)

    @property
    def rows(self) -> Array:
        """The training rows, (N, D)."""
        return self.sample.rows


@stored("PatchModel")
class PatchModel:
    """A model made of whitening `filters` and a `density` of their responses.

    If the density is also a bijection, that is the gain control which makes the responses
    independent. The transform keeps the row length: if the patch mean (DC) is removed, its
    coefficients are the first output columns.
    """

    filters: Whitening
    density: ResponseDensity

    @property
    def dc_spread(self) -> Array:
        """The square root of the covariance of the DC coefficients, which the density excludes."""
        return self.filters.dc_spread

    @property
    def gain_control(self) -> GainControl | None:
        """The nonlinear step of the transform after the filters, if it has one."""
        return self.density if isinstance(self.density, GainControl) else None

    def forward(self, rows: Array) -> Array:
        """Transform (N, D) rows to their DC coefficients and their responses after gain control."""
        dc, y = self.filters.split(rows)
        return np.hstack([dc, self.gain_control.forward(y) if self.gain_control else y])

    def forward_with_log_det(self, rows: Array) -> tuple[Array, Array]:
        """The transformed rows, and the log-determinant: n · log_scale plus the gain control's."""
        _, y = self.filters.split(rows)
        log_det = np.full(len(rows), y.shape[1] * self.filters.log_scale)
        if self.gain_control:
            log_det += self.gain_control.log_determinant(y)
        return self.forward(rows), log_det

    def inverse(self, rows: Array) -> Array:
        """Transform (N, D) rows of DC coefficients and responses back to patches."""
        dc, z = np.hsplit(rows, [self.filters.dc_count])
        return self.filters.join(dc, self.gain_control.inverse(z) if self.gain_control else z)

    def log_density(self, rows: Array) -> Array:
        """The log density (N,) in nats and the rows' own units, excluding any removed DC."""
        _, y = self.filters.split(rows)
        return self.density.log_density(y) + y.shape[1] * self.filters.log_scale

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Draw patches. Their DC (mean) comes from a Gaussian with its training covariance."""
        dc = rng.standard_normal((count, self.filters.dc_count)) @ self.dc_spread
        return self.filters.join(dc, self.density.sample(count, rng))

    def output_distributions(self) -> Distributions:
        """The marginal distributions of the transform's outputs, as the density defines them."""
        return self.density.output_distributions()

    def log_density_of_responses(self, sample: Sample) -> Array:
        """The log density (N,) of a sample's whitened responses, computed in float32."""
        if isinstance(self.density, NormDensity):
            return self.density.log_density_at(sample.norms(self.filters)(self.density.p))
        return in_blocks(self.density.log_density, sample.responses(self.filters))
