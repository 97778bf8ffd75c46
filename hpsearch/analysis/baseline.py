"""What a shuffled grid can be expected to do: the yardstick of every speed-up.

With runs of equal cost, its expected rank is known exactly. Real costs are added by simulating the
same shuffles with both, and taking the difference, which has far less noise than either alone.
"""

import math
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from hpsearch.analysis import statistics
from hpsearch.analysis.caps import under_caps
from hpsearch.analysis.statistics import Flags
from hpsearch.results.costs import run_costs
from hpsearch.results.picks import period_of_seeds, run_met
from hpsearch.results.results import Results
from hpsearch.space import Floats, Indices
from hpsearch.table.table import at_least

# Over all shuffles of a simulation. Its error goes with the costs' spread over the root of this.
_DRAWS_PER_VARIANCE, _FEWEST_DRAWS, _MOST_DRAWS = 600_000, 1_000_000, 16_000_000
_SHORTEST, _MOST_SHUFFLES = 16, 100_000
_MOST_TRAINING_SEEDS = 30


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
    """The shuffle, time, configuration and `fall` of each run that is a cap's best, in order."""

    @cached_property
    def picks(self) -> pd.DataFrame:
        """The improvements under the loosest cap."""
        return self.improvements[self.improvements["is_pick"]]

    @cached_property
    def first_picks(self) -> Floats:
        """When each shuffle has its first pick, in order."""
        return np.sort(self.picks.drop_duplicates("shuffle")["time"].to_numpy())

    @cached_property
    def powers(self) -> tuple[Floats, Floats]:
        """The times of all falls, and by then the means over shuffles of f, m, ff, fm and mm.

        A shuffle's area at the horizon h is its start - (f - m / h), where f is the sum of its
        falls and m that of each fall times its time.
        """
        shuffles, times = self.improvements["shuffle"], self.improvements["time"]
        falls = self.improvements["fall"]
        steps = pd.DataFrame({"f": falls, "m": falls * times})
        after = steps.groupby(shuffles).cumsum().to_numpy()

        def powers_of(sums: Floats) -> Floats:
            f, m = sums.T
            return np.column_stack([f, m, f * f, f * m, m * m])

        order = times.to_numpy().argsort()
        changes = (powers_of(after) - powers_of(after - steps.to_numpy()))[order]
        means = np.vstack([np.zeros(5), changes.cumsum(axis=0)]) / self.shuffles
        return times.to_numpy()[order], means


@lru_cache(maxsize=1)
def _permutations(count: int, size: int) -> Any:
    """Return a row for each permutation. Most simulations of a table ask for the same ones."""
    orders = np.tile(np.arange(size, dtype=np.int32), (count, 1))
    return np.random.default_rng(0).permuted(orders, axis=1)


