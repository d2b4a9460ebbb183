"""The stage whiten: the SYM, ICA and HAD bases of a split's training rows."""

from gauss_cli.config.experiments import ModelsConfig
from gauss_cli.core.models.records import to_tree
from gauss_cli.core.models.whitening import Whitening, fit_table_whitening, fit_whitening
from gauss_cli.core.numerics import Array
from gauss_cli.experiment.stages.parts import Parts
from gauss_cli.experiment.stages.task import Task
from gauss_cli.methods.bases.ica import basis_named, fit_ica
from gauss_cli.methods.bases.options import Basis
from gauss_cli.storage.trees import Tree


def symmetric_whitening(rows: Array, config: ModelsConfig) -> Whitening:
    """Fit symmetric whitening. A table's columns are standardized first, but pixels are not."""
    if config.table:
        return fit_table_whitening(rows)
    return fit_whitening(rows, config.dc_count(rows.shape[1]))


def compute(config: ModelsConfig, task: Task, parts: Parts) -> Tree:
    """The content of whiten.h5: all three bases, so that adding a model never makes it stale."""
    rows = task.read("extract-patches", "train")
    symmetric = symmetric_whitening(rows, config)
    rows = symmetric.responses(rows)
    ica = fit_ica(rows, config.ica, task.rng(Basis.ICA))
    return {
        "bases": {name: to_tree(basis_named(name, symmetric, ica.point)) for name in Basis},
        "ica": {"iterations": ica.iterations, "reason": ica.reason},
    }
