"""From trials to one row for each search. Test scores come in only here, after the searches."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hpsearch.aims import are_within
from hpsearch.options import Epoch, ReplayOptions
from hpsearch.results.picks import SEARCH, choose_picks, epoch_rows, pick_merits, pick_tests
from hpsearch.table.table import Table

_CLOCKS = ["cost_seconds", "started_seconds", "elapsed_seconds"]


def run_frame(table: Table, epoch: Epoch) -> pd.DataFrame:
    """Return the table as results keep it: a row for each run, with its configuration's values."""
    runs = table.runs(epoch)
    runs["mean_score"] = table.mean_scores(epoch)[runs["configuration"]]
    runs["best"] = runs["configuration"].isin(table.best(epoch))
    if table.space.limits:
        runs["mean_within_limits"] = table.within_limits(epoch)[runs["configuration"]]
    runs = runs.join(table.parameter_frame("param_"), on="configuration")
    return runs.join(table.run_outcomes(table.outcomes, epoch).add_prefix("outcome_")).reset_index()


def add_totals(
    trials: pd.DataFrame, searches: pd.DataFrame, table: Table, rules: ReplayOptions
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the trials and the searches as users get them, with picks and totals."""
    runs = table.runs(rules.epoch)
    trials["clock"] = trials["elapsed_seconds"]
    if not table.has_times:
        trials[_CLOCKS] = np.nan
    last_epochs = table.epochs.groupby("run")["epoch"].last().to_numpy()
    trials["epochs"] = np.minimum(trials.pop("steps"), last_epochs[trials["run"]])
    _add_pick_scores(trials, table, rules.epoch)
    pruned, went_on = _cut_short(trials)
    is_best = trials["configuration"].isin(table.best(rules.epoch))
    # What the same trials would have cost, had each run to its end.
    charged = ~went_on & (~trials["repeat"] | (rules.repeats == "charged"))
    unpruned_cost = runs["train_seconds"].to_numpy()[trials["run"]] * charged

    searches = searches.set_index(SEARCH)
    counts = (
        trials.assign(
            pruned=pruned,
            best_pruned=pruned & is_best,
            saved_seconds=unpruned_cost - trials["cost_seconds"],
        )
        .groupby(SEARCH)
        .agg(
            iterations=("iteration", "size"),
            distinct=("configuration", "nunique"),
            train_seconds=("elapsed_seconds", "max"),
            cost_seconds=("cost_seconds", "sum"),
            neighbours=("neighbour", "sum"),
            pruned=("pruned", "sum"),
            best_pruned=("best_pruned", "any"),
            saved_seconds=("saved_seconds", "sum"),
        )
    )
    # A search in which no trial ended gets zeros.
    counts = counts.astype(float).reindex(searches.index, fill_value=0).astype(counts.dtypes)
    counts["saved_seconds"] = counts["saved_seconds"].where(counts["pruned"] > 0, 0).clip(lower=0)
    if not table.has_times:
        counts[["train_seconds", "cost_seconds", "saved_seconds"]] = np.nan

    picks = choose_picks(trials.assign(found_best=is_best), pick_merits(trials, table.sign), SEARCH)
    picks["found_best"] &= picks["pick_score"] == runs["score"].to_numpy()[picks["run"]]
    picks["test_score"] = pick_tests(picks, runs, table.epochs)
    picks = picks.join(runs["test_seconds"], on="run").reindex(searches.index)

    wall_seconds = counts["train_seconds"] + searches["search_seconds"]
    rows = pd.DataFrame(
        {
            "iterations": counts["iterations"],
            "distinct": counts["distinct"],
            "pick_iteration": picks["iteration"].astype("Int64"),
            "found_best": picks["found_best"].eq(True),
            "val_score": picks["pick_score"],
            "test_score": picks["test_score"],
            "train_seconds": counts["train_seconds"],
            "search_seconds": searches["search_seconds"],
            "test_seconds": picks["test_seconds"],
            "wall_seconds": wall_seconds + picks["test_seconds"].fillna(0),
            "cost_seconds": counts["cost_seconds"],
            "neighbours": counts["neighbours"],
            "pruned": counts["pruned"],
            "best_pruned": counts["best_pruned"],
            "saved_seconds": counts["saved_seconds"],
            "swaps": searches["swaps"],
            "stopped_by": searches["stopped_by"],
            "pick_epoch": picks["pick_epoch"].astype("Int64"),
            "configuration": picks["configuration"].astype("Int64"),
        }
    ).reset_index()

    values = table.parameter_frame("param_")
    trials = trials.join(values, on="configuration")
    if table.space.outcomes:
        outcomes = table.run_outcomes(table.space.outcomes, rules.epoch).add_prefix("outcome_")
        trials = trials.join(outcomes, on="run")
    leading = [*SEARCH, "iteration", *values.columns]
    return trials[[*leading, *trials.columns.drop(leading)]], rows.join(values, on="configuration")


def add_mixed_totals(
    trials: pd.DataFrame,
    searches: pd.DataFrame,
    table: Table,
    rules: ReplayOptions,
    exact: list[str],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the same for a sampled table, where a model answered all but the `exact` searchers."""

    def part(rows: pd.DataFrame, is_exact: bool) -> pd.DataFrame:
        return rows[rows["searcher"].isin(exact) == is_exact].reset_index(drop=True)

    estimated = _add_estimated_totals(part(trials, False), part(searches, False), table)
    if not exact:
        return estimated
    on_rows = part(trials, True).drop(columns=trials.filter(regex="^index_").columns)
    measured = add_totals(on_rows, part(searches, True), table, rules)
    places = {name: place for place, name in enumerate(searches["searcher"].unique())}
    trials, searches = (
        pd.concat(parts).sort_values(
            "searcher", key=lambda names: names.map(places), kind="stable", ignore_index=True
        )
        for parts in zip(measured, estimated, strict=True)
    )
    return trials, searches


def _add_estimated_totals(
    trials: pd.DataFrame, searches: pd.DataFrame, table: Table
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the trials and the searches on a model. No score was measured, so there is no pick."""
    points = trials.filter(regex="^index_")
    proposed = replace(table, space=replace(table.space, recorded=points.to_numpy(np.int64)))
    trials = trials.assign(clock=trials["elapsed_seconds"], estimated_score=trials["score"])
    trials["configuration"] = points.groupby(list(points)).ngroup()
    if not table.has_times:
        trials[_CLOCKS] = np.nan
    by_search = trials.groupby(SEARCH)
    rows = searches.set_index(SEARCH)
    rows["iterations"] = by_search.size().reindex(rows.index, fill_value=0)
    rows["distinct"] = by_search["configuration"].nunique().reindex(rows.index, fill_value=0)
    rows["train_seconds"] = by_search["elapsed_seconds"].max()
    rows["cost_seconds"] = by_search["cost_seconds"].sum(min_count=1)
    rows["wall_seconds"] = rows["train_seconds"] + rows["search_seconds"]
    parts = [
        trials[[*SEARCH, "iteration"]],
        proposed.parameter_frame("param_"),
        trials[["estimated_score", *_CLOCKS, "clock", "trials_spent", "repeat", "state"]],
        trials[["neighbour", "configuration"]],
    ]
    return pd.concat(parts, axis=1), rows.drop(columns=["processor", "chose_epochs"]).reset_index()


def _add_pick_scores(trials: pd.DataFrame, table: Table, epoch: Epoch) -> None:
    """Add the score with which each trial can be a pick, and its epoch."""
    scores = trials["score"].where(trials["state"] == "complete")
    epochs = trials["epochs"]
    if epoch == "best":
        merits = (table.epochs["score"] * table.sign).fillna(-np.inf)
        run = table.epochs["run"]
        before = merits.groupby(run).cummax().groupby(run).shift()
        # A run's first row counts as a record, so no run inherits another's.
        records = np.maximum.accumulate(np.where(merits <= before, 0, np.arange(len(merits))))
        rows = records[epoch_rows(table.epochs, trials["run"], epochs)]
        scores = pd.Series(table.epochs["score"].to_numpy()[rows], trials.index)
        epochs = pd.Series(table.epochs["epoch"].to_numpy()[rows], trials.index)
    if limits := table.space.limits:
        within = are_within(limits, table.run_outcomes(table.space.outcomes, epoch))
        trials["within_limits"] = within[trials["run"]]
        scores = scores.where(trials["within_limits"])
    trials["pick_score"] = scores
    trials["pick_epoch"] = epochs.where(scores.notna()).astype(float)


def _cut_short(trials: pd.DataFrame) -> tuple[pd.Series[bool], pd.Series[bool]]:
    """Mark the trials that were pruned or left a run unfinished, and those that resumed one."""
    pruned = trials["state"] == "pruned"
    stopped = trials["state"] == "stopped"
    went_on = pd.Series(False, trials.index)
    if stopped.any():
        new = trials.loc[~trials["repeat"], [*SEARCH, "configuration"]]
        went_on[new.index] = new.duplicated()
        pruned[new.index] |= stopped[new.index] & ~new.duplicated(keep="last")
    return pruned, went_on
