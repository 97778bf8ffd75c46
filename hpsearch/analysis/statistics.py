"""Estimates with 95% intervals, tests, and exact expectations. Nothing here knows tables."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy import special

from hpsearch.space import Floats

type Flags = NDArray[np.bool_]

LEVEL = 0.05
Z = 1.959963984540054
"""How many standard deviations a normal interval at that level reaches to either side."""
WAYS_TO_DRAW = {"with_replacement": True, "without_replacement": False}
_FEWEST_SEEDS_TO_RESAMPLE = 5
_RESAMPLES = 2000


class Estimate(NamedTuple):
    """A value and its interval, whose bounds are NaN where one seed allows none."""

    value: float
    low: float = math.nan
    high: float = math.nan

    def scaled(self, factor: float) -> Estimate:
        return Estimate(*(factor * number for number in self))


def mean(values: ArrayLike, floor: float = -math.inf, ceiling: float = math.inf) -> Estimate:
    """Return the mean with Student's interval, cut to what is possible. A NaN makes all NaN."""
    if not np.size(values):
        return Estimate(math.nan)
    centre, low, high = (float(part[0]) for part in mean_band(np.reshape(values, (-1, 1))))
    return Estimate(centre, float(np.maximum(low, floor)), float(np.minimum(high, ceiling)))


def mean_band(rows: NDArray[Any]) -> tuple[Floats, Floats, Floats]:
    """Return each column's mean, and the bounds of Student's interval."""
    # Measuring from the first row keeps the mean of equal values exactly that value.
    offsets = rows.astype(float) - rows[0]
    centre = rows[0] + offsets.mean(axis=0)
    count = len(rows)
    if count < 2:
        return centre, centre * np.nan, centre * np.nan
    reach = special.stdtrit(count - 1, 1 - LEVEL / 2)
    half = reach * offsets.std(axis=0, ddof=1) / math.sqrt(count)
    return centre, centre - half, centre + half


def share(successes: Flags) -> Estimate:
    """Return the share of successes, with Wilson's interval."""
    count, rate = len(successes), float(successes.mean())
    if count < 2:
        return Estimate(rate)
    # scipy.stats has this too, but importing it would be a tenth of a small comparison.
    weight = Z**2 / count
    centre = (rate + weight / 2) / (1 + weight)
    half = math.sqrt(weight * rate * (1 - rate) + weight**2 / 4) / (1 + weight)
    return Estimate(rate, centre - half if rate > 0 else 0.0, centre + half if rate < 1 else 1.0)


def cost_per_success(costs: Floats, successes: Flags) -> Estimate:
    """Return all that was spent over the number of successes, with a percentile bootstrap interval.

    It is the expected cost of running searches one after another until one succeeds.
    """
    if np.isnan(costs).any():
        return Estimate(math.nan)
    if not successes.any():
        return Estimate(math.inf)
    value = float(costs.sum() / successes.sum())
    if len(costs) < _FEWEST_SEEDS_TO_RESAMPLE:
        return Estimate(value)
    # scipy's bootstrap cannot take the infinite ratios of resamples without a success.
    resamples = _resamples(len(costs))
    # Unlike a matrix product, einsum makes no copy of the counts as floats.
    spent, hits = (np.einsum("ij,j", resamples, x.astype(float)) for x in (costs, successes))
    ratios = np.where(hits > 0, spent / np.maximum(hits, 1), np.inf)
    # Plain percentiles are too narrow with few seeds; these are widened as Student's interval is.
    freedom = len(costs) - 1
    tail = special.ndtr(special.stdtrit(freedom, LEVEL / 2) * math.sqrt(len(costs) / freedom))
    low, high = np.quantile(ratios, [tail, 1 - tail], method="inverted_cdf")
    return Estimate(value, float(low), float(high))


@lru_cache(maxsize=2)
def _resamples(size: int) -> NDArray[np.uint8]:
    """Return how often each resample draws each search. Every interval uses the same ones."""
    rng = np.random.default_rng(0)
    counts = np.empty((_RESAMPLES, size), np.uint8)
    for resample in counts:
        resample[:] = np.bincount(rng.integers(size, size=size), minlength=size)
    return counts


def seeds_to_settle(effects: ArrayLike, tests: int) -> Floats:
    """Return the seeds that show each effect with 80% power, in a family of so many `tests`."""
    needed = special.ndtri(1 - LEVEL / 2 / max(tests, 1)) + special.ndtri(0.8)
    with np.errstate(divide="ignore"):
        return np.asarray(np.ceil((needed / np.asarray(effects, dtype=float)) ** 2))


def columns(estimates: dict[str, Estimate]) -> dict[str, float]:
    return {
        name + suffix: number
        for name, numbers in estimates.items()
        for suffix, number in zip(("", "_low", "_high"), numbers, strict=True)
    }


def holm(p_values: ArrayLike) -> Floats:
    """Apply Holm's correction. The p-values that are not NaN are one family."""
    raw = np.asarray(p_values, dtype=float)
    order = np.argsort(raw, kind="stable")[: np.count_nonzero(~np.isnan(raw))]
    adjusted = np.full(len(raw), np.nan)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def expected_maximum(values: Floats, draws: int, replace: bool) -> Floats:
    """Return the exact expected maximum of 1, 2, ... `draws` uniform draws from `values`."""
    ordered = np.sort(values)
    size = len(ordered)
    # The maximum falls short of the top by each gap that all the draws lie below.
    gaps, counts_below = np.diff(ordered), np.arange(1, size)
    all_below = np.ones(size - 1)
    expected = np.empty(draws)
    for drawn in range(draws):
        taken = 0 if replace else min(drawn, size - 1)
        all_below *= (counts_below - taken).clip(min=0) / (size - taken)
        start = np.searchsorted(all_below, 1e-20)
        gaps, counts_below, all_below = gaps[start:], counts_below[start:], all_below[start:]
        # Not by BLAS, whose threads take far longer to meet than this takes.
        expected[drawn] = ordered[-1] - np.einsum("i,i", gaps, all_below)
    return expected


def binomial_error(share: float, size: int) -> float:
    """Return half the width of a share's normal interval."""
    return Z * math.sqrt(share * (1 - share) / size)


def explained_share(values: Floats, groups: NDArray[np.int64]) -> float:
    """Return the share of the variance that lies between the groups' means."""
    centred, sizes = values - values.mean(), np.bincount(groups)
    between = np.bincount(groups, centred)[sizes > 0] ** 2 / sizes[sizes > 0]
    return float(between.sum() / (centred**2).sum())
