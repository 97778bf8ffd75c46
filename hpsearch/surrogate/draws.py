"""Whether a sparse table's rows can be taken for independent random draws."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import stats

from hpsearch.errors import UserError
from hpsearch.space import INACTIVE, Indices, Value, all_numbers
from hpsearch.table.table import Table

_FEWEST_ROWS, _ROWS_PER_PARAMETER = 50, 8
_BINS = 6
_LEVEL, _LARGE = 0.001, 0.1
_WAY_ON = "Train a study that samples its space, or leave out --sampled for the best rows alone."


def check_random_draws(table: Table) -> None:
    """A model of a guided search's log is wrong in ways that cross-validation does not show."""
    space, ours = table.space, bool(table.manifest)
    if table.guided:
        raise UserError(
            f"{table.name} is from {table.tool}, where earlier scores choose the later rows. A "
            f"model of those would be wrong wherever that search did not look. {_WAY_ON}"
        )
    varying = sum(len(parameter.values) > 1 for parameter in space.parameters)
    if (count := len(space.recorded)) < (
        fewest := max(_FEWEST_ROWS, _ROWS_PER_PARAMETER * varying)
    ):
        raise UserError(
            f"{table.name} has {count} configurations, and an estimate over {varying} parameters "
            f"needs at least {fewest}. {'Raise its samples' if ours else 'Add more rows'}."
        )
    if not ours and looks_guided(table):
        raise UserError(
            f"The rows of {table.name} crowd where the scores are good, as those of a guided "
            f"search do. A model of them could be far off everywhere else. {_WAY_ON}"
        )


def looks_guided(table: Table) -> bool:
    """Whether values are drawn unevenly on any usual scale, and the commoner ones score better."""
    space, uneven = table.space, []
    commonness = np.zeros(len(space.recorded))
    for parameter, indices in zip(space.parameters, space.recorded.T, strict=True):
        if len(parameter.values) < 2 or (active := indices != INACTIVE).sum() < _FEWEST_ROWS / 2:
            continue
        bins = max(
            _binnings(parameter.values, indices[active]), key=lambda each: _evenness(each)[1]
        )
        counts = np.bincount(bins)
        uneven.append(_evenness(bins))
        if uneven[-1][0] > _LARGE:
            commonness[active] += np.log(counts[bins] / counts.mean())
    if not commonness.any() or stats.combine_pvalues([p for _, p in uneven]).pvalue > _LEVEL:
        return False
    merits = np.nan_to_num(table.mean_scores() * table.sign, nan=-np.inf)
    return bool(stats.spearmanr(commonness, merits, alternative="greater").pvalue < _LEVEL)


def _binnings(values: Sequence[Value], indices: Indices) -> Iterator[Indices]:
    """Each row's bin: by value where there are few, and on a plain or logarithmic scale."""
    scalable = len(values) > _BINS and all_numbers(values)
    if len(values) <= len(indices) / 4 or not scalable:
        yield indices
    if scalable:
        numbers = np.array(values, dtype=float)
        # A momentum is often drawn as 1 less a log-uniform number.
        for scale in (
            numbers,
            *(np.log(each) for each in (numbers, 1 - numbers) if each.min() > 0),
        ):
            bins = (scale - scale.min()) / np.ptp(scale) * _BINS
            yield bins.astype(np.int64).clip(max=_BINS - 1)[indices]


def _evenness(bins: Indices) -> tuple[float, float]:
    """The share of the rows that would have to move to fill the bins evenly, and its p-value."""
    counts = np.bincount(bins)
    moved = np.abs(counts - counts.mean()).sum() / 2 / len(bins)
    return float(moved), max(float(stats.chisquare(counts).pvalue), 1e-300)
