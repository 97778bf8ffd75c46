"""Rules that the replay and the analysis share: the budget, a seed's run, and a search's pick."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from hpsearch.errors import UserError
from hpsearch.space import Indices
from hpsearch.tables.table import Table

SEARCH = ["searcher", "seed"]
"""The columns that tell searches apart."""

TIME_HINT = "If a column holds them, name it with --time."

_DEFAULT_TRIALS, _MOST_TRIALS = 100, 1_000_000
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


@dataclass(frozen=True)
class Budget:
    trials: int
    seconds: float | None = None
    """Trainings, in a table without times. With it, `trials` is only a cap on cheap repeats."""
    most_free_repeats: int = 100
    """In a row. They do not move the clock, so under a time budget they could go on for ever."""


def run_met(seed: int, first: Any, end: Any) -> Any:
    """Seeds take a configuration's runs in turn, as a user would fix one training seed."""
    return first + seed % (end - first)


def period_of_seeds(first_runs: Indices) -> int:
    """After this many seeds, searches meet the same runs again."""
    return math.lcm(*np.unique(np.diff(first_runs)).tolist())


def pick_merits(trials: pd.DataFrame, sign: int) -> pd.Series[float]:
    """Higher is better. NaN for a trial that cannot be a pick."""
    return trials["pick_score"] * sign


def pick_tests(picks: pd.DataFrame, runs: pd.DataFrame, epochs: pd.DataFrame) -> pd.Series[float]:
    """Each pick has the test score of its own epoch, or none."""
    tests = pd.Series(runs["test_score"].to_numpy()[picks["run"]], picks.index)
    if (stopped := picks["state"] != "complete").any():
        starts = np.searchsorted(epochs["run"], picks["run"][stopped])
        rows = starts + picks["pick_epoch"][stopped].to_numpy(int) - 1
        tests[stopped] = epochs["test_score"].to_numpy()[rows]
    return tests


def choose_picks(trials: pd.DataFrame, merits: pd.Series[float], search: list[str]) -> pd.DataFrame:
    """Each search's best trial, the earliest on a tie. One without any merit has no row."""
    merits = merits.dropna()
    keys = [trials.loc[merits.index, column] for column in search]
    return trials.loc[merits.groupby(keys, sort=False).idxmax()].set_index(search)


def run_costs(runs: pd.DataFrame) -> pd.Series[float]:
    """On the replay's clock: a run's seconds, or 1 in a table without times."""
    return runs["train_seconds"].fillna(1)


def average_run(runs: pd.DataFrame) -> float:
    return float(run_costs(runs).groupby(runs["configuration"]).mean().mean())


def default_runs(configurations: int) -> float:
    """The default horizon, in average runs over all workers."""
    return min(_DEFAULT_TRIALS, configurations / 2)


def default_time_budget(table: Table, workers: int) -> Budget:
    """For comparisons in which some trials are shorter than others."""
    size = len(table.space.recorded)
    return _time_budget(default_runs(size) * (average_run(table.runs()) / workers), size)


def _time_budget(seconds: float, size: int) -> Budget:
    return Budget(max(1000, 10 * size), seconds)


def parse_budget(budget: int | str | None, table: Table) -> Budget:
    """Trials (50), a share of the table (25%, rounded down), or time (10h, or 50runs)."""
    size = len(table.space.recorded)
    if budget is None:
        return Budget(min(size, _DEFAULT_TRIALS))
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(%|s|m|min|h|d|runs?)?", str(budget).strip().lower())
    amount, unit = (Fraction(found[1]), found[2]) if found else (Fraction(0), None)
    if not amount or (not unit and amount.denominator != 1):
        raise UserError(
            f"--budget {budget} is not a number of trials (50), a share of the table (25%) "
            "or a time (90s, 30min, 10h, 2d, or 50runs) above 0."
        )
    if unit in _SECONDS and not table.has_times:
        raise UserError(
            f"A time budget needs training times, and {table.name} has none. {TIME_HINT} "
            "A budget such as 50runs needs none."
        )
    if unit and unit != "%":
        seconds = _SECONDS.get(unit) or average_run(table.runs())
        return _time_budget(float(amount * Fraction(seconds)), size)
    trials = max(1, int(amount * size / 100)) if unit else int(amount)
    if trials > max(_MOST_TRIALS, size):
        raise UserError(f"--budget {budget} is past the limit of {_MOST_TRIALS:,} trials.")
    return Budget(trials)
