"""From a searcher's mean area to its speed-up: how long a shuffled grid needs to do as well."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from hpsearch.analysis.baseline import Baseline, ExpectedGrid
from hpsearch.space import Indices

_WIDEST_SPEEDUP = 2.0**30
_HALVINGS = 30


@dataclass(frozen=True)
class Yardstick:
    """What a shuffled grid would do with some seeds, which may meet different training seeds."""

    weights: dict[ExpectedGrid, float]

    @staticmethod
    def for_seeds(baseline: Baseline, seeds: Indices) -> Yardstick:
        met = list(baseline.by_training_seed(seeds))[: baseline.most_grids]
        total = sum(len(positions) for _, positions in met)
        return Yardstick({grid: len(positions) / total for grid, positions in met})

    def area(self, horizon: float) -> float:
        return sum(weight * grid.area(horizon) for grid, weight in self.weights.items())

    def deviation(self, horizon: float) -> float:
        """Return the standard deviation of one shuffle's area."""
        return math.sqrt(sum(w * grid.variance(horizon) for grid, w in self.weights.items()))

    def speedup(
        self, area: float, horizon: float, leeway: Callable[[float], float] | None = None
    ) -> float:
        """Return how many horizons the grid needs to reach so low an area.

        For a bound of an interval, `leeway` gives what to add to the grid's area at each horizon.
        """
        start = sum(weight * grid.start for grid, weight in self.weights.items())
        area = min(area, start) - 1e-12
        if area <= 0:
            return math.inf

        def too_short(factor: float) -> bool:
            longer = factor * horizon
            return self.area(longer) + (leeway(longer) if leeway else 0) >= area

        # Starting at 1 keeps a bound on that side of it which the test has found.
        low = high = 1.0
        while not too_short(low) and low > 1 / _WIDEST_SPEEDUP:
            low, high = low / 2, low
        while too_short(high):
            if high > _WIDEST_SPEEDUP:
                return math.inf
            low, high = high, 2 * high
        for _ in range(_HALVINGS):
            middle = math.sqrt(low * high)
            low, high = (middle, high) if too_short(middle) else (low, middle)
        return high
