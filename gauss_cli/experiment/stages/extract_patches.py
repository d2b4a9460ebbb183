"""The stage extract-patches: a split's training and test rows, from images, arrays or a table."""

from dataclasses import replace
from math import prod
from pathlib import Path

import numpy as np

from gauss_cli.config.experiments import DensityConfig, ModelsConfig, PatchConfig
from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, about, in_every_split, listing
from gauss_cli.core.models.moments import informative_features
from gauss_cli.core.models.patch_shape import bands_of, shape_of_rows
from gauss_cli.core.models.records import to_tree
from gauss_cli.core.models.transform import completion_of
from gauss_cli.core.numerics import Array, ties
from gauss_cli.core.numerics.splits import assign_folds
from gauss_cli.experiment.stages.parts import Parts
from gauss_cli.experiment.stages.task import Task
from gauss_cli.experiment.stages.whiten import symmetric_whitening
from gauss_cli.images.options import Images, Vectors
from gauss_cli.images.sampling import without_flat_rows
from gauss_cli.images.scenes import Scene, describe, distinct_names, draw, find_scenes
from gauss_cli.storage import sources
from gauss_cli.storage.arrays import open_rows
from gauss_cli.storage.trees import Tree


def compute(config: ModelsConfig, task: Task, parts: Parts) -> Tree:
    """The content of patches.h5: the training and test rows, and a description of them."""
    if config.table:
        tree = _from_table(config, task)
    elif config.vectors:
        tree = _from_vectors(config.vectors, config.holdout, task)
    else:
        assert config.images
        tree = _from_images(config.images, config, task)
    train = tree["train"]
    test = tree["test"]
    facts = tree["about"]
    with about(facts["data"]):
        if config.holdout != "none" and len(test) < limits.MIN_TEST_ROWS:
            raise InputError(f"{len(test)} test rows are too few to score.")
        # Rows that can't be whitened are refused here, before they replace good ones.
        symmetric_whitening(train, config)
    facts |= {"train": len(train), "test": len(test), "dimensions": train.shape[1]}
    return tree


def _from_table(config: DensityConfig, task: Task) -> Tree:
    """Split a table and dequantize its ties, which would otherwise inflate a likelihood."""
    from gauss_cli.experiment.stages.tables import load_table  # Images needn't import scikit-learn.

    data = load_table(config.table, config, task, labelled=False)
    x = data.rows.x
    exact = data.rows.x[data.is_train]
    kept = informative_features(exact)
    rng = task.rng("ties")
    spacings = ties.tie_spacings(exact[:, kept])
    test, train = (
        ties.sorted_and_dequantized(rows[:, kept], spacings, rng)
        for rows in (x[~data.is_train], exact)
    )
    completion = to_tree(completion_of(exact, kept))
    source = {"schema": data.rows.schema.to_tree(), "kept": kept, "completion": completion}
    facts = {"data": data.description, "tied": np.count_nonzero(spacings), "source": source}
    training = data.rows.only(data.is_train)
    if data.rows.groups is not None:
        facts["groups"] = len(np.unique(data.rows.groups))
    extras = {"unknown": training.unknown, "groups": training.groups}
    tree = {"train": train, "test": test, "exact": exact, "about": facts}
    return tree | {name: extra for name, extra in extras.items() if extra is not None}


def _choose_scenes(
    scenes: list[Scene], images: Images, config: PatchConfig, task: Task
) -> tuple[Array, Array]:
    """The indices of the training images and of the test images in one split."""
    numbers = np.arange(len(scenes))
    holdout = config.holdout
    only_tests = np.array([scene.only_tests for scene in scenes])
    is_withheld = ~only_tests & ((numbers + 1) % (images.validate_every or len(scenes) + 1) == 0)
    is_train = numbers[~only_tests & ~is_withheld]
    if holdout == "validation":
        if not is_withheld.any():
            raise InputError("`images.validate_every` withholds no image. Lower it.")
        return is_train, numbers[is_withheld]
    if only_tests.any():
        return is_train, numbers[only_tests]
    if holdout == "image-folds":
        if len(is_train) < config.splits:
            with in_every_split():
                raise InputError(
                    f"{len(is_train)} images are too few for {config.splits} folds. Lower `splits`."
                )
        # All folds come from one shuffle.
        order = replace(task, split=0).rng("image folds").permutation(is_train)
        tests = order[assign_folds(np.arange(len(order)), config.splits) == task.split]
        return np.setdiff1d(is_train, tests), tests
    if holdout != "images":
        return is_train, is_train
    if len(is_train) < 2:
        raise InputError("`holdout: images` needs at least two images.")
    order = task.rng("held-out images").permutation(is_train)
    tests, is_train = np.split(order, [max(round(len(order) / 4), 1)])
    return is_train, tests


def _from_images(images: Images, config: PatchConfig, task: Task) -> Tree:
    scenes = find_scenes(images)
    is_train, tests = _choose_scenes(scenes, images, config, task)
    test_count = 0 if config.holdout == "none" else config.patches.test
    parts = {"train": (config.patches.train, is_train), "test": (test_count, tests)}
    drawn = draw(scenes, config.patches, parts, task.rng)
    names = distinct_names([Path(scene.name) for scene in scenes])
    held_out = sorted(set(tests) - set(is_train))
    facts = {
        "data": describe(scenes),
        "bristol_layout": all(scene.in_bristol_layout for scene in scenes),
        "images": len(scenes),
        "held_out": [scenes[number].name for number in held_out],
        "test_patches": [[names[n], count] for n, count in drawn.counts["test"].items() if count],
        "flat": drawn.flat,
        "bands": drawn.bands,
    }
    if held_out:
        facts["trained_on"] = [scenes[number].name for number in sorted(is_train)]
    return drawn.rows | {"about": facts}


def _from_vectors(vectors: Vectors, holdout: str, task: Task) -> Tree:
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
            train = np.vstack([train, test])
            test = test[:0]
    elif holdout != "none":
        order = task.rng("held-out rows").permutation(len(train))
        train, test = np.split(train[order], [round(vectors.train_fraction * len(train))])
    names = (sources.existing_file(name).name for name in (vectors.train, vectors.test) if name)
    data = f"rows of {listing(dict.fromkeys(names))}"
    facts = {"data": data, "bristol_layout": False, "held_out": [], "flat": flat}
    return {"train": train, "test": test, "about": facts}


def _read_rows(vectors: Vectors, part: str) -> tuple[Array, int]:
    """Read a file's rows as float32. Also returns the number of constant rows that were dropped."""
    path = sources.existing_file(getattr(vectors, part))
    with about(path):
        stored = open_rows(path, getattr(vectors, f"{part}_key"), f"vectors.{part}_key")
        limits.check_patches(stored.shape[0], prod(stored.shape[1:]))
        shape = shape_of_rows(stored.shape[1:], vectors.shape)
        rows = stored.all_rows(np.float32)
    kept = without_flat_rows(rows, bands_of(shape)) if vectors.remove_dc else rows
    return kept, len(rows) - len(kept)
