"""The one reader of a saved model: from a file of `gauss fit`, a fit-lp.h5 or an elastic.h5."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py

from gauss_cli.config.data import Preprocessing
from gauss_cli.errors import InputError, about, listing, suggestion
from gauss_cli.io import store
from gauss_cli.io.store import Tree
from gauss_cli.methods import registry
from gauss_cli.models.base import can
from gauss_cli.models.records import from_tree
from gauss_cli.numerics import Array

if TYPE_CHECKING:
    from gauss_cli.data.schema import Encoding
    from gauss_cli.io.tables.columns import Columns

WHERE = "Models are in a file of `gauss fit`, or in a split's fit-lp.h5 or elastic.h5."
FIT_STAGE = "fit"
METHODS = {
    "apply": "forward",
    "invert": "inverse",
    "score": "log_density",
    "sample": "sample",
    "predict": "log_posterior",
}


@dataclass(frozen=True)
class Saved:
    """A fitted model, with all that is needed to give it new data.

    Attributes:
        name: The model's name in the registry.
        width: The length of its rows, once categories are encoded.
        settings: The config keys that it was fitted with, by dotted name.
        columns, encoding: How its table was read. A model of patches has neither.
        classes: The classes' names, if it has any.
        images: How its images were preprocessed, if that is known.
        typical_size: The sd of the values in its training patches, or 0.
    """

    name: str
    model: Any
    width: int
    settings: dict[str, Any]
    converged: bool = True
    columns: "Columns | None" = None
    encoding: "Encoding | None" = None
    classes: list[str] = field(default_factory=list)
    images: Preprocessing | None = None
    typical_size: float = 0.0

    @property
    def reduced_names(self) -> list[str]:
        """The names of the mapped columns, if the model reduces the dimension."""
        return getattr(self.model, "reduced_names", [])

    def require(self, ability: str) -> None:
        """Refuse a command that the model can't serve, and name the models that can."""
        if ability == "predict" and not self.classes:
            cause = "has no classes. Fit one with a label"
        elif can(self.model, METHODS[ability]):
            return
        elif self.reduced_names:
            cause = "reduces the dimension, so it has no inverse and no density"
        else:
            cause = "has no inverse" if ability == "invert" else "has no density"
        able = listing(
            [
                n
                for n, s in registry.MODELS.items()
                if (s.learns_classes if ability == "predict" else s.is_invertible)
            ],
            most=30,
        )
        raise InputError(f"{self.name}: this model {cause}. These models can {ability}: {able}.")


def read_saved(path: Path, name: str | None) -> Saved:
    """`name` is `cICA`, `iris/G` and so on. What the file leaves no doubt about may be left out."""
    if not h5py.is_hdf5(path):
        raise InputError(f"No result file is at {path}. {WHERE}")
    header = store.read_header(path)
    readers = {
        FIT_STAGE: _from_fit,
        "fit-lp": _from_densities,
        "elastic-gaussianize": _from_elastic,
    }
    if header.stage not in readers:
        raise InputError(f"{path} holds no model. {WHERE}")
    return readers[header.stage](path, name, header)


def _from_fit(path: Path, name: str | None, header: store.Header) -> Saved:
    facts = store.read(path, "about")
    kind = _choose(name, [facts["model"]], path)
    return Saved(
        kind,
        _model_at(path, "model"),
        facts["width"],
        header.settings,
        facts["converged"],
        classes=facts["classes"],
        typical_size=facts["typical_size"],
        **_table_of(store.read(path, "source")),
    )


def _from_densities(path: Path, name: str | None, header: store.Header) -> Saved:
    scores = store.read(path, "scores")
    kind = _choose(name, [model for model in scores if model != "PIX"], path)
    model = _model_at(path, f"models/{kind}")
    source = store.read(path, "source") if header.parts else _source_beside(path, header)
    converged = scores[kind].get("converged", not _was_cut_short(kind, header))
    if "columns" in source:
        table = _table_of(source)
        model = _on_all_columns(model, source["kept"], from_tree(source["completion"]))
        width = len(table["encoding"].encoded_names)
        return Saved(kind, model, width, header.settings, converged, **table)
    filters = getattr(model, "filters", None)
    width = source.get("width") or len(model.filters.mean)
    size = source.get("typical_size") or (filters.typical_size() if filters else 0.0)
    images = Preprocessing(**source["images"]) if "images" in source else None
    return Saved(kind, model, width, header.settings, converged, images=images, typical_size=size)


