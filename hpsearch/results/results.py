"""What a replay leaves behind. A report is made from this alone."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpsearch.aims import outcomes_named
from hpsearch.errors import unknown
from hpsearch.options import ReplayOptions
from hpsearch.results.costs import average_run
from hpsearch.results.metadata import Metadata
from hpsearch.results.picks import pick_tests
from hpsearch.space import Indices
from hpsearch.table.description import Description

# The columns that lose their type beside an estimate's rows, which lack them.
_EXACT_TRIALS = {"run": "int64", "epochs": "int64"}
_EXACT_SEARCHES = {
    "found_best": "bool",
    "best_pruned": "bool",
    "pruned": "int64",
    "neighbours": "int64",
}


@dataclass(frozen=True, eq=False)
class Results:
    metadata: Metadata
    runs: pd.DataFrame
    """The table, one row for each run."""
    epochs: pd.DataFrame
    """The scores of each run at each epoch. Empty for a table without epochs."""
    trials: pd.DataFrame
    searches: pd.DataFrame
    modelled: pd.DataFrame = field(default_factory=pd.DataFrame)
    """For an estimate: a large random draw from the model, with a run for each refit."""

    @property
    def table(self) -> Description:
        return self.metadata.table

    @property
    def rules(self) -> ReplayOptions:
        return self.metadata.rules

    @property
    def sign(self) -> int:
        return self.table.sign

    @cached_property
    def estimated(self) -> bool:
        """Whether a model answered some of the searches."""
        exact = self.searches["searcher"].isin(self.metadata.exact)
        return bool(self.metadata.model and not exact.all())

    @property
    def timed(self) -> bool:
        return self.table.time is not None

    @property
    def by_trials(self) -> bool:
        """Whether the budget, and so the speed-up's clock, is in trials and not in time."""
        return not self.metadata.budget.seconds

    @property
    def budget_clock(self) -> str:
        """The column of `trials` that says when each ended, on that clock."""
        return "trials_spent" if self.by_trials else "clock"

    @cached_property
    def first_runs(self) -> Indices:
        """Where each configuration's runs start, and where the last one's end."""
        return np.searchsorted(self.runs["configuration"], range(self.table.configurations + 1))

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """Each run's values of the outcomes that the limits and the trade-off name."""
        names = outcomes_named(self.metadata.limits, self.metadata.trade_off)
        return self.runs[[f"outcome_{name}" for name in names]].set_axis(names, axis=1)

    @cached_property
    def within_limits(self) -> NDArray[np.bool_]:
        """Whether each configuration's mean outcomes are within any limits."""
        if not self.metadata.limits:
            return np.ones(self.table.configurations, bool)
        return self.runs["mean_within_limits"].to_numpy()[self.first_runs[:-1]]

    @cached_property
    def eligible(self) -> NDArray[np.bool_]:
        """Whether each configuration is within them and has a score."""
        scored = self.runs["mean_score"].notna().to_numpy()[self.first_runs[:-1]]
        return np.asarray(scored & self.within_limits)

    @cached_property
    def horizon(self) -> float:
        """How far searchers are compared. Past half the table, a grid wins anyway."""
        if self.by_trials:
            return min(self.metadata.budget.trials, self.table.configurations / 2)
        return self.usual_time

    @cached_property
    def usual_time(self) -> float:
        """The time that a shuffled grid takes to the horizon."""
        budget = self.metadata.budget
        run = average_run(self.runs) / self.rules.workers
        return min(budget.seconds or budget.trials * run, self.table.configurations / 2 * run)

    @property
    def searches_with_budget(self) -> pd.DataFrame:
        """The searches without a grid's, which can be far longer, unless there are no others."""
        grids = [record.name for record in self.metadata.searchers if record.entry.fixed_order]
        others = self.searches[~self.searches["searcher"].isin(grids)]
        return others if len(others) else self.searches

    @property
    def most_trials(self) -> int:
        return max(1, int(self.searches_with_budget["iterations"].max()))

    def test_scores(self, picks: pd.DataFrame) -> pd.Series[float]:
        epochs = self.epochs
        if self.metadata.earlier_rules:
            # Before format 3, a pick's epoch counted its run's rows, whatever their numbers.
            epochs = epochs.assign(epoch=epochs.groupby("run").cumcount() + 1)
        return pick_tests(picks, self.runs, epochs)

    def mean_scores(self, trials: pd.DataFrame) -> pd.Series[float]:
        """Return the mean score of each trial's configuration, less what it lost by stopping."""
        mean = self.runs["mean_score"].to_numpy()[trials["run"]]
        whole_run = self.runs["score"].to_numpy()[trials["run"]]
        return (trials["pick_score"] - whole_run) + mean

    def as_modelled(self) -> Results:
        """Return the estimates with the model's draw as their table, and refits as its seeds."""
        trials, searches = (
            rows[~rows["searcher"].isin(self.metadata.exact)].reset_index(drop=True)
            for rows in (self.trials, self.searches)
        )
        size = int(self.modelled["configuration"].max()) + 1
        full = {"configurations": size, "runs": len(self.modelled), "holes": 0, "test": None}
        table = self.table.model_copy(update=full | {"read_as": None, "manifest": None})
        return Results(
            self.metadata.model_copy(update={"table": table}),
            self.modelled.assign(test_score=np.nan),
            self.epochs[:0],
            # No run has a test score, so any will do for a pick's.
            trials.assign(pick_score=trials["estimated_score"], run=0),
            searches,
        )

    def only(self, searchers: Collection[str]) -> Results:
        """Return the results of the named searchers alone. At least one must have searches."""
        trials = self.trials[self.trials["searcher"].isin(searchers)].reset_index(drop=True)
        searches = self.searches[self.searches["searcher"].isin(searchers)].reset_index(drop=True)
        if searches.empty:
            raise unknown("saved searcher", min(searchers), self.searches["searcher"].unique())
        records = [record for record in self.metadata.searchers if record.name in searchers]
        errors = [error for error in self.metadata.errors if error.searcher in searchers]
        refused = {name: why for name, why in self.metadata.refused.items() if name in searchers}
        changes = {"searchers": records, "errors": errors, "refused": refused}
        metadata = self.metadata.model_copy(update=changes)
        part = replace(self, metadata=metadata, trials=trials, searches=searches)
        if self.estimated and not part.estimated:
            trials = trials.drop(columns="estimated_score").astype(_EXACT_TRIALS)
            return replace(part, trials=trials, searches=searches.astype(_EXACT_SEARCHES))
        return part
