"""What a run costs on the replay's clock, and the budget that pays for it."""

import math
from dataclasses import dataclass

lazy import pandas as pd


@dataclass(frozen=True)
class Budget:
    trials: int
    """A repeat counts as one, and a part of a run as its share. With `seconds`, only a cap."""
    seconds: float | None = None
    """In a table without times, a run counts as 1."""
    runs: float | None = None
    """How many average runs all the workers can train in that time."""
    free_repeats: float | None = None
    """The cap on them in all. They do not move the clock, but each may cost a model's fit."""
    most_free_repeats: int = 100
    """The cap on them in a row."""

    @property
    def expected_trials(self) -> int:
        return min(self.trials, math.ceil(self.runs)) if self.runs else self.trials


def run_costs(runs: pd.DataFrame) -> pd.Series[float]:
    """Return each run's cost on the replay's clock: its seconds, or 1 in a table without times."""
    return runs["train_seconds"].fillna(1)


def average_run(runs: pd.DataFrame) -> float:
    return float(run_costs(runs).groupby(runs["configuration"]).mean().mean())
