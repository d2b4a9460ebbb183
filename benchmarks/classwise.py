"""Benchmarks of the class-wise transforms."""

from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.measure import run, show, table, timed
from gauss_cli.classwise.evaluation.datasets import SYNTHETIC
from gauss_cli.classwise.grids.solver import Registration
from gauss_cli.classwise.transforms import fit_transform
from gauss_cli.options import ElasticOptions, FlowOptions

DRAWS = 8


def fits(name: str, dataset: str, rows: int, **elastic: Any) -> dict[str, float]:
    """The mean time and summary of a transform over several draws."""
    outcomes, solves, solve = [], [], Registration.solve

    def timed_solve(registration: Registration) -> Any:
        seconds, field = timed(solve, registration)
        solves.append(seconds)
        return field

    for rng in map(np.random.default_rng, range(DRAWS)):
        x, labels = SYNTHETIC[dataset][0](rng, rows)
        options = ElasticOptions(**elastic), FlowOptions()
        with patch.object(Registration, "solve", timed_solve):
            seconds, transform = timed(fit_transform, name, x, labels, rng, *options)
        outcomes.append(transform.core.summary | {"seconds": seconds, "solve": sum(solves)})
        solves.clear()
    return {key: float(np.mean([each[key] for each in outcomes])) for key in outcomes[0]}


def scaling() -> None:
    """A fit on 10,000 rows against one on 1,000. The paper's rule holds the grid fixed."""
    for name, dataset, size in [
        ("flow", "warped-15d", "layers"),
        ("G", "nonlinear", "nodes"),
        ("accG", "nonlinear", "nodes"),
    ]:
        few, many = (fits(name, dataset, rows, grid="paper") for rows in (1000, 10_000))
        ratio = many["seconds"] / few["seconds"]
        show(
            f"{name} on {dataset}",
            f"{ratio:5.1f}× the time  {few[size]:.0f} and {many[size]:.0f} {size}",
        )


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


def _on_grids(dataset: str, splits: int, transforms: list[str]) -> tuple[Any, float]:
    config = {
        "experiment": "classification",
        "splits": splits,
        "datasets": {dataset: {"builtin": dataset}},
        "transforms": ["O", *transforms],
        "classifiers": ["nL"],
        "elastic": {"max_nodes": 400_000},
    }
    cost = run(dataset, **config)
    errors = table(dataset, "errors").set_index("transform")["error"]
    grids = table(dataset, "grids").set_index("transform")
    show("O", f"nL {errors['O']:.2f}%")
    for name, grid in grids.iterrows():
        size = f"{grid['nodes']:,.0f} nodes at c = {grid['cell_size']:g}"
        size += f", τ = {grid['tau']:g}" if name == "accG" else ""
        check = f"mean least determinant {grid['min_determinant']:.2f}"
        show(str(name), f"nL {errors[name]:.2f}%  {grid['seconds']:.1f} s  {size}  {check}")
    return grids["seconds"], cost.megabytes


def grids_in_four_dimensions() -> None:
    """G and accG on nonlinear-4d. A fit's time includes its fold check and repair."""
    seconds, _ = _on_grids("nonlinear-4d", DRAWS, ["G", "accG"])
    show("G / accG", f"{seconds['G'] / seconds['accG']:.1f}× the time")


def six_dimensions() -> None:
    """accG on two draws of nonlinear-6d."""
    _, megabytes = _on_grids("nonlinear-6d", 2, ["accG"])
    show("peak memory", f"{megabytes:,.0f} MB")
