"""Training `pixelwise` by maximum likelihood."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter

from gauss_cli.core.errors import InputError
from gauss_cli.core.models.protocols import Trained, TrainingImages
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.soap_trainer import SoapTrainer
from gauss_cli.core.numerics.threads import parallel_map
from gauss_cli.core.progress import metered
from gauss_cli.methods.pixelwise.bands import REACH, Band, white_of
from gauss_cli.methods.pixelwise.context import context_of
from gauss_cli.methods.pixelwise.linear import RowPredictor
from gauss_cli.methods.pixelwise.model import Pixelwise
from gauss_cli.methods.pixelwise.network import PixelNetwork
from gauss_cli.methods.pixelwise.spec import PixelwiseOptions

BATCH_PIXELS = 2**11
SHARDS = 2
EPOCHS = 10
MIN_STEPS = 500
MAX_STEPS = 14_000
# Contexts are computed for this many batches at once, each from one band, and then shuffled.
SHUFFLED_BATCHES = 32


@dataclass(frozen=True)
class TrainingBand:
    """A whole band with its residuals, and the `places` that may be trained on."""

    band: Band
    places: Array
    level_count: int

    def draw(self, rng: np.random.Generator) -> Array:
        """A batch of random pixels, one in each row: the inputs, and the target's interval."""
        places = np.sort(rng.choice(self.places, BATCH_PIXELS))
        predictions = self.band.values.take(places) - self.band.residuals.take(places)
        context = context_of(self.band, places, predictions)
        levels = self.band.levels.take(places)
        lower = np.where(levels == 0, -np.inf, levels - 0.5)
        upper = np.where(levels == self.level_count - 1, np.inf, levels + 0.5)
        interval = context.intervals(lower, upper)
        return np.vstack([context.inputs, *interval], dtype=np.float32).T


class PixelwiseTrainer(SoapTrainer):
    """Trains `pixelwise`. Each minibatch depends only on the seed and the step's number."""

    def __init__(
        self, bands: list[TrainingBand], options: PixelwiseOptions, rng: np.random.Generator
    ) -> None:
        self.bands = bands
        self.sizes = np.array([len(band.places) for band in bands])
        self.network = PixelNetwork.start(options.width, options.depth, rng)
        self.seed = int(rng.integers(2**63))
        self.shuffled: dict[int, Array] = {}
        steps_for_epochs = EPOCHS * self.sizes.sum() // BATCH_PIXELS
        steps = options.steps or int(np.clip(steps_for_epochs, MIN_STEPS, MAX_STEPS))
        super().__init__(self.network.layers, options.rate, steps, BATCH_PIXELS)

    def draw_shards(self) -> list[Array]:
        """The next minibatch, in shards with one pixel in each row."""
        cycle, batch = divmod(self.steps, SHUFFLED_BATCHES)
        if cycle not in self.shuffled:
            rng = np.random.default_rng([self.seed, cycle])
            chosen = rng.choice(len(self.bands), SHUFFLED_BATCHES, p=self.sizes / self.sizes.sum())
            rows = np.concatenate([self.bands[number].draw(rng) for number in chosen])
            self.shuffled = {cycle: np.ascontiguousarray(rows)}
        # Taking every n-th row gives each batch the same number of pixels from every band.
        return np.array_split(self.shuffled[cycle][batch::SHUFFLED_BATCHES], SHARDS)

    def shard_gradients(self, shard: Array) -> list[Array]:
        """The gradient of −Σ log P over a shard's pixels, in each layer."""
        return self.network.probabilities_and_gradients(shard[:, :-2].T, *shard[:, -2:].T)[1]


def fit(images: TrainingImages, rng: np.random.Generator, options: PixelwiseOptions) -> Trained:
    """Train `pixelwise` on whole images."""
    white = white_of(max(int(levels.max()) for levels in images.levels))
    pairs = zip(images.levels, images.masks, strict=True)
    with parallel_map() as each:
        bands = [
            band
            for levels, masked in metered(pairs, "Predicting linearly", len(images.levels))
            for band in _training_bands(levels, masked, white, images.level_count)
        ]
        if not any(len(band.places) for band in bands):
            raise InputError("every pixel of the images is masked, or next to a masked one.")
        trainer = PixelwiseTrainer(bands, options, rng)
        trainer.run(trainer.total, each, images.checkpoint)
    return Trained(Pixelwise(trainer.network, images.level_count, white))


def _training_bands(levels: Array, masked: Array, white: int, count: int) -> Iterator[TrainingBand]:
    """Yield each band of an image with `count` possible levels, with its residuals."""
    usable = np.flatnonzero(~maximum_filter(masked, 2 * REACH + 1))
    bands: list[Band] = []
    for plane in np.moveaxis(levels, 2, 0):
        band = Band.after(bands, masked.shape, white, np.float32)
        predictor = RowPredictor(band)
        for rows, places in band.strips():
            band.put(places, plane[rows].ravel())
            predictor.predict(places)
        bands.append(band)
        yield TrainingBand(band, band.places(usable).astype(np.int32), count)
