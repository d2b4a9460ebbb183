"""elastic-gaussianize: each transform of each data set, and the rows that it gives."""

from dataclasses import asdict
from time import perf_counter

from gauss_cli.classwise.transforms import check_classes, fit_transform
from gauss_cli.config.schema import ClassificationConfig
from gauss_cli.errors import UnsuitableError, about, warn
from gauss_cli.io.records import to_tree
from gauss_cli.io.store import Tree
from gauss_cli.stages.labelled import Labelled, load_labelled
from gauss_cli.stages.task import Task


def compute(config: ClassificationConfig, task: Task) -> Tree:
    # All tables are read first, so that a fault in the last doesn't wait for a long fit.
    loaded = {}
    for name, dataset in sorted(config.datasets.items()):
        with about(name):
            data = loaded[name] = load_labelled(dataset, config.holdout, task)
            train = data.x[data.trains], data.labels[data.trains]
            check_classes(*train, data.columns.names, data.classes)

    # Groups are numbered as in the index, since a data set's name may be any text.
    datasets, fits = {}, []
    for number, (name, data) in enumerate(loaded.items()):
        transforms: Tree = {}
        for transform in sorted(config.transforms):
            with about(f"{name}/{transform}"):
                fitted, summary = _fit(transform, data, config, task)
            fits.append({"dataset": name, "transform": transform} | summary)
            transforms |= {transform: fitted} if fitted else {}
        datasets[str(number)] = {
            "columns": asdict(data.columns),
            "x": data.x,
            "labels": data.labels,
            "trains": data.trains,
            "transforms": transforms,
        }
    facts = [_facts(name, data) for name, data in loaded.items()]
    return {"datasets": datasets, "index": {"datasets": facts, "fits": fits}}


def _facts(name: str, data: Labelled) -> Tree:
    return {
        "name": name,
        "data": data.description,
        "classes": data.classes,
        "features": data.x.shape[1],
        "train": data.trains.sum(),
        "test": (~data.trains).sum(),
    }


def _fit(name: str, data: Labelled, config: ClassificationConfig, task: Task) -> tuple[Tree, Tree]:
    """The transform with all rows after it, and a summary of the fit."""
    x, labels = data.x[data.trains], data.labels[data.trains]
    start = perf_counter()
    try:
        model = fit_transform(name, x, labels, task.rng(name), config.elastic, config.flow)
    except UnsuitableError as error:
        warn(f"skipped: {error}")
        return {}, {"skipped": str(error)}
    summary = getattr(model.core, "summary", {}) | {"seconds": perf_counter() - start}
    return {"model": to_tree(model), "z": model.forward(data.x)}, summary
