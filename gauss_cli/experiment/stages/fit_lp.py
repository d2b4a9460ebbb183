"""The stage fit-lp: fits and scores each density model, and computes the data for its figures."""

from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import cast

import numpy as np

from gauss_cli.config.experiments import ModelsConfig
from gauss_cli.core.errors import InputError, about, warn
from gauss_cli.core.models.patch_shape import ac_basis
from gauss_cli.core.models.protocols import Conditional, Density, Model, Trained
from gauss_cli.core.models.records import to_tree
from gauss_cli.core.models.redundancy import pixel_entropies
from gauss_cli.core.models.transform import KeptDensity
from gauss_cli.core.numerics import Array, blocks, thinned, ties
from gauss_cli.core.numerics.entropy import column_entropies, marginal_entropy
from gauss_cli.core.progress import metered
from gauss_cli.experiment.stages.bases import bases_of
from gauss_cli.experiment.stages.dequantized import DequantizedDensity
from gauss_cli.experiment.stages.parts import Parts
from gauss_cli.experiment.stages.recipes import PIXELS
from gauss_cli.experiment.stages.settings import model_settings
from gauss_cli.experiment.stages.task import Task
from gauss_cli.fitting.fit_model import fit_model
from gauss_cli.fitting.preparation import PatchRows
from gauss_cli.fitting.saved import KEPT
from gauss_cli.methods.bases.norms import bits_per_component
from gauss_cli.methods.bases.options import Basis
from gauss_cli.methods.bases.patch_model import PatchModel, Sample, WhitenedRows
from gauss_cli.methods.lp import views
from gauss_cli.methods.registry import from_tree
from gauss_cli.storage import store, trees
from gauss_cli.storage.trees import Tree
from gauss_cli.tables.encoding import EncodedRows
from gauss_cli.tables.schema import Schema

GROUPS = ("models", "scores", "gains", *KEPT)
# A model that is slow to score has its training loss taken on this many values.
MAX_TRAINING_VALUES = 500_000
SCORED_VALUES = 2**20


def compute(config: ModelsConfig, task: Task, parts: Parts) -> Tree:
    """The content of fit-lp.h5: a group for each model under each of GROUPS."""
    split = _Split(config, task, parts)
    # Models of one basis follow each other, and so share its norms. The slow ones come last.
    ordered = config.in_report_order(config.models)
    ordered.sort(key=lambda name: (config.spec(name).learns_classes, config.spec(name).basis))
    found = {PIXELS: parts.get(PIXELS, _copy, split.measure_columns, PIXELS)}
    found |= {name: parts.get(name, _copy, split.fit_and_score, name) for name in ordered}
    names = [PIXELS, *config.in_report_order(config.models)]
    tree = {group: {n: found[n][group] for n in names if group in found[n]} for group in GROUPS}
    rows = split.train.rows if config.holdout == "none" else split.test.rows
    models = {name: from_tree(model) for name, model in tree["models"].items()}
    tree["redundancy"] = {}
    for name in [Basis.ICA, *config.given_bases]:
        tree["redundancy"] |= views.conditional_histograms(rows, name, split.bases[name], models)
    if not config.table and config.holdout != "none":
        tree["entropies"] = pixel_entropies(rows, split.bases[Basis.SYM].dc_count)
    return tree | {"source": split.source}


def _copy(path: Path, name: str) -> Tree:
    present = [group for group in GROUPS if trees.contains(path, f"{group}/{name}")]
    return {group: store.read(path, f"{group}/{name}") for group in present}


