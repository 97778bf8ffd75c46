"""One ranking for a sampled table, where some searchers are estimated and others are exact."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd

from hpsearch.analysis import statistics
from hpsearch.analysis.contest import finite_logs
from hpsearch.analysis.estimates import all_agree, log_variances, normal_test, ranked_by_pairs
from hpsearch.analysis.ranking import Ranking


def merged(estimate: Ranking, exact: Ranking, seeds: pd.Series[int]) -> Ranking:
    """Put both side by side, in the order of `seeds`, with each kind of test as one family."""
    rows = pd.concat([estimate.rows, exact.rows]).reindex(seeds.index)
    parts = [estimate.pairs, exact.pairs, _across(estimate, exact, seeds)]
    pairs = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
    rows, pairs = _corrected(rows), _corrected(pairs.reindex(columns=exact.pairs.columns))
    refits = max(map(len, estimate.by_training_seed.values()), default=0)
    # No refit of the model changes an exact speed-up.
    constant = {name: np.full(refits, speedup) for name, speedup in exact.rows["speedup"].items()}
    by_refit = estimate.by_training_seed | {str(name): constant[name] for name in _ranked(exact)}
    rows = ranked_by_pairs(rows, pairs)
    return replace(estimate, rows=rows, pairs=pairs, by_training_seed=by_refit)


def _ranked(ranking: Ranking) -> list[str]:
    return list(ranking.rows.dropna(subset="rank").index)


def _across(estimate: Ranking, exact: Ranking, seeds: pd.Series[int]) -> pd.DataFrame:
    """Test each estimated searcher against each exact one. All refits must agree."""
    rows = pd.concat([estimate.rows, exact.rows])
    logs = pd.Series(finite_logs(rows["speedup"].to_numpy(float)), rows.index)
    variances = log_variances(rows)
    pairs = []
    for modelled, measured in itertools.product(_ranked(estimate), _ranked(exact)):
        gap = logs[modelled] - logs[measured]
        refits = finite_logs(estimate.by_training_seed[modelled]) - logs[measured]
        pairs.append(
            {
                "sooner": modelled if gap > 0 else measured,
                "later": measured if gap > 0 else modelled,
                "seeds": min(seeds[modelled], seeds[measured]),
                "ratio": np.exp(abs(gap)),
                "paired": False,
                "p_value": normal_test(gap, variances[modelled] + variances[measured]),
                "different": all_agree(refits, gap),
            }
        )
    return pd.DataFrame([pair for pair in pairs if pair["seeds"] > 1])


def _corrected(rows: pd.DataFrame) -> pd.DataFrame:
    adjusted = statistics.holm(rows["p_value"])
    different = rows["different"].astype(bool) & (adjusted < statistics.LEVEL)
    return rows.assign(p_holm=adjusted, different=different)
