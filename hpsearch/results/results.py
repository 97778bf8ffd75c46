"""What a replay leaves behind. A report is made from this alone."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from hpsearch.errors import unknown
from hpsearch.options import ReplayOptions
from hpsearch.results.costs import average_run, run_costs
from hpsearch.results.metadata import Metadata
from hpsearch.results.picks import pick_tests
from hpsearch.space import Indices
from hpsearch.table.description import Description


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

    @property
    def timed(self) -> bool:
        return self.table.time is not None

    @property
    def costs(self) -> pd.Series[float]:
        return run_costs(self.runs)

    @cached_property
    def first_runs(self) -> Indices:
        """Where each configuration's runs start, and where the last one's end."""
        return np.searchsorted(self.runs["configuration"], range(self.table.configurations + 1))

    @cached_property
    def horizon(self) -> float:
        """The time up to which searchers are compared. Past half the table, a grid wins anyway."""
        budget, run = self.metadata.budget, average_run(self.runs) / self.rules.workers
        return min(budget.seconds or budget.trials * run, self.table.configurations / 2 * run)

    @property
    def searches_with_budget(self) -> pd.DataFrame:
        """Without those of a grid, which can be far longer, unless there are no others."""
        grids = [each.name for each in self.metadata.searchers if each.entry.fixed_order]
        others = self.searches[~self.searches["searcher"].isin(grids)]
        return others if len(others) else self.searches

    @property
    def most_trials(self) -> int:
        return max(1, int(self.searches_with_budget["iterations"].max()))

    def test_scores(self, picks: pd.DataFrame) -> pd.Series[float]:
        return pick_tests(picks, self.runs, self.epochs)

    def mean_scores(self, trials: pd.DataFrame) -> pd.Series[float]:
        """The mean of each one's configuration, less what stopping cost it against its own run."""
        mean, whole = (self.runs[c].to_numpy()[trials["run"]] for c in ("mean_score", "score"))
        return (trials["pick_score"] - whole) + mean

    def as_modelled(self) -> Results:
        """An estimate as if the model's draw were the table, and its refits the training seeds."""
        size = int(self.modelled["configuration"].max()) + 1
        full = {"configurations": size, "runs": len(self.modelled), "holes": 0, "test": None}
        table = self.table.model_copy(update=full | {"read_as": None, "manifest": None})
        scores = self.trials["estimated_score"]
        return Results(
            self.metadata.model_copy(update={"table": table}),
            self.modelled.assign(test_score=np.nan),
            self.epochs[:0],
            # No run has a test score, so any will do for a pick's.
            self.trials.assign(pick_score=scores, run=0),
            self.searches,
        )

    def only(self, searchers: Collection[str]) -> Results:
        """Those of these searchers that it has."""
        kept = [each for each in self.metadata.searchers if each.name in searchers]
        if not self.searches["searcher"].isin(searchers).any():
            raise unknown("saved searcher", min(searchers), self.searches["searcher"].unique())
        errors = [each for each in self.metadata.errors if each.searcher in searchers]
        refused = {name: why for name, why in self.metadata.refused.items() if name in searchers}
        changes = {"searchers": kept, "errors": errors, "refused": refused}
        trials, searches = (
            frame[frame["searcher"].isin(searchers)].reset_index(drop=True)
            for frame in (self.trials, self.searches)
        )
        metadata = self.metadata.model_copy(update=changes)
        return replace(self, metadata=metadata, trials=trials, searches=searches)
