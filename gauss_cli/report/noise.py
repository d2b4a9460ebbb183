"""The noise that `gauss denoise` found, in words."""

from gauss_cli.core.errors import listing
from gauss_cli.images.restoration.noise.base import Noise
from gauss_cli.images.restoration.noise.camera import CameraNoise
from gauss_cli.images.restoration.noise.photons import PhotonNoise


def description(noise: Noise) -> str:
    """One sentence on the kind of noise and its level."""
    if isinstance(noise, PhotonNoise):
        lines = [
            f"{gain:.3g} × (value {'−' if offset >= 0 else '+'} {abs(offset):.3g})"
            for gain, offset in zip(noise.gains, noise.offsets, strict=True)
        ]
        return f"The noise is photon noise, with a variance of about {_by_band(lines)}."
    sds = _by_band([f"{sd:.3g}" for sd in noise.sds])
    if isinstance(noise, CameraNoise):
        return f"The noise is correlated, like a camera's, and counts as an sd of about {sds}."
    return f"The noise is white, with an sd of about {sds}."


def _by_band(values: list[str]) -> str:
    return listing(values) + (", by band" if len(values) > 1 else "")
