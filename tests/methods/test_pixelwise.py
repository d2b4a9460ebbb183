"""`pixelwise`: its probabilities, its gradient, and its exact inverse."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import stats

from gauss_cli.core.models.protocols import TrainingImages
from gauss_cli.core.numerics.sgd import Checkpoint
from gauss_cli.fitting.image_bits import independent_bits
from gauss_cli.fitting.image_bits import pixel_bits as untrained_bits
from gauss_cli.images.coding.codecs import png_bits
from gauss_cli.methods.pixelwise import coder, training
from gauss_cli.methods.pixelwise.context import INPUTS
from gauss_cli.methods.pixelwise.model import Pixelwise
from gauss_cli.methods.pixelwise.network import PixelNetwork
from gauss_cli.methods.pixelwise.spec import PixelwiseOptions
from tests.helpers import assert_gradient, scene


def random_network(rng, dtype=np.float32):
    network = PixelNetwork.start(8, 2, rng).astype(dtype)
    network.layers[-1][...] += rng.normal(0, 0.1, network.layers[-1].shape)
    return network


@pytest.fixture
def small_strips(monkeypatch):
    monkeypatch.setattr(coder, "STRIP_PIXELS", 60)


def test_the_gradient_matches_finite_differences(rng):
    network = random_network(rng, float)
    inputs = rng.normal(size=(INPUTS, 30))
    lower = rng.normal(size=30)
    gradients = network.probabilities_and_gradients(inputs, lower, lower + 0.5)[1]
    for i, layer in enumerate(network.layers):

        def loss(weights, i=i):
            changed = PixelNetwork((*network.layers[:i], weights, *network.layers[i + 1 :]))
            return -np.log(changed.probabilities_and_gradients(inputs, lower, lower + 0.5)[0]).sum()

        assert_gradient(loss, gradients[i], layer, rng)


@pytest.mark.usefixtures("small_strips")
@pytest.mark.parametrize("place", [(0, 0), (0, 7), (5, 0), (9, 19), (11, 8)])
def test_a_pixels_probabilities_sum_to_one(place, rng):
    # A tile that repeats gives the guesses of repeats something to do.
    levels = np.tile(rng.integers(12, size=(4, 5, 1), dtype="u1"), (3, 4, 1))
    levels[-1, -2:, 0] = 0, 11
    network = random_network(rng)
    header = 16 / levels.size
    total = 0
    for level in range(12):
        levels[place] = level
        total += 2.0 ** (header - coder.pixel_bits(levels, network)[place])
    assert total == pytest.approx(1, abs=1e-5)


@pytest.mark.usefixtures("small_strips")
def test_the_probabilities_of_a_colour_pixel_sum_to_one(rng):
    levels = rng.integers(3, size=(8, 10, 3), dtype="u1")
    network = random_network(rng)
    total = 0
    for colour in np.ndindex(3, 3, 3):
        levels[6, 4] = colour
        total += 2.0 ** (16 / 80 - coder.pixel_bits(levels, network)[6, 4])
    assert total == pytest.approx(1, abs=1e-5)


@pytest.mark.usefixtures("small_strips")
@pytest.mark.parametrize("first_changed", [3, 41, 59, 60, 133, 219])
def test_a_pixels_bits_depend_on_no_later_pixel(first_changed, rng):
    levels = rng.integers(30, size=(12, 20, 1), dtype="u1")
    levels[0, :2, 0] = 0, 29
    changed = levels.copy()
    changed.ravel()[first_changed:] = (levels.ravel()[first_changed:] + 7) % 30
    network = random_network(rng)
    before, after = (coder.pixel_bits(image, network).ravel() for image in (levels, changed))
    assert np.array_equal(before[:first_changed], after[:first_changed])
    assert before[first_changed] != after[first_changed]


@pytest.mark.parametrize(
    ("shape", "count"),
    [
        ((1, 1, 1), 256),
        ((1, 37, 1), 256),
        ((23, 1, 3), 256),
        ((19, 43, 4), 256),
        ((9, 17, 1), 2**16),
    ],
)
@pytest.mark.parametrize("kind", ["noise", "flat", "extremes"])
def test_the_round_trip_is_exact_however_wrong_the_model(shape, count, kind, rng):
    levels = {
        "noise": rng.integers(count, size=shape),
        "flat": np.full(shape, 7),
        "extremes": (rng.random(shape) < 0.1) * (count - 1),
    }[kind]
    model = Pixelwise(random_network(rng), count, count - 1)
    z = model.transform(levels, rng)
    assert np.isfinite(z).all()
    assert np.array_equal(model.inverse_transform(z), levels)


def fitted(images, steps, checkpoint=None):
    masks = [np.zeros(image.shape[:2], bool) for image in images]
    data = TrainingImages(images, masks, 256, checkpoint or Checkpoint())
    options = PixelwiseOptions(steps=steps, width=16, depth=1, rate=0.01)
    return training.fit(data, np.random.default_rng(0), options).model


def autoregressive(rng, side):
    """Each pixel is 0.6 of the left one plus 0.3 of the one above, with noise of sd 6."""
    x = rng.normal(0, 6, (side, side))
    for row, column in np.ndindex(side - 1, side - 1):
        x[row + 1, column + 1] += 0.6 * x[row + 1, column] + 0.3 * x[row, column + 1]
    return (128 + x).round().astype("u1")[:, :, None]


def test_a_gaussian_field_costs_its_entropy_and_becomes_white_noise(rng):
    model = fitted([autoregressive(rng, 256)], 400)
    new = autoregressive(rng, 160)
    entropy = stats.norm(0, 6).entropy() / np.log(2)
    assert entropy - 0.02 < model.pixel_bits(new).mean() < entropy + 0.1
    z = model.transform(new, rng)[:, :, 0]
    assert z.std() == pytest.approx(1, abs=0.05)
    for values in (z, z.T, z**2):
        assert abs(stats.pearsonr(values[1:].ravel(), values[:-1].ravel()).statistic) < 0.05
    sample = model.sample_image((64, 64, 1), rng)[:, :, 0]
    innovations = sample[1:, 1:] - 0.6 * sample[1:, :-1] - 0.3 * sample[:-1, 1:]
    assert innovations.std() == pytest.approx(6, rel=0.15)


def test_training_resumes_from_a_checkpoint_to_the_same_weights(rng):
    class Stopped(Exception):
        pass

    class StopsOnce(Checkpoint):
        state = None
        steps = 0

        def load(self):
            return self.state

        def is_due(self):
            self.steps += 1
            return self.steps == 7

        def save(self, state):
            self.state = state
            raise Stopped

    images = [scene(rng, 32).astype("u1")[:, :, None]]
    checkpoint = StopsOnce()
    with pytest.raises(Stopped):
        fitted(images, 12, checkpoint)
    resumed, whole = fitted(images, 12, checkpoint), fitted(images, 12)
    assert all(map(np.array_equal, resumed.network.layers, whole.network.layers))


@pytest.mark.parametrize(
    ("distribution", "dtype"),
    [
        (stats.poisson(0.2), "u1"),
        (stats.binom(200, 0.5), "u1"),
        (stats.randint(0, 256), "u1"),
        (stats.poisson(3000), "u2"),
        (stats.dlaplace(0.01), "i2"),
    ],
)
def test_independent_noise_costs_just_over_its_entropy(distribution, dtype, rng):
    pixels = distribution.rvs((256, 256, 1), random_state=rng)
    # The sample's own code length under the true distribution has no sampling error.
    ideal = -distribution.logpmf(pixels).mean() / np.log(2)
    pixels = pixels.astype(dtype)
    assert ideal < untrained_bits(pixels).mean() < ideal + 0.1
    assert ideal < independent_bits(pixels) / pixels.size < ideal + 0.1


def drawn(rng, what):
    picture = Image.new("L", (256, 200), "white")
    pen = ImageDraw.Draw(picture)
    if what == "text":
        for top in range(0, 190, 16):
            pen.text((2, top), "".join(rng.choice([*"etaoin shrdlu"], 50)), font_size=13)
    else:
        for left in range(20, 240, 24):
            pen.rectangle((left, rng.integers(150), left + 14, 180), int(rng.integers(200)))
        pen.line([(x, 100 + 60 * np.sin(x / 30)) for x in range(256)], width=2)
    return np.array(picture)[:, :, None]


@pytest.mark.parametrize("what", ["text", "chart", "tile"])
def test_exact_repeats_cost_no_more_than_png(what, rng):
    tiles = np.tile(rng.integers(256, size=(24, 40, 1), dtype="u1"), (8, 6, 1))
    pixels = tiles if what == "tile" else drawn(rng, what)
    assert untrained_bits(pixels).sum() < png_bits(pixels) + 0.1 * pixels.size


def test_grey_costs_the_same_as_rgb_and_in_16_bits(rng):
    grey = autoregressive(rng, 160)
    bits = untrained_bits(grey).mean()
    assert untrained_bits(np.tile(grey, 3)).mean() == pytest.approx(bits, abs=0.1)
    assert untrained_bits(grey.astype("u2") * 257).mean() == pytest.approx(bits, abs=0.1)


def test_uneven_levels_from_a_tone_curve_are_learned(rng):
    """Merging every third level with the next saves 2/3 of a bit, where each had the same width."""
    pixels = autoregressive(rng, 256)
    merged = (pixels.astype(int) * 2 // 3).astype("u1")
    saving = untrained_bits(pixels).mean() - untrained_bits(merged).mean()
    assert saving == pytest.approx(2 / 3, abs=0.04)
