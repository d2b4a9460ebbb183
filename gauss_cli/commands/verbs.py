"""`apply`, `predict`, `score` and `sample`. Each streams, and says what it wrote.

After any error the output is as it was.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from gauss_cli import saved
from gauss_cli.commands import pictures
from gauss_cli.commands.request import Input, Request
from gauss_cli.data.new_rows import Batch
from gauss_cli.errors import InputError, listing, suggestion, warn
from gauss_cli.fitted import Fitted
from gauss_cli.io import atomic, writers
from gauss_cli.io.tables.cells import tidy
from gauss_cli.io.writers import TableBlock
from gauss_cli.models.base import Bijection, Classifier, Density, Map
from gauss_cli.numerics import BLOCK_VALUES, Array, blocks, finite_in_blocks
from gauss_cli.progress import metered


def apply(request: Request, inverse: bool) -> str:
    """Each feature is replaced where it stands: a category by its indicators, or the reverse."""
    fitted = request.fitted
    mapping = fitted.as_a(Bijection).inverse if inverse else fitted.as_a(Map).forward
    if inverse and pictures.holds_tiles(request):
        return pictures.write(request, mapping, pictures.lines_of_tiles(request))
    if request.is_image and not inverse:
        return pictures.write(request, mapping, pictures.lines_of_patches(request, None))
    with request.checked():
        rows = request.rows(mapped=inverse)
        results = ((batch, finite_in_blocks(mapping, batch.x)) for batch in rows.batches)
        if writers.takes_array(request.target):
            if left_out := [repr(rows.names[j]) for j in rows.others if j not in rows.ignored]:
                warn(
                    "an array holds the features alone, so it lacks the columns "
                    f"{listing(left_out)}."
                )
            return writers.write_array(request.target, (z for _, z in results))
        places, names = _new_columns(fitted, rows, inverse)

        def arranged(old: list[Any], new: list[Any]) -> list[Any]:
            pairs = [*zip(places, new, strict=True), *((j, old[j]) for j in rows.others)]
            return [item for _, item in sorted(pairs, key=lambda pair: pair[0])]

        header = arranged(rows.names, names)
        tables = (
            arranged(b.cells, fitted.schema.decode(z) if inverse else list(z.T)) for b, z in results
        )
        needs_header = _needs_header(fitted, rows, header, inverse)
        return writers.write_table(
            request.target, header if needs_header else None, tables, rows.decimal
        )


def _new_columns(fitted: Fitted, rows: Input, inverse: bool) -> tuple[list[int], list[str]]:
    """The places in the input that the result's columns take, and their names."""
    schema = fitted.schema
    if fitted.reduced_names:
        return [-1] * len(fitted.reduced_names), fitted.reduced_names
    if not schema.form.categorical:
        return rows.features, [rows.names[j] for j in rows.features]
    if inverse:
        firsts = np.cumsum(schema.widths) - schema.widths
        return [rows.features[first] for first in firsts], schema.form.names
    is_coded = len(rows.features) == schema.width
    places = rows.features if is_coded else np.repeat(rows.features, schema.widths).tolist()
    return places, schema.coded_names


def _needs_header(fitted: Fitted, rows: Input, header: list[str], inverse: bool) -> bool:
    """A table without one gets one only for columns that it didn't have, and loses it again."""
    has_categories = bool(fitted.schema.form.categorical)
    if inverse and has_categories:
        return header != list(map(str, range(len(header))))
    if rows.has_header or (fitted.reduced_names and rows.others):
        return rows.has_header
    return has_categories or len(header) != len(rows.names)


def predict(request: Request) -> str:
    """The likeliest class, and each class's probability. An array gets the probabilities alone."""
    classes, rule = request.fitted.classes, request.fitted.as_a(Classifier)

    def probabilities(batch: Batch) -> Array:
        return np.exp(finite_in_blocks(rule.log_posterior, batch.x))

    def columns(shares: Array) -> TableBlock:
        return [np.array(classes, dtype=object)[shares.argmax(axis=1)], *shares.T]

    names = ["predicted", *(f"p_{name}" for name in classes)]
    return _append(request, probabilities, names, columns)


def score(request: Request, stride: int) -> str:
    """Each row's log density, or that of an image's patch at every `stride`-th position."""
    density = request.fitted.as_a(Density)
    if request.is_image:
        return pictures.write(
            request, density.log_density, pictures.lines_of_patches(request, stride)
        )
    return _append(request, request.fitted.log_density, ["log_density"], lambda scores: [scores])


def _append(
    request: Request,
    compute: Callable[[Batch], Array],
    names: list[str],
    columns: Callable[[Array], TableBlock],
) -> str:
    """Write the results as an array, or as `columns` after the input's own."""
    with request.checked():
        rows = request.rows()
        if writers.takes_array(request.target):
            return writers.write_array(request.target, map(compute, rows.batches))
        if taken := [repr(name) for name in names if name in map(tidy, rows.names)]:
            raise InputError(f"has the column {listing(taken)} already. Rename it, or remove it.")
        tables = ([*batch.cells, *columns(compute(batch))] for batch in rows.batches)
        return writers.write_table(request.target, [*rows.names, *names], tables, rows.decimal)


def sample(
    model_file: Path,
    target: Path,
    count: int,
    seed: int,
    model: str | None = None,
    only_class: str | None = None,
) -> str:
    """A table with the training columns and, if the model has classes, the label."""
    fitted = saved.read(model_file, model)
    fitted.as_a(Density)
    writers.check_suffix(target)
    target = atomic.named_output(target, [model_file])
    rng, label = np.random.default_rng(seed), _class_number(fitted, only_class)
    sizes = (
        b.stop - b.start for b in blocks(count, min(BLOCK_VALUES // fitted.schema.width, 2**14))
    )
    draws = (fitted.draw(size, rng, label) for size in metered(sizes, "rows", count, int))
    if writers.takes_array(target):
        return writers.write_array(target, (x for x, _ in draws))
    classes = np.array(fitted.classes or [""], dtype=object)
    tables = (fitted.columns_of(x, classes[labels]) for x, labels in draws)
    return writers.write_table(
        target, fitted.column_names if fitted.schema.form.named else None, tables
    )


def _class_number(fitted: Fitted, name: str | None) -> int | None:
    if name is not None and name not in fitted.classes:
        cause = f"has no class {name!r}. {suggestion(name, fitted.classes)}"
        raise InputError(
            f"--class: this model {cause if fitted.classes else 'was fitted without labels.'}"
        )
    return None if name is None else fitted.classes.index(name)
