"""What can be said of a sampled table: estimated speed-ups, and where to search next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy import special

from hpsearch.analysis import statistics
from hpsearch.analysis.landscape import configurations
from hpsearch.analysis.ranking import Ranking
from hpsearch.results.metadata import SearcherRecord
from hpsearch.results.results import Results
from hpsearch.space import Floats, Value
from hpsearch.surrogate.cliffs import below_cliff
from hpsearch.surrogate.failing import Corner, failing_corner, failing_stretches, fails_at_end
from hpsearch.surrogate.features import scale_of

# Refits share the rows' faults, so the error seen on known functions is added, as a deviation of
# the log speed-up: a floor, and a share of that logarithm. scripts/benchmarks/estimates.py has it.
_LEAST_MODEL_ERROR = 0.25
_MODEL_ERROR_SHARE = 0.2
_UNIFORM_DRAWS = ("grid-shuffled", "random", "optuna-grid", "optuna-random")
_GOOD_SHARE = 0.1
_SHARE_DESCRIBED = 0.8
_MATTERS = 0.05


def widened(ranking: Ranking, searchers: Sequence[SearcherRecord] = ()) -> Ranking:
    """Widen the intervals and tests to cover the refits. Nothing differs unless all agree.

    Those of `searchers` that draw uniformly do the same on any function. So they get no margin for
    the model's error, and differ neither from a shuffled grid nor from each other.
    """
    rows = ranking.rows.copy()
    uniform = [record.name for record in searchers if record.kind in _UNIFORM_DRAWS]
    refits = {name: np.log(speedups) for name, speedups in ranking.by_training_seed.items()}
    logs = rows[["speedup"]].astype(float).apply(np.log)
    of_seeds = log_variances(rows)
    of_refits = {name: _variance_beyond_seeds(refits[name], of_seeds[name]) for name in refits}
    of_model = _LEAST_MODEL_ERROR**2 + (_MODEL_ERROR_SHARE * logs["speedup"]) ** 2
    of_model += pd.Series(of_refits, rows.index, dtype=float)
    variance = of_seeds + of_model.mask(rows.index.isin(uniform), 0)
    rows["speedup_low"] = np.exp(logs["speedup"] - statistics.Z * variance**0.5)
    rows["speedup_high"] = np.exp(logs["speedup"] + statistics.Z * variance**0.5)
    agree = [
        name not in uniform and all_agree(refits.get(name, np.zeros(1)), logs["speedup"][name])
        for name in rows.index
    ]
    rows = _retested(rows, logs["speedup"].to_numpy(), variance[rows.index].to_numpy(), agree)

    pairs = ranking.pairs
    shared = min(map(len, refits.values()), default=0)
    names = pairs[["sooner", "later"]].to_numpy()
    agree = [
        not {a, b}.issubset(uniform) and all_agree(refits[a][:shared] - refits[b][:shared], 1)
        for a, b in names
    ]
    both = variance[pairs["sooner"]].to_numpy() + variance[pairs["later"]].to_numpy()
    pairs = _retested(pairs, np.log(pairs["ratio"].to_numpy(float)), both, agree)
    rows = ranked_by_pairs(rows, pairs)
    # A gain would be a difference of predicted scores.
    rows[rows.filter(like="_gain").columns] = np.nan
    return replace(ranking, rows=rows, pairs=pairs, disputed=[])


def ranked_by_pairs(rows: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    """A rank claims an order too, so only those that are clearly ahead count."""
    ahead = pairs.loc[pairs["different"], "later"].value_counts().reindex(rows.index, fill_value=0)
    return rows.assign(rank=(1.0 + ahead).where(rows["rank"].notna()))


def log_variances(rows: pd.DataFrame) -> pd.Series[float]:
    """Return the variance of each log speed-up, as its interval implies."""
    ends = rows[["speedup_low", "speedup_high"]].astype(float).apply(np.log)
    return pd.Series(((ends["speedup_high"] - ends["speedup_low"]) / 2 / statistics.Z) ** 2)


def normal_test(gaps: Any, variances: Any) -> Any:
    return 2 * special.ndtr(-np.abs(gaps) / np.sqrt(variances))


def _variance_beyond_seeds(logs: Floats, of_seeds: float) -> float:
    """Return the variance between refits, less the noise of each one's share of the seeds."""
    return max(logs.var(ddof=1) - len(logs) * of_seeds, 0) if len(logs) > 1 else math.nan


def all_agree(logs: Floats, overall: float) -> bool:
    return bool((logs * overall > 0).all())


