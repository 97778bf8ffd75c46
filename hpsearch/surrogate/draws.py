"""Whether a table is estimated: it is sparse, and its rows pass for independent random draws."""

from collections.abc import Iterator, Sequence

import numpy as np
lazy from scipy import stats

from hpsearch.errors import UserError
from hpsearch.options import ReplayOptions
from hpsearch.space import INACTIVE, Indices, Value, all_numbers
from hpsearch.surrogate.features import scale_of
from hpsearch.table.description import Description, describe
from hpsearch.table.table import Table

_FEWEST_ROWS_TESTED = 25
_BINS = 6
_SIGNIFICANCE = 0.001
_UNEVEN_SHARE = 0.1
_WAY_ON = "Train a study that samples its space, or leave out --sampled for the best rows alone."


def is_estimated(table: Table, rules: ReplayOptions) -> bool:
    drawn = table.manifest.study.sampled if table.manifest else rules.sampled or table.drawn
    return drawn and describe(table).sparse


def has_enough_rows(table: Table) -> bool:
    return len(table.space.recorded) >= describe(table).fewest_draws


def with_guidance_tested(table: Table, facts: Description) -> Description:
    """Call rows guided if --sampled would refuse them as such, so that no report advises it."""
    could_be_estimated = facts.sparse and facts.configurations >= facts.fewest_draws
    if could_be_estimated and not (table.manifest or table.drawn) and _looks_guided(table):
        return facts.model_copy(update={"guided": True})
    return facts


def check_random_draws(table: Table, for_a_model: bool) -> None:
    """Refuse too few rows, or a guided search's: cross-validation hides a model's errors there."""
    if table.guided:
        raise UserError(
            f"{table.name} is from {table.tool}, where earlier scores choose the later rows. A "
            f"model of those would be wrong wherever that search did not look. {_WAY_ON}"
        )
    varying = sum(len(parameter.values) > 1 for parameter in table.space.parameters)
    count = len(table.space.recorded)
    fewest = describe(table).fewest_draws
    if for_a_model and count < fewest:
        advice = "Raise its samples" if table.manifest else "Add more rows"
        raise UserError(
            f"{table.name} has {count} configurations, and an estimate over {varying} parameters "
            f"needs at least {fewest}. {advice}."
        )
    if not (table.manifest or table.drawn) and _looks_guided(table):
        raise UserError(
            f"The rows of {table.name} crowd where the scores are good, as those of a guided "
            f"search do. A model of them could be far off everywhere else. {_WAY_ON}"
        )


def _looks_guided(table: Table) -> bool:
    """Return whether values are uneven on every usual scale, and the commoner ones score better."""
    space = table.space
    p_values = []
    commonness = np.zeros(len(space.recorded))
    for parameter, indices in zip(space.parameters, space.recorded.T, strict=True):
        values = parameter.values
        active = indices != INACTIVE
        if len(scale := scale_of(values)) > _BINS:
            # None beside a range is drawn with a chance of its own, which says nothing.
            values, active = values[scale[0] : scale[-1] + 1], np.isin(indices, scale)
            indices = indices - scale[0]
        if len(values) < 2 or active.sum() < _FEWEST_ROWS_TESTED:
            continue
        bins = max(_binnings(values, indices[active]), key=_p_value_of_even)
        p_values.append(_p_value_of_even(bins))
        counts = np.bincount(bins)
        # The share of the rows that would have to move to fill the bins evenly.
        moved = np.abs(counts - counts.mean()).sum() / 2 / len(bins)
        if moved > _UNEVEN_SHARE:
            commonness[active] += np.log(counts[bins] / counts.mean())
    if not commonness.any() or stats.combine_pvalues(p_values).pvalue > _SIGNIFICANCE:
        return False
    merits = np.nan_to_num(table.mean_scores() * table.sign, nan=-np.inf)
    return bool(stats.spearmanr(commonness, merits, alternative="greater").pvalue < _SIGNIFICANCE)


def _binnings(values: Sequence[Value], indices: Indices) -> Iterator[Indices]:
    """Yield the rows' bins: by value where there are few, and on plain and logarithmic scales."""
    scalable = len(values) > _BINS and all_numbers(values)
    if len(values) <= len(indices) / 4 or not scalable:
        yield indices
    if scalable:
        numbers = np.array(values, dtype=float)
        # A momentum is often drawn as 1 less a log-uniform number.
        logs = [np.log(scale) for scale in (numbers, 1 - numbers) if scale.min() > 0]
        for scale in (numbers, *logs):
            bins = (scale - scale.min()) / np.ptp(scale) * _BINS
            yield bins.astype(np.int64).clip(max=_BINS - 1)[indices]


def _p_value_of_even(bins: Indices) -> float:
    return max(float(stats.chisquare(np.bincount(bins)).pvalue), 1e-300)
