"""Gaussian processes that stand in for the training at points that a sampled table lacks."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import loky
import numpy as np
lazy from scipy import linalg
lazy from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.gaussian_process import GaussianProcessRegressor
lazy from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from hpsearch.space import Floats, Indices

# Choosing a kernel takes dozens of factorisations, and using it one.
_MOST_ROWS_FOR_KERNEL = 300
_SMOOTHNESS = 2.5
_WAVES = 400
_POINTS_AT_ONCE = 2000


def choose_kernels(x: Floats, y: Floats, parts: list[Indices]) -> list[Any]:
    """Fit length scales and noise to each part of the rows, which must be shuffled."""

    def most_likely(rows: Indices) -> Any:
        shape = Matern(np.ones(x.shape[1]), (0.1, 30), _SMOOTHNESS)
        kernel = ConstantKernel(1, (0.01, 20)) * shape + WhiteKernel(0.1, (1e-3, 2))
        rows = rows[:_MOST_ROWS_FOR_KERNEL]
        return GaussianProcessRegressor(kernel).fit(x[rows], y[rows]).kernel_

    # This is most of an estimate's time, and NumPy and LAPACK let other threads run.
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ThreadPoolExecutor(loky.cpu_count()) as threads,
    ):
        return list(threads.map(most_likely, parts))


def _weights(kernel: Any, x: Floats, y: Floats) -> Floats:
    return np.asarray(linalg.cho_solve(linalg.cho_factor(kernel(x)), y))


def expected(kernel: Any, x: Floats, y: Floats, at: Floats) -> Floats:
    return np.asarray(kernel.k1(at, x) @ _weights(kernel, x, y))


def noise_of(kernel: Any) -> float:
    """Return the standard deviation of the noise that the kernel found in the rows."""
    return float(np.sqrt(kernel.k2.noise_level))


@dataclass(frozen=True, eq=False)
class DrawnFunction:
    """One function that the rows allow: a draw from the process, which is rougher than its mean."""

    kernel: Any
    x: Floats
    weights: Floats
    frequencies: Floats
    phases: Floats
    heights: Floats

    @staticmethod
    def draw(kernel: Any, x: Floats, y: Floats, rng: np.random.Generator) -> DrawnFunction:
        """Draw from the prior as a sum of waves, and move that onto the rows by Matheron's rule."""
        height = kernel.k1.k1.constant_value
        scales = kernel.k1.k2.length_scale
        # The spectrum of Matern's kernel is Student's distribution.
        spread = np.sqrt(2 * _SMOOTHNESS / rng.chisquare(2 * _SMOOTHNESS, _WAVES))
        frequencies = rng.normal(size=(x.shape[1], _WAVES)) / np.reshape(scales, (-1, 1)) * spread
        phases = rng.uniform(0, 2 * np.pi, _WAVES)
        heights = rng.normal(0, np.sqrt(2 * height / _WAVES), _WAVES)
        prior = np.cos(x @ frequencies + phases) @ heights
        noise = rng.normal(0, noise_of(kernel), len(y))
        weights = _weights(kernel, x, y - prior - noise)
        return DrawnFunction(kernel, x, weights, frequencies, phases, heights)

    def __call__(self, features: Floats) -> Floats:
        parts = []
        for start in range(0, len(features), _POINTS_AT_ONCE):
            part = features[start : start + _POINTS_AT_ONCE]
            waves = np.cos(part @ self.frequencies + self.phases) @ self.heights
            parts.append(waves + self.kernel.k1(part, self.x) @ self.weights)
        return np.concatenate(parts)
