"""A live search's pick, by a replay's rules. Test scores come in only here, after the search."""

from dataclasses import replace

import pandas as pd

from hpsearch.errors import UserError
from hpsearch.live.answering import LiveAnswers
from hpsearch.options import ReplayOptions
from hpsearch.readers.build import build_table
from hpsearch.readers.roles.declared import declared_roles
from hpsearch.replay.totals import add_totals
from hpsearch.results.picks import SEARCH
from hpsearch.table.table import Table

NO_SCORE = (
    "No run ended with a score within the budget. "
    "Give a larger --budget, or if runs have failed, mend the cause."
)


def table_of(trials: pd.DataFrame, answers: LiveAnswers) -> Table:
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
    reading = replace(answers.roles.options, score=answers.roles.score)
    roles = declared_roles(frame, choices.names, reading, params_by_flag=False)
    return build_table("this tuning", frame, roles, parse=False)


def with_totals(
    trials: pd.DataFrame, table: Table, rules: ReplayOptions
) -> tuple[pd.DataFrame, pd.Series]:
    """Return the trials as users get them, and the search's row with its pick."""
    numbers = ["configuration", "run"]
    in_table = table.runs().reset_index().set_index("seed").loc[trials["run"], numbers]
    search = trials[SEARCH].head(1).assign(search_seconds=0.0, swaps=0, stopped_by="")
    renumbered = trials.assign(**in_table.reset_index(drop=True))
    frame, searches = add_totals(renumbered, search, table, rules)
    return frame.assign(**trials[numbers]), searches.iloc[0]
