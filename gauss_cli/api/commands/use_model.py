"""The commands `apply`, `predict`, `score`, `fill` and `sample`, which use a saved model.

Each processes its rows in blocks, and returns a description of what it wrote. After any error the
output file is unchanged.
"""

from collections.abc import Callable
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gauss_cli.api.commands import pictures
from gauss_cli.api.commands.request import Input, Request
from gauss_cli.core.errors import InputError, listing, say, suggestion, warn
from gauss_cli.core.models.protocols import Density, ImageModel, Invertible, Map
from gauss_cli.core.numerics import BLOCK_VALUES, Array, blocks
from gauss_cli.core.progress import metered
from gauss_cli.fitting import saved
from gauss_cli.fitting.fitted import require
from gauss_cli.fitting.fitted.base import Fitted
from gauss_cli.fitting.fitted.images import FittedToImages
from gauss_cli.fitting.fitted.refusals import NO_P_VALUES, unsupported
from gauss_cli.fitting.fitted.table import FittedToTable
from gauss_cli.fitting.fitted.typed import EXPLANATION, INTERVAL
from gauss_cli.fitting.measures import LEVEL
from gauss_cli.images import drawing
from gauss_cli.storage import atomic, sources, writers
from gauss_cli.tables.filling import with_imputed_values
from gauss_cli.tables.formats.cells import tidy
from gauss_cli.tables.new_rows import Batch
from gauss_cli.tables.writing import SUFFIXES, TableBlock, takes_text, write_table

Item = TypeVar("Item")
DEFAULT_COUNT = 100


def apply(request: Request, inverse: bool, gaussian: bool) -> str:
    """Gaussianize the input, or invert that. Each feature's output takes its place in a table."""
    fitted = request.fitted.with_gaussian_output() if gaussian else request.fitted
    if isinstance(fitted, FittedToImages):
        from gauss_cli.api.commands import whole_images  # Tables needn't import its libraries.

        return (whole_images.invert if inverse else whole_images.apply)(fitted, request)
    fitted.model_as(Invertible if inverse else Map)
    mapping = fitted.inverse if inverse else fitted.transform_in_blocks()
    if inverse and pictures.holds_tiles(request):
        return pictures.invert(request, mapping)
    if request.is_image and not inverse:
        return pictures.apply(request, mapping)
    with request.checked():
        rows = request.rows(mapped=inverse, passes_totals=False)
        results = ((batch, mapping(batch.x)) for batch in rows.batches)
        if writers.takes_array(request.target):
            if left_out := [repr(rows.names[j]) for j in rows.others if j not in rows.ignored]:
                warn(
                    "an array holds the features alone, so it lacks the columns "
                    f"{listing(left_out)}."
                )
            return writers.write_array(request.target, (z for _, z in results))
        places, names = _new_columns(fitted, rows, inverse)

        def arranged(old: list[Item], new: list[Item]) -> list[Item]:
            pairs = [*zip(places, new, strict=True), *((j, old[j]) for j in rows.others)]
            return [item for _, item in sorted(pairs, key=lambda pair: pair[0])]

        header = arranged(rows.names, names)
        as_text = takes_text(request.target)
        tables = (
            arranged(
                b.columns, fitted.schema.to_arrow_unrounded(z, as_text) if inverse else list(z.T)
            )
            for b, z in results
        )
        needs_header = _needs_header(fitted, rows, header, inverse)
        are_passed = arranged([True] * len(rows.names), [False] * len(names))
        passed = np.flatnonzero(are_passed).tolist()
        return request.write_table(rows, header if needs_header else None, tables, passed)


def _new_columns(fitted: Fitted, rows: Input, inverse: bool) -> tuple[list[int], list[str]]:
    """The input positions at which the output's new columns are placed, and their names."""
    schema = fitted.schema
    if fitted.reduced_names:
        return [-1] * len(fitted.reduced_names), fitted.reduced_names
    if not schema.has_indicators:
        return rows.features, [rows.names[j] for j in rows.features]
    if inverse:
        firsts = np.cumsum(schema.widths) - schema.widths
        return [rows.features[first] for first in firsts], schema.form.names
    is_coded = len(rows.features) == schema.width
    places = rows.features if is_coded else np.repeat(rows.features, schema.widths).tolist()
    return places, schema.encoded_names


