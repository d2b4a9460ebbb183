"""Decides which kind of noise an image has, and estimates it."""

from typing import Literal

from gauss_cli.core.errors import InputError, setting
from gauss_cli.core.numerics import Array
from gauss_cli.images.restoration.noise.base import Noise
from gauss_cli.images.restoration.noise.camera import Spectrum, camera_noise
from gauss_cli.images.restoration.noise.photons import photon_noise
from gauss_cli.images.restoration.noise.white import white_noise
from gauss_cli.images.restoration.prior import Prior

Kind = Literal["auto", "white", "photons", "camera"]
# Correlated noise is assumed only if its peak is this many times the estimate of white noise.
MIN_PEAK_OVER_WHITE = 1.4


def find_noise(
    prior: Prior, pixels: Array, missing: Array, kind: Kind, sigma: float | None
) -> Noise:
    """The noise of (H, W, bands) pixels. A given `sigma` is the sd of white noise."""
    if sigma is not None and kind not in ("auto", "white"):
        raise InputError(
            f"{setting('sigma')} is the sd of white noise, so it can't be combined with "
            f"{setting('noise', kind)}."
        )
    if sigma is not None or kind == "white":
        return white_noise(prior, pixels, missing, sigma)

    photons = None if kind == "camera" else photon_noise(pixels, missing, kind == "photons")
    if photons:
        return photons
    spectrum = None if kind == "photons" else Spectrum.of(pixels, missing)
    if kind == "camera" and spectrum:
        return camera_noise(spectrum.peak)
    if kind != "auto":
        raise InputError(
            f"has too few unclipped pixels to estimate that noise. Give {setting('sigma')}."
        )

    white = white_noise(prior, pixels, missing, None)
    if spectrum is None or spectrum.is_white:
        return white
    peak = spectrum.cautious_peak
    return camera_noise(peak) if peak > MIN_PEAK_OVER_WHITE * white.sds.max() else white
