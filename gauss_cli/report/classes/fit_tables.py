"""The tables on the transforms themselves: their sizes, and how Gaussian they leave the classes."""

import numpy as np
import pandas as pd

from gauss_cli.report.content import Exhibit, Line, Section, number, with_sd, without_empty_columns


def grids(frame: pd.DataFrame, their_nodes: dict[str, dict[str, int]], source: str) -> Section:
    """`their_nodes` are the paper's, by data set and transform."""
    rows = []
    for line in frame.itertuples():
        cells = [
            with_sd(line.nodes, line.nodes_sd, 0) or "skipped",
            number(their_nodes[line.dataset].get(line.transform, np.nan), 0),
            number(line.cell_size, 2),
            number(line.tau, 1),
            number(line.iterations, 0),
            number(line.finest_iterations, 0),
            number(line.seconds, 2),
        ]
        rows.append(Line([line.dataset, line.transform, *cells]))
    header = ["Data set", "Transform", "Nodes", "Paper: nodes", "c", "τ"]
    header += ["Iterations", "At full grid", "Seconds"]
    notes = ["Each node counts once."]
    if frame["cell_size"].notna().any():
        notes.append("c is the scale-free cell size.")
    if frame["tau"].notna().any():
        notes.append("τ is the most points in a box.")
    notes.append(
        "Iterations are all of the solver's; those at the full grid leave out coarser levels and "
        "the repair of folds. Seconds are for one fit."
    )
    table = Exhibit("Grid sizes", source, " ".join(notes), header, rows, labels=2)
    return Section("grids", frame, [without_empty_columns(table)] if rows else [])


def gaussianity(frame: pd.DataFrame, source: str) -> Section:
    """Three measures for each data set and transform."""
    rows = []
    for line in frame.itertuples():
        cells = [
            with_sd(line.henze_zirkler, line.henze_zirkler_sd, 2) if line.splits else "skipped",
            with_sd(line.mardia_skew, line.mardia_skew_sd, 2),
            with_sd(line.mardia_kurtosis, line.mardia_kurtosis_sd, 2),
        ]
        rows.append(Line([line.dataset, line.transform, *cells]))
    header = ["Data set", "Transform", "Henze–Zirkler", "Mardia skewness", "Mardia kurtosis"]
    notes = (
        "Means over the classes' test rows, for the numeric features. For Gaussian classes "
        "Henze–Zirkler stays below about 1, but it says nothing from about 13 features on. "
        "Mardia's statistics are divided by their Gaussian expectations, so 1 is ideal. A class "
        "needs more test rows than features to be measured."
    )
    table = Exhibit("How Gaussian the classes are", source, notes, header, rows, labels=2)
    return Section("gaussianity", frame, [table] if rows else [])


def sizes(name: str, frame: pd.DataFrame, source: str) -> Section:
    """The layers and the time of one of the flows."""
    rows = [
        Line([line.dataset, with_sd(line.layers, line.layers_sd, 1), number(line.seconds, 2)])
        for line in frame.itertuples()
    ]
    header = ["Data set", "Layers", "Seconds"]
    table = Exhibit(f"The size of {name}", source, "Seconds are for one fit.", header, rows)
    return Section(name, frame, [table])
