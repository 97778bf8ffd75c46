"""One searcher's searches as matrices: a row for each seed, a column for each iteration."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpsearch.analysis.statistics import Flags
from hpsearch.results.picks import choose_picks, pick_merits
from hpsearch.results.results import Results
from hpsearch.space import Floats, Indices
from hpsearch.table.table import at_least


@dataclass(frozen=True, eq=False)
class Trajectories:
    searches: pd.DataFrame
    trials: pd.DataFrame
    merit: Floats
    """The score, negated where lower is better; -inf for a trial that cannot be a pick."""
    runs: Indices
    clock: Floats
    """When each trial ended, in seconds or else in trainings. Infinite after the search's end."""
    trials_spent: Floats
    """The same on the clock of trials."""
    budget_clock: Floats
    """Whichever of the two the budget is in."""
    sign: int

    @staticmethod
    def by_searcher(results: Results) -> dict[str, Trajectories]:
        """Return those of each searcher that finished a search, in the order that was given."""
        trials = results.trials
        return {
            str(name): Trajectories.of(searches, trials[trials["searcher"] == name], results)
            for name, searches in results.searches.groupby("searcher", sort=False)
        }

    @staticmethod
    def of(searches: pd.DataFrame, trials: pd.DataFrame, results: Results) -> Trajectories:
        shape = len(searches), max(1, searches["iterations"].max())
        cells = np.searchsorted(searches["seed"], trials["seed"]), trials["iteration"] - 1

        def matrix(values: pd.Series[Any], fill: float) -> NDArray[Any]:
            filled = np.full(shape, fill)
            filled[cells] = values
            return filled

        merit = matrix(pick_merits(trials, results.sign).fillna(-np.inf), -np.inf)
        clock, spent = matrix(trials["clock"], np.inf), matrix(trials["trials_spent"], np.inf)
        budget_clock = spent if results.by_trials else clock
        runs = matrix(trials["run"], 0)
        return Trajectories(searches, trials, merit, runs, clock, spent, budget_clock, results.sign)

    @property
    def seeds(self) -> Indices:
        return self.searches["seed"].to_numpy()

    def first_arrival(self, wanted_trials: Flags) -> tuple[Floats, Floats]:
        """Return the iteration and time of each search's first wanted trial; inf for never."""
        hits = self.trials.loc[wanted_trials, ["seed", "iteration", "clock"]]
        firsts = hits.astype({"iteration": float}).groupby("seed").min()
        firsts = firsts.reindex(self.seeds, fill_value=np.inf)
        return firsts["iteration"].to_numpy(), firsts["clock"].to_numpy()

    def picks(self, until: float = np.inf, clock: str = "clock") -> pd.DataFrame:
        """Return the trial that each search would pick by then. One without any has no row."""
        trials = self.trials
        known = at_least(until, trials[clock])
        return choose_picks(trials, pick_merits(trials, self.sign)[known], ["seed"])

    def best_merits(self, clock: Floats, times: Floats) -> Floats:
        """Return each search's best merit at each of the rising `times` on one of its clocks."""
        best = np.full((len(self.merit), len(times) + 1), -np.inf)
        slots = np.searchsorted(times, clock)
        np.maximum.at(best, (np.arange(len(best))[:, None], slots), self.merit)
        return np.maximum.accumulate(best[:, :-1], axis=1)
