"""Benchmarks of the two grids, and of how the class-wise transforms scale."""

from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.measure import run, show, table, timed, versions
from gauss_cli.fitting.fit_model import fit_model
from gauss_cli.fitting.settings import fit_settings
from gauss_cli.methods import registry
from gauss_cli.methods.grids.solver import Registration
from gauss_cli.report.drawing import colour_of, house_style, panels
from gauss_cli.tables.builtin import BUNDLED, SYNTHETIC
from gauss_cli.tables.table import Table

DRAWS = 4
SECONDS = [0.01, 0.1, 1, 10]
CELL_SIZES = {2: [0.125, 0.25, 0.5, 1, 2], 3: [0.35, 0.5, 1, 2, 3], 4: [1, 1.5, 2, 3, 4]}
PAPERS_SETS = {"linear": 400, "nonlinear": 400, "iris": 75}


def draw(dataset: str, rows: int, rng: np.random.Generator) -> Table:
    """Training rows of a built-in set."""
    if dataset in SYNTHETIC:
        x, labels = SYNTHETIC[dataset][0](rng, rows)
    else:
        x, labels = BUNDLED[dataset](return_X_y=True)
        chosen = rng.permutation(len(x))[:rows]
        x = x[chosen]
        labels = labels[chosen]
    return Table.of_array(x).with_labels(labels)


def fits(name: str, dataset: str, rows: int, **options: Any) -> dict[str, float]:
    """The mean time and summary of a transform over several draws."""
    outcomes = []
    solves = []
    solve = Registration.solve

    def timed_solve(registration: Registration) -> Any:
        seconds, field = timed(solve, registration)
        solves.append(seconds)
        return field

    spec = registry.MODELS[name]
    keys = fit_settings(spec, options | {"checks": False})
    spec.load_function()
    for rng in map(np.random.default_rng, range(DRAWS)):
        with patch.object(Registration, "solve", timed_solve):
            seconds, fit = timed(fit_model, draw(dataset, rows, rng), spec, keys, rng)
        outcomes.append(fit.summary | {"seconds": seconds, "solve": sum(solves)})
        solves.clear()
    return {key: float(np.mean([each[key] for each in outcomes])) for key in outcomes[0]}


def scaling() -> None:
    """A fit on 10,000 rows against one on 1,000. The paper's rule holds the grid fixed."""
    for name, dataset, options in [
        ("flow", "warped-15d", {}),
        ("G", "nonlinear", {"grid": "paper"}),
        ("accG", "nonlinear", {"grid": "paper"}),
    ]:
        few, many = (fits(name, dataset, rows, **options) for rows in (1000, 10_000))
        show(f"{name} on {dataset}", f"{many['seconds'] / few['seconds']:5.1f}× the time")


def solvers() -> None:
    """L-BFGS against the paper's damped fixed-point scheme, on nonlinear."""
    for name in ("G", "accG"):
        for grid in ("paper", "scale-free"):
            ours, papers = (
                fits(name, "nonlinear", 400, grid=grid, solver=solver)
                for solver in ("lbfgs", "fixed-point")
            )
            objectives = f"objectives {ours['objective']:.3f} and {papers['objective']:.3f}"
            solve, whole = (papers[part] / ours[part] for part in ("solve", "seconds"))
            show(
                f"{name}, grid: {grid}", f"solve {solve:.1f}×  whole fit {whole:.1f}×  {objectives}"
            )


def on_the_papers_sets() -> None:
    """accG's time over G's: at our defaults, and with the paper's grid, solver and levels."""
    papers = {"grid": "paper", "solver": "fixed-point", "coarse_to_fine": True}
    for dataset, rows in PAPERS_SETS.items():
        for terms, options in [("defaults", {}), ("the paper's terms", papers)]:
            static, adaptive = (fits(n, dataset, rows, **options)["seconds"] for n in ("G", "accG"))
            show(
                f"{dataset}, {terms}",
                f"{adaptive:.3f} s / {static:.3f} s = {adaptive / static:.2f}",
            )


def by_cell_size() -> None:
    """Each grid's time by cell size, in 2 to 4 dimensions. It draws docs/grid-times.png."""
    with house_style():
        figure, axes = panels(len(CELL_SIZES), 3, (3.2, 3.0))
        for panel, (d, sizes) in zip(axes, CELL_SIZES.items(), strict=True):
            x, labels = SYNTHETIC["nonlinear-4d"][0](np.random.default_rng(0), 400)
            rows = Table.of_array(x[:, :d]).with_labels(labels)
            for name in ("G", "accG"):
                spec = registry.MODELS[name]
                seconds = []
                for size in sizes:
                    options = {"cell_size": size, "max_nodes": 10**6, "checks": False}
                    keys = fit_settings(spec, options)
                    seconds.append(min(timed(fit_model, rows, spec, keys, 0)[0] for _ in "ab"))
                show(f"{d} dimensions: {name}", "  ".join(f"{value:.2f}" for value in seconds))
                panel.loglog(sizes, seconds, "o-", color=colour_of(name), label=name)
            panel.set(title=f"{d} dimensions", xlabel="Cell size c", ylabel="Seconds")
            panel.set_xticks(sizes, map(str, sizes))
            panel.set_yticks(SECONDS, map(str, SECONDS))
            panel.minorticks_off()
        axes[0].legend()
        figure.savefig(Path(__file__).parent.parent / "docs/grid-times.png", dpi=100)


def _on_grids(dataset: str, splits: int, transforms: list[str]) -> None:
    config = {
        "experiment": "classification",
        "splits": splits,
        "datasets": {dataset: {"builtin": dataset}},
        "transforms": ["O", *transforms],
        "classifiers": ["nL"],
        "elastic": {"max_nodes": 400_000},
    }
    for version, command in versions().items():
        cost = run(dataset, command=command, **config)
        errors = table(dataset, "errors").set_index("transform")["error"]
        show(version, f"peak {cost.megabytes:,.0f} MB; O: nL {errors['O']:.2f}%")
        for name, grid in table(dataset, "grids").set_index("transform").iterrows():
            size = f"{grid['nodes']:,.0f} nodes at c = {grid['cell_size']:g}, τ = {grid['tau']:g}"
            show(f"  {name}", f"nL {errors[name]:.2f}%  {grid['seconds']:.1f} s  {size}")


def grids_in_four_dimensions() -> None:
    """G and accG on three draws of nonlinear-4d. A fit's time includes the check for folds."""
    _on_grids("nonlinear-4d", 3, ["G", "accG"])


def six_dimensions() -> None:
    """accG on two draws of nonlinear-6d."""
    _on_grids("nonlinear-6d", 2, ["accG"])
