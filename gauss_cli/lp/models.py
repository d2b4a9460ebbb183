"""The named models: a basis and a density, fitted to rows and applied to new ones."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from gauss_cli.lp.bases import even_mixing
from gauss_cli.lp.distributions import (
    GeneralizedNormal,
    LpDistribution,
    LpSpherical,
    Norms,
    bits_per_component,
    fit_best_p,
)
from gauss_cli.lp.divisive import DivisiveMap, fit_divisive
from gauss_cli.lp.filters import optimise_filters, random_start
from gauss_cli.lp.radial import RadialMap
from gauss_cli.lp.whitening import Whitening
from gauss_cli.numerics import Array, in_blocks
from gauss_cli.options import DivisiveOptions, FilterOptions, LpOptions


class Sample:
    """(N, D) rows. The norms under the latest basis are kept, since the next model may share it."""

    def __init__(self, rows: Array) -> None:
        self.rows = rows
        self._latest: tuple[Whitening, Norms] | None = None

    def responses(self, basis: Whitening) -> Array:
        self._latest = None  # Its memory is needed now.
        return basis.responses(self.rows)

    def norms(self, basis: Whitening) -> Norms:
        if self._latest is None or self._latest[0] is not basis:
            self._latest = basis, Norms(self.responses(basis))
        return self._latest[1]


@dataclass(frozen=True)
class PatchModel:
    """Filters, then a density on their responses and the gain control that makes it factorial.

    A map's rows keep their length: where DC is removed, its coefficient is the first column. The
    factorial models have no gain control, so their map is the filters alone.
    """

    filters: Whitening
    density: GeneralizedNormal | RadialMap | DivisiveMap

    def forward(self, rows: Array) -> Array:
        dc, y = self.filters.split(rows)
        control = self.gain_control
        return np.hstack([dc, control.forward(y) if control else y])

    def inverse(self, rows: Array) -> Array:
        dc, z = np.hsplit(rows, [int(self.filters.removes_dc)])
        control = self.gain_control
        return self.filters.join(dc, control.inverse(z) if control else z)

    def log_density(self, rows: Array) -> Array:
        """In nats and in the rows' own units, for the AC part alone where DC is removed."""
        _, y = self.filters.split(rows)
        return self.density.log_density(y) + y.shape[1] * self.filters.log_scale

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """DC, which no model covers, is drawn from a Gaussian with its training variance."""
        dc = rng.normal(0, self.filters.dc_sd, (count, int(self.filters.removes_dc)))
        return self.filters.join(dc, self.density.sample(count, rng))

    @property
    def gain_control(self) -> RadialMap | DivisiveMap | None:
        return None if isinstance(self.density, GeneralizedNormal) else self.density

    @property
    def law(self) -> LpDistribution | None:
        """The Lp-spherical distribution of the responses; divisive normalization has none."""
        if isinstance(self.density, DivisiveMap):
            return None
        return self.density.source if isinstance(self.density, RadialMap) else self.density

    def loss(self, sample: Sample) -> float:
        """ALL, in bits per component."""
        if law := self.law:
            return law.loss(sample.norms(self.filters)(law.p))
        y = sample.responses(self.filters)
        return bits_per_component(in_blocks(self.density.log_density, y), y.shape[1])


# Each model's basis, which for the optimised filters is their start, and its family.
RECIPES = {
    "HAD": ("HAD", "factorial"),
    "SYM": ("SYM", "factorial"),
    "ICA": ("ICA", "factorial"),
    "cHAD": ("HAD", "spherical"),
    "cSYM": ("SYM", "spherical"),
    "cICA": ("ICA", "spherical"),
    "cOPT": ("ICA", "optimised"),
    "cOPT-random": ("SYM", "optimised from random"),
    "dnICA": ("ICA", "divisive"),
}


def basis_named(name: str, symmetric: Whitening, ica_rotation: Array) -> Whitening:
    if name == "SYM":
        return symmetric
    ica = symmetric.rotated(ica_rotation)
    return ica if name == "ICA" else ica.rotated(even_mixing(len(ica_rotation)))


def fitter(family: str, lp: LpOptions) -> Callable[[Array, int, float], LpDistribution]:
    """The fit, to (log r, n, p), of the factorial or the spherical family."""
    if family == "factorial":
        return GeneralizedNormal.fit
    return partial(LpSpherical.fit, components=lp.components)


def fit_model(
    name: str,
    sample: Sample,
    basis: Whitening,
    rng: np.random.Generator,
    lp: LpOptions,
    filters: FilterOptions,
    divisive: DivisiveOptions,
) -> PatchModel:
    """The model `name` of a training sample, given the basis that its recipe names."""
    family = RECIPES[name][1]
    if family == "divisive":
        return PatchModel(basis, fit_divisive(sample.responses(basis), divisive, rng))
    if family.startswith("optimised"):
        y = sample.responses(basis)
        start = np.eye(y.shape[1]) if family == "optimised" else random_start(y, lp, rng)
        basis = basis.rotated(optimise_filters(y, start, lp, filters))
        del y
    law, _ = fit_best_p(fitter(family, lp), sample.norms(basis), lp.p)
    if isinstance(law, LpSpherical):
        return PatchModel(basis, RadialMap(law))
    assert isinstance(law, GeneralizedNormal)
    return PatchModel(basis, law)
