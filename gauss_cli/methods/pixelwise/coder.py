"""The length of a lossless code for an image, by a model that learns while it codes.

A pixel's probability is a mixture of several predictors: the network, histograms of the earlier
levels, and guesses of exact repeats. Each learns from a pixel only after that pixel is paid for,
so a decoder could compute the same probabilities.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gauss_cli.core.numerics import Array, blocks
from gauss_cli.core.numerics.adam import RotatedAdam
from gauss_cli.core.numerics.sgd import warm_up
from gauss_cli.core.numerics.threads import one_blas_thread
from gauss_cli.core.progress import metered
from gauss_cli.methods.pixelwise.bands import REFERENCES, STRIP_PIXELS, Band, white_of
from gauss_cli.methods.pixelwise.context import Context, context_of
from gauss_cli.methods.pixelwise.edges import LevelEdges
from gauss_cli.methods.pixelwise.histogram import PSEUDOCOUNTS, Histogram
from gauss_cli.methods.pixelwise.linear import RowPredictor
from gauss_cli.methods.pixelwise.network import PixelNetwork
from gauss_cli.methods.pixelwise.repeats import CONTEXT_SIZES, NO_MATCH, STATES, Repeats

# A batch has a fraction of the pixels seen so far, so that the first pixels teach quickly.
BATCH_FRACTION = 1 / 16
MIN_BATCH = 32
# The size of the network that starts untrained.
UNTRAINED_WIDTH = 48
UNTRAINED_DEPTH = 2
# The learning rate falls as 1 / √steps after about this many.
RATE_STEPS = 100
WARM_UP_STEPS = 10
# The mixture's weights follow this many of the latest pixels in a state, and these pseudocounts.
MIXER_MEMORY = 200
MIXER_PRIOR = np.array([0.3] + [0.003] * len(PSEUDOCOUNTS) + [0.03] * len(CONTEXT_SIZES))


@dataclass(frozen=True)
class Schedule:
    """How a network learns while it codes: its peak learning rate, and its largest batch."""

    rate: float
    max_batch: int


UNTRAINED = Schedule(rate=0.01, max_batch=256)
# A trained network has less to learn, and is larger, so it takes fewer and smaller steps.
TRAINED = Schedule(rate=0.001, max_batch=512)


def pixel_bits(levels: Array, network: PixelNetwork | None = None) -> Array:
    """The bits (H, W) of each pixel of (H, W, bands) levels, with the header spread over them.

    Without a trained network, it starts from a random one that is the same for all images.
    """
    height, width, count = levels.shape
    lowest, highest = int(levels.min()), int(levels.max())
    schedule = TRAINED if network else UNTRAINED
    start = network or PixelNetwork.start(
        UNTRAINED_WIDTH, UNTRAINED_DEPTH, np.random.default_rng(0)
    )
    # All bands with the same number of references share one learner.
    learners = [Learner(start, schedule) for _ in range(min(count, REFERENCES + 1))]
    repeats = Repeats()
    # The bands hold only one strip at a time, so that memory doesn't grow with the image.
    strip_rows = min(max(STRIP_PIXELS // width, 1), height)
    bands: list[Band] = []
    for _ in range(count):
        bands.append(Band.after(bands, (strip_rows, width), white_of(highest), np.float32))
    coders = [
        BandCoder(band, learners[len(band.references)], repeats, lowest, highest) for band in bands
    ]

    # The header gives the lowest and the highest level.
    bits = np.full((height, width), 2 * 8 * levels.itemsize / (height * width), np.float32)
    strips = list(blocks(height, strip_rows))
    with one_blas_thread():
        for rows in metered(strips, "Counting bits", len(strips)):
            for number, coder in enumerate(coders):
                bits[rows] += coder.bits(levels[rows, :, number].ravel()).reshape(-1, width)
            for band in bands:
                band.scroll(strip_rows)
    return bits


class Learner:
    """A copy of the network, and the mixture's weights in each state of the repeats."""

    def __init__(self, network: PixelNetwork, schedule: Schedule) -> None:
        self.network = network.astype(np.float32)
        self.optimisers = list(map(RotatedAdam, self.network.layers))
        self.schedule = schedule
        self.responsibilities = np.zeros((STATES, len(MIXER_PRIOR)))
        self.pixels = 0

    def batches(self, count: int) -> Iterator[slice]:
        """Divide the next `count` pixels into batches."""
        done = 0
        while done < count:
            size = int(np.clip(self.pixels * BATCH_FRACTION, MIN_BATCH, self.schedule.max_batch))
            # A remainder joins the last batch, since a step on a few pixels is noisy.
            size = count - done if count - done < 1.5 * size else size
            yield slice(done, done + size)
            done += size
            self.pixels += size

    def predict_and_learn(self, context: Context, lower: Array, upper: Array) -> Array:
        """The network's probabilities (N,) of the targets' intervals. It then takes one step."""
        probabilities, gradients = self.network.probabilities_and_gradients(
            context.inputs, lower, upper
        )
        steps = self.optimisers[0].steps
        decay = (1 + steps / RATE_STEPS) ** -0.5
        rate = self.schedule.rate * warm_up(steps, WARM_UP_STEPS) * decay
        for layer, adam, gradient in zip(
            self.network.layers, self.optimisers, gradients, strict=True
        ):
            layer -= adam.move(gradient / len(lower), rate)
        return probabilities

    def mix_and_learn(self, probabilities: Array, is_available: Array, states: Array) -> Array:
        """Mix the predictors' probabilities (E, N) to (N,). The weights then take a step of EM."""
        weights = (self.responsibilities[states] + MIXER_PRIOR).T * is_available
        joint = weights / weights.sum(axis=0) * probabilities
        mixed = joint.sum(axis=0)
        for counts, responsibilities in zip(self.responsibilities.T, joint / mixed, strict=True):
            counts += np.bincount(states, responsibilities, STATES)
        totals = self.responsibilities.sum(axis=1, keepdims=True)
        self.responsibilities *= MIXER_MEMORY / np.maximum(totals, MIXER_MEMORY)
        return mixed


class BandCoder:
    """Codes one band, strip by strip."""

    def __init__(
        self, band: Band, learner: Learner, repeats: Repeats, lowest: int, highest: int
    ) -> None:
        self.band = band
        self.learner = learner
        self.repeats = repeats
        self.edges = LevelEdges(lowest, highest)
        self.linear = RowPredictor(band)
        self.histogram = Histogram(lowest, highest)

    def bits(self, levels: Array) -> Array:
        """The bits (N,) of the band's next whole rows of (N,) levels."""
        band = self.band
        levels = levels.astype(np.intp)
        places = band.places(np.arange(len(levels)))
        band.put(places, levels)
        predictions = self.linear.predict(places)
        context = context_of(band, places, predictions)
        lower, upper = context.intervals(*self.edges.around(levels))
        self.edges.add(levels, context.scales)
        guesses = self.repeats.guess(band, places)
        always = np.ones((1 + len(PSEUDOCOUNTS), len(levels)), bool)
        is_available = np.vstack([always, guesses.levels != NO_MATCH])

        mixed = np.empty(len(levels))
        for batch in self.learner.batches(len(levels)):
            probabilities = [
                self.learner.predict_and_learn(context[batch], lower[batch], upper[batch]),
                self.histogram.probabilities(levels[batch]),
                guesses.levels[:, batch] == levels[batch],
            ]
            self.histogram.add(levels[batch])
            mixed[batch] = self.learner.mix_and_learn(
                np.vstack(probabilities), is_available[:, batch], guesses.states[batch]
            )
        return -np.log2(mixed)