def _source_beside(path: Path, header: store.Header) -> Tree:
    """Format 1 keeps the images' preprocessing in the header of patches.h5 alone."""
    try:
        patches = store.read_header(path.with_name("patches.h5"))
    except (InputError, OSError):
        return {}
    if (
        patches.digest != header.inputs["extract-patches"]
        or "images.dither" not in patches.settings
    ):
        return {}
    keys = {key: f"images.{key}" for key in Preprocessing.model_fields}
    return {
        "images": {
            k: patches.settings[full] for k, full in keys.items() if full in patches.settings
        }
    }


def _on_all_columns(model: Any, kept: Array, completion: Any) -> Any:
    """A density experiment fits its models to the informative columns of its table."""
    from gauss_cli.models.transform import Transform

    if isinstance(model, Transform):
        return Transform(kept[model.kept], None, model.core, model.gaussians, completion)
    return Transform(kept, None, model, None, completion)


def _from_elastic(path: Path, name: str | None, header: store.Header) -> Saved:
    index = store.read(path, "index")
    datasets = [facts["name"] for facts in index["datasets"]]
    fits = {f"{fit['dataset']}/{fit['transform']}": fit for fit in index["fits"]}
    if name and "/" not in name and len(datasets) == 1:
        name = f"{datasets[0]}/{name}"
    fit = fits[name := _choose(name, list(fits), path)]
    if "skipped" in fit:
        raise InputError(f"{name} was skipped: {fit['skipped']}")
    number = datasets.index(fit["dataset"])
    group = f"datasets/{number}"
    model = _model_at(path, f"{group}/transforms/{fit['transform']}/model")
    source = {"columns": store.read(path, f"{group}/columns")}
    has_encoding = store.contains(path, f"{group}/encoding")
    if not (has_encoding and model.gaussians):
        # Format 1 kept neither, but it kept the rows from which both follow.
        data = store.read(path, group)
        x, labels = data["x"][data["trains"]], data["labels"][data["trains"]]
        z = data["transforms"][fit["transform"]]["z"][data["trains"]]
        model, source["rows"] = model.with_classes_of(x, z, labels), x
    if has_encoding:
        source["encoding"] = store.read(path, f"{group}/encoding")
    table = _table_of(source)
    return Saved(
        fit["transform"],
        model,
        len(table["encoding"].encoded_names),
        header.settings,
        fit.get("converged", not _was_cut_short(name, header)),
        classes=index["datasets"][number]["classes"],
        **table,
    )


def _table_of(source: Tree) -> dict[str, Any]:
    if "columns" not in source:
        return {}
    # Arrow is slow to import, and a model of patches doesn't need it.
    from gauss_cli.data.schema import Encoding
    from gauss_cli.io.tables.columns import Columns

    columns = Columns.from_tree(source["columns"])
    if "encoding" in source:
        return {"columns": columns, "encoding": Encoding(**source["encoding"])}
    return {"columns": columns, "encoding": Encoding.fit(columns.names, list(source["rows"].T))}


def _model_at(path: Path, group: str) -> Any:
    if not store.contains(path, group):
        raise InputError(
            f"{path} holds only the scores and outputs of a custom model, since it stores no "
            "pickles. Fit that estimator in Python to use it."
        )
    tree = store.read(path, group)
    with about(path):
        return from_tree(tree)


def _was_cut_short(name: str, header: store.Header) -> bool:
    """Format 1 tells it in a warning only."""
    return any(w.startswith(f"{name}: ") and " limit of " in w for w in header.warnings)


def _choose(name: str | None, names: list[str], path: Path) -> str:
    if name is None:
        if len(names) == 1:
            return names[0]
        raise InputError(f"Name a model of {path} with --model: {', '.join(names)}.")
    alike = [known for known in names if known.casefold() == name.casefold()]
    if name not in names and len(alike) != 1:
        raise InputError(f"{path} has no model {name!r}. {suggestion(name, names)}")
    return name if name in names else alike[0]
