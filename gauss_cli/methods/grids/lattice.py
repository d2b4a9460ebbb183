"""The two rules for the cell size, and the cell units that the elastic solver works in."""

from math import prod

import numpy as np

from gauss_cli.core.errors import UnsuitableError
from gauss_cli.core.models.moments import Moments
from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array
from gauss_cli.methods.grids.kernel import silverman_factor
from gauss_cli.methods.grids.spec import ElasticOptions

SPAN = 6
MAX_CELL_SIZE = 4.0
CELL_SIZE_STEP = 0.25
USE_NO_GRID = "Use the transform `coupling` or `flow`, which need no grid, or set elastic.reduce."


@stored("Lattice")
class Lattice:
    """A regular grid with nodes at 1 … shape_j in cell units, and ghost nodes at 0 and shape_j + 1.

    A point's cell units are (x − origin) / spacing. All three arrays are (d,).
    """

    origin: Array
    spacing: Array
    shape: Array

    @property
    def nodes(self) -> int:
        """How many nodes the static grid has."""
        return prod(map(int, self.shape))

    def to_cells(self, x: Array) -> Array:
        """Convert (N, d) rows from the data's units to grid cell units."""
        return (x - self.origin) / self.spacing

    def from_cells(self, cells: Array) -> Array:
        """Convert (N, d) points from grid cell units to the data's units."""
        return self.origin + cells * self.spacing


def choose_lattice(
    x: Array, labels: Array, options: ElasticOptions, budget: float
) -> tuple[Lattice, float]:
    """The lattice with at most `budget` nodes, and its cell size c (NaN for the paper's rule)."""
    if options.grid == "paper":
        lattice = _paper_lattice(x)
        c = np.nan
    else:
        c = options.cell_size
        within = np.sqrt(np.diag(Moments(x, labels).pooled))
        lattice = _scale_free_lattice(x, c * within)
        while lattice.nodes > budget and c < MAX_CELL_SIZE:
            c = min(c + CELL_SIZE_STEP, MAX_CELL_SIZE)
            lattice = _scale_free_lattice(x, c * within)
    if lattice.nodes > budget:
        raise UnsuitableError(
            f"the grid needs {lattice.nodes:,} nodes, over its budget of {int(budget):,} "
            f"(elastic.max_nodes). {USE_NO_GRID}"
        )
    return lattice, c


def _paper_lattice(x: Array) -> Lattice:
    """The paper's lattice: cell size δ = log₁₀ tr Σ, and ⌊6 σ_j / δ⌋ nodes per axis."""
    sds = x.std(axis=0, ddof=1)
    delta = np.log10((sds**2).sum())
    if delta <= 0 or SPAN * sds.min() < delta:
        raise UnsuitableError(
            f"the paper's cell size log₁₀ tr Σ is {delta:.3g} in these units, which leaves an axis "
            "without nodes. Set elastic.grid to scale-free."
        )
    return _centred(x, np.full(len(sds), delta), np.floor(SPAN * sds / delta))


def _scale_free_lattice(x: Array, scales: Array) -> Lattice:
    """A lattice with cell sizes δ_j = f · scales_j, and ⌈6 σ_j / δ_j⌉ + 1 nodes per axis."""
    spacing = silverman_factor(*x.shape) * scales
    return _centred(x, spacing, np.ceil(SPAN * x.std(axis=0, ddof=1) / spacing) + 1)


def _centred(x: Array, spacing: Array, shape: Array) -> Lattice:
    shape = np.minimum(shape, 2.0**62)
    return Lattice(x.mean(axis=0) - (shape + 1) / 2 * spacing, spacing, shape.astype(np.int64))
