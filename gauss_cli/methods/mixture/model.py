"""`GMM` as a model of patches, with its posterior under white noise and missing pixels."""

from functools import cached_property
from math import ceil

import numpy as np
from scipy.special import softmax

from gauss_cli.core.models.patch_shape import ac_basis, without_dc
from gauss_cli.core.models.records import stored
from gauss_cli.core.numerics import Array, blocks, softmax_and_logsumexp
from gauss_cli.methods.bases.patch_model import PatchModel
from gauss_cli.methods.mixture.density import MIN_LOG_RESPONSIBILITY, Mixture

# A patch's estimate ignores the components with a lower responsibility than this.
MIN_RESPONSIBILITY = 0.1
# The noisy density has full covariances on this fraction of the principal components, or at least
# on MIN_LEADING of them.
LEADING_FRACTION = 0.4
MIN_LEADING = 24
# Inpainting uses only this many components, those that best fit the initial guess.
CANDIDATES = 8
WORK_VALUES = 2**21
# In units of the mean variance of AC: DC's wide prior, and the noise that known values may have.
DC_VARIANCE = 20.0
KNOWN_VARIANCE = 0.001


@stored("MixtureModel")
class MixtureModel(PatchModel):
    """A whitening, with a Gaussian `Mixture` as the density of its responses."""

    density: Mixture

    def under_noise(self, variance: float) -> "NoisyPatches":
        """The distribution of its patches after white noise of this variance."""
        return NoisyPatches(self._in_pixels, self._axes, variance)

    @cached_property
    def _axes(self) -> Array:
        """Orthonormal (D, n) axes of the AC part: its principal components, the largest first."""
        axes = ac_basis(len(self.filters.mean), self.filters.dc_count)
        return axes @ np.linalg.svd(self.filters.matrix @ axes).Vh[::-1].T

    @cached_property
    def _in_pixels(self) -> Mixture:
        """The mixture of orthonormal AC coordinates, in which noise stays white."""
        colouring = np.linalg.inv(self.filters.matrix @ self._axes)
        means = self.density.means @ colouring.T + self.filters.mean @ self._axes
        covariances = colouring @ self.density.covariances @ colouring.T
        return Mixture(self.density.weights, means, covariances)