def _needs_header(fitted: Fitted, rows: Input, header: list[str], inverse: bool) -> bool:
    """Whether the output needs a header. A table without one gets it only for added columns."""
    has_categories = fitted.schema.has_indicators
    if inverse and has_categories:
        return header != list(map(str, range(len(header))))
    if rows.has_header or (fitted.reduced_names and rows.others):
        return rows.has_header
    return has_categories or len(header) != len(rows.names)


def predict(request: Request, level: float | None) -> str:
    """Write each row's predicted class and probabilities, or its target's mean and interval.

    An array as output gets the numbers alone.
    """
    fitted = request.fitted
    if fitted.schema.target or level is not None:
        estimate = partial(require.regressor(fitted).predict_target, level=level or LEVEL)
        return _append(request, INTERVAL, lambda b: estimate(b.x), lambda _, e: [*e.T])
    classifier = require.classifier(fitted)
    label = fitted.full_schema.columns[-1]
    label_column = label.formatted if takes_text(request.target) else label.typed

    def probabilities(batch: Batch) -> Array:
        return np.exp(classifier.log_posterior(batch.x))

    def columns(_: Batch, proba: Array) -> TableBlock:
        return [label_column(proba.argmax(axis=1)), *proba.T]

    names = ["predicted", *(f"p_{name}" for name in fitted.classes)]
    return _append(request, names, probabilities, columns)


def score(request: Request, stride: int, explain: bool, by_contrast: bool) -> str:
    """Write each row's log density and p-value, or a map of the scores of an image's patches."""
    fitted = request.fitted
    explainer = require.imputer(fitted) if explain else None
    if isinstance(fitted, FittedToImages):
        from gauss_cli.api.commands import whole_images  # Tables needn't import its libraries.

        if by_contrast or stride != 1:
            raise InputError("--by-contrast and --stride are for a model of patches.")
        return whole_images.score(fitted, request)
    fitted.model_as(Density)
    if explain and (request.is_image or writers.takes_array(request.target)):
        raise InputError("--explain adds columns of text, so the output must be a table.")
    if request.is_image:
        if by_contrast:
            contrast_scores = require.image_model(fitted).contrast_scores
            return pictures.score(request, contrast_scores, stride, "sds")
        return pictures.score(request, lambda x: fitted.log_density(Batch(x, [])), stride, "nats")
    if by_contrast:
        raise InputError("--by-contrast is for the map of an image.")

    names = ["log_density"]
    detector = fitted if isinstance(fitted, FittedToTable) and fitted.has_p_values else None
    if detector:
        names.append("p_value")
    elif isinstance(fitted, FittedToTable) and not writers.takes_array(request.target):
        say(f"`p_value` is left out: {NO_P_VALUES}")
    if explainer:
        names += EXPLANATION

    def columns(batch: Batch, scores: Array) -> TableBlock:
        block = [scores]
        if detector:
            block.append(detector.p_values(scores))
        if explainer:
            block += explainer.explain(batch.x)
        return block

    return _append(request, names, fitted.log_density, columns, with_outcome=explain)


def _append(
    request: Request,
    names: list[str],
    compute: Callable[[Batch], Array],
    columns: Callable[[Batch, Array], TableBlock],
    with_outcome: bool = False,
) -> str:
    """Write the results as an array, or as `columns` after the input's own."""
    with request.checked():
        rows = request.rows(with_outcome=with_outcome)
        if writers.takes_array(request.target):
            return writers.write_array(request.target, (b.voided(compute(b)) for b in rows.batches))
        header = [*rows.names, *(_free_name(name, set(map(tidy, rows.names))) for name in names)]
        tables = ([*b.columns, *_voided(columns(b, compute(b)), b)] for b in rows.batches)
        return request.write_table(rows, header, tables, range(len(rows.names)))


