"""The table itself: its top, its noise, and which parameters matter."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hpsearch.analysis import statistics
from hpsearch.analysis.statistics import Flags
from hpsearch.readers import names
from hpsearch.results.results import Results
from hpsearch.table.table import at_least

_GOOD_SHARE = 0.05
_TOP = 10
_MOST_PARAMETERS_PAIRED = 20


@dataclass(frozen=True, eq=False)
class Landscape:
    varying: list[str]
    """The parameters that tell configurations apart."""
    top: pd.DataFrame
    failed: pd.DataFrame
    good: int
    """How many configurations count as good."""
    agreement: float
    """Spearman's correlation between validation and test scores."""
    sampling_error: float | None
    within_error: int
    """How many other configurations lie that near the best."""
    variance: pd.Series[float]
    """Shares by a tuple of one parameter or two; the empty tuple has the rest."""
    epochs_disagree: bool


def survey(results: Results, tolerance: float | None, val_size: int | None) -> Landscape:
    rows = configurations(results)
    eligible = rows[results.eligible]
    error = _sampling_error(results, val_size)
    tested = rows[["mean_score", "test_score"]].dropna()
    agreement = math.nan
    if len(tested) > 2 and tested.nunique().min() > 1:
        agreement = tested["mean_score"].rank().corr(tested["test_score"].rank())
    distances = (eligible["mean_score"] - results.table.best_score).abs()
    return Landscape(
        varying=varying(results, rows),
        top=eligible.nlargest(_TOP, "merit"),
        failed=results.runs[results.runs["score"].isna()].head(_TOP),
        good=int(are_good(results, eligible["mean_score"], tolerance).sum()),
        agreement=agreement,
        sampling_error=error,
        within_error=int((distances <= error).sum()) - 1 if error else 0,
        variance=_variance_shares(results, rows),
        epochs_disagree=epochs_disagree(results),
    )


def configurations(results: Results) -> pd.DataFrame:
    """Return each configuration's mean scores and seconds. `merit` counts a failure as worst."""
    runs = results.runs
    means = runs[["test_score", "train_seconds"]].groupby(runs["configuration"])
    rows = runs.drop_duplicates("configuration").set_index("configuration")
    outcomes = results.outcomes.groupby(runs["configuration"]).mean().add_prefix("outcome_")
    rows[outcomes.columns] = outcomes
    return rows.assign(
        test_score=means["test_score"].mean().where(means["test_score"].count() == means.size()),
        train_seconds=means["train_seconds"].mean(),
        merit=rows["mean_score"].fillna(results.table.worst_score) * results.sign,
    )


def candidates(results: Results, rows: pd.DataFrame) -> pd.DataFrame:
    """Return those rows, with each that breaks a limit scored as if it had failed."""
    worst = results.table.worst_score * results.sign
    return rows.assign(
        mean_score=rows["mean_score"].where(results.eligible),
        merit=rows["merit"].where(results.eligible, worst),
    )


def varying(results: Results, rows: pd.DataFrame) -> list[str]:
    """Return the parameters that take several values, or all of them if none does."""
    every = list(results.table.parameters)
    return [name for name in every if rows[f"param_{name}"].nunique(dropna=False) > 1] or every


def are_good(results: Results, scores: pd.Series[float], tolerance: float | None) -> Flags:
    """Flag the scores within `tolerance` of the best configuration, or else in the top 5%."""
    merits = results.runs["mean_score"].to_numpy()[results.first_runs[:-1]] * results.sign
    ordered = -np.sort(-merits[results.eligible])
    size = int(results.within_limits.sum())
    count = min(math.ceil(_GOOD_SHARE * size - 1e-9), len(ordered))
    threshold = ordered[count - 1] if tolerance is None else ordered[0] - tolerance
    return at_least(scores.to_numpy() * results.sign, threshold, ordered[0])


def epochs_disagree(results: Results) -> bool:
    """Tell whether runs were stopped early, on a table where it matters which epoch scores a run.

    It does where the winner changes with that, or a quarter of the top 5% does, or where 5% of
    the configurations have an epoch that beats every last one.
    """
    epochs = results.epochs
    if epochs.empty or not any(record.stops_early for record in results.metadata.searchers):
        return False
    merits = (epochs["score"] * results.sign).fillna(-np.inf).groupby(epochs["run"])
    last = merits.last().groupby(results.runs["configuration"]).mean()
    best = merits.max().groupby(results.runs["configuration"]).mean()
    top = math.ceil(_GOOD_SHARE * len(last))
    winner_changes = best[last == last.max()].max() < best.max()
    shared = last.nlargest(top).index.isin(best.nlargest(top, keep="all").index).mean()
    beaten = (best > last.max()).sum() >= top
    return bool(winner_changes or shared <= 0.75 or beaten)


def _sampling_error(results: Results, val_size: int | None) -> float | None:
    """Return half the best accuracy's 95% interval. Other scores are not binomial."""
    table = results.table
    size = val_size or (table.manifest and table.manifest.data.get("val_size"))
    if not size or not names.is_accuracy(table.score) or not 0 <= table.best_score <= 100:
        return None
    whole = 1 if table.best_score <= 1 else 100
    return whole * statistics.binomial_error(table.best_score / whole, size)


def _variance_shares(results: Results, rows: pd.DataFrame) -> pd.Series[float]:
    """Return each parameter's share, and each pair's beyond those of its two parameters."""
    table, merits = results.table, rows["merit"].to_numpy()
    # On a sparse or conditional table the parameters are entangled, and shares mean little.
    if table.holes > table.configurations / 4 or table.conditions or not np.ptp(merits):
        return pd.Series(dtype=float)
    codes = {
        name: pd.factorize(rows[f"param_{name}"], use_na_sentinel=False)[0]
        for name in varying(results, rows)
    }
    alone = {name: statistics.explained_share(merits, groups) for name, groups in codes.items()}
    shares: dict[tuple[str, ...], float] = {(name,): share for name, share in alone.items()}
    strongest = sorted(alone, key=alone.__getitem__, reverse=True)[:_MOST_PARAMETERS_PAIRED]
    for a, b in itertools.combinations(strongest, 2):
        joint = statistics.explained_share(merits, codes[a] * (codes[b].max() + 1) + codes[b])
        shares[a, b] = max(0, joint - alone[a] - alone[b])
    order = sorted(shares, key=shares.__getitem__, reverse=True)[:_TOP]
    if not table.holes:
        shares[()] = max(0, 1 - sum(shares[key] for key in order))
        order.append(())
    return pd.Series([shares[key] for key in order], pd.Index(order, tupleize_cols=False))
