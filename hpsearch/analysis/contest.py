"""Measuring searches by the rank of their picks, against a shuffled grid or against each other."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from hpsearch.analysis import differences
from hpsearch.analysis.baseline import Baseline, ExpectedGrid
from hpsearch.analysis.differences import Difference
from hpsearch.analysis.statistics import Estimate
from hpsearch.analysis.trajectories import Trajectories
from hpsearch.analysis.yardstick import Yardstick
from hpsearch.results.results import Results
from hpsearch.space import Floats, Indices

type Withheld = Literal["sparse", "equal scores", "few eligible", "short horizon", "no baseline"]

FEWEST_ELIGIBLE = 5
"""The configurations within the limits that a verdict needs."""


class Contestant:
    """One searcher's searches. Where a method's `rival` is None, that is a shuffled grid."""

    def __init__(self, searcher: Trajectories, baseline: Baseline) -> None:
        self.searcher, self._baseline = searcher, baseline
        self.yardstick = Yardstick.for_seeds(baseline, searcher.seeds)
        order = searcher.budget_clock.argsort(axis=1, kind="stable")
        merits, runs = (np.take_along_axis(m, order, 1) for m in (searcher.merit, searcher.runs))
        caps = baseline.under_caps.T
        self._held = np.zeros((len(merits), merits.shape[1] + 1))
        """Each search's log rank at the start and after each trial, as a mean over the caps."""
        grids = list(self.by_training_seed())
        for cap, under in enumerate(caps):
            best = np.maximum.accumulate(np.where(under[runs], merits, -np.inf), axis=1)
            best = np.pad(best, ((0, 0), (1, 0)), constant_values=-np.inf)
            for grid, rows in grids:
                self._held[rows] += grid.log_ranks(best[rows], cap) / len(caps)
        self._changes = np.take_along_axis(searcher.budget_clock, order, 1)
        self._areas: dict[float, Floats] = {}

    def by_training_seed(self) -> Iterator[tuple[ExpectedGrid, Indices]]:
        return self._baseline.by_training_seed(self.searcher.seeds)

    def log_ranks(self, moments: Floats) -> Floats:
        """Return each search's log rank at each of these rising moments."""
        held = np.repeat(self._held[:, :1], len(moments) + 1, axis=1)
        slots = np.searchsorted(moments, self._changes)
        np.minimum.at(held, (np.arange(len(held))[:, None], slots), self._held[:, 1:])
        return np.minimum.accumulate(held[:, :-1], axis=1)

    def areas(self, horizon: float) -> Floats:
        """Return each search's mean log rank. One that has ended keeps its last rank."""
        if horizon not in self._areas:
            spans = np.diff(self._changes.clip(max=horizon), axis=1, prepend=0, append=horizon)
            self._areas[horizon] = (self._held * spans).sum(axis=1) / horizon
        return self._areas[horizon]

    def speedup(self, rival: Contestant | None, horizon: float, shift: float = 0) -> float:
        """Return the speed-up over the rival, if the lead in area were greater by `shift`."""
        if rival is None:
            return self.yardstick.speedup(float(self.areas(horizon).mean()) - shift, horizon)
        ours = self.speedup(None, horizon, shift / 2)
        theirs = rival.speedup(None, horizon, -shift / 2)
        return 1.0 if ours == theirs else ours / theirs

    def lead(self, rival: Contestant | None, horizon: float) -> Difference:
        """Test by how much the areas are lower than the rival's."""
        leads = self.leads_over_grid(horizon)
        if rival is None:
            return differences.from_zero(leads, self.yardstick.deviation(horizon))
        theirs = rival.leads_over_grid(horizon)
        return differences.between(leads, theirs, self.is_paired_with(rival))

    def is_paired_with(self, rival: Contestant) -> bool:
        return np.array_equal(self.searcher.seeds, rival.searcher.seeds)

    def interval(self, rival: Contestant | None, horizon: float) -> Estimate:
        """Return the speed-up, with an interval that holds 1 unless the test of `lead` passes."""
        speedup, lead = self.speedup(rival, horizon), self.lead(rival, horizon)
        if math.isnan(lead.margin):
            return Estimate(speedup)
        if rival:
            low, high = (self.speedup(rival, horizon, side * lead.margin) for side in (-1, 1))
            return Estimate(speedup, low, high)
        areas = self.areas(horizon)
        scatter = differences.from_zero(areas).margin

        def beyond_scatter(longer: float) -> float:
            """Return how much more a grid's seeds would scatter, were it that much faster."""
            of_grid = differences.known_margin(self.yardstick.deviation(longer), len(areas))
            return max(of_grid - scatter, 0)

        mean = float(areas.mean())
        low = self.yardstick.speedup(mean + scatter, horizon, lambda h: -beyond_scatter(h))
        high = self.yardstick.speedup(mean - scatter, horizon, beyond_scatter)
        return Estimate(speedup, min(low, speedup), max(high, speedup))

    def log_error(self, rival: Contestant | None, horizon: float) -> float:
        """Return the standard error of the log speed-up, on the side that faces 1."""
        lead = self.lead(rival, horizon)
        error = lead.error
        if math.isnan(error):  # One seed shows no scatter, so a shuffled grid's stands in.
            error = math.sqrt(2) * self.yardstick.deviation(horizon)
        nearer = self.speedup(rival, horizon, -math.copysign(error, lead.gap))
        logs = finite_logs(np.array([self.speedup(rival, horizon), nearer]))
        return float(np.ptp(logs))

    def leads_over_grid(self, horizon: float) -> Floats:
        return self.yardstick.area(horizon) - self.areas(horizon)


