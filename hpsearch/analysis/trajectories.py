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
    clock: Floats
    """When each trial ended, in seconds or else in trainings. Infinite after the search's end."""
    sign: int

    @staticmethod
    def by_searcher(results: Results) -> dict[str, Trajectories]:
        """Return those of each searcher that finished a search, in the order that was given."""
        trials = results.trials
        return {
            str(name): Trajectories.of(searches, trials[trials["searcher"] == name], results.sign)
            for name, searches in results.searches.groupby("searcher", sort=False)
        }

    @staticmethod
    def of(searches: pd.DataFrame, trials: pd.DataFrame, sign: int) -> Trajectories:
        shape = len(searches), max(1, searches["iterations"].max())
        cells = np.searchsorted(searches["seed"], trials["seed"]), trials["iteration"] - 1

        def matrix(values: pd.Series[Any], fill: float) -> NDArray[Any]:
            filled = np.full(shape, fill)
            filled[cells] = values
            return filled

        merit = matrix(pick_merits(trials, sign).fillna(-np.inf), -np.inf)
        return Trajectories(searches, trials, merit, matrix(trials["clock"], np.inf), sign)

    @property
    def seeds(self) -> Indices:
        return self.searches["seed"].to_numpy()

    def first_arrival(self, wanted_trials: Flags) -> tuple[Floats, Floats]:
        """Return the iteration and time of each search's first wanted trial; inf for never."""
        hits = self.trials.loc[wanted_trials, ["seed", "iteration", "clock"]]
        firsts = hits.astype({"iteration": float}).groupby("seed").min()
        firsts = firsts.reindex(self.seeds, fill_value=np.inf)
        return firsts["iteration"].to_numpy(), firsts["clock"].to_numpy()

    def picks(self, iteration: float = np.inf, time: float = np.inf) -> pd.DataFrame:
        """Return the trial that each search would pick by then. One without any has no row."""
        trials = self.trials
        known = (trials["iteration"] <= iteration) & at_least(time, trials["clock"])
        return choose_picks(trials, pick_merits(trials, self.sign)[known], ["seed"])

    def merit_by_time(self, times: Floats) -> Floats:
        """Return each search's best merit at each of the rising `times`."""
        best = np.full((len(self.merit), len(times) + 1), -np.inf)
        slots = np.searchsorted(times, self.clock)
        np.maximum.at(best, (np.arange(len(best))[:, None], slots), self.merit)
        return np.maximum.accumulate(best[:, :-1], axis=1)
