"""Tests of a difference in means that stay sound when few seeds happen to agree."""

import math
from typing import NamedTuple

import numpy as np
lazy from scipy import special

from hpsearch.analysis.statistics import LEVEL, Z
from hpsearch.space import Floats

_NOTHING = 1e-9


class Difference(NamedTuple):
    """All but `gap` are NaN where one value allows no test."""

    gap: float
    p_value: float = math.nan
    margin: float = math.nan
    """Half the width of the gap's 95% interval."""
    error: float = math.nan
    """The gap's standard error."""
    effect: float = math.nan
    """The gap over the standard deviation of a single seed's."""


def from_zero(values: Floats, null_deviation: float = 0) -> Difference:
    """Test a mean by Student's test, and by the normal one if the deviation under 0 is known.

    The larger p-value counts. A few values of a skewed or tied distribution often scatter too
    little for the first test, and the second alone would miss a sample that scatters more.
    """
    count, gap = len(values), float(np.mean(values))
    known_error = null_deviation / math.sqrt(count)
    if count < 2:
        return Difference(gap, error=known_error or math.nan)
    deviation = float(np.std(values, ddof=1))
    sampled = with_error(gap, deviation / math.sqrt(count), count - 1)
    known = with_error(gap, known_error, math.inf)
    return Difference(
        gap,
        max(sampled.p_value, known.p_value),
        max(sampled.margin, known.margin),
        max(sampled.error, known.error),
        _ratio(gap, max(deviation, null_deviation)),
    )


def known_margin(deviation: float, count: int) -> float:
    return Z * deviation / math.sqrt(count)


def between(first: Floats, second: Floats, paired: bool) -> Difference:
    """Run a paired t-test or Welch's, with a p-value no lower than a permutation test's can be."""
    gap = float(np.mean(first) - np.mean(second))
    if min(len(first), len(second)) < 2:
        return Difference(gap)
    if paired:
        test = from_zero(first - second)
        # By chance alone, all the seeds that differ would favour the same side this often.
        least_p = 2.0 ** (1 - int(np.count_nonzero(np.abs(first - second) > _NOTHING)))
    else:
        test = _welch(gap, *sorted((first, second), key=len))
        least_p = 2 / special.comb(len(first) + len(second), len(first))
    margin = max(test.margin, abs(gap)) if least_p >= LEVEL else test.margin
    return test._replace(p_value=min(max(test.p_value, least_p), 1), margin=margin)


def _welch(gap: float, smaller: Floats, larger: Floats) -> Difference:
    # The smaller sample may have missed the rare values that the larger one shows.
    larger_variance = float(np.var(larger, ddof=1))
    smaller_variance = max(float(np.var(smaller, ddof=1)), larger_variance)
    error = math.sqrt(smaller_variance / len(smaller) + larger_variance / len(larger))
    effect = _ratio(gap, math.sqrt(smaller_variance + larger_variance))
    return with_error(gap, error, len(smaller) - 1)._replace(effect=effect)


def with_error(gap: float, error: float, freedom: float) -> Difference:
    """Run Student's test on a gap with this standard error and so many degrees of freedom."""
    p_value = 2 * float(special.stdtr(freedom, -abs(_ratio(gap, error))))
    return Difference(gap, p_value, float(special.stdtrit(freedom, 1 - LEVEL / 2)) * error, error)


def _ratio(gap: float, spread: float) -> float:
    if abs(gap) < _NOTHING:
        return 0
    return gap / spread if spread else math.copysign(math.inf, gap)
