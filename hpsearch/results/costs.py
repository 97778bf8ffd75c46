"""What a run costs on the replay's clock, and the budget that pays for it."""

from dataclasses import dataclass

import pandas as pd

DEFAULT_TRIALS = 100


@dataclass(frozen=True)
class Budget:
    trials: int
    seconds: float | None = None
    """In a table without times, a run counts as 1. If set, `trials` is only a cap on repeats."""
    most_free_repeats: int = 100
    """In a row. They do not move the clock, so under a time budget they could go on for ever."""


def run_costs(runs: pd.DataFrame) -> pd.Series[float]:
    """Return each run's cost on the replay's clock: its seconds, or 1 in a table without times."""
    return runs["train_seconds"].fillna(1)


def average_run(runs: pd.DataFrame) -> float:
    return float(run_costs(runs).groupby(runs["configuration"]).mean().mean())


def default_runs(configurations: int) -> float:
    """Return the default horizon, in average runs over all workers."""
    return min(DEFAULT_TRIALS, configurations / 2)
