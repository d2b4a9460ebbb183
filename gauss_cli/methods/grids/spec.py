"""The registry entries and the options of G and accG, and their summary table."""

from functools import partial
from typing import Literal

from pydantic import Field

from gauss_cli.core import limits
from gauss_cli.core.settings.options import Options
from gauss_cli.methods.spec import SECONDS, FitFunction, Spec, Statistic, Summary, Takes


class ElasticOptions(Options):
    """The grids and the solver of G and accG."""

    grid: Literal["scale-free", "paper"] = Field(
        "scale-free", description="The rule for the cell size. The paper's depends on units."
    )
    cell_size: float = Field(
        1.0, gt=0, le=4, description="c: the side of a scale-free cell, in kernel bandwidths."
    )
    max_nodes: int = Field(
        50_000,
        ge=1,
        le=limits.STATIC_NODES,
        description="The maximum number of nodes of G. The cell size c is raised, to 4 at most, "
        "until the grid fits.",
    )
    max_adaptive_nodes: int = Field(
        20_000,
        ge=1,
        le=limits.ADAPTIVE_NODES,
        description="The maximum number of nodes of accG. τ, the most points that a box may "
        "hold, is raised until the grid fits.",
    )
    refine: Literal["data", "both"] = Field(
        "both",
        description="What accG counts in a box: the training points alone, as in the paper, or "
        "also those that the Gaussian classes expect there.",
    )
    alpha: float = Field(0.2, gt=0, description="α: the weight of the elastic energy.")
    mu: float = Field(1.0, gt=0, description="The Lamé constant μ.")
    lam: float = Field(0.0, ge=0, description="The Lamé constant λ.")
    solver: Literal["lbfgs", "fixed-point"] = Field(
        "lbfgs", description="The solver. `fixed-point` is the paper's iteration, with damping."
    )
    coarse_to_fine: bool = Field(
        False, description="Solve accG level by level, each from the last, as the paper does."
    )
    tolerance: float = Field(
        1e-5, gt=0, description="Stop when iterations lower the cost by less than this fraction."
    )
    max_iterations: int = Field(
        500,
        ge=1,
        description="The maximum number of iterations of a solve. Reaching this limit gives a "
        "warning.",
    )
    reduce: Literal["pca", "lda"] | None = Field(
        None, description="Reduce the dimension before G and accG, which then have no inverse."
    )
    dimensions: int = Field(
        2,
        ge=1,
        le=limits.GRID_DIMENSIONS,
        description="The number of dimensions that `reduce` keeps. LDA gives at most the number "
        "of classes minus one.",
    )


SUMMARY = Summary(
    "grids",
    "Grid sizes",
    shown=(
        Statistic("nodes", "Nodes", 0, with_sd=True, note="Each node counts once."),
        Statistic("cell_size", "c", 2, note="c is the scale-free cell size."),
        Statistic("tau", "τ", 1, note="τ is the most points in a box."),
        Statistic(
            "iterations",
            "Iterations",
            0,
            note="Iterations counts all of the solver's. Those at the full grid exclude coarser "
            "levels and the repair of folds.",
        ),
        Statistic("finest_iterations", "At full grid", 0),
        SECONDS,
    ),
    keys=(
        *("nodes", "seconds", "iterations", "finest_iterations", "cg_iterations"),
        *("cell_size", "tau", "objective", "min_determinant"),
    ),
)


def _load_fit_static() -> FitFunction:
    from gauss_cli.methods.grids.elastic import fit_static

    return fit_static


def _load_fit_adaptive() -> FitFunction:
    from gauss_cli.methods.grids.elastic import fit_adaptive

    return fit_adaptive


_grid = partial(Spec, takes=Takes.NUMBERS, options={"elastic": ElasticOptions}, summary=SUMMARY)
STATIC = _grid("G", _load_fit_static, title="static grid", colour="#4477AA")
ADAPTIVE = _grid("accG", _load_fit_adaptive, title="adaptive grid", colour="#EE7733")
SPECS = [STATIC, ADAPTIVE]
