"""What the denoiser needs to know about any kind of noise."""

from dataclasses import dataclass

from gauss_cli.core.numerics import Array


@dataclass(frozen=True)
class Noise:
    """Noise that can be treated as white and Gaussian, after the transform `stabilized`.

    Attributes:
        sds: Its sd after that transform: one for all bands, or one for each.
        coarse_gains: For each further halving of the resolution, the sd of the noise that is to be
            removed there, relative to `sds`. Averaging 2×2 pixels of white noise gives ½.
    """

    sds: Array
    coarse_gains: tuple[float, ...] = ()

    def stabilized(self, values: Array) -> Array:
        """Transform (..., bands) values so that the noise doesn't depend on the signal."""
        return values

    def restored(self, means: Array, limits: tuple[float, float]) -> Array:
        """The clean values whose stabilized noisy values have these (..., bands) means.

        The noisy values were clipped to the `limits`.
        """
        return means
