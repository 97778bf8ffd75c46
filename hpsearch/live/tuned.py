"""What a tuning has found, and how it is shown."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import pandas as pd

from hpsearch.table.legend import Legend
from hpsearch.tasks.task import Params


@dataclass(frozen=True, repr=False)
class Tuned:
    """What `tune` has found: the `best` parameters, their `score`, and all `trials`."""

    best: Params
    score: float
    """The validation score of `best`. As the best of many, it is somewhat too good."""
    test_score: float | None
    trials: pd.DataFrame
    """With the columns of a replay's trials."""
    front: pd.DataFrame | None
    """For a trade-off, the runs that no other beats in both respects."""
    train_seconds: float
    """The recorded time of all that the trials trained, now or before, on all workers."""
    wall_seconds: float
    """How long this search took."""
    trained: int
    """How many runs it added to the cache."""
    folder: Path
    legend: Legend

    def __repr__(self) -> str:
        scores = f"{self.legend.score} {self.score:.6g}"
        if self.test_score is not None:
            scores += f", {self.legend.test} {self.test_score:.6g}"
        states = self.trials["state"].value_counts().drop("complete", errors="ignore")
        counts = "".join(f", {count:,} {state}" for state, count in states.items())
        lines = [
            f"Best:    {spelt(self.best)}",
            f"Scores:  {scores}",
            f"Trials:  {len(self.trials):,}{counts}; new runs in {self.folder}: {self.trained:,}",
            f"Time:    {_duration(self.train_seconds)} of training, cached runs included; "
            f"this search took {_duration(self.wall_seconds)}",
        ]
        if self.front is not None:
            lines = ["The Pareto front:", self.front.to_string(index=False, na_rep="-"), "", *lines]
        return "\n".join(lines)


def spelt(params: Params) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in params.items())


def _duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 100 else str(timedelta(seconds=round(seconds)))
