"""What a shuffled grid can be expected to do: the yardstick of every speed-up.

With runs of equal cost, its expected rank is known exactly. Real costs are added by simulating the
same shuffles with both, and taking the difference, which has far less noise than either alone.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hpsearch.analysis import statistics
from hpsearch.analysis.statistics import Floats
from hpsearch.results.picks import period_of_seeds, run_met
from hpsearch.results.results import Results
from hpsearch.space import Indices
from hpsearch.table.table import at_least

# Over all shuffles of a simulation. Its error goes with the costs' spread over the root of this.
_DRAWS_PER_VARIANCE, _FEWEST_DRAWS, _MOST_DRAWS = 600_000, 1_000_000, 16_000_000
_SHORTEST, _MOST_SHUFFLES = 16, 100_000
_MOST_TRAINING_SEEDS = 30
_WIDEST_SPEEDUP = 2.0**30


@dataclass(frozen=True, eq=False)
class _Simulation:
    times: Floats
    """When the expected log rank falls, in order."""
    fallen: Floats
    """By how much it has fallen before each of those times, and after the last."""
    moments: Floats
    """The same sums, with each fall multiplied by its time."""
    shuffles: int
    improvements: pd.DataFrame
    """The shuffle, time and configuration of each new pick."""


class ShuffledGrid:
    """On the runs that searches with one seed meet."""

    def __init__(self, runs: pd.DataFrame, sign: int, workers: int, draws: int) -> None:
        self.runs, self._workers, self._draws = runs, workers, draws
        self._costs = runs["cost"].to_numpy(float)
        self._merits = (runs["score"] * sign).fillna(-np.inf).to_numpy()
        self._average = self._costs.mean()
        self._sorted, self._size = np.sort(self._merits), len(runs)
        self._simulations: dict[int, _Simulation] = {}

    def log_ranks(self, merits: Floats) -> Floats:
        """One more than the configurations that are better; without a pick, all of them."""
        ranks = self._size + 1 - np.searchsorted(self._sorted, merits, "right")
        return np.log(np.where(merits > -np.inf, ranks.clip(max=self._size), self._size))

    def expected_log_ranks(self, times: Floats) -> Floats:
        simulation = self._covering(times.max())
        return (
            math.log(self._size) - simulation.fallen[simulation.times.searchsorted(times, "right")]
        )

    def area(self, horizon: float) -> float:
        simulation = self._covering(horizon)
        done = simulation.times.searchsorted(horizon)
        gain = simulation.fallen[done] - simulation.moments[done] / horizon
        return math.log(self._size) - float(gain)

    def picks(self, time: float) -> tuple[pd.DataFrame, float]:
        """The runs that many shuffles have picked by then, and the share that has a pick."""
        simulation = self._covering(time)
        known = simulation.improvements[at_least(time, simulation.improvements["time"])]
        picked = known.drop_duplicates("shuffle", keep="last")["configuration"].to_numpy()
        return self.runs[["score", "test_score"]].iloc[picked], len(picked) / simulation.shuffles

    def _covering(self, time: float) -> _Simulation:
        """The shortest simulation that reaches this far, so that no figure depends on another."""
        length = _SHORTEST * self._workers
        while length < self._size and time >= length / self._workers * self._average:
            length *= 4
        if (length := min(length, self._size)) not in self._simulations:
            self._simulations[length] = self._simulate(length)
        return self._simulations[length]

    def _simulate(self, length: int) -> _Simulation:
        """For as long as this many average runs take, or to the end if that is all of them."""
        size, levels = self._size, self.log_ranks(self._merits)
        # Each permutation starts several shuffles, so all configurations come equally often.
        orders = np.tile(
            np.arange(size, dtype=np.int32),
            (math.ceil(min(self._draws, _MOST_SHUFFLES * length) / size), 1),
        )
        orders = np.random.default_rng(0).permuted(orders, axis=1)
        drawn = orders[:, : size - size % length].reshape(-1, length)

        even_times = (np.arange(length) // self._workers + 1) * self._average
        exact = -statistics.expected_maximum(-levels, length, replace=False)
        error = exact - np.minimum.accumulate(levels[drawn], axis=1).mean(axis=0)

        until = math.inf if length == size else even_times[-1]
        found = pd.DataFrame(self._improvements(orders, length, until))
        falls = self.log_ranks(found.pop("before").to_numpy()) - levels[found["configuration"]]
        times = np.concatenate([found["time"], even_times])
        falls = np.concatenate([falls / len(drawn), -np.diff(error, prepend=0)])
        order = times.argsort()
        sums = (np.append(0, each[order].cumsum()) for each in (falls, falls * times))
        return _Simulation(times[order], next(sums), next(sums), len(drawn), found)

    def _improvements(self, orders: Any, length: int, until: float) -> dict[str, Any]:
        """Every shuffle at once, a finished run at a time. One that needs more wraps around."""
        size, workers = self._size, min(self._workers, self._size)
        shuffles = np.arange(len(orders) * (size // length))
        rows, starts = shuffles // (size // length), shuffles % (size // length) * length
        running = orders[rows[:, None], starts[:, None] + np.arange(workers)]
        ends, best, found = self._costs[running], np.full(len(shuffles), -np.inf), []
        for upcoming in range(workers, size + workers):
            cells = np.arange(len(ends)) * workers + (ends.argmin(axis=1) if workers > 1 else 0)
            times, finished = ends.take(cells), running.take(cells)
            new = np.flatnonzero(self._merits[finished] > best)
            found.append((shuffles[new], times[new], finished[new], best[new]))
            best[new] = self._merits[finished[new]]
            running.put(cells, drawn := orders[rows, (starts + upcoming) % size])
            ends.put(cells, times + self._costs[drawn] if upcoming < size else np.inf)
            going = (times <= until) & (best < self._sorted[-1])
            if going.mean() < 0.8:
                shuffles, rows, starts, running, ends, best = (
                    each[going] for each in (shuffles, rows, starts, running, ends, best)
                )
                if not len(shuffles):
                    break
        columns = map(np.concatenate, zip(*found, strict=True))
        return dict(zip(("shuffle", "time", "configuration", "before"), columns, strict=True))


class Baseline:
    """A shuffled grid for each training seed, and their mean."""

    def __init__(self, results: Results) -> None:
        self._results, self._grids = results, dict[int, ShuffledGrid]()
        self._firsts = results.first_runs
        self.period = period_of_seeds(self._firsts)
        self._count = min(self.period, _MOST_TRAINING_SEEDS)
        variance = results.costs.var(ddof=0) / (results.costs.mean() or 1) ** 2
        draws = np.clip(_DRAWS_PER_VARIANCE * variance, _FEWEST_DRAWS, _MOST_DRAWS)
        self._draws = int(draws / self._count)

    def met_by(self, seed: int) -> ShuffledGrid:
        if (seed := seed % self.period) not in self._grids:
            results = self._results
            runs = results.runs[["score", "test_score"]].assign(cost=results.costs)
            met = runs.iloc[run_met(seed, self._firsts[:-1], self._firsts[1:])]
            self._grids[seed] = ShuffledGrid(met, results.sign, results.rules.workers, self._draws)
        return self._grids[seed]

    @property
    def grids(self) -> list[ShuffledGrid]:
        return [self.met_by(seed) for seed in range(self._count)]

    def by_training_seed(self, seeds: Indices) -> Iterator[tuple[ShuffledGrid, Indices]]:
        """Each grid that these seeds meet, with their positions."""
        turns = pd.Series([seed % self.period for seed in seeds.tolist()])
        for turn, positions in turns.groupby(turns).indices.items():
            yield self.met_by(int(str(turn))), np.asarray(positions)


def mean_area(grids: list[ShuffledGrid], horizon: float) -> float:
    return sum(grid.area(horizon) for grid in grids) / len(grids)


def speedup(grids: list[ShuffledGrid], area: float, horizon: float) -> float:
    """How many horizons these shuffled grids need for so low an area."""
    if math.isnan(area):
        return math.nan
    area = min(area, math.log(len(grids[0].runs))) - 1e-12

    def too_short(factor: float) -> bool:
        return mean_area(grids, factor * horizon) >= area

    low, high = 0.5, 1.0
    while not too_short(low) and low > 1 / _WIDEST_SPEEDUP:
        low, high = low / 2, low
    while too_short(high):
        if high > _WIDEST_SPEEDUP or area <= 0:
            return math.inf
        low, high = high, 2 * high
    for _ in range(30):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if too_short(middle) else (low, middle)
    return high


def expected_best(results: Results) -> pd.DataFrame:
    """Random search's exact expected best at each trial. A failure counts as the worst score."""
    worst, firsts, sign = results.table.worst_score, results.first_runs, results.sign
    merits, trials = (results.runs["score"].fillna(worst) * sign).to_numpy(), results.most_trials
    seeds = range(results.searches["seed"].max() + 1)
    period = period_of_seeds(firsts)
    turns = np.bincount([seed % period for seed in seeds])
    met = [merits[run_met(seed, firsts[:-1], firsts[1:])] for seed in range(len(turns))]
    curves = {
        name: [statistics.expected_maximum(each, trials, replace) for each in met]
        for name, replace in (("with_replacement", True), ("without_replacement", False))
    }
    means = {name: sign * np.average(each, axis=0, weights=turns) for name, each in curves.items()}
    return pd.DataFrame({"iteration": np.arange(1, trials + 1)} | means)
