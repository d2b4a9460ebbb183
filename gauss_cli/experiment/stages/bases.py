"""Loads a split's bases: SYM, ICA and HAD from whiten.h5, and those given as filters."""

from math import prod

import numpy as np

from gauss_cli.config.experiments import ModelsConfig, PatchConfig
from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, about
from gauss_cli.core.models.patch_shape import shape_of_rows
from gauss_cli.core.models.whitening import Whitening
from gauss_cli.core.numerics import Array
from gauss_cli.experiment.stages.task import Task
from gauss_cli.methods.bases.filters import ac_filters, basis_of, built_in_basis
from gauss_cli.methods.bases.options import Basis
from gauss_cli.methods.registry import from_tree
from gauss_cli.storage import sources
from gauss_cli.storage.arrays import open_rows


def bases_of(config: ModelsConfig, task: Task) -> dict[str, Whitening]:
    """All the whitening bases that the config's models need in one split, by name."""
    bases = {name: from_tree(tree) for name, tree in task.read("whiten", "bases").items()}
    symmetric = bases[Basis.SYM]
    size = len(symmetric.mean)
    for name in config.given_bases:
        if name in config.bases:
            filters = _custom_filters(config, name, size)
            bases[name] = basis_of(filters, symmetric, config.bases[name].whiten)
        else:
            bases[name] = built_in_basis(name, symmetric, config.patch_shape(size))
    return bases


def check_custom_filters(config: PatchConfig) -> None:
    """Check that each filter file in `bases` suits the patch size, without drawing patches."""
    if config.vectors:
        path = sources.existing_file(config.vectors.train)
        with about(path):
            size = prod(open_rows(path, config.vectors.train_key, "vectors.train_key").shape[1:])
    else:
        from gauss_cli.images.scenes import find_scenes  # Rows needn't import its libraries.

        assert config.images
        size = config.patches.size**2
        if config.images.bands == "keep":
            scene = find_scenes(config.images)[0]
            with about(scene.path):
                size *= scene.read()[0].shape[2]
    for name in config.bases:
        _custom_filters(config, name, size)


def _custom_filters(config: ModelsConfig, name: str, size: int) -> Array:
    """Read a user's (n, D) filters from their file, for patches of D = `size` values."""
    with about(f"bases.{name}"):
        path = sources.existing_file(config.bases[name].path)
        with about(path):
            stored = open_rows(path, None, "a file that holds only the filters")
            if prod(stored.shape[1:]) != size:
                advice = " Is it transposed?" if stored.shape[0] == size else ""
                raise InputError(
                    f"has the shape {stored.shape}, but a patch has {size} values, and each row "
                    f"must be one filter.{advice}"
                )
            limits.check(
                stored.shape[0], limits.PATCH_DIMENSIONS, "filters", "Give a complete basis."
            )
            shape = config.patch_shape(size)
            if shape:
                # This refuses filters whose bands come first.
                shape_of_rows(stored.shape[1:], shape.sides)
            return ac_filters(stored.all_rows(np.float64), config.dc_count(size))