def _voided(results: TableBlock, batch: Batch) -> TableBlock:
    """The columns of results, with nulls in the rows of totals."""
    if batch.is_total is None:
        return results
    return [pc.if_else(batch.is_total, None, column) for column in results]


def _free_name(name: str, taken: set[str]) -> str:
    free = name
    while free in taken:
        free = f"gauss_{free}"
    if free != name:
        warn(f"has the column {name!r} already, so the new one is {free!r}.")
    return free


def fill(request: Request, draw: bool, seed: int, mask: Path | None) -> str:
    """Write the input with each missing value imputed: by the most likely one, or by a draw."""
    is_array = request.source.suffix.lower() in sources.ARRAY_SUFFIXES
    if request.is_image or mask or (request.fitted.takes_images and is_array):
        from gauss_cli.api.commands import restore  # Tables needn't import its libraries.

        if draw:
            raise InputError("--draw is for tables. An image's pixels get their posterior means.")
        return restore.fill(request, mask)
    imputer = require.imputer(request.fitted)
    rng = np.random.default_rng(seed) if draw else None
    with request.checked():
        rows = request.rows(with_outcome=not writers.takes_array(request.target))
        results = ((batch, imputer.fill(batch.x, rng)) for batch in rows.batches)
        if writers.takes_array(request.target):
            return writers.write_array(request.target, (b.voided(cells) for b, cells in results))

        as_read = rows.is_text and takes_text(request.target)

        def table(batch: Batch, cells: Array) -> TableBlock:
            block = list(map(pa.array, batch.columns))
            for i, j in enumerate(rows.features):
                is_missing = batch.fillable(i)
                block[j] = with_imputed_values(
                    block[j], batch.features[i], cells[:, i], is_missing, rows.decimal, as_read
                )
            return block

        header = rows.names if rows.has_header else None
        return request.write_table(rows, header, starmap(table, results), range(len(rows.names)))


def sample(
    model_file: Path,
    target: Path,
    count: int | None,
    seed: int,
    given: dict[str, str],
    model: str | None = None,
    only_class: str | None = None,
    size: tuple[int, int] | None = None,
) -> str:
    """Write synthetic rows with the training table's columns, or one image of the given size."""
    fitted = saved.read(model_file, model)
    if isinstance(fitted, FittedToImages):
        from gauss_cli.api.commands import whole_images  # Tables needn't import its libraries.

        if count or given or only_class:
            raise InputError("this model draws one image, so it takes only --size and --seed.")
        return whole_images.sample(fitted, atomic.named_output(target, [model_file]), size, seed)
    if size:
        raise unsupported(fitted.name, ImageModel)
    count = count or DEFAULT_COUNT
    fitted.model_as(Density)
    writers.check_suffix(target, [*SUFFIXES, drawing.PICTURE] if fitted.shape else SUFFIXES)
    target = atomic.named_output(target, [model_file])
    cells = fitted.given_cells([*given.items(), *_class_given(fitted, only_class)])
    rng = np.random.default_rng(seed)
    most = min(BLOCK_VALUES // fitted.schema.width, 2**14)
    sizes = (block.stop - block.start for block in blocks(count, most))
    draws = (fitted.draw(size, rng, cells) for size in metered(sizes, "Sampling", count, int))
    if fitted.shape and target.suffix.lower() == drawing.PICTURE:
        return drawing.write_patches(target, fitted.shape, count, (x for x, _ in draws))
    if writers.takes_array(target):
        return writers.write_array(target, (x for x, _ in draws))
    tables = (fitted.columns_of(x, outcomes, takes_text(target)) for x, outcomes in draws)
    header = fitted.column_names if fitted.schema.form.named else None
    return write_table(target, header, tables, fitted.schema.form.layout.decimal)


def _class_given(fitted: Fitted, name: str | None) -> list[tuple[str, str]]:
    if name is not None and name not in fitted.classes:
        cause = f"has no class {name!r}. {suggestion(name, fitted.classes)}"
        raise InputError(
            f"--class: this model {cause if fitted.classes else 'was fitted without labels.'}"
        )
    return [] if name is None else [(fitted.full_schema.form.names[-1], name)]
