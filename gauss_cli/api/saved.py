"""Finding a fitted model by its name in a stage's file."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py

from gauss_cli.errors import InputError, suggestion
from gauss_cli.io import store
from gauss_cli.io.records import from_tree
from gauss_cli.io.tables import Columns

if TYPE_CHECKING:
    from gauss_cli.classwise.transforms import Transform
    from gauss_cli.lp.models import PatchModel

WHERE = "Models are in a split's fit-lp.h5 or elastic.h5."


@dataclass(frozen=True)
class Saved:
    """`kind` is a model's or a transform's name. Only a transform has `columns`."""

    kind: str
    model: "PatchModel | Transform"
    width: int
    columns: Columns | None
    settings: dict[str, Any]


def read_saved(path: Path, name: str | None) -> Saved:
    """`name` is `cICA`, `iris/G` and so on. Its data set may be left out if there is only one."""
    if not h5py.is_hdf5(path):
        raise InputError(f"No result file is at {path}. {WHERE}")
    header = store.read_header(path)
    if header.stage == "fit-lp":
        kind = _choose(
            name, [model for model in store.read(path, "scores") if model != "PIX"], path
        )
        model = from_tree(store.read(path, f"models/{kind}"))
        return Saved(kind, model, len(model.filters.mean), None, header.settings)
    if header.stage != "elastic-gaussianize":
        raise InputError(f"{path} holds no model. {WHERE}")

    index = store.read(path, "index")
    datasets = [facts["name"] for facts in index["datasets"]]
    fits = {f"{fit['dataset']}/{fit['transform']}": fit for fit in index["fits"]}
    if name and "/" not in name and len(datasets) == 1:
        name = f"{datasets[0]}/{name}"
    fit = fits[_choose(name, list(fits), path)]
    if "skipped" in fit:
        raise InputError(f"{name} was skipped: {fit['skipped']}")
    group = f"datasets/{datasets.index(fit['dataset'])}"
    model = from_tree(store.read(path, f"{group}/transforms/{fit['transform']}/model"))
    columns = Columns(**store.read(path, f"{group}/columns"))
    return Saved(fit["transform"], model, len(columns.names), columns, header.settings)


def _choose(name: str | None, names: list[str], path: Path) -> str:
    if name is None:
        raise InputError(f"Name a model of {path} with --model: {', '.join(names)}.")
    alike = [known for known in names if known.casefold() == name.casefold()]
    if name not in names and len(alike) != 1:
        raise InputError(f"{path} has no model {name!r}. {suggestion(name, names)}")
    return name if name in names else alike[0]