class NoisyPatches:
    """Patches y = x + N(0, σ²I), where x on the (D, n) `axes` follows the `clean` mixture.

    The patch mean (DC) has a flat prior, and so is left unchanged.
    """

    def __init__(self, clean: Mixture, axes: Array, variance: float) -> None:
        noise = variance * np.eye(axes.shape[1])
        self._noisy = Mixture(clean.weights, clean.means, clean.covariances + noise)
        self._clean = clean
        self._axes = axes
        self._variance = variance

    def log_density(self, y: Array) -> Array:
        """The log density of the AC part of (N, D) noisy patches, (N,)."""
        return softmax_and_logsumexp(self._log_joint(y @ self._axes), MIN_LOG_RESPONSIBILITY)[1]

    def posterior(self, y: Array) -> tuple[Array, Array]:
        """The posterior mean of the clean patches x, and its variance within a component, (N, D).

        x̂ = y − Σₖ P(k | y) σ² (Σₖ + σ²I)⁻¹ (y − μₖ).
        """
        axes = self._axes.astype(np.float32)
        ac = y @ axes
        responsibilities = softmax_and_logsumexp(self._log_joint(ac), MIN_LOG_RESPONSIBILITY)[0]
        responsibilities *= responsibilities >= np.minimum(
            MIN_RESPONSIBILITY, responsibilities.max(axis=0)
        )
        responsibilities /= responsibilities.sum(axis=0)
        noise = np.zeros_like(ac)
        means = self._noisy.means.astype(np.float32)
        for k in np.flatnonzero(responsibilities.any(axis=1)):
            rows = np.flatnonzero(responsibilities[k])
            noise[rows] += responsibilities[k, rows, None] * (
                (ac[rows] - means[k]) @ self._gains[k]
            )
        return y - noise @ axes.T, responsibilities.T @ self._variances

    def _log_joint(self, ac: Array) -> Array:
        """log p(k, y) of shape (K, N), with the smaller principal components taken as uncorrelated.

        They hold mostly noise, and their covariances would take most of the time.
        """
        size = self._leading.means.shape[1]
        means = self._noisy.means[:, size:]
        variances = np.diagonal(self._noisy.covariances, axis1=1, axis2=2)[:, size:]
        constants = (means**2 / variances + np.log(2 * np.pi * variances)).sum(axis=1)
        coefficients = np.column_stack([1 / variances, -2 * means / variances, constants]) / -2
        rest = ac[:, size:]
        terms = np.hstack([rest**2, rest, np.ones_like(ac[:, :1])])
        return self._leading.log_joint(ac[:, :size]) + coefficients.astype(ac.dtype) @ terms.T

    @cached_property
    def _leading(self) -> Mixture:
        """The noisy mixture's marginal on the larger principal components."""
        size = max(ceil(LEADING_FRACTION * self._axes.shape[1]), MIN_LEADING)
        noisy = self._noisy
        return Mixture(noisy.weights, noisy.means[:, :size], noisy.covariances[:, :size, :size])

    def completion(self, y: Array, is_known: Array) -> tuple[Array, Array]:
        """The mean and the variance of x given its known values o, both (N, D).

        Under component k the mean is μₖ + Σₖ[:, o] Σₖ[o, o]⁻¹ (y_o − μₖ[o]).
        """
        logs = self._noisy.log_joint(y @ self._axes.astype(np.float32))
        candidates = np.argsort(-logs.T, axis=1)[:, :CANDIDATES]
        means = y.copy()
        variances = np.full_like(y, self._mean_variance * DC_VARIANCE)
        counts = is_known.sum(axis=1)
        # Patches with equally many known values are solved together.
        for count in np.unique(counts[counts > 0]):
            alike = np.flatnonzero(counts == count)
            for block in blocks(len(alike), WORK_VALUES // (CANDIDATES * count * y.shape[1])):
                group = alike[block]
                known = np.nonzero(is_known[group])[1].reshape(-1, count)
                means[group], variances[group] = self._conditional(
                    y[group], known, candidates[group]
                )
        return means, variances

    def _conditional(self, y: Array, known: Array, k: Array) -> tuple[Array, Array]:
        """The conditional mean and variance, given (N, m) known indices and (N, C) components."""
        bands = y.shape[1] - self._axes.shape[1]
        dc = y - without_dc(y, bands)
        prior_means = (self._clean.means @ self._axes.T)[k] + dc[:, None]
        residuals = np.take_along_axis(y[:, None] - prior_means, known[:, None], 2)[:, :, None]
        across = self._covariances[k[:, :, None], known[:, None]]
        among = np.take_along_axis(across, known[:, None, None], 3)
        among += KNOWN_VARIANCE * self._mean_variance * np.eye(known.shape[1])
        inverse = np.linalg.inv(among)
        distances = (residuals @ inverse @ residuals.mT)[:, :, 0, 0]
        logs = np.log(self._clean.weights)[k] - (distances + np.linalg.slogdet(among)[1]) / 2
        responsibilities = softmax(logs, axis=1)[:, None]
        slopes = inverse @ across
        means = prior_means + (residuals @ slopes)[:, :, 0]
        variances = np.diagonal(self._covariances, axis1=1, axis2=2)[k]
        variances = variances - np.einsum("ncmd,ncmd->ncd", slopes, across)
        mean = responsibilities @ means
        return mean[:, 0], (responsibilities @ (variances + (means - mean) ** 2))[:, 0]

    @cached_property
    def _mean_variance(self) -> float:
        variances = np.diagonal(self._clean.covariances, axis1=1, axis2=2).mean(axis=1)
        return float(self._clean.weights @ variances)

    @cached_property
    def _covariances(self) -> Array:
        """The covariances of whole clean patches, with a wide prior on DC: (K, D, D)."""
        size, n = self._axes.shape
        dc = (np.eye(size) - self._axes @ self._axes.T) * size / (size - n)
        ac = self._axes @ self._clean.covariances @ self._axes.T
        return ac + DC_VARIANCE * self._mean_variance * dc

    @cached_property
    def _gains(self) -> Array:
        """The Wiener gains for the noise, σ² (Σₖ + σ²I)⁻¹, of shape (K, n, n)."""
        return (self._variance * self._noisy.precisions).astype(np.float32)

    @cached_property
    def _variances(self) -> Array:
        """Each pixel's posterior variance under each component, (K, D)."""
        removed = ((self._axes @ self._gains) * self._axes).sum(axis=2)
        return (self._variance * (1 - removed)).astype(np.float32)
