"""Searchers that ignore the scores. They draw from recorded configurations only."""

from collections.abc import Iterable, Iterator

import numpy as np

from hpsearch.searchers.protocol import Outcome, Proposal
from hpsearch.space import Point, Space


class _FixedOrder:
    def __init__(self, space: Space, rows: Iterable[int]) -> None:
        self._order = map(space.points.__getitem__, rows)

    def ask(self) -> Point | None:
        return next(self._order, None)

    def tell(self, point: Proposal, outcome: Outcome) -> None:
        """Results do not change the order."""


class SortedGrid(_FixedOrder):
    def __init__(self, space: Space, seed: int) -> None:
        super().__init__(space, range(len(space.recorded)))


class ShuffledGrid(_FixedOrder):
    def __init__(self, space: Space, seed: int) -> None:
        super().__init__(space, np.random.default_rng(seed).permutation(len(space.recorded)))


class Random(_FixedOrder):
    def __init__(self, space: Space, seed: int) -> None:
        rng = np.random.default_rng(seed)

        def draws() -> Iterator[int]:
            while True:
                yield from rng.integers(len(space.recorded), size=128).tolist()

        super().__init__(space, draws())
