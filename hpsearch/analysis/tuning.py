"""How each value of one parameter responds to tuning the others: the numbers for --by."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hpsearch.analysis import statistics
from hpsearch.analysis.landscape import candidates, configurations
from hpsearch.analysis.levels import levels
from hpsearch.analysis.statistics import Flags
from hpsearch.results.results import Results
from hpsearch.table.table import at_least

_MOST_VALUES = 24
_MOST_TRIALS = 1000
_NEAR_SHARE_OF_RANGE = 0.05
_RANGE_COLUMNS = ["value", "parameter", "low", "high", "near", "recorded", "edge"]


@dataclass(frozen=True, eq=False)
class Tuning:
    """The response to tuning. A failed run counts as the table's worst score throughout."""

    parameter: str
    ranged: bool
    """Whether its values are so many that they were cut into ranges."""
    near: float
    values: pd.DataFrame
    """One row for each value. Its tuned best is the first in grid order on a tie."""
    curves: pd.DataFrame
    """The exact expected best after each number of random trials of the other parameters."""
    ranges: pd.DataFrame
    """For each value and numeric parameter, the unbroken range that stays near its best."""
    leaders: list[tuple[int, list[str]]]
    """From each of these numbers of trials on, the values that lead."""
    tuned_leaders: list[str]
    runners_up: list[str]
    """The other values whose tuned best is within the validation set's sampling error."""


def tune(
    results: Results, parameter: str, tolerance: float | None, sampling_error: float | None
) -> Tuning:
    table, sign = results.table, results.sign
    rows = candidates(results, configurations(results))
    labels, positions, ranged = levels(rows[f"param_{parameter}"], _MOST_VALUES)
    groups = dict(zip(labels, (group for _, group in rows.groupby(positions)), strict=True))
    span = abs(table.best_score - table.worst_score)
    near = _NEAR_SHARE_OF_RANGE * span if tolerance is None else tolerance

    values = pd.DataFrame(_value(results, label, group) for label, group in groups.items())
    values = values.join(rows.filter(regex="^param_"), on="best").drop(columns="best")
    most = min(max(map(len, groups.values())), _MOST_TRIALS)
    curves = pd.concat(
        [_curve(label, group, most, sign) for label, group in groups.items()], ignore_index=True
    )
    others = [name for name in table.parameters if name != parameter]
    ranges = [row for label in labels for row in _ranges(label, groups[label], others, near, sign)]

    names = np.array(labels)
    expected = curves["with_replacement"].to_numpy().reshape(len(labels), -1).T * sign
    leaders: list[tuple[int, list[str]]] = []
    for trials, merits in enumerate(expected, 1):
        leading = names[at_least(merits, merits.max())].tolist()
        if not leaders or leading != leaders[-1][1]:
            leaders.append((trials, leading))
    tuned = values["best_score"].to_numpy() * sign
    on_top = at_least(tuned, np.nanmax(tuned))
    close = at_least(tuned, np.nanmax(tuned) - (sampling_error or 0)) & ~on_top
    return Tuning(
        parameter,
        ranged,
        near,
        values,
        curves,
        pd.DataFrame(ranges, columns=_RANGE_COLUMNS),
        leaders,
        names[on_top].tolist(),
        names[close].tolist(),
    )


def _value(results: Results, label: str, group: pd.DataFrame) -> dict[str, Any]:
    runs = results.runs
    best = group.dropna(subset="mean_score").nlargest(1, "merit")
    return {
        "value": label,
        "configurations": len(group),
        "typical_score": group["merit"].median() * results.sign,
        "best_score": best["mean_score"].max(),
        "test_score": best["test_score"].max(),
        "failed": runs["score"][runs["configuration"].isin(group.index)].isna().mean(),
        "best": best.index[0] if len(best) else -1,
    }


def _curve(label: str, group: pd.DataFrame, trials: int, sign: int) -> pd.DataFrame:
    expected = {
        name: sign * statistics.expected_maximum(group["merit"].to_numpy(), trials, replace)
        for name, replace in statistics.WAYS_TO_DRAW.items()
    }
    return pd.DataFrame({"value": label, "trials": np.arange(1, trials + 1), **expected})


def _ranges(
    label: str, group: pd.DataFrame, parameters: list[str], margin: float, sign: int
) -> Iterator[tuple[Any, ...]]:
    for name in parameters:
        column = group[f"param_{name}"]
        if column.dtype.kind not in "iuf" or column.nunique() < 2:
            continue
        # The other parameters are tuned at each of this one's values.
        profile = (group["mean_score"] * sign).groupby(column).max()
        merits, top = profile.fillna(-np.inf).to_numpy(), group["merit"].max()
        near = at_least(merits, top - margin, top)
        if not near.any():
            continue
        gaps, peak = np.flatnonzero(~near), merits.argmax()
        low = int(gaps[gaps < peak].max(initial=-1)) + 1
        high = int(gaps[gaps > peak].min(initial=len(near))) - 1
        edge = _edge(profile, at_least(merits, top))
        yield label, name, *profile.index[[low, high]], high - low + 1, len(near), edge


def _edge(profile: pd.Series[float], is_best: Flags) -> str:
    """Name the end of the range at which the best lies, if a wider range might do better."""
    # Two values are both edges, and nothing lies below 0, so neither case says anything.
    if len(profile) < 3 or is_best[1:-1].any():
        return ""
    if is_best[-1]:
        return "highest"
    return "lowest" if is_best[0] and profile.index[0] != 0 else ""
