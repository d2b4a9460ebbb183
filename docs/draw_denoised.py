"""Draw docs/denoised.png: python docs/draw_denoised.py. The built-in prior never saw the astronaut.

The noise is that of a simulated camera: photon noise on a Bayer mosaic, which is then demosaiced,
gamma-encoded and saved as a JPEG.
"""

from pathlib import Path

import imageio.v3 as iio
import numpy as np
import skimage.data
from scipy.ndimage import convolve

import gauss_cli

TARGET = Path(__file__).with_name("denoised.png")
PHOTONS = 150
GAMMA = 2.2
BILINEAR = np.outer([1, 2, 1], [1, 2, 1])[:, :, None]


def developed(light: np.ndarray) -> np.ndarray:
    """Sample (H, W, 3) linear light on a Bayer mosaic, interpolate it, and encode it in 8 bits."""
    rows, columns = np.indices(light.shape[:2]) % 2
    is_sampled = 1.0 * ((rows + columns)[:, :, None] == np.arange(3))
    interpolated = convolve(light * is_sampled, BILINEAR) / convolve(is_sampled, BILINEAR)
    return (255 * interpolated.clip(0, 1) ** (1 / GAMMA)).round().astype(np.uint8)


light = (skimage.data.astronaut() / 255) ** GAMMA
shot = developed(np.random.default_rng(0).poisson(PHOTONS * light) / PHOTONS)
noisy = iio.imread(iio.imwrite("<bytes>", shot, extension=".jpg", quality=95))
clean = gauss_cli.denoise(noisy)

before, after = (image[20:260, 90:390] for image in (noisy, clean))
iio.imwrite(TARGET, np.hstack([before, np.full((len(before), 8, 3), 255, np.uint8), after]))
for image in (noisy, clean):
    print(f"{10 * np.log10(255**2 / np.mean((1.0 * image - developed(light)) ** 2)):.1f} dB")
