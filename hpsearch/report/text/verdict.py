"""The report's first words. None claims more than a test supports."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from hpsearch.analysis.contest import FEWEST_ELIGIBLE
from hpsearch.analysis.ranking import Ranking
from hpsearch.analysis.shorter import Reversal
from hpsearch.report.text.terms import Terms
from hpsearch.report.text.wording import counted, estimate, factor, number, percent, rough
from hpsearch.results.metadata import Metadata
from hpsearch.results.results import Results

MOST_WORDS = 80
_MOST_SEEDS_ADVISED = 5000
_MUCH_UNSPENT = 0.1
_ENDS = {
    "cap": "stopped at the cap on repeats",
    "trials": "ran out of trials",
    "exhausted": "ran out of proposals",
}


def within_limit(sentences: list[str]) -> tuple[str, list[str]]:
    """Return the first sentences that fit as the verdict, and those left for the notes."""
    fit = 1
    while fit < len(sentences) and len(" ".join(sentences[: fit + 1]).split()) <= MOST_WORDS:
        fit += 1
    return " ".join(sentences[:fit]), sentences[fit:]


def sentences(results: Results, ranking: Ranking, terms: Terms, limits: list[str]) -> list[str]:
    """Return the verdict's sentences, in order of importance. `limits` qualify the first."""
    if ranking.withheld:
        return [_withheld(results, ranking, terms)]
    rows = in_order(ranking.rows.dropna(subset="rank"))
    rows = contenders(rows, results.metadata, terms)
    crashed = dict.fromkeys(error.searcher for error in results.metadata.errors)
    doubts = [f"{terms.names(crashed)} crashed, and cannot be ranked."] if crashed else []
    opening = f"Over the first {terms.amount(ranking.horizon)}"
    if results.timed and not results.by_trials:
        opening += " of training"
    opening += terms.scope
    if rows.empty:
        return [*doubts, f"There is no searcher to rank against {terms.reference}.", *limits]
    if rows["p_value"].isna().all():
        return [
            f"{opening}, {terms.names(rows.index[:1])} was {factor(rows['speedup'].iloc[0])} as "
            f"fast as {terms.reference} with this one seed. That is one draw, not a finding: one "
            "seed allows no intervals or tests. Leave out --seeds before drawing a conclusion.",
            *doubts,
            *limits,
        ]
    first, *others = standings_in_words(rows, ranking.pairs, terms)
    if ranking.disputed:
        doubts.append(f"The training seeds disagree about {terms.names(ranking.disputed)}.")
    return [f"{opening}, {first}", *doubts, *limits, *others]


def on_epochs(metadata: Metadata, where: str = "") -> str:
    """Say which question the verdict answers, where last and best epochs disagree."""
    if metadata.rules.epoch == "last":
        return (
            f"That is for finished runs, at their last epoch; runs peak earlier{where}, so "
            "--epoch best may differ."
        )
    return (
        f"That is for keeping each run's best epoch; runs decline after it{where}, so "
        "--epoch last may differ."
    )


def disclosures(metadata: Metadata, terms: Terms) -> list[str]:
    stakes = {record.name: record.entry.disclosure for record in metadata.searchers}
    return [f"{clause}." for clause, _ in terms.clauses(stakes)]


def on_unspent(rows: pd.DataFrame, terms: Terms) -> Iterator[str]:
    """Name the searchers that could not use much of the horizon, and say why."""
    for reason, shares in rows[rows["unspent"] >= _MUCH_UNSPENT].groupby("unspent_by")["unspent"]:
        most = f"up to {percent(shares.max())}" if len(shares) > 1 else percent(shares.max())
        ended = f"{terms.names(shares.index)} {_ENDS[str(reason)]}"
        yield f"{ended}, with {most} of the budget unspent."


def in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """Sort the ranked searchers by their speed-up. The others follow, in the order given."""
    speedups = rows["speedup"].where(rows["rank"].notna())
    return rows.loc[speedups.sort_values(ascending=False, kind="stable").index]


def contenders(rows: pd.DataFrame, metadata: Metadata, terms: Terms) -> pd.DataFrame:
    return rows.drop(index=_references(metadata, terms), errors="ignore")


def _references(metadata: Metadata, terms: Terms) -> list[str]:
    """Return the searchers that are the reference, and can differ from it only by luck."""
    if terms.rival:
        return [terms.rival]
    return [record.name for record in metadata.searchers if record.kind == "grid-shuffled"]


