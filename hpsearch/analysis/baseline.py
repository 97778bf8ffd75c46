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
from hpsearch.results.picks import period_of_seeds, run_met
from hpsearch.results.results import Results
from hpsearch.space import Floats, Indices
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


class ExpectedGrid:
    """What a shuffled grid can be expected to do on the runs of one training seed."""

    def __init__(self, runs: pd.DataFrame, sign: int, workers: int, draws: int) -> None:
        self.runs, self._workers, self._draws = runs, workers, draws
        self._size = len(runs)
        self._costs = runs["cost"].to_numpy(float)
        self._mean_cost = self._costs.mean()
        self._merits = (runs["score"] * sign).fillna(-np.inf).to_numpy()
        self._sorted_merits = np.sort(self._merits)
        self._simulations: dict[int, _Simulation] = {}

    def log_ranks(self, merits: Floats) -> Floats:
        """Return the logarithm of each merit's rank in the table. Having no pick ranks last."""
        ranks = self._size + 1 - np.searchsorted(self._sorted_merits, merits, "right")
        return np.log(np.where(merits > -np.inf, ranks.clip(max=self._size), self._size))

    def expected_log_ranks(self, times: Floats) -> Floats:
        simulation = self._covering(times.max())
        done = simulation.times.searchsorted(times, "right")
        return math.log(self._size) - simulation.fallen[done]

    def area(self, horizon: float) -> float:
        """Return the mean of the expected log rank up to the horizon."""
        simulation = self._covering(horizon)
        done = simulation.times.searchsorted(horizon)
        gain = simulation.fallen[done] - simulation.moments[done] / horizon
        return math.log(self._size) - float(gain)

    def picks(self, time: float) -> tuple[pd.DataFrame, float]:
        """Return the runs that many shuffles have picked by then, and the share that has a pick."""
        simulation = self._covering(time)
        known = simulation.improvements[at_least(time, simulation.improvements["time"])]
        picked = known.drop_duplicates("shuffle", keep="last")["configuration"].to_numpy()
        return self.runs[["score", "test_score"]].iloc[picked], len(picked) / simulation.shuffles

    def _covering(self, time: float) -> _Simulation:
        """Return the shortest simulation that reaches `time`, so no figure depends on another."""
        length = _SHORTEST * self._workers
        while length < self._size and time >= length / self._workers * self._mean_cost:
            length *= 4
        length = min(length, self._size)
        if length not in self._simulations:
            self._simulations[length] = self._simulate(length)
        return self._simulations[length]

    def _simulate(self, length: int) -> _Simulation:
        """Simulate for as long as `length` average runs take, or to the end if that is all runs."""
        size, levels = self._size, self.log_ranks(self._merits)
        # Each permutation starts several shuffles, so all configurations come equally often.
        permutations = math.ceil(min(self._draws, _MOST_SHUFFLES * length) / size)
        orders = np.tile(np.arange(size, dtype=np.int32), (permutations, 1))
        orders = np.random.default_rng(0).permuted(orders, axis=1)
        drawn = orders[:, : size - size % length].reshape(-1, length)

        even_times = (np.arange(length) // self._workers + 1) * self._mean_cost
        exact = -statistics.expected_maximum(-levels, length, replace=False)
        error = exact - np.minimum.accumulate(levels[drawn], axis=1).mean(axis=0)

        until = math.inf if length == size else even_times[-1]
        improvements = self._improvements(orders, length, until)
        before = self.log_ranks(improvements.pop("before").to_numpy())
        falls = before - levels[improvements["configuration"]]
        times = np.concatenate([improvements["time"], even_times])
        falls = np.concatenate([falls / len(drawn), -np.diff(error, prepend=0)])
        order = times.argsort()
        fallen = np.append(0, falls[order].cumsum())
        moments = np.append(0, (falls * times)[order].cumsum())
        return _Simulation(times[order], fallen, moments, len(drawn), improvements)

    def _improvements(self, orders: Any, length: int, until: float) -> pd.DataFrame:
        """Return each new pick of each shuffle, with the merit that the shuffle had `before`.

        All shuffles advance together, a finished run at a time. One that reaches the end of its
        permutation wraps around.
        """
        size, workers = self._size, min(self._workers, self._size)
        per_order = size // length
        shuffles = np.arange(len(orders) * per_order)
        rows, starts = shuffles // per_order, shuffles % per_order * length
        running = orders[rows[:, None], starts[:, None] + np.arange(workers)]
        ends = self._costs[running]
        best = np.full(len(shuffles), -np.inf)
        steps = []
        for upcoming in range(workers, size + workers):
            cells = np.arange(len(ends)) * workers + (ends.argmin(axis=1) if workers > 1 else 0)
            times, finished = ends.take(cells), running.take(cells)
            new = np.flatnonzero(self._merits[finished] > best)
            steps.append((shuffles[new], times[new], finished[new], best[new]))
            best[new] = self._merits[finished[new]]
            started = orders[rows, (starts + upcoming) % size]
            running.put(cells, started)
            ends.put(cells, times + self._costs[started] if upcoming < size else np.inf)
            going = (times <= until) & (best < self._sorted_merits[-1])
            if going.mean() < 0.8:
                shuffles, rows, starts = shuffles[going], rows[going], starts[going]
                running, ends, best = running[going], ends[going], best[going]
                if not len(shuffles):
                    break
        names = ("shuffle", "time", "configuration", "before")
        columns = map(np.concatenate, zip(*steps, strict=True))
        return pd.DataFrame(dict(zip(names, columns, strict=True)))


class Baseline:
    """A shuffled grid for each training seed, and their mean."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._grids: dict[int, ExpectedGrid] = {}
        self._firsts = results.first_runs
        self.period = period_of_seeds(self._firsts)
        self._count = min(self.period, _MOST_TRAINING_SEEDS)
        variance = results.costs.var(ddof=0) / (results.costs.mean() or 1) ** 2
        draws = np.clip(_DRAWS_PER_VARIANCE * variance, _FEWEST_DRAWS, _MOST_DRAWS)
        self._draws = int(draws / self._count)

    def met_by(self, seed: int) -> ExpectedGrid:
        """Return the grid on the runs that a search with this seed meets."""
        turn, results = seed % self.period, self._results
        if turn not in self._grids:
            runs = results.runs[["score", "test_score"]].assign(cost=results.costs)
            met = runs.iloc[run_met(turn, self._firsts[:-1], self._firsts[1:])]
            self._grids[turn] = ExpectedGrid(met, results.sign, results.rules.workers, self._draws)
        return self._grids[turn]

    @property
    def grids(self) -> list[ExpectedGrid]:
        return [self.met_by(seed) for seed in range(self._count)]

    def by_training_seed(self, seeds: Indices) -> Iterator[tuple[ExpectedGrid, Indices]]:
        """Yield each grid that these seeds meet, with the positions of the seeds that meet it."""
        turns = pd.Series([seed % self.period for seed in seeds.tolist()])
        for turn, positions in turns.groupby(turns).indices.items():
            yield self.met_by(int(str(turn))), np.asarray(positions)


def mean_area(grids: list[ExpectedGrid], horizon: float) -> float:
    return sum(grid.area(horizon) for grid in grids) / len(grids)


def speedup(grids: list[ExpectedGrid], area: float, horizon: float) -> float:
    """Return how many horizons these shuffled grids need to reach so low an area."""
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
    """Return random search's exact expected best at each trial. A failure counts as worst."""
    firsts, sign, trials = results.first_runs, results.sign, results.most_trials
    merits = (results.runs["score"].fillna(results.table.worst_score) * sign).to_numpy()
    period = period_of_seeds(firsts)
    turns = np.bincount([seed % period for seed in range(results.searches["seed"].max() + 1)])
    by_turn = [merits[run_met(turn, firsts[:-1], firsts[1:])] for turn in range(len(turns))]
    expected = pd.DataFrame({"iteration": np.arange(1, trials + 1)})
    for name, replace in statistics.WAYS_TO_DRAW.items():
        curves = [statistics.expected_maximum(met, trials, replace) for met in by_turn]
        expected[name] = sign * np.average(curves, axis=0, weights=turns)
    return expected
