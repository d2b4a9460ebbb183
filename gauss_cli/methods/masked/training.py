"""Trains the networks to predict randomly masked cells, with early stopping."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.adam import Adam
from gauss_cli.core.numerics.sgd import Each, Trainer, clip_norm, warm_up
from gauss_cli.core.numerics.threads import parallel_map
from gauss_cli.core.progress import metered
from gauss_cli.methods.masked.bins import Bins
from gauss_cli.methods.masked.network import Layout, Loss, Network
from gauss_cli.methods.masked.structure import Structure

WARM_UP_STEPS = 50
MAX_NORM = 1.0
# On a smaller batch, threads mostly wait for each other.
THREADED_BATCH = 256
# Adam needs a third of the steps in the inputs' eigenbasis, but rotating costs O(inputs²).
MAX_ROTATED_INPUTS = 1000
# The running average of the weights covers about this fraction of the steps.
AVERAGED_FRACTION = 0.12
ROUND_STEPS = 25
ROUND_FRACTION = 0.12
# The patience of early stopping is the longest of: a number of steps, a fraction of the steps so
# far, and a number of epochs. On a long table a shorter plateau is noise, not overfitting.
MIN_PATIENCE = 50
PATIENCE_FRACTION = 0.3
PATIENCE_PASSES = 5
# Ensembling cancels noise, so K networks train past their best by this fraction · (1 − 1 / K).
EXTRA_TRAINING = 0.5
# An improvement of fewer nats per cell doesn't reset the patience.
MIN_GAIN = 0.002
HELD_DRAWS = 2000
# An exponent below 1 favours rows with many observed cells, as `fill` and `--explain` have.
SHOWN_POWER = 0.7
# With that exponent, the probability that a cell is observed, given that another is.
SHOWN_TOGETHER = 0.7
# The fraction of a batch that is masked in the autoregressive order.
IN_ORDER = 0.25
# The fractions that predict the outcome. A target's many bins are easier to overfit.
LABEL_FRACTION = 0.15
TARGET_FRACTION = 0.04
OUTCOME_MASKING = 0.05


@dataclass(frozen=True)
class Schedule:
    """The hyperparameters of one training."""

    width: int
    steps: int
    rate: float
    dropout: float
    decay: float
    batch: int


@dataclass(frozen=True)
class NetworkFold:
    """One fold: the indices of its training `rows` and of its `held`-out rows.

    Its `columns` and `structure` are fitted to the training rows alone.
    """

    columns: tuple[Bins, ...]
    structure: Structure
    rows: Array
    held: Array


class MaskedBatches:
    """Draws minibatches of binned rows (N, d) with some cells masked.

    `order` is the autoregressive order. `outcome_columns` are the label or target, and any residual
    that replaces it. The inputs are rotated onto their principal `axes`, unless there are too many.
    """

    def __init__(
        self, columns: Sequence[Bins], bins: Array, order: Array, outcome_columns: list[int]
    ) -> None:
        self.columns = columns
        self.bins = bins
        self.ranks = np.argsort(order)
        is_label = outcome_columns and columns[outcome_columns[0]].is_category
        self.outcome_fraction = LABEL_FRACTION if is_label else TARGET_FRACTION
        self.is_outcome = np.isin(np.arange(len(columns)), outcome_columns)
        inputs = [column.inputs.astype(np.float32) for column in columns]
        self.inputs = np.hstack([block[k] for block, k in zip(inputs, bins.T, strict=True)])
        self.column_of_input = np.repeat(
            np.arange(len(inputs)), [block.shape[1] for block in inputs]
        )
        self.axes = self._axes()

    def _axes(self) -> Array | None:
        """The (F, F) eigenvectors of the inputs' second moments in a batch."""
        if len(self.column_of_input) > MAX_ROTATED_INPUTS:
            return None
        moments = self.inputs.T @ self.inputs
        moments[self.column_of_input[:, None] != self.column_of_input] *= SHOWN_TOGETHER
        return np.linalg.eigh(moments).eigenvectors

    def draw(self, rows: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Draw a batch: inputs (F, B), and true bins and loss weights (d, B). A row weighs 1 / B.

        Each row has 0 to d − 1 observed cells. In most rows these are random, so that every
        conditional is learned. The other rows are masked as in sampling and prediction.
        """
        count = len(rows)
        d = len(self.ranks)
        ranks = rng.permuted(np.tile(self.ranks, (count, 1)), axis=1)
        kinds = rng.random(count)
        ranks[kinds < IN_ORDER] = self.ranks
        is_hidden = ranks >= (d * rng.random((count, 1)) ** SHOWN_POWER).astype(int)
        weights = is_hidden / is_hidden.sum(axis=1, keepdims=True)
        if self.is_outcome.any():
            predicts_outcome = kinds > 1 - self.outcome_fraction
            is_hidden[predicts_outcome] = (
                rng.random((predicts_outcome.sum(), d)) < OUTCOME_MASKING
            ) | self.is_outcome
            weights[predicts_outcome] = self.is_outcome / self.is_outcome.sum()
        x = self.inputs[rows] * ~is_hidden[:, self.column_of_input]
        x = x if self.axes is None else x @ self.axes
        return x.T, self.bins[rows].T, (weights.T / count).astype(np.float32)


class MaskedTrainer(Trainer):
    """Trains the network of one fold."""

    def __init__(
        self,
        batches: MaskedBatches,
        fold: NetworkFold,
        schedule: Schedule,
        rng: np.random.Generator,
    ) -> None:
        self.batches = batches
        self.schedule = schedule
        self.rng = rng
        self.layout = layout = Layout(batches.columns, schedule.width)
        self.loss = Loss(fold.columns, layout)
        self.rows = fold.rows
        draws = min(HELD_DRAWS, 10 * len(fold.held))
        self.test = batches.draw(np.resize(fold.held, draws), rng)
        self.flat, self.gradient = np.zeros((2, layout.size), np.float32)
        # W₃ and W₄ start at 0, so the initial model has independent columns.
        network = layout.network(self.flat)
        network.first[...] = rng.normal(0, len(batches.ranks) ** -0.5 * 0.7, network.first.shape)
        network.second[...] = rng.normal(0, schedule.width**-0.5, network.second.shape)
        self.average = self.flat.copy()
        self._network = network
        self._gradients = layout.network(self.gradient)
        super().__init__([self.flat], [Adam(self.flat)], schedule.decay)

    def gradients(self, each: Each) -> list[Array]:
        """The gradient on one minibatch with masked cells, under dropout."""
        dropout = self.schedule.dropout
        rows = self.rows[self.rng.integers(len(self.rows), size=self.schedule.batch)]
        batch = self.batches.draw(rows, self.rng)
        draws = np.frombuffer(self.rng.bytes(2 * self.schedule.width * len(rows)), np.uint8)
        kept = np.float32(1 / (1 - dropout)) * (draws >= 256 * dropout)
        self.loss.differentiate(
            self._network, *batch, kept.reshape(2, -1, len(rows)), self._gradients
        )
        clip_norm(self.gradient, MAX_NORM)
        # The moments of a dead unit would decay to subnormal floats, which are slow.
        self.gradient += 1e-15
        return [self.gradient]

    def rates(self) -> list[float]:
        """The learning rate. It is constant after the warm-up, since the weights are averaged."""
        return [self.schedule.rate * warm_up(self.steps, WARM_UP_STEPS)]

    def after_step(self) -> None:
        """Update the running average of the weights."""
        self.average += (self.flat - self.average) / (1 + AVERAGED_FRACTION * self.steps)

    def advance(self, steps: int) -> None:
        """Take this many training steps."""
        for _ in range(steps):
            self.step()

    def network(self) -> Network:
        """The network with the averaged weights, converted to take unrotated inputs."""
        network = self.layout.network(self.average.copy())
        if (axes := self.batches.axes) is not None:
            network.first[...] = network.first @ axes.T
            network.direct[...] = network.direct @ axes.T
        return network

    def validation_loss(self) -> float:
        """The loss of the averaged weights on the held-out rows."""
        return self.loss(self.layout.network(self.average), *self.test)


def train_until_best(
    batches: MaskedBatches,
    folds: Sequence[NetworkFold],
    schedule: Schedule,
    rng: np.random.Generator,
) -> tuple[tuple[Network, ...], int]:
    """Train one network per fold, and stop all by their mean validation loss.

    One fold has too few rows to stop by alone. Returns the networks and their number of steps.
    """
    trainers = [MaskedTrainer(batches, fold, schedule, rng.spawn(1)[0]) for fold in folds]
    best_loss = to_beat = np.inf
    best_steps = gained_at = 0
    patience = max(MIN_PATIENCE, PATIENCE_PASSES * len(trainers[0].rows) / schedule.batch)
    extra = EXTRA_TRAINING * (1 - 1 / len(trainers))
    with parallel_map(use_threads=schedule.batch >= THREADED_BATCH) as each:
        for steps in _rounds(trainers, schedule.steps, each):
            loss = sum(each(MaskedTrainer.validation_loss, trainers)) / len(trainers)
            if loss < best_loss:
                best_loss = loss
                best_steps = steps
            if steps <= (1 + extra) * best_steps:
                kept = tuple(map(MaskedTrainer.network, trainers)), steps
            if loss < to_beat:
                to_beat = loss - MIN_GAIN
                gained_at = steps
            elif steps - gained_at >= max(patience, max(PATIENCE_FRACTION, extra) * gained_at):
                break
    return kept


def _rounds(trainers: list[MaskedTrainer], total: int, each: Each) -> Iterator[int]:
    """Train in rounds of growing length, and yield the step count after each round."""
    sizes: list[int] = []
    while size := min(max(ROUND_STEPS, int(ROUND_FRACTION * sum(sizes))), total - sum(sizes)):
        sizes.append(size)
    for size in metered(sizes, "Training (may stop early)", total, int):
        list(each(MaskedTrainer.advance, trainers, [size] * len(trainers)))
        yield trainers[0].steps
