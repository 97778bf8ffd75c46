"""A live search's pick, by a replay's rules. Test scores come in only here, after the search."""

import math
from dataclasses import replace

import pandas as pd

from hpsearch.errors import UserError
from hpsearch.live.answering import LiveAnswers
from hpsearch.options import ReplayOptions
from hpsearch.readers.build import build_table
from hpsearch.readers.roles.declared import declared_roles
from hpsearch.replay.aimed_table import with_aims
from hpsearch.replay.totals import add_totals
from hpsearch.results.aiming import pareto_front
from hpsearch.results.picks import SEARCH
from hpsearch.table.table import Table

NO_SCORE = (
    "No run ended with a score within the budget. "
    "Give a larger --budget, check any --score, or if runs have failed, mend the cause."
)


def table_of(trials: pd.DataFrame, answers: LiveAnswers, rules: ReplayOptions) -> Table:
    """Return a table of the runs that the trials met, with each one's number as its seed."""
    if not answers.roles or not (trials["state"] == "complete").any():
        raise UserError(NO_SCORE)
    choices, runs = answers.choices, trials["run"].unique().tolist()
    frame = pd.concat({run: answers.curves[run].frame for run in runs}, names=["seed", None])
    frame = frame.reset_index("seed").reset_index(drop=True)
    values = {run: choices.space.values(choices.points[run]) for run in runs}
    for name in choices.names:
        frame[name] = pd.Series([values[run].get(name) for run in frame["seed"]], dtype=object)
    frame = frame[[*choices.names, *frame.columns.drop(choices.names)]]
    # A run that was stopped before it gave an outcome may be past its limit.
    outcomes = frame.reindex(columns=answers.space.outcomes).groupby(frame["seed"])
    frame.loc[outcomes.transform("last").isna().any(axis=1), answers.roles.score] = math.nan
    roles = declared_roles(frame, choices.names, answers.roles.options, params_by_flag=False)
    if roles.score != answers.roles.score:
        raise UserError(
            f"The search went by {answers.roles.score}, since its first run gave no {roles.score}. "
            "Choose with --score; the finished runs are kept."
        )
    roles = replace(roles, outcomes=[name for name in answers.roles.outcomes if name in frame])
    return with_aims(build_table("this tuning", frame, roles, parse=False), rules)


def with_totals(
    trials: pd.DataFrame, table: Table, rules: ReplayOptions
) -> tuple[pd.DataFrame, pd.Series]:
    """Return the trials as users get them, and the search's row with its pick."""
    numbers = ["configuration", "run"]
    in_table = table.runs().reset_index().set_index("seed").loc[trials["run"], numbers]
    search = trials[SEARCH].head(1).assign(search_seconds=0.0, swaps=0, stopped_by="")
    renumbered = trials.assign(**in_table.reset_index(drop=True))
    frame, searches = add_totals(renumbered, search, table, rules)
    if searches["pick_iteration"].isna().all():
        limits = " and ".join(map(str, table.space.limits))
        raise UserError(f"No finished run meets {limits}. Loosen that, or give a larger --budget.")
    return frame.assign(**trials[numbers]), searches.iloc[0]


def front_of(trials: pd.DataFrame, table: Table, rules: ReplayOptions) -> pd.DataFrame | None:
    """Return the finished runs that no other beats in both the score and the trade-off."""
    if not (trade_off := table.space.trade_off):
        return None
    finished = trials[trials["state"] == "complete"]
    outcome = finished[f"outcome_{trade_off.name}"]
    merits = finished["pick_score"].to_numpy() * table.sign
    front = finished.iloc[pareto_front(merits, trade_off.loss(outcome.to_numpy()))]
    columns = {name: front[f"param_{name}"] for name in table.params}
    columns |= {trade_off.name: outcome[front.index], table.legend.score: front["score"]}
    if table.legend.test:
        tests = table.runs(rules.epoch).set_index("seed")["test_score"]
        columns[table.legend.test] = front["configuration"].map(tests)
    return pd.DataFrame(columns).reset_index(drop=True)
