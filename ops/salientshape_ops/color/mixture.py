"""Full-covariance Gaussian mixtures of weighted colour bins, fitted without randomness.

Components start from the splitting of Orchard and Bouman, "Color Quantization of Images", 1991.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from salientshape_ops.color.bins import bin_colors
from salientshape_ops.types import Array

# Every colour keeps this density (a uniform one has 1), so that a colour which a model never saw
# is unlikely, not impossible, and log-odds stay within about 15.
STRAY_DENSITY = 1e-3
POWER_ITERATIONS = 12  # A split needs only a rough main axis.
_TWO_PI_CUBED = (2 * math.pi) ** 3


class Mixture(NamedTuple):
    """(K,) `shares` that sum to 1, (K, 3) `means` and (K, 3, 3) `covariances`, RGB in [0, 1].

    An unused component has share 0.
    """

    shares: Array
    means: Array
    covariances: Array

    def components(self, colors: Array) -> Array:
        """(K, N) share times density of each component at (N, 3) colours."""
        densities = np.zeros((len(self.shares), len(colors)))
        _weighted_densities(colors, *self, densities)
        return densities

    def density(self, colors: Array) -> Array:
        return self.components(colors).sum(axis=0) + STRAY_DENSITY

    def posteriors(self, colors: Array) -> Array:
        """(K, N) chance that each colour came from each component."""
        # A colour far from every component is divided by their shares.
        components = self.components(colors) + 1e-30 * self.shares[:, None]
        return components / (components.sum(axis=0) + 1e-100)


def fit_mixture(
    colors: Array, weights: Array, levels: int, gaussians: int, iterations: int = 0
) -> Mixture:
    """Fit (N, 3) centres of bins with (N,) `weights`, by splitting and `iterations` of EM.

    Each variance grows by that of a uniform colour within one of the `levels` ** 3 bins, which
    also keeps a mixture of a single bin regular.
    """
    spread = 1 / (12 * levels**2)
    mixture = Mixture(np.zeros(gaussians), np.zeros((gaussians, 3)), np.zeros((gaussians, 3, 3)))
    clusters = np.zeros((gaussians, len(weights)))
    clusters[0] = weights
    _split(colors, clusters, *mixture[1:], np.zeros((gaussians, 4)))
    _gaussians(colors, clusters, spread, *mixture)
    for _ in range(iterations):
        _gaussians(colors, mixture.posteriors(colors) * weights, spread, *mixture)
    return mixture


def bin_log_odds(foreground: Array, background: Array, levels: int, gaussians: int) -> Array:
    """Fit a mixture to each of two (levels ** 3,) histograms; float32 log-ratio per bin.

    A bin that is empty in both is left at 0.
    """
    used = np.flatnonzero(foreground + background > 0)
    colors = bin_colors(levels).take(used, axis=0)
    inside, outside = (
        fit_mixture(colors, side[used], levels, gaussians).density(colors)
        for side in (foreground, background)
    )
    table = np.zeros(levels**3, np.float32)
    table[used] = np.log(inside / outside)
    return table


@register_jitable(fastmath=True)
def _moments(colors: Array, weights: Array, mean: Array, covariance: Array) -> float:
    """Write the weighted mean and covariance, and return the total weight."""
    total = r = g = b = rr = rg = rb = gg = gb = bb = 0.0
    for n in range(len(weights)):
        w, x, y, z = weights[n], colors[n, 0], colors[n, 1], colors[n, 2]
        total, r, g, b = total + w, r + w * x, g + w * y, b + w * z
        rr, rg, rb = rr + w * x * x, rg + w * x * y, rb + w * x * z
        gg, gb, bb = gg + w * y * y, gb + w * y * z, bb + w * z * z
    scale = 1 / (total + 1e-200)
    sums, products = (r, g, b), (rr, rg, rb, rg, gg, gb, rb, gb, bb)
    for i in range(3):
        mean[i] = sums[i] * scale
        for j in range(3):
            covariance[i, j] = (products[3 * i + j] - mean[i] * sums[j]) * scale
    return total


@register_jitable
def _main_axis(covariance: Array, axis: Array) -> None:
    """Write the leading eigenvector of a 3x3 covariance, and then its eigenvalue."""
    c = covariance
    x, y, z, length = 0.6, 0.7, 0.4, 0.0  # Near grey, and orthogonal to no step between bins.
    for _ in range(POWER_ITERATIONS):
        x, y, z = (
            c[0, 0] * x + c[0, 1] * y + c[0, 2] * z,
            c[1, 0] * x + c[1, 1] * y + c[1, 2] * z,
            c[2, 0] * x + c[2, 1] * y + c[2, 2] * z,
        )
        length = math.sqrt(x * x + y * y + z * z) + 1e-100
        x, y, z = x / length, y / length, z / length
    axis[0], axis[1], axis[2], axis[3] = x, y, z, length


@njit(cache=True)
def _split(colors: Array, clusters: Array, means: Array, covariances: Array, axes: Array) -> None:
    """Share out the first of the (K, N) `clusters`, by halving the widest across its main axis."""
    widest = 0
    for new in range(1, len(clusters)):
        for changed in (widest, new - 1):
            _moments(colors, clusters[changed], means[changed], covariances[changed])
            _main_axis(covariances[changed], axes[changed])
        for cluster in range(new):
            if axes[cluster, 3] > axes[widest, 3]:
                widest = cluster
        for n in range(len(colors)):
            offset = 0.0
            for i in range(3):
                offset += (colors[n, i] - means[widest, i]) * axes[widest, i]
            if offset > 1e-9:
                clusters[new, n], clusters[widest, n] = clusters[widest, n], 0.0


@njit(cache=True)
def _gaussians(
    colors: Array, clusters: Array, spread: float, shares: Array, means: Array, covariances: Array
) -> None:
    count, total = len(clusters), 1e-200
    for k in range(count):
        shares[k] = _moments(colors, clusters[k], means[k], covariances[k])
        total += shares[k]
    for k in range(count):
        shares[k] /= total
        for i in range(3):
            covariances[k, i, i] += spread


@njit(cache=True, fastmath=True)
def _weighted_densities(
    colors: Array, shares: Array, means: Array, covariances: Array, densities: Array
) -> None:
    for k in range(len(shares)):
        # The factors of covariance = L D L', under which the three residuals are independent.
        c = covariances[k]
        l10, l20 = c[1, 0] / c[0, 0], c[2, 0] / c[0, 0]
        d0, d1 = c[0, 0], c[1, 1] - l10 * c[1, 0]
        l21 = (c[2, 1] - l20 * c[1, 0]) / d1
        d2 = c[2, 2] - l20 * c[2, 0] - l21 * l21 * d1
        peak = shares[k] / math.sqrt(_TWO_PI_CUBED * d0 * d1 * d2)
        for n in range(len(colors)):
            x = colors[n, 0] - means[k, 0]
            y = colors[n, 1] - means[k, 1] - l10 * x
            z = colors[n, 2] - means[k, 2] - l20 * x - l21 * y
            distance = x * x / d0 + y * y / d1 + z * z / d2
            if distance < 80:  # Beyond it the density is under 1e-11.
                densities[k, n] = peak * math.exp(-0.5 * distance)