def on_reversals(
    reversals: list[Reversal], horizon: float, metadata: Metadata, terms: Terms
) -> Iterator[str]:
    """Say that the order changes with the budget, and give the reversal that lasts longest."""
    twins = set() if terms.rival else set(_references(metadata, terms))
    telling = [reversal for reversal in reversals if twins.isdisjoint(reversal[:2])]
    if telling:
        early, late, share = max(telling, key=lambda reversal: reversal.share)
        yield (
            f"The order changes with the budget: over the first {terms.amount(share * horizon)}, "
            f"{terms.name(early)} is clearly ahead of {terms.name(late)}."
        )


def standings_in_words(rows: pd.DataFrame, pairs: pd.DataFrame, terms: Terms) -> Iterator[str]:
    """Yield who is faster, unclear and slower. The first sentence lacks its opening words."""
    faster = rows[rows["different"] & (rows["speedup"] > 1)]
    slower = rows[rows["different"] & (rows["speedup"] < 1)]
    unclear = rows[~rows["different"]]
    if faster.empty:
        yield f"no searcher is clearly faster than {terms.reference}."
    else:
        leader = faster.iloc[0]
        speedup = factor(estimate(leader, "speedup"))
        text = f"{terms.names(faster.index[:1])} is {speedup} as fast as {terms.reference}."
        if terms.test and not math.isnan(leader["test_gain"]):
            text += f" {_test_gain(leader, terms)}"
        yield text
    if len(faster) > 1:
        yield _runners_up(faster, pairs, terms)
    if len(unclear):
        most = unclear["speedup_high"].max()
        bound = f": the speed-up is at most {factor(most)}" if math.isfinite(most) else ""
        names = terms.names(unclear.index)
        yield f"For {names} there is no clear difference from {terms.that_reference}{bound}."
    if len(slower):
        verb = "is" if len(slower) == 1 else "are"
        yield f"{terms.names(slower.index)} {verb} slower than {terms.that_reference}."


def _test_gain(leader: pd.Series[Any], terms: Terms) -> str:
    gain = estimate(leader, "test_gain")
    if gain.low <= 0 <= gain.high:
        return f"By then it has no clear gain in {terms.test}: {number(gain)}."
    if gain.value < 0:
        return f"By then it does worse in {terms.test}: {number(gain)}."
    return f"By then it gains {number(gain)} in {terms.test}."


def _runners_up(faster: pd.DataFrame, pairs: pd.DataFrame, terms: Terms) -> str:
    leader, *others = faster.index
    verb = "beats" if len(others) == 1 else "beat"
    close = pairs[(pairs["sooner"] == leader) & pairs["later"].isin(others) & ~pairs["different"]]
    opening = f"{terms.names(others)} also {verb} {terms.reference if terms.rival else 'the grid'}"
    if close.empty:
        return f"{opening}, by clearly less."
    rival = close.iloc[0]
    needed = rival["seeds_to_settle"]
    advice = f" (about {rough(needed, 2)} seeds would tell)" if needed < _MOST_SEEDS_ADVISED else ""
    return f"{opening}; {terms.names([leader, rival['later']])} do not clearly differ{advice}."


def _withheld(results: Results, ranking: Ranking, terms: Terms) -> str:
    table = results.table
    if ranking.withheld == "sparse":
        mend = "Train"
        if not (table.guided or table.manifest) and table.configurations >= table.fewest_draws:
            mend = (
                "If the rows are random draws, add --sampled to see whether a model predicts them "
                "well enough for an estimate. Otherwise train"
            )
        return (
            f"No verdict on searchers: the {counted(table.configurations, 'configuration')} here "
            "cover too little of their space. A searcher would propose points that were never "
            f"trained, and the nearest row is no stand-in for those. {mend} a full grid, or a "
            "study that samples its space."
        )
    if ranking.withheld == "equal scores":
        return f"No verdict on searchers: every run has the same {terms.score}."
    if ranking.withheld == "few eligible":
        return (
            f"No verdict on searchers: that needs {FEWEST_ELIGIBLE} configurations with "
            f"{terms.limits}, and this table has {results.eligible.sum()}. Loosen the limit."
        )
    if ranking.withheld == "no baseline":
        return (
            f"No verdict against {terms.reference}: it cannot be ranked, since it crashed, could "
            "not run, or made the same trials with every seed. Choose another --baseline."
        )
    if not ranking.horizon:
        return "No verdict on searchers: every run took no time. Add --time none to count runs."
    usable = terms.limits or "a score"
    mend = "" if results.by_trials else " or fewer --workers"
    return (
        f"No verdict on searchers: after {terms.amount(ranking.horizon)}, the horizon, most "
        f"shuffled grids have not yet finished a run with {usable}. Give a larger --budget{mend}; "
        "the horizon is at most half of the table."
    )
