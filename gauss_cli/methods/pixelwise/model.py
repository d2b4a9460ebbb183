"""The fitted `pixelwise` model: its transform of an image to white noise, and the inverse.

The network stays fixed here. Learning would amplify rounding errors, and the inverse could diverge.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr, ndtri

from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array
from gauss_cli.core.numerics.mixture_head import mixtures_of
from gauss_cli.core.numerics.threads import one_blas_thread
from gauss_cli.core.progress import metered
from gauss_cli.methods.pixelwise import coder
from gauss_cli.methods.pixelwise.bands import Band
from gauss_cli.methods.pixelwise.context import Context, context_of
from gauss_cli.methods.pixelwise.linear import SKEW, RowPredictor, WavefrontPredictor
from gauss_cli.methods.pixelwise.network import PixelNetwork

# This much probability is uniform over the levels, so that each keeps an interval of its own.
ESCAPE = 1e-6
# A point stays this far inside its level's interval, so that rounding can't move it out.
INTERVAL_MARGIN = 1e-6
# A sample starts this many pixels outside its frame, where the lack of neighbours doesn't show.
SAMPLE_MARGIN = 48


@stored("Pixelwise")
class Pixelwise:
    """An autoregressive model of (H, W, bands) levels, each given the earlier ones.

    Attributes:
        level_count: The number of possible levels: 256 or 65,536.
        white: The level of white in the training images.
    """

    network: PixelNetwork
    level_count: int
    white: int

    def pixel_bits(self, levels: Array) -> Array:
        """The bits (H, W) of each pixel. A copy of the network keeps learning from the image."""
        return coder.pixel_bits(levels, self.network)

    def transform(self, levels: Array, rng: np.random.Generator) -> Array:
        """Gaussianize an image: z = Φ⁻¹(u), with u uniform between F(level − 1) and F(level).

        F is the pixel's conditional CDF. The result has the image's shape.
        """
        z = np.empty(levels.shape)
        network = self.network.astype(np.float64)
        for number, band in enumerate(self._bands(levels.shape)):
            predictor = RowPredictor(band)
            strips = metered(band.strips(), "Gaussianizing", z[:, :, 0].size, lambda s: len(s[1]))
            for rows, places in strips:
                strip = levels[rows, :, number].ravel().astype(np.intp)
                band.put(places, strip)
                context = context_of(band, places, predictor.predict(places))
                cdf = LevelCdf(network, context, self.level_count)
                lower, upper = cdf.below(strip), cdf.below(strip + 1)
                margin = np.minimum((upper - lower) / 4, INTERVAL_MARGIN)
                points = rng.uniform(lower + margin, upper - margin)
                z[rows, :, number] = ndtri(points).reshape(-1, band.shape[1])
        return z

    def inverse_transform(self, z: Array) -> Array:
        """The (H, W, bands) levels whose intervals hold Φ(z)."""
        levels = np.empty(z.shape, np.uint16)
        network = self.network.astype(np.float64)
        height, width = z.shape[:2]
        for number, band in enumerate(self._bands(z.shape)):
            predictor = WavefrontPredictor(band)
            for pixels in metered(_wavefronts(height, width), "Decoding", height * width, len):
                places = band.places(pixels)
                rows, columns = np.divmod(pixels, width)
                predictions = predictor.predict(places, columns)
                cdf = LevelCdf(network, context_of(band, places, predictions), self.level_count)
                decoded = cdf.quantiles(ndtr(z[rows, columns, number].astype(float)))
                levels[rows, columns, number] = decoded
                band.put(places, decoded)
                predictor.learn(places, predictions)
        return levels

    def sample_image(self, shape: tuple[int, int, int], rng: np.random.Generator) -> Array:
        """Draw an image of (H, W, bands) levels, by inverting white noise."""
        height, width, bands = shape
        z = rng.standard_normal((height + SAMPLE_MARGIN, width + 2 * SAMPLE_MARGIN, bands))
        return self.inverse_transform(z)[SAMPLE_MARGIN:, SAMPLE_MARGIN:-SAMPLE_MARGIN]

    def _bands(self, shape: tuple[int, ...]) -> Iterator[Band]:
        """Yield an empty band for each of an image's, to be filled before the next is asked for."""
        bands: list[Band] = []
        with one_blas_thread():
            for _ in range(shape[2]):
                bands.append(Band.after(bands, shape, self.white, np.float64))
                yield bands[-1]


class LevelCdf:
    """The conditional distributions of N pixels over the levels from 0 to `count` − 1."""

    def __init__(self, network: PixelNetwork, context: Context, count: int) -> None:
        self.context = context
        self.mixtures = mixtures_of(network.output(self.context.inputs))
        self.weights = np.exp(self.mixtures.log_weights)
        self.count = count

    def below(self, levels: Array) -> Array:
        """P(level < v) for (N,) levels v, from 0 to `count`."""
        scales = self.context.scales
        scores = self.mixtures.scores((levels - 0.5 - self.context.centres) / scales)
        mass = (self.weights * ndtr(scores * np.sign(scales))).sum(axis=0).clip(0, 1)
        mass[levels == 0] = 0
        mass[levels == self.count] = 1
        return (1 - ESCAPE) * mass + ESCAPE * levels / self.count

    def quantiles(self, u: Array) -> Array:
        """The highest levels v (N,) with P(level < v) ≤ u, found one binary digit at a time."""
        levels = np.zeros(len(u), np.intp)
        for digit in reversed(range(self.count.bit_length() - 1)):
            levels += (self.below(levels + 2**digit) <= u) * 2**digit
        return levels


def _wavefronts(height: int, width: int) -> Iterator[Array]:
    """Yield sets of pixel numbers, such that each pixel's neighbours are in earlier sets."""
    skew = min(SKEW, width)
    for front in range(width + skew * (height - 1)):
        first_row = max((front - width) // skew + 1, 0)
        rows = np.arange(first_row, min(front // skew + 1, height))
        yield rows * width + front - skew * rows
