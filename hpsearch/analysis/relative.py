"""Estimated speed-ups over a rival searcher, from those over a shuffled grid."""

from dataclasses import replace

import numpy as np

from hpsearch.analysis.ranking import Ranking


def over_rival(ranking: Ranking, rival: str) -> Ranking:
    """Divide by the rival's speed-up. The model may be wrong about both, so their margins add."""
    rows, pairs = ranking.rows.copy(), ranking.pairs
    margins = np.log(rows["speedup_high"] / rows["speedup"])
    widths = np.exp(np.hypot(margins, margins[rival])).mask(rows.index == rival)
    rows["speedup"] /= rows["speedup"][rival]
    rows["speedup_low"] = rows["speedup"] / widths
    rows["speedup_high"] = rows["speedup"] * widths

    with_rival = pairs[(pairs["sooner"] == rival) | (pairs["later"] == rival)]
    others = with_rival["later"].where(with_rival["sooner"] == rival, with_rival["sooner"])
    tests = with_rival.set_index(others).reindex(rows.index)
    rows[["p_value", "p_holm"]] = tests[["p_value", "p_holm"]]
    rows["different"] = tests["different"].eq(True)

    refits = ranking.by_training_seed
    shared = min(map(len, refits.values()), default=0)
    ratios = {name: speedups[:shared] / refits[rival][:shared] for name, speedups in refits.items()}
    for name, by_refit in ratios.items():
        rows.loc[name, ["speedup_least", "speedup_most"]] = [by_refit.min(), by_refit.max()]
    return replace(ranking, rows=rows, by_training_seed=ratios)