def _retested(
    rows: pd.DataFrame, logs: Floats, variances: Floats, agree: list[bool]
) -> pd.DataFrame:
    p_values = normal_test(logs, variances)
    adjusted = statistics.holm(p_values)
    different = (adjusted < statistics.LEVEL) & np.array(agree, dtype=bool)
    return rows.assign(
        p_value=p_values, p_holm=adjusted, different=different, seeds_to_settle=np.nan
    )


@dataclass(frozen=True, eq=False)
class Advice:
    parameters: pd.DataFrame
    """By falling `importance`: the good rows' range and other values, and the `end` cut short."""
    corner: Corner | None
    """Where two of those ranges meet and all runs fail."""
    gain: float
    """What as many random trials again are expected to add to the best score."""


def advise(results: Results) -> Advice:
    """Say where to search next, and never where all runs failed or fell off a cliff."""
    model, table = results.metadata.model, results.table
    assert model
    recorded = configurations(results).reset_index()
    failed = below_cliff((recorded["mean_score"] * results.sign).to_numpy())
    good = recorded[~failed].nlargest(math.ceil(_GOOD_SHARE * len(recorded)), "merit").index
    rows, numbers, ranges = [], {}, {}
    for name, importance in model.importance.items():
        values, column = table.parameters[name], recorded[f"param_{name}"]
        numbers[name] = _numbers(column, values)
        stretches = failing_stretches(numbers[name], failed)
        row = _good_values(column[good], numbers[name][good], stretches, None in values)
        row |= {"parameter": name, "importance": importance, "end": ""}
        if importance >= _MATTERS and "low" in row:
            ranges[name] = row["low"], row["high"]
        end = model.best_ends.get(name)
        if importance >= _MATTERS and end and not fails_at_end(numbers[name], failed, end):
            # A range that starts at zero cannot be extended downwards.
            at_zero = end == "lowest" and _starts_at_zero([values[i] for i in scale_of(values)])
            row["end"] = "" if at_zero else end
        rows.append(row)
    columns = ["parameter", "importance", "low", "high", "values", "end"]
    parameters = pd.DataFrame(rows).reindex(columns=columns)
    order = parameters.sort_values("importance", ascending=False, kind="stable", ignore_index=True)
    corner = failing_corner(numbers, ranges, failed)
    return Advice(order, corner, _gain_of_doubling(results, model.refits))


def _numbers(column: pd.Series[Any], values: Sequence[Value]) -> Floats:
    """Return each row's number, or NaN. Beside a word, the column holds numbers as text."""
    if not len(scale_of(values)):
        return np.full(len(column), np.nan)
    return pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)


def _good_values(
    column: pd.Series[Any], numbers: Floats, stretches: Floats, takes_none: bool
) -> dict[str, Any]:
    """Describe most of the good rows, by a range from `low` to `high` and by other `values`.

    A range stops where a failing stretch starts, and those beyond it are among the `values`.
    """
    # A row's group is its word, or else how many failing stretches lie below its number.
    words = column.astype("string").astype(object)
    if takes_none:
        words = words.fillna("None")
    groups = words.where(np.isnan(numbers), stretches.searchsorted(numbers))
    shares = groups.value_counts(normalize=True)
    described: dict[str, Any] = {}
    others = []
    for group in shares.index[shares.cumsum() - shares < _SHARE_DESCRIBED - 1e-9]:
        if isinstance(group, str):
            others.append(group)
            continue
        low, high = np.quantile(numbers[groups.isin([group])], [0.1, 0.9], method="nearest")
        if described:
            others.append(" to ".join(f"{end:.5g}" for end in np.unique([low, high])))
        else:
            described = {"low": low, "high": high}
    return described | {"values": ", ".join(others)} if others else described


def _gain_of_doubling(results: Results, refits: int) -> float:
    merits = (results.modelled["score"].fillna(results.table.worst_score) * results.sign).to_numpy()
    rows_so_far = results.table.configurations
    by_refit = merits.reshape(-1, refits).T
    curves = [statistics.expected_maximum(refit, 2 * rows_so_far, True) for refit in by_refit]
    return float(np.mean([curve[-1] - curve[rows_so_far - 1] for curve in curves]))


def _starts_at_zero(values: Sequence[Any]) -> bool:
    """Tell whether a range starts near 0, or at 1 for a count. A logarithmic one never does."""
    lowest, middle, highest = values[0], values[len(values) // 2], values[-1]
    if all(isinstance(value, int) for value in values) or lowest == 0:
        return lowest in (0, 1)
    return bool(0 < lowest < highest / 20 and middle > highest / 4)
