"""whiten: the SYM, ICA and HAD bases of a split's training rows."""

from gauss_cli.config.schema import PatchConfig
from gauss_cli.io.records import to_tree
from gauss_cli.io.store import Tree
from gauss_cli.lp.bases import fit_ica
from gauss_cli.lp.models import basis_named
from gauss_cli.lp.whitening import fit_whitening
from gauss_cli.options import BASES
from gauss_cli.stages.task import Task


def compute(config: PatchConfig, task: Task) -> Tree:
    rows = task.read("extract-patches", "train")
    symmetric = fit_whitening(rows, config.removes_dc)
    rows = symmetric.responses(rows)
    ica = fit_ica(rows, config.ica, task.rng("ICA"))
    return {
        "bases": {name: to_tree(basis_named(name, symmetric, ica.point)) for name in BASES},
        "ica": {"iterations": ica.iterations, "reason": ica.reason},
    }
