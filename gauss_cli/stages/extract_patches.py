"""extract-patches: a split's training and test rows, from images, arrays or a table."""

from math import prod

import numpy as np

from gauss_cli import limits
from gauss_cli.config.data import Images, Vectors, check_patch_values
from gauss_cli.config.experiments import DensityConfig, ModelsConfig, PatchConfig
from gauss_cli.data.sampling import Positions, without_flat_rows
from gauss_cli.errors import InputError, about, in_every_split, listing
from gauss_cli.io import sources
from gauss_cli.io.arrays import open_rows
from gauss_cli.io.store import Tree
from gauss_cli.models.linear.whitening import fit_table_whitening, fit_whitening
from gauss_cli.models.records import to_tree
from gauss_cli.numerics import Array, ties
from gauss_cli.stages.parts import Parts
from gauss_cli.stages.scenes import Scene, describe, find_scenes
from gauss_cli.stages.task import Task


def compute(config: ModelsConfig, task: Task, parts: Parts) -> Tree:
    """The rows, and facts about them."""
    if isinstance(config, DensityConfig):
        train, test, facts = _from_table(config, task)
    elif config.vectors:
        train, test, facts = _from_vectors(config.vectors, config.holdout, task)
    else:
        assert config.images
        train, test, facts = _from_images(config.images, config, task)
    # Rows that can't be whitened are refused here, before they replace good ones.
    with about(facts["data"]):
        if isinstance(config, DensityConfig):
            fit_table_whitening(train)
        else:
            fit_whitening(train, config.removes_dc)
    sizes = {"train": len(train), "test": len(test), "dimensions": train.shape[1]}
    return {"train": train, "test": test, "about": facts | sizes}


def _from_table(config: DensityConfig, task: Task) -> tuple[Array, Array, Tree]:
    """Ties would inflate a likelihood, so all models get the same rows with ties spread."""
    # scikit-learn and Arrow are slow to import, and images need neither.
    from gauss_cli.models.transform import check_features, completion_of
    from gauss_cli.stages.tables import load_table

    data = load_table(config.table, config.holdout, config.splits, task, labelled=False)
    training = data.x[data.trains]
    with about(data.description):
        kept = check_features(training, data.encoding.encoded_names)
        if config.holdout != "none" and (count := (~data.trains).sum()) < limits.MIN_TEST_ROWS:
            raise InputError(f"{count} test rows are too few to score.")
    order = np.lexsort([*data.x.T, data.trains])
    gaps = ties.tie_gaps(training[:, kept])
    x, trains = ties.spread(data.x[order][:, kept], gaps, task.rng("ties")), data.trains[order]
    source = {
        "columns": data.columns.to_tree(),
        "encoding": data.encoding.to_tree(),
        "kept": kept,
        "completion": to_tree(completion_of(training, kept)),
    }
    facts = {"data": data.description, "tied": np.count_nonzero(gaps), "source": source}
    if data.groups is not None:
        facts["groups"] = len(np.unique(data.groups))
    return x[trains], x[~trains], facts


def _choose_scenes(
    scenes: list[Scene], images: Images, holdout: str, task: Task
) -> tuple[Array, Array]:
    """The numbers of the scenes that train, and of those that test."""
    numbers = np.arange(len(scenes))
    only_tests = np.array([scene.only_tests for scene in scenes])
    is_withheld = ~only_tests & ((numbers + 1) % (images.validate_every or len(scenes) + 1) == 0)
    trains = numbers[~only_tests & ~is_withheld]
    if holdout == "validation":
        if not is_withheld.any():
            raise InputError("`images.validate_every` withholds no image. Lower it.")
        return trains, numbers[is_withheld]
    if only_tests.any():
        return trains, numbers[only_tests]
    if holdout != "images":
        return trains, trains
    if len(trains) < 2:
        raise InputError("`holdout: images` needs at least two images.")
    order = task.rng("held-out images").permutation(trains)
    tests, trains = np.split(order, [max(round(len(order) / 4), 1)])
    return trains, tests


def _from_images(images: Images, config: PatchConfig, task: Task) -> tuple[Array, Array, Tree]:
    scenes = find_scenes(images)
    trains, tests = _choose_scenes(scenes, images, config.holdout, task)
    size = config.patches.size
    totals = config.patches.train, 0 if config.holdout == "none" else config.patches.test
    train, test = (np.empty((total, size**2), np.float32) for total in totals)
    shares = {
        "train": _share_out(train, trains, task.rng("training shares")),
        "test": _share_out(test, tests, task.rng("test shares")),
    }
    flat, band_counts = 0, set()
    for number in np.union1d(trains, tests).tolist():
        with about(scenes[number].path), in_every_split():
            image, masked, bands = scenes[number].load(task.rng("dither", number))
            positions = Positions.find(image.grey, masked, size, config.patches.flat == "keep")
            for part, rows in shares.items():
                if number in rows:
                    flat += positions.draw(image.values, rows[number], task.rng(part, number))
                    rows[number][:] = image.finish(rows[number], task.rng("noise", part, number))
        band_counts.add(bands)
    held_out = sorted(set(tests) - set(trains))
    facts = {
        "data": describe(scenes),
        "bristol_layout": all(scene.in_bristol_layout for scene in scenes),
        "images": len(scenes),
        "held_out": [scenes[number].path.name for number in held_out],
        "flat": flat,
        "bands": sorted(band_counts),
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
