"""How `thrifty` predicts a score or another outcome: a Gaussian process over a space's points."""

import numpy as np
from scipy import linalg, optimize

from hpsearch.space import Floats, Indices, Parameter, Space

# A range's ends are 1 apart. Categories matter less, since they do not span a range by design.
_BETWEEN_CATEGORIES = 0.5

# The median and the logarithm's deviation of each log-normal prior, for targets of variance 1.
_SIGNAL = (1.0, 1.0)
_NOISE = (0.03, 1.5)
_LENGTH = (0.35, 0.75)
# This many deviations from the medians keep every covariance well conditioned.
_FURTHEST = 4
# The variance of a common level. Trials gather where scores are good, so it is not their mean.
_LEVEL = 1.0

# The lengths change slowly, so they are refitted seldom and briefly, from where they were.
_GROWTH_TO_REFIT = 1.25
_FITTING_STEPS = 10

MOST_TRIALS = 128
"""To learn from at once. With more, the time of a proposal would grow with their square."""


class Embedding:
    """Turns points into coordinates, of which each parameter has its own."""

    def __init__(self, space: Space) -> None:
        self._tables = [_coordinates(parameter) for parameter in space.parameters]
        widths = [table.shape[1] for table in self._tables if table.size]
        self.owners = np.repeat(np.arange(len(widths)), widths)
        """For each coordinate, the number of its parameter among those that vary."""

    def __call__(self, points: Indices) -> Floats:
        columns = zip(self._tables, points.T, strict=True)
        return np.hstack([table.take(indices, axis=0) for table, indices in columns])


def places(size: int) -> Floats:
    """Return where each index lies in a range around 0. INACTIVE indexes a last place, at 0."""
    return np.append(np.linspace(-0.5, 0.5, size), 0)


def _coordinates(parameter: Parameter) -> Floats:
    """Return a row for each value, and a last one for INACTIVE."""
    size = len(parameter.values)
    rows = np.arange(size + 1)
    columns = []
    if size > 1 and parameter.ordered:
        columns.append(places(size))
        if None in parameter.values:
            columns.append(_BETWEEN_CATEGORIES * (rows == parameter.values.index(None)))
    elif size > 1:
        columns += [_BETWEEN_CATEGORIES / np.sqrt(2) * (rows == index) for index in range(size)]
    if parameter.condition:
        columns.append(_BETWEEN_CATEGORIES * (rows == size))
    return np.array(columns).reshape(-1, size + 1).T


class GaussianProcess:
    """Matern 5/2 with a length for each parameter, plus a common level and noise."""

    def __init__(self, embedding: Embedding) -> None:
        self._owners = embedding.owners
        lengths = len(set(self._owners))
        medians, self._spreads = np.transpose([_SIGNAL, _NOISE, *[_LENGTH] * lengths])
        # Distances grow with the root of the number of parameters.
        medians[2:] *= np.sqrt(lengths)
        self._prior = np.log(medians)
        self._logs = self._prior
        """The logarithms of the signal's variance, the noise's variance, and the lengths."""
        self._refit_at = 0.0

    def learn(self, known: Floats, targets: Floats, pending: Floats, trials: int) -> None:
        """Condition on `known`, which is chosen from so many `trials`.

        A pending point is believed to come out as predicted, so it only narrows the deviations.
        """
        if trials >= self._refit_at:
            self._refit_at = trials * _GROWTH_TO_REFIT
            reach = _FURTHEST * self._spreads
            self._logs = optimize.minimize(
                self._surprise,
                self._logs,
                (known, targets),
                method="L-BFGS-B",
                jac=True,
                bounds=optimize.Bounds(self._prior - reach, self._prior + reach),
                options={"maxiter": _FITTING_STEPS},
            ).x
        signal, noise = np.exp(self._logs[:2])
        self._scaled = self._over_lengths(np.vstack([known, pending]), self._logs)
        distances = _distances(self._scaled, self._scaled)
        self._whitener = _whitener(signal * _matern(distances), noise)
        self._white_targets = self._whitener[: len(known), : len(known)] @ targets

    def predict(self, inputs: Floats) -> tuple[Floats, Floats]:
        """Return the mean and the deviation of what a run would report, noise included."""
        signal, noise = np.exp(self._logs[:2])
        distances = _distances(self._over_lengths(inputs, self._logs), self._scaled)
        explained = (signal * _matern(distances) + _LEVEL) @ self._whitener.T
        means = explained[:, : len(self._white_targets)] @ self._white_targets
        variances = signal + _LEVEL - _squares(explained)
        return means, np.sqrt(variances.clip(min=0) + noise)

    def _over_lengths(self, inputs: Floats, logs: Floats) -> Floats:
        return inputs / np.exp(logs[2:])[self._owners]

    def _surprise(self, logs: Floats, known: Floats, targets: Floats) -> tuple[float, Floats]:
        """Return the negative log posterior of `logs`, and its gradient."""
        signal, noise = np.exp(logs[:2])
        scaled = self._over_lengths(known, logs)
        distances = _distances(scaled, scaled)
        smooth = signal * _matern(distances)
        whitener = _whitener(smooth, noise)
        white_targets = whitener @ targets
        from_prior = (logs - self._prior) / self._spreads
        misfit = white_targets @ white_targets + from_prior @ from_prior
        surprise = misfit / 2 - np.log(whitener.diagonal()).sum()

        weights = whitener.T @ white_targets
        by_covariance = (whitener.T @ whitener - np.outer(weights, weights)) / 2
        pulls = by_covariance * signal * 5 / 3 * (1 + distances) * np.exp(-distances)
        # This sums each pair's pull times its squared difference, without forming the differences.
        by_coordinate = 2 * (pulls.sum(0) @ scaled**2 - (scaled * (pulls @ scaled)).sum(0))
        by_variance = [np.vdot(by_covariance, smooth), noise * by_covariance.trace()]
        gradient = np.append(by_variance, np.bincount(self._owners, by_coordinate))
        return surprise, gradient + from_prior / self._spreads


def _squares(rows: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->i", rows, rows)
    return squares


def _distances(left: Floats, right: Floats) -> Floats:
    """Return each pair's distance times the root of 5, as Matern 5/2 takes it."""
    squares = -10 * left @ right.T + 5 * _squares(left)[:, None] + 5 * _squares(right)
    distances: Floats = np.sqrt(np.abs(squares))
    return distances


def _matern(distances: Floats) -> Floats:
    return (1 + distances * (1 + distances / 3)) * np.exp(-distances)


def _whitener(smooth: Floats, noise: float) -> Floats:
    """Return the inverse of the whole covariance's Cholesky factor."""
    factor = np.linalg.cholesky(smooth + _LEVEL + noise * np.eye(len(smooth)))
    inverse: Floats = linalg.lapack.dtrtri(factor, lower=True)[0]
    return inverse
