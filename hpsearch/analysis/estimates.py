"""What can be said of a sampled table: estimated speed-ups, and where to search next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from hpsearch.analysis import statistics
from hpsearch.analysis.landscape import configurations
from hpsearch.analysis.ranking import Ranking
from hpsearch.analysis.summary import AMOUNTS, with_ranking
from hpsearch.analysis.trajectories import Trajectories
from hpsearch.results.results import Results
from hpsearch.space import Floats, all_numbers

# Refits share the model's own faults, so its error on known grids is added: this share of the
# speed-up's logarithm. scripts/benchmarks/estimates.py measures it.
MODEL_ERROR = 0.25
_GOOD_SHARE = 0.1
_MATTERS = 0.05


def widened(ranking: Ranking) -> Ranking:
    """Widen the intervals and tests to cover the refits. Nothing differs unless all agree."""
    rows = ranking.rows.copy()
    z = stats.norm.ppf(1 - statistics.LEVEL / 2)
    refits = {name: np.log(speedups) for name, speedups in ranking.by_training_seed.items()}
    logs = rows[["speedup", "speedup_low", "speedup_high"]].astype(float).apply(np.log)
    of_seeds = ((logs["speedup_high"] - logs["speedup_low"]) / 2 / z) ** 2
    of_refits = {name: _variance_beyond_seeds(refits[name], of_seeds[name]) for name in refits}
    variance = of_seeds + pd.Series(of_refits, dtype=float) + (MODEL_ERROR * logs["speedup"]) ** 2
    rows["speedup_low"] = np.exp(logs["speedup"] - z * variance**0.5)
    rows["speedup_high"] = np.exp(logs["speedup"] + z * variance**0.5)
    agree = [_agree(refits.get(name, np.zeros(1)), logs["speedup"][name]) for name in rows.index]
    rows = _retested(rows, logs["speedup"].to_numpy(), variance[rows.index].to_numpy(), agree)

    pairs = ranking.pairs
    shared = min(map(len, refits.values()), default=0)
    names = pairs[["sooner", "later"]].to_numpy()
    agree = [_agree(refits[a][:shared] - refits[b][:shared], 1) for a, b in names]
    both = variance[pairs["sooner"]].to_numpy() + variance[pairs["later"]].to_numpy()
    pairs = _retested(pairs, np.log(pairs["ratio"].to_numpy(float)), both, agree)
    # A rank claims an order too, so only those that are clearly ahead count.
    ahead = pairs.loc[pairs["different"], "later"].value_counts().reindex(rows.index, fill_value=0)
    rows["rank"] = (1.0 + ahead).where(rows["rank"].notna())
    # A gain would be a difference of predicted scores.
    rows[rows.filter(like="_gain").columns] = np.nan
    return replace(ranking, rows=rows, pairs=pairs, disputed=[])


def _variance_beyond_seeds(logs: Floats, of_seeds: float) -> float:
    """Return the variance between refits, less the noise of each one's share of the seeds."""
    return max(logs.var(ddof=1) - len(logs) * of_seeds, 0) if len(logs) > 1 else math.nan


def _agree(logs: Floats, overall: float) -> bool:
    return bool((logs * overall > 0).all())


def _retested(
    rows: pd.DataFrame, logs: Floats, variances: Floats, agree: list[bool]
) -> pd.DataFrame:
    p_values = 2 * stats.norm.sf(np.abs(logs) / np.sqrt(variances))
    adjusted = statistics.holm(p_values)
    different = (adjusted < statistics.LEVEL) & np.array(agree, dtype=bool)
    return rows.assign(
        p_value=p_values, p_holm=adjusted, different=different, seeds_to_settle=np.nan
    )


def summarize(trajectories: dict[str, Trajectories], ranking: Ranking) -> pd.DataFrame:
    """Return a row for each searcher without any score, since none was measured."""
    amounts = [
        statistics.columns({key: statistics.mean(searcher.searches[key], 0) for key in AMOUNTS})
        for searcher in trajectories.values()
    ]
    frame = with_ranking(trajectories, ranking, amounts)
    frame.insert(2, "estimated", True)
    return frame


@dataclass(frozen=True, eq=False)
class Advice:
    parameters: pd.DataFrame
    """By falling `importance`: the good rows' range or values, and the `end` that is cut short."""
    gain: float
    """What as many random trials again are expected to add to the best score."""


def advise(results: Results) -> Advice:
    model, table = results.metadata.model, results.table
    assert model
    recorded = configurations(results)
    good = recorded.nlargest(math.ceil(_GOOD_SHARE * len(recorded)), "merit")
    rows = []
    for name, importance in model.importance.items():
        values, column = table.parameters[name], good[f"param_{name}"]
        row = {"parameter": name, "importance": importance, "low": math.nan, "high": math.nan}
        if all_numbers(values) and column.notna().any():
            row["low"], row["high"] = np.quantile(column.dropna(), [0.1, 0.9], method="nearest")
        else:
            shares = column.astype("string").fillna("None").value_counts(normalize=True)
            row["values"] = ", ".join(shares.index[shares.cumsum() - shares < 0.8])
        end = model.best_ends.get(name, "") if importance >= _MATTERS else ""
        # A range that starts at zero cannot be extended downwards.
        if end == "lowest" and _starts_at_zero(values):
            end = ""
        rows.append(row | {"end": end})
    columns = ["parameter", "importance", "low", "high", "values", "end"]
    parameters = pd.DataFrame(rows).reindex(columns=columns)
    order = parameters.sort_values("importance", ascending=False, kind="stable", ignore_index=True)
    return Advice(order, _gain_of_doubling(results, model.refits))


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
