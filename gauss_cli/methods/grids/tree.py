"""Region splitting: boxes are bisected while they hold more than τ points."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod

import numpy as np

from gauss_cli.core.errors import UnsuitableError
from gauss_cli.core.numerics import Array
from gauss_cli.methods.grids.grid import Boxes
from gauss_cli.methods.grids.hats import Level, corner_keys, unit_corners
from gauss_cli.methods.grids.lattice import USE_NO_GRID

DensityFunction = Callable[[Array], Array]

TAU_GROWTH = 1.3
# Nodes are named by their flat index on the lattice, which must fit an int64.
MAX_LATTICE = 2**62


@dataclass(frozen=True)
class BoxTree:
    """A tree of boxes: its leaves, and a hat function at each leaf corner, grouped by level."""

    tau: int
    leaves: Boxes
    levels: tuple[Level, ...]


def grow_tree(
    points: Array, shape: Array, budget: int, target: DensityFunction | None, min_tau: int = 1
) -> BoxTree:
    """Split the space of (N, d) points, in cell units, into a tree of at most `budget` nodes.

    τ starts as the largest count in one cell, or as `min_tau`, and rises until the tree fits.
    With a `target`, the points that it expects in a box count too: the field must also resolve
    where points should go.
    """
    if prod(int(n) + 2 for n in shape) > MAX_LATTICE:
        raise UnsuitableError(f"the cells are too small to number at this scale. {USE_NO_GRID}")
    cells = np.floor(points[((points >= 0) & (points < shape + 1)).all(axis=1)]).astype(np.int64)
    tau = int(np.unique(cells, axis=0, return_counts=True)[1].max(initial=min_tau))
    while (tree := _split_down_to(tau, cells, shape, budget, target)) is None:
        if tau >= 2 * len(cells):
            raise UnsuitableError(
                f"no adaptive grid fits {budget:,} nodes (elastic.max_adaptive_nodes). "
                f"{USE_NO_GRID}"
            )
        tau = int(np.ceil(tau * TAU_GROWTH))
    return tree


def _split_down_to(
    tau: int, cells: Array, shape: Array, budget: int, target: DensityFunction | None
) -> BoxTree | None:
    """Grow the tree level by level until no box has over `tau` points. None if over budget."""
    knots = tuple(np.array([0, n + 1]) for n in shape)
    boxes = np.zeros((1, len(shape)), np.int64)
    leaves: list[Boxes] = []
    levels = []
    while True:
        geometry = _geometry(boxes, knots)
        counts = _counts(boxes, knots, cells)
        if target:
            counts = counts + len(cells) * geometry.volumes * target(geometry.centres)
        # The root always splits, since its corners are all ghosts and carry no hat.
        crowded = counts > (tau if leaves else -1)
        split = crowded & (geometry.widths > 1).any(axis=1)
        leaves.append(Boxes(geometry.lower[~split], geometry.widths[~split]))
        if not split.any():
            break
        finer = tuple(np.union1d(axis, (axis[:-1] + axis[1:]) // 2) for axis in knots)
        # Apart from those on the ghost layer, each new box brings a node: refuse early.
        if (2 ** (geometry.widths[split] > 1).sum(axis=1)).sum() > 2 * budget + 4 ** len(shape):
            return None
        boxes = _children(boxes[split], knots, finer)
        levels.append(_new_hats(boxes, knots, finer))
        knots = finer
        if sum(len(level.keys) for level in levels) > budget:
            return None
    return BoxTree(tau, Boxes.joined(leaves), tuple(level for level in levels if len(level.keys)))


def support_cells(level: Level) -> Boxes:
    """The cells of a level on which at least one of its hat functions is not zero."""
    below = level.indices() - 1
    keys = np.unique(corner_keys(below, np.ones_like(below), level.shape))
    return _geometry(np.stack(np.unravel_index(keys, level.shape), axis=1), level.knots)


def _geometry(boxes: Array, knots: tuple[Array, ...]) -> Boxes:
    lower = np.column_stack([axis[i] for axis, i in zip(knots, boxes.T, strict=True)])
    upper = np.column_stack([axis[i + 1] for axis, i in zip(knots, boxes.T, strict=True)])
    return Boxes(lower, upper - lower)


def _counts(boxes: Array, knots: tuple[Array, ...], cells: Array) -> Array:
    shape = [len(axis) for axis in knots]
    homes = [np.searchsorted(axis, c, "right") - 1 for axis, c in zip(knots, cells.T, strict=True)]
    occupied = np.sort(np.ravel_multi_index(homes, shape))
    keys = np.ravel_multi_index(tuple(boxes.T), shape)
    return np.searchsorted(occupied, keys, "right") - np.searchsorted(occupied, keys)


def _children(boxes: Array, knots: tuple[Array, ...], finer: tuple[Array, ...]) -> Array:
    positions = tuple(np.searchsorted(new, old) for old, new in zip(knots, finer, strict=True))
    spans = _geometry(boxes, positions)
    offsets = unit_corners(len(knots))
    exists = (offsets < spans.widths[:, None]).all(axis=2)
    return (spans.lower[:, None] + offsets)[exists]


def _new_hats(boxes: Array, knots: tuple[Array, ...], finer: tuple[Array, ...]) -> Level:
    """The hat functions at the boxes' corners, except on the boundary and at coarser nodes."""
    shape = tuple(len(axis) for axis in finer)
    keys = np.unique(corner_keys(boxes, np.ones_like(boxes), shape))
    places = [axis[i] for axis, i in zip(finer, np.unravel_index(keys, shape), strict=True)]
    old = [np.isin(place, axis) for axis, place in zip(knots, places, strict=True)]
    ghost = [np.isin(place, axis[[0, -1]]) for axis, place in zip(knots, places, strict=True)]
    return Level(finer, keys[~np.all(old, axis=0) & ~np.any(ghost, axis=0)])