class ExpectedGrid:
    """What a shuffled grid can be expected to do on the runs of one training seed.

    A search has a log rank under each cap, and what counts is their mean.
    """

    def __init__(
        self, runs: pd.DataFrame, under_caps: Flags, sign: int, workers: int, draws: int
    ) -> None:
        self.runs, self._workers, self._draws = runs, workers, draws
        self._size = len(runs)
        self._costs = runs["cost"].to_numpy(float)
        self._mean_cost = self._costs.mean()
        merits = (runs["score"] * sign).fillna(-np.inf).to_numpy()
        self._merits = np.where(under_caps, merits[:, None], -np.inf)
        self._sorted_merits = [np.sort(merits[under]) for under in under_caps.T]
        by_cap = [self.log_ranks(merits, cap) for cap, merits in enumerate(self._merits.T)]
        self._levels = np.column_stack(by_cap)
        """Each run's log rank under each cap."""
        no_pick = np.array([-np.inf])
        self._first_levels = np.hstack([self.log_ranks(no_pick, cap) for cap in range(len(by_cap))])
        self.start = float(self._first_levels.mean())
        """The log rank before any pick."""
        self._simulations: dict[int, _Simulation] = {}

    def log_ranks(self, merits: Floats, cap: int) -> Floats:
        """Return the logarithm of each merit's rank under a cap. Having no pick ranks last."""
        ordered = self._sorted_merits[cap]
        last = max(len(ordered), 1)
        ranks = len(ordered) + 1 - np.searchsorted(ordered, merits, "right")
        return np.log(np.where(merits > -np.inf, ranks.clip(max=last), last))

    def expected_log_ranks(self, times: Floats) -> Floats:
        simulation = self._covering(times.max())
        done = simulation.times.searchsorted(times, "right")
        return self.start - simulation.fallen[done]

    def area(self, horizon: float) -> float:
        """Return the mean of the expected log rank up to the horizon."""
        simulation = self._covering(horizon)
        done = simulation.times.searchsorted(horizon)
        gain = simulation.fallen[done] - simulation.moments[done] / horizon
        return self.start - float(gain)

    def variance(self, horizon: float) -> float:
        """Return the variance of one shuffle's area."""
        times, means = self._covering(horizon).powers
        f, m, ff, fm, mm = means[times.searchsorted(horizon)].tolist()
        return float(max(ff - 2 * fm / horizon + mm / horizon**2 - (f - m / horizon) ** 2, 0))

    def share_with_pick(self, time: float) -> float:
        simulation = self._covering(time)
        return int(at_least(time, simulation.first_picks).sum()) / simulation.shuffles

    def picks(self, time: float) -> pd.DataFrame:
        """Return the scores of the runs that many shuffles have picked by then."""
        return self.runs[["score", "test_score"]].iloc[self._picked(time)]

    def merit_held(self, time: float, chance: float) -> float:
        """Return the best merit that a shuffle has reached by then with at least this chance."""
        falling = np.sort(self._merits[self._picked(time), -1])[::-1]
        needed = math.ceil(chance * self._covering(time).shuffles)
        if needed > len(falling):  # So many shuffles have no pick that any will do.
            return -sys.float_info.max
        return float(falling[needed - 1])

    def _picked(self, time: float) -> Indices:
        picks = self._covering(time).picks
        known = picks[at_least(time, picks["time"])]
        return known.drop_duplicates("shuffle", keep="last")["configuration"].to_numpy()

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
        size = self._size
        # Each permutation starts several shuffles, so all configurations come equally often.
        orders = _permutations(math.ceil(min(self._draws, _MOST_SHUFFLES * length) / size), size)
        drawn = orders[:, : size - size % length].reshape(-1, length)

        even_times = (np.arange(length) // self._workers + 1) * self._mean_cost
        errors = []
        for levels in self._levels.T:
            exact = -statistics.expected_maximum(-levels, length, replace=False)
            errors.append(exact - np.minimum.accumulate(levels[drawn], axis=1).mean(axis=0))
        error = np.mean(errors, axis=0)

        until = math.inf if length == size else even_times[-1]
        improvements = self._improvements(orders, length, until)
        times = np.concatenate([improvements["time"], even_times])
        falls = np.concatenate([improvements["fall"] / len(drawn), -np.diff(error, prepend=0)])
        order = times.argsort()
        fallen = np.append(0, falls[order].cumsum())
        moments = np.append(0, (falls * times)[order].cumsum())
        return _Simulation(times[order], fallen, moments, len(drawn), improvements)

    def _improvements(self, orders: Any, length: int, until: float) -> pd.DataFrame:
        """Return each run that is the best of its shuffle so far under some cap.

        All shuffles advance together, a finished run at a time. One that reaches the end of its
        permutation wraps around.
        """
        size, workers = self._size, min(self._workers, self._size)
        per_order = size // length
        shuffles = np.arange(len(orders) * per_order)
        rows, starts = shuffles // per_order, shuffles % per_order * length
        running = orders[rows[:, None], starts[:, None] + np.arange(workers)]
        ends = self._costs[running]
        best = np.full((len(shuffles), len(self._sorted_merits)), -np.inf)
        levels = np.tile(self._first_levels, (len(shuffles), 1))
        top = self._merits.max(axis=0)
        steps = []
        for upcoming in range(workers, size + workers):
            cells = np.arange(len(ends)) * workers + (ends.argmin(axis=1) if workers > 1 else 0)
            times, finished = ends.take(cells), running.take(cells)
            new = np.flatnonzero((self._merits.take(finished, axis=0) > best).any(axis=1))
            better, improved = finished[new], shuffles[new]
            is_pick = self._merits[better, -1] > best[new, -1]
            best[new] = np.maximum(best[new], self._merits[better])
            falls = (levels[improved] - self._levels[better]).clip(min=0)
            levels[improved] = np.minimum(levels[improved], self._levels[better])
            steps.append((improved, times[new], better, falls.mean(axis=1), is_pick))
            started = orders.take(rows * size + (starts + upcoming) % size)
            running.put(cells, started)
            ends.put(cells, times + self._costs[started] if upcoming < size else np.inf)
            going = (times <= until) & (best < top).any(axis=1)
            if going.mean() < 0.8:
                shuffles, rows, starts = shuffles[going], rows[going], starts[going]
                running, ends, best = running[going], ends[going], best[going]
                if not len(shuffles):
                    break
        names = ("shuffle", "time", "configuration", "fall", "is_pick")
        columns = map(np.concatenate, zip(*steps, strict=True))
        return pd.DataFrame(dict(zip(names, columns, strict=True)))


class Baseline:
    """A shuffled grid for each training seed, and their mean."""

    def __init__(self, results: Results) -> None:
        self._sign = results.sign
        self._grids: dict[int, ExpectedGrid] = {}
        self._firsts = results.first_runs
        self.under_caps = under_caps(results)
        self.period = period_of_seeds(self._firsts)
        self.most_grids = min(self.period, _MOST_TRAINING_SEEDS)
        # By trials, all runs cost the same and come one after another.
        costs = pd.Series(1.0, results.runs.index) if results.by_trials else run_costs(results.runs)
        self._runs = results.runs[["score", "test_score"]].assign(cost=costs)
        self._workers = 1 if results.by_trials else results.rules.workers
        variance = costs.var(ddof=0) / (costs.mean() or 1) ** 2
        draws = np.clip(_DRAWS_PER_VARIANCE * variance, _FEWEST_DRAWS, _MOST_DRAWS)
        self._draws = int(draws / self.most_grids)

    def met_by(self, seed: int) -> ExpectedGrid:
        """Return the grid on the runs that a search with this seed meets."""
        turn = seed % self.period
        if turn not in self._grids:
            met = run_met(turn, self._firsts[:-1], self._firsts[1:])
            self._grids[turn] = ExpectedGrid(
                self._runs.iloc[met], self.under_caps[met], self._sign, self._workers, self._draws
            )
        return self._grids[turn]

    @property
    def grids(self) -> list[ExpectedGrid]:
        return [self.met_by(seed) for seed in range(self.most_grids)]

    def by_training_seed(self, seeds: Indices) -> Iterator[tuple[ExpectedGrid, Indices]]:
        """Yield each grid that these seeds meet, with the positions of the seeds that meet it."""
        turns = pd.Series([seed % self.period for seed in seeds.tolist()])
        for turn, positions in turns.groupby(turns).indices.items():
            yield self.met_by(int(str(turn))), np.asarray(positions)


def expected_best(results: Results) -> pd.DataFrame:
    """Return random search's exact expected best at each trial. What is no pick counts as worst."""
    firsts, sign, trials = results.first_runs, results.sign, results.most_trials
    scores = results.runs["score"].where(under_caps(results)[:, -1])
    merits = (scores.fillna(results.table.worst_score) * sign).to_numpy()
    period = period_of_seeds(firsts)
    turns = Counter(seed % period for seed in results.searches["seed"].unique().tolist())
    by_turn = [merits[run_met(turn, firsts[:-1], firsts[1:])] for turn in turns]
    expected = pd.DataFrame({"iteration": np.arange(1, trials + 1)})
    for name, replace in statistics.WAYS_TO_DRAW.items():
        curves = [statistics.expected_maximum(met, trials, replace) for met in by_turn]
        expected[name] = sign * np.average(curves, axis=0, weights=list(turns.values()))
    return expected