def finite_logs(speedups: Floats) -> Floats:
    # A best configuration that costs nothing can make a speed-up infinite.
    return np.asarray(np.log(speedups.clip(1e-9, 1e9)))


class Contest:
    """The searchers on one table, and what they are judged against."""

    def __init__(
        self,
        results: Results,
        trajectories: dict[str, Trajectories],
        status: pd.DataFrame,
        rival_name: str | None,
    ) -> None:
        """`status` is from `diagnose`. Without a `rival_name`, the rival is a shuffled grid."""
        self.results, self.horizon, self.rival_name = results, results.horizon, rival_name
        self.trajectories = trajectories
        self.baseline = Baseline(results)
        # What is left of a searcher that crashed is no fair sample of it.
        self._sound = list(status.index[status["crashed"] == 0])
        self._ranked = [name for name in self._sound if not status["fixed_order"][name]]

    @cached_property
    def withheld(self) -> Withheld | None:
        """Why there is no verdict."""
        if self.results.table.sparse and not self.results.metadata.exact:
            return "sparse"
        if self.results.runs["score"].nunique(dropna=False) == 1:
            return "equal scores"
        if self.results.metadata.limits and self.results.eligible.sum() < FEWEST_ELIGIBLE:
            return "few eligible"
        if not self.is_long_enough(self.horizon):
            return "short horizon"
        if self.rival_name and self.rival_name not in self._ranked:
            return "no baseline"
        return None

    def is_long_enough(self, horizon: float) -> bool:
        """Tell whether most shuffled grids have a pick by then."""
        grids = self.baseline.grids
        return bool(horizon and np.mean([grid.share_with_pick(horizon) for grid in grids]) >= 0.5)

    @cached_property
    def measured(self) -> dict[str, Contestant]:
        """The searchers that get a speed-up."""
        if self.withheld:
            return {}
        return {name: Contestant(self.trajectories[name], self.baseline) for name in self._sound}

    @property
    def ranked(self) -> dict[str, Contestant]:
        """Those of them whose seeds differ, and so allow intervals and tests."""
        return {name: self.measured[name] for name in self._ranked if name in self.measured}

    @property
    def rival(self) -> Contestant | None:
        return self.measured.get(self.rival_name or "")
