"""extract-patches: a split's training and test rows, from images or ready-made."""

from math import prod

import numpy as np

from gauss_cli import limits
from gauss_cli.config.schema import Images, PatchConfig, Vectors, check_patch_values
from gauss_cli.errors import InputError, about, listing
from gauss_cli.io import sources
from gauss_cli.io.arrays import open_rows
from gauss_cli.io.store import Tree
from gauss_cli.lp.patches import without_flat_rows
from gauss_cli.lp.whitening import fit_whitening
from gauss_cli.numerics import Array
from gauss_cli.stages.scenes import describe, find_scenes
from gauss_cli.stages.task import Task


def compute(config: PatchConfig, task: Task) -> Tree:
    if config.vectors:
        train, test, facts = _from_vectors(config.vectors, config.holdout, task)
    else:
        assert config.images
        train, test, facts = _from_images(config.images, config, task)
    # Rows that can't be whitened are refused here, before they replace good ones.
    with about(facts["data"]):
        fit_whitening(train, config.removes_dc)
    sizes = {"train": len(train), "test": len(test), "dimensions": train.shape[1]}
    return {"train": train, "test": test, "about": facts | sizes}


def _from_images(images: Images, config: PatchConfig, task: Task) -> tuple[Array, Array, Tree]:
    scenes = find_scenes(images)
    trains = tests = np.arange(len(scenes))
    if config.holdout == "images":
        if len(scenes) < 2:
            raise InputError("`holdout: images` needs at least two images.")
        order = task.rng("held-out images").permutation(len(scenes))
        tests, trains = np.split(order, [max(round(len(scenes) / 4), 1)])

    size = config.patches.size
    totals = config.patches.train, 0 if config.holdout == "none" else config.patches.test
    train, test = (np.empty((total, size**2), np.float32) for total in totals)
    shares = {
        "train": _share_out(train, trains, task.rng("training shares")),
        "test": _share_out(test, tests, task.rng("test shares")),
    }
    flat = 0
    for number, scene in enumerate(scenes):
        with about(scene.path):
            image, positions = scene.prepare(size, task.rng("dither", number))
        for part, rows in shares.items():
            if number in rows:
                flat += positions.draw(image, rows[number], task.rng(part, number))
    held_out = sorted(set(tests) - set(trains))
    facts = {
        "data": describe(scenes),
        "bristol_layout": all(scene.in_bristol_layout for scene in scenes),
        "images": len(scenes),
        "held_out": [scenes[number].path.name for number in held_out],
        "flat": flat,
    }
    return train, test, facts


def _share_out(rows: Array, scenes: Array, rng: np.random.Generator) -> dict[int, Array]:
    """Even parts of `rows`, as views. Chance decides which scenes get one row more."""
    return dict(zip(rng.permutation(scenes), np.array_split(rows, len(scenes)), strict=True))


def _from_vectors(vectors: Vectors, holdout: str, task: Task) -> tuple[Array, Array, Tree]:
    train, flat = _read_rows(vectors, "train")
    test = train[:0]
    if vectors.test:
        test, flat_tests = _read_rows(vectors, "test")
        flat += flat_tests
        if test.shape[1] != train.shape[1]:
            raise InputError(
                f"{vectors.test} has {test.shape[1]} columns, but {vectors.train} has "
                f"{train.shape[1]}."
            )
        if holdout == "none":
            train, test = np.vstack([train, test]), test[:0]
    elif holdout != "none":
        order = task.rng("held-out rows").permutation(len(train))
        train, test = np.split(train[order], [round(vectors.train_fraction * len(train))])
    if holdout != "none" and len(test) < limits.MIN_TEST_ROWS:
        raise InputError(f"vectors: {len(test)} test rows are too few to score.")
    names = (sources.existing_file(name).name for name in (vectors.train, vectors.test) if name)
    data = f"rows of {listing(dict.fromkeys(names))}"
    return train, test, {"data": data, "bristol_layout": False, "held_out": [], "flat": flat}


def _read_rows(vectors: Vectors, part: str) -> tuple[Array, int]:
    """A file's rows as float32, and how many were dropped for being flat."""
    path = sources.existing_file(getattr(vectors, part))
    with about(path):
        stored = open_rows(path, getattr(vectors, f"{part}_key"), f"vectors.{part}_key")
        width = prod(stored.shape[1:])
        limits.check(width, limits.PATCH_DIMENSIONS, "columns", "Are the samples in columns?")
        check_patch_values(prod(stored.shape))
        rows, filled = np.empty((stored.shape[0], width), np.float32), 0
        for block in stored.row_blocks():
            if not 1e-30 < (peak := np.abs(block).max() or 1) < 1e30:
                raise InputError(f"values of size {peak:.3g} don't fit float32. Rescale them.")
            kept = without_flat_rows(block) if vectors.remove_dc else block
            rows[filled : filled + len(kept)] = kept
            filled += len(kept)
    return rows[:filled], len(rows) - filled
