"""Which run a search meets, and which trial it picks. The replay and the analysis agree on both."""

import math
from typing import Any

import numpy as np
lazy import pandas as pd

from hpsearch.space import Indices

SEARCH = ["searcher", "seed"]
"""The columns that tell searches apart."""


def run_met(seed: int, first: Any, end: Any) -> Any:
    """Return the run that a seed meets. Seeds take turns, as a user would fix one training seed."""
    return first + seed % (end - first)


def period_of_seeds(first_runs: Indices) -> int:
    """Return the number of seeds after which searches meet the same runs again."""
    return math.lcm(*np.unique(np.diff(first_runs)).tolist())


def pick_merits(trials: pd.DataFrame, sign: int) -> pd.Series[float]:
    """Return the scores, signed so that higher is better. A trial that cannot be a pick has NaN."""
    return trials["pick_score"] * sign


def epoch_rows(epochs: pd.DataFrame, runs: pd.Series[int], numbers: pd.Series[Any]) -> Indices:
    """Return the rows of `epochs` that hold these runs' epochs of these numbers."""
    stride = epochs["epoch"].max() + 1
    keys = epochs["run"] * stride + epochs["epoch"]
    rows: Indices = np.searchsorted(keys, runs * stride + numbers.astype(int))
    return rows


def pick_tests(picks: pd.DataFrame, runs: pd.DataFrame, epochs: pd.DataFrame) -> pd.Series[float]:
    """Return the test score of each pick's own epoch, or NaN if that epoch has none."""
    tests = pd.Series(runs["test_score"].to_numpy()[picks["run"]], picks.index)
    stopped = picks["state"] != "complete"
    if stopped.any():
        rows = epoch_rows(epochs, picks["run"][stopped], picks["pick_epoch"][stopped])
        tests[stopped] = epochs["test_score"].to_numpy()[rows]
    return tests


def choose_picks(trials: pd.DataFrame, merits: pd.Series[float], search: list[str]) -> pd.DataFrame:
    """Return each search's best trial, the earliest on a tie. One with no merit has no row."""
    merits = merits.dropna()
    keys = [trials.loc[merits.index, column] for column in search]
    return trials.loc[merits.groupby(keys, sort=False).idxmax()].set_index(search)
