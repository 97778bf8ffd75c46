"""Gaussian processes that stand in for the training at points that a sampled table lacks."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import linalg, special
lazy from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.gaussian_process import GaussianProcessRegressor
lazy from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from hpsearch.space import Floats, Indices, Space, all_numbers

# Choosing a kernel takes dozens of factorisations, and using it one.
_MOST_ROWS_FOR_KERNEL = 300
_SMOOTHNESS = 2.5
_WAVES = 400
_POINTS_AT_ONCE = 2000


class Features:
    """Encodes points. A number becomes its rank among the values, which makes a log scale even."""

    def __init__(self, space: Space) -> None:
        self._encodings = []
        for parameter in space.parameters:
            count = len(parameter.values)
            ranked = all_numbers(parameter.values) or count <= 2
            encoding = np.linspace(0, 1, count)[:, None] if ranked else np.eye(count) / np.sqrt(2)
            # An inactive parameter's index, -1, finds the last row.
            self._encodings.append(np.vstack([encoding, encoding.mean(axis=0)]))

    def __call__(self, points: Indices) -> Floats:
        columns = zip(self._encodings, points.T, strict=True)
        return np.hstack([encoding[indices] for encoding, indices in columns])


def choose_kernel(x: Floats, y: Floats) -> Any:
    """Fit the length scales and the noise by marginal likelihood. The rows must be shuffled."""
    signal = ConstantKernel(1, (0.01, 20)) * Matern(np.ones(x.shape[1]), (0.1, 30), _SMOOTHNESS)
    process = GaussianProcessRegressor(signal + WhiteKernel(0.1, (1e-3, 2)))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return process.fit(x[:_MOST_ROWS_FOR_KERNEL], y[:_MOST_ROWS_FOR_KERNEL]).kernel_


def _weights(kernel: Any, x: Floats, y: Floats) -> Floats:
    return np.asarray(linalg.cho_solve(linalg.cho_factor(kernel(x)), y))


def expected(kernel: Any, x: Floats, y: Floats, at: Floats) -> Floats:
    return np.asarray(kernel.k1(at, x) @ _weights(kernel, x, y))


@dataclass(frozen=True, eq=False)
class DrawnFunction:
    """One function that the rows allow: a draw from the process, with fixed noise at each point.

    The process's mean alone would be smoother than any real model's scores, and flatter a searcher.
    """

    kernel: Any
    x: Floats
    weights: Floats
    frequencies: Floats
    phases: Floats
    heights: Floats
    salt: NDArray[np.uint64]
    """A number for each of the `width` parameters, to hash a point into its noise."""

    @staticmethod
    def draw(
        kernel: Any, x: Floats, y: Floats, rng: np.random.Generator, width: int
    ) -> DrawnFunction:
        """Draw from the prior as a sum of waves, and move that onto the rows by Matheron's rule."""
        height = kernel.k1.k1.constant_value
        scales = kernel.k1.k2.length_scale
        # The spectrum of Matern's kernel is Student's distribution.
        spread = np.sqrt(2 * _SMOOTHNESS / rng.chisquare(2 * _SMOOTHNESS, _WAVES))
        frequencies = rng.normal(size=(x.shape[1], _WAVES)) / np.reshape(scales, (-1, 1)) * spread
        phases = rng.uniform(0, 2 * np.pi, _WAVES)
        heights = rng.normal(0, np.sqrt(2 * height / _WAVES), _WAVES)
        prior = np.cos(x @ frequencies + phases) @ heights
        noise = rng.normal(0, np.sqrt(kernel.k2.noise_level), len(y))
        salt = rng.integers(2**63, size=width, dtype=np.uint64)
        weights = _weights(kernel, x, y - prior - noise)
        return DrawnFunction(kernel, x, weights, frequencies, phases, heights, salt)

    def smooth(self, features: Floats) -> Floats:
        parts = np.array_split(features, len(features) // _POINTS_AT_ONCE + 1)
        waves = [np.cos(part @ self.frequencies + self.phases) @ self.heights for part in parts]
        moves = [self.kernel.k1(part, self.x) @ self.weights for part in parts]
        return np.asarray(np.concatenate(waves) + np.concatenate(moves))

    def __call__(self, points: Indices, features: Floats) -> Floats:
        hashes = pd.util.hash_array((points + 2).astype(np.uint64) @ self.salt)
        noise = special.ndtri(((hashes >> np.uint64(12)) + 0.5) / 2**52)
        return np.asarray(self.smooth(features) + np.sqrt(self.kernel.k2.noise_level) * noise)


class Quantiles:
    """Scores as normal quantiles, so that a few huge losses cannot drown the rest, and back."""

    def __init__(self, merits: Floats) -> None:
        count = len(merits)
        self._scored = np.sort(merits[~np.isnan(merits)])
        # A failed run is NaN, and comes below all others.
        ranks = pd.Series(merits).rank(na_option="top").to_numpy()
        self.of_rows: Floats = special.ndtri((ranks - 0.5) / count)
        failed = count - len(self._scored)
        self._places = special.ndtri((np.arange(failed, count) + 0.5) / count)
        self._failing = special.ndtri(failed / count)
        top = max(len(self._scored) // 20, 2)
        self._slope = np.ptp(self._scored[-top:]) / (np.ptp(self._places[-top:]) or 1)

    def merits(self, quantiles: Floats) -> Floats:
        # Past the best row, scores go on rising, but ever more slowly.
        beyond = self._slope * -np.expm1(-(quantiles - self._places[-1]).clip(min=0))
        merits = np.interp(quantiles, self._places, self._scored) + beyond
        return np.asarray(np.where(quantiles < self._failing, np.nan, merits))