class _Split:
    """Fits and scores models on one split. Losses are in bits per component (a Gaussian: 2.047)."""

    def __init__(self, config: ModelsConfig, task: Task, parts: Parts) -> None:
        self.config = config
        self.task = task
        self.parts = parts
        self.bases = bases_of(config, task)

    @cached_property
    def train(self) -> Sample:
        return Sample(self.task.read("extract-patches", "train"))

    @cached_property
    def test(self) -> Sample:
        return Sample(self.task.read("extract-patches", "test"))

    @cached_property
    def source(self) -> Tree:
        """The schema and preprocessing that a saved model needs in order to read new data."""
        facts = self.task.read("extract-patches", "about")
        images = self.config.images
        source = facts.get("source") or {
            "schema": Schema.of_numbers(facts["dimensions"]).to_tree(),
            "typical_size": self.bases[Basis.SYM].typical_size(),
        }
        source["rows"] = facts["train"]
        if shape := self.config.patch_shape(facts["dimensions"]):
            source["shape"] = list(shape.sides)
        if images:
            source["images"] = images.kept().plain()
        return source

    @cached_property
    def exact(self) -> Array:
        """A table's training rows, before dequantization."""
        return self.task.read("extract-patches", "exact")

    def measure_columns(self, _: str) -> Tree:
        """The baseline PIX: the mean marginal entropy, on the scale of the models' losses."""
        scores = {"p": np.nan, "train": np.nan}
        if self.config.holdout == "none":
            return {"scores": scores}
        if self.config.table:
            entropy = float(column_entropies(self.test.rows).mean() / np.log(2))
        else:
            entropy = marginal_entropy(self.test.rows)
        if not np.isfinite(entropy):
            warn("PIX is left empty: a column repeats one value too often to have a density.")
            entropy = np.nan
        return {"scores": scores | {"test": entropy + self.bases[Basis.SYM].log_scale / np.log(2)}}

    def fit_and_score(self, name: str) -> Tree:
        """Fit and score one model. Returns its groups for the stage's file."""
        start = perf_counter()
        with about(name):
            fit, kept = self._fit(name)
            model = fit.model
            seconds = perf_counter() - start
            scores: Tree = {
                "p": np.nan,
                "seconds": seconds,
                "converged": fit.converged,
            } | fit.summary
            groups: Tree = {"scores": scores} | kept
            if name not in self.config.custom:
                groups["models"] = to_tree(model)
            if gain := views.gain(model, self.train):
                groups["gains"] = gain
            density = (
                self._dequantized_density(model)
                if isinstance(model, Conditional)
                else cast(Density, model)
            )
            n = len(self.bases[Basis.SYM].matrix)
            scores["train"] = bits_per_component(
                self._whitened(density, self.train, MAX_TRAINING_VALUES), n
            )
            if self.config.holdout != "none":
                tested = self._whitened(density, self.test)
                scores["test"] = bits_per_component(tested, n)
                if counts := self.task.read("extract-patches", "about").get("test_patches"):
                    parts = np.split(tested, np.cumsum([count for _, count in counts])[:-1])
                    scores["by_image"] = [bits_per_component(part, n) for part in parts]
        return groups

    def _fit(self, name: str) -> tuple[Trained, Tree]:
        spec = self.config.spec(name)
        rng = self.task.rng("model", name)
        if name in self.config.custom:
            return Trained(cast(Model, _CustomDensity(name, self.config, self.train.rows, rng))), {}
        whitened = WhitenedRows(self.train, self.bases[spec.basis])
        settings = model_settings(self.config, spec)
        fitted = fit_model(self._rows(), spec, settings, rng, self.parts.checkpoint(name), whitened)
        # The stored rows have a table's informative columns alone, and so do the stored models.
        model = fitted.model
        model = model.column_density if isinstance(model, KeptDensity) else model
        return Trained(model, fitted.converged, fitted.summary), fitted.kept_trees()

    def _rows(self) -> EncodedRows | PatchRows:
        schema = Schema.from_tree(self.source["schema"])
        if not self.config.table:
            return PatchRows(self.train.rows, schema, self.config.patch_shape(schema.width))
        path = self.task.sibling("extract-patches").path
        extras = [extra for extra in ("unknown", "groups") if trees.contains(path, extra)]
        labels = np.zeros(len(self.exact), int)
        return EncodedRows(
            self.exact, labels, [], schema, **{m: store.read(path, m) for m in extras}
        )

    def _dequantized_density(self, model: Conditional) -> DequantizedDensity:
        columns = self.source["kept"]
        completion = from_tree(self.source["completion"])
        spacings = ties.tie_spacings(self.exact[:, columns])
        return DequantizedDensity(
            model, Schema.from_tree(self.source["schema"]), columns, completion, spacings
        )

    def _whitened(
        self, model: Density | DequantizedDensity, sample: Sample, max_values: int | None = None
    ) -> Array:
        """A model's log densities (N,) in whitened coordinates: nats − n · log_scale."""
        symmetric = self.bases[Basis.SYM]
        if isinstance(model, PatchModel):
            # Only filters that aren't white have a determinant of their own.
            log_det = len(symmetric.matrix) * (model.filters.log_scale - symmetric.log_scale)
            return model.log_density_of_responses(sample) + log_det
        rows = sample.rows
        rows = thinned(rows, max(max_values // rows.shape[1], 1)) if max_values else rows
        pieces = (rows[block] for block in blocks(len(rows), SCORED_VALUES // rows.shape[1]))
        nats = [model.log_density(piece) for piece in metered(pieces, "Scoring", len(rows), len)]
        return np.concatenate(nats, dtype=float) - len(symmetric.matrix) * symmetric.log_scale


class _CustomDensity:
    """A user's density estimator, applied in orthonormal coordinates without the patch mean."""

    def __init__(
        self, name: str, config: ModelsConfig, rows: Array, rng: np.random.Generator
    ) -> None:
        from gauss_cli.methods import custom  # scikit-learn is slow to import.

        self._axes = ac_basis(rows.shape[1], config.dc_count(rows.shape[1]))
        self._estimator = custom.fitted(config.custom[name], "models", rng, rows @ self._axes)

    def log_density(self, rows: Array) -> Array:
        scores = np.asarray(self._estimator.score_samples(rows @ self._axes), float)
        if scores.shape != (len(rows),) or np.isnan(scores).any():
            raise InputError("`score_samples` must give one log density for each row.")
        return scores
