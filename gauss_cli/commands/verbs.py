"""`apply`, `predict`, `score` and `sample`. Each streams, and returns the number of rows written.

After any error the output is as it was.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gauss_cli.commands.new_rows import Batch, NewRows, Reading, open_new_rows
from gauss_cli.errors import InputError, listing, suggestion, warn
from gauss_cli.io import writers
from gauss_cli.io.writers import TableBlock
from gauss_cli.numerics import BLOCK_VALUES, Array, blocks, finite_in_blocks
from gauss_cli.progress import Meter
from gauss_cli.saved import Saved


def apply(saved: Saved, source: Path, target: Path, reading: Reading, inverse: bool) -> int:
    """Each feature is replaced where it stands: a category by its indicators, or the reverse."""
    rows = open_new_rows(saved, source, reading, mapped=inverse)
    mapping = saved.model.inverse if inverse else saved.model.forward
    if writers.takes_array(target):
        if left_out := [repr(rows.names[j]) for j in rows.others if j not in rows.ignored]:
            warn(f"an array holds the features alone, so it lacks the columns {listing(left_out)}.")
        return writers.write_array(target, (finite_in_blocks(mapping, b.x) for b in rows.batches))

    places, names, to_columns = _replacement(saved, rows, inverse)

    def arranged(old: list[Any], new: list[Any]) -> list[Any]:
        pairs = [*zip(places, new, strict=True), *((j, old[j]) for j in rows.others)]
        return [item for _, item in sorted(pairs, key=lambda pair: pair[0])]

    header = None
    if rows.header or len(names) != len(rows.features) or _has_categories(saved):
        header = arranged(rows.header or rows.names, names)
    if not rows.header and saved.reduced_names and rows.others:
        header = None
    if inverse and header == list(map(str, range(len(header or ())))) and _has_categories(saved):
        header = None
    results = (arranged(b.cells, to_columns(finite_in_blocks(mapping, b.x))) for b in rows.batches)
    return writers.write_table(target, header, results, rows.decimal)


def _has_categories(saved: Saved) -> bool:
    return bool(saved.encoding and saved.encoding.has_categories)


def _replacement(
    saved: Saved, rows: NewRows, inverse: bool
) -> tuple[list[int], list[str], Callable[[Array], list[Array]]]:
    """The places and the names of the new columns, and how they follow from the model's result."""

    def as_they_are(result: Array) -> list[Array]:
        return list(result.T)

    encoding = saved.encoding
    if saved.reduced_names:
        return [-1] * len(saved.reduced_names), saved.reduced_names, as_they_are
    if encoding and encoding.has_categories:
        widths = list(map(len, encoding.names_by_feature))
        if inverse:
            firsts = np.array(rows.features)[np.cumsum(widths) - widths]
            return firsts.tolist(), encoding.names, encoding.decode
        is_encoded = len(rows.features) == saved.width
        places = rows.features if is_encoded else np.repeat(rows.features, widths).tolist()
        return places, encoding.encoded_names, as_they_are
    return rows.features, [(rows.header or rows.names)[j] for j in rows.features], as_they_are


def predict(saved: Saved, source: Path, target: Path, reading: Reading) -> int:
    """The likeliest class, and each class's probability. An array gets the probabilities alone."""
    rows = open_new_rows(saved, source, reading)

    def probabilities(batch: Batch) -> Array:
        return np.exp(finite_in_blocks(saved.model.log_posterior, batch.x))

    def columns(batch: Batch) -> TableBlock:
        shares = probabilities(batch)
        return [np.array(saved.classes, dtype=object)[shares.argmax(axis=1)], *shares.T]

    if writers.takes_array(target):
        return writers.write_array(target, map(probabilities, rows.batches))
    return _append(rows, ["predicted", *(f"p_{name}" for name in saved.classes)], columns, target)


def score(saved: Saved, source: Path, target: Path, reading: Reading) -> int:
    """Each row's log density. A category that N training rows never had costs log(N + 1) more."""
    rows = open_new_rows(saved, source, reading)
    training_rows = max(map(sum, saved.encoding.counts)) if saved.encoding else 0

    def log_density(batch: Batch) -> Array:
        penalty = batch.unseen * np.log1p(training_rows)
        return finite_in_blocks(saved.model.log_density, batch.x) - penalty

    if writers.takes_array(target):
        return writers.write_array(target, map(log_density, rows.batches))
    return _append(rows, ["log_density"], lambda batch: [log_density(batch)], target)


def _append(
    rows: NewRows, names: list[str], compute: Callable[[Batch], TableBlock], target: Path
) -> int:
    if taken := [repr(name) for name in names if name in rows.names]:
        raise InputError(f"has the column {listing(taken)} already. Rename it, or remove it.")
    results = ([*batch.cells, *compute(batch)] for batch in rows.batches)
    return writers.write_table(
        target, [*(rows.header or rows.names), *names], results, rows.decimal
    )


def sample(saved: Saved, target: Path, count: int, seed: int, only_class: str | None) -> int:
    """A table with the training columns and, if the model has classes, the label."""
    draws = _draws(saved, count, np.random.default_rng(seed), _class_number(saved, only_class))
    if writers.takes_array(target):
        return writers.write_array(target, (x for x, _ in draws))
    columns, encoding = saved.columns, saved.encoding
    if not (columns and encoding):
        return writers.write_table(target, None, (list(x.T) for x, _ in draws))

    label_position = columns.width if columns.label_position is None else columns.label_position
    label_place = sum(position < label_position for position in columns.positions)

    def with_label(items: list[Any], label: Any) -> list[Any]:
        return [*items[:label_place], label, *items[label_place:]] if saved.classes else items

    classes = np.array(saved.classes or [""], dtype=object)
    header = with_label(columns.names, columns.label or "class") if columns.named else None
    tables = (with_label(encoding.decode(x), classes[labels]) for x, labels in draws)
    return writers.write_table(target, header, tables)


def _class_number(saved: Saved, name: str | None) -> int | None:
    if name is None:
        return None
    if not saved.classes:
        raise InputError("--class: this model was fitted without labels.")
    if name not in saved.classes:
        raise InputError(
            f"--class: the model has no class {name!r}. {suggestion(name, saved.classes)}"
        )
    return saved.classes.index(name)


def _draws(
    saved: Saved, count: int, rng: np.random.Generator, only_class: int | None
) -> Iterator[tuple[Array, Array]]:
    meter = Meter("", "rows", count)
    for block in blocks(count, min(BLOCK_VALUES // saved.width, 2**14)):
        labels = np.full(block.stop - block.start, only_class or 0)
        if not saved.classes:
            yield saved.model.sample(len(labels), rng), labels
        else:
            if only_class is None:
                labels = rng.choice(len(saved.classes), len(labels), p=saved.model.gaussians.priors)
            yield saved.model.sample_classes(labels, rng), labels
        meter.advance(len(labels))
