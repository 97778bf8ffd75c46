"""Searchers that train many configurations a little, and go on with the best of them."""

import bisect
import heapq
import itertools
import math
from collections.abc import Iterator

import numpy as np

from hpsearch.errors import UserError
from hpsearch.searchers.protocol import WAIT, NextStep, Outcome, Proposal, Train
from hpsearch.space import Point, Space

type Bracket = list[tuple[int, int]]
"""For each rung, how many configurations it trains, and to which epoch."""


class _Brackets:
    """Runs its brackets in turn. Once every point is drawn, it draws the unfinished ones again."""

    chooses_epochs = True

    def __init__(self, space: Space, seed: int, brackets: list[Bracket]) -> None:
        self._losses: dict[tuple[object, int], float] = {}
        self._requests = self._schedule(space, np.random.default_rng(seed), brackets)

    def ask(self) -> NextStep | None:
        return next(self._requests, None)

    def tell(self, request: Train, outcome: Outcome) -> None:
        self._losses[request.point, request.epochs] = outcome.loss

    def _schedule(
        self, space: Space, rng: np.random.Generator, brackets: list[Bracket]
    ) -> Iterator[NextStep]:
        turns = itertools.cycle(brackets)
        unfinished = space.points
        while unfinished:
            drawn = map(unfinished.__getitem__, rng.permutation(len(unfinished)))
            finished = set[Point]()
            for first in drawn:
                bracket = next(turns)
                count, _ = bracket[0]
                points = [first, *itertools.islice(drawn, count - 1)]
                for (_, epochs), (kept, _) in itertools.pairwise(bracket):
                    yield from self._rung(points, epochs)
                    points = sorted(points, key=lambda point: self._losses[point, epochs])[:kept]
                # Nothing depends on the last rung, so the next bracket need not wait for it.
                yield from (Train(point, space.epochs) for point in points)
                finished.update(points)
            unfinished = [point for point in unfinished if point not in finished]

    def _rung(self, points: list[Point], epochs: int) -> Iterator[NextStep]:
        yield from (Train(point, epochs) for point in points if (point, epochs) not in self._losses)
        for point in points:
            while (point, epochs) not in self._losses:
                yield WAIT


class Halving(_Brackets):
    def __init__(self, space: Space, seed: int, eta: int = 3, min_epochs: int = 1) -> None:
        rungs = _rungs(space, eta, min_epochs)
        super().__init__(space, seed, [_halved(eta ** (len(rungs) - 1), rungs, eta)])


class Hyperband(_Brackets):
    def __init__(self, space: Space, seed: int, eta: int = 3, min_epochs: int = 1) -> None:
        rungs = _rungs(space, eta, min_epochs)
        brackets = [
            _halved(math.ceil(len(rungs) * eta ** (count - 1) / count), rungs[-count:], eta)
            for count in range(len(rungs), 0, -1)
        ]
        super().__init__(space, seed, brackets)


class OneEpoch(_Brackets):
    def __init__(self, space: Space, seed: int, tried: int | None = None, kept: int = 3) -> None:
        # By default, trying costs about as much as finishing.
        tried = kept * space.epochs // space.first_epoch if tried is None else tried
        if not 1 <= kept <= tried:
            raise UserError("kept must be at least 1, and tried at least as many.")
        super().__init__(space, seed, [[(tried, 1), (kept, space.epochs)]])


class _Rung:
    def __init__(self, epochs: int) -> None:
        self.epochs = epochs
        self._results: list[tuple[float, int]] = []
        """Each run's loss and turn, in order. The earlier one wins a tie."""
        self.waiting: list[tuple[tuple[float, int], Proposal]] = []
        """A heap of the runs that have not gone on."""

    def add(self, point: Proposal, loss: float) -> None:
        result = loss, len(self._results)
        bisect.insort(self._results, result)
        heapq.heappush(self.waiting, (result, point))

    def has_promotable(self, eta: int) -> bool:
        """Tell whether a waiting run is among the best 1 in `eta` so far."""
        places = len(self._results) // eta
        return bool(places and self.waiting and self.waiting[0][0] <= self._results[places - 1])


class Asha:
    """Goes on with a run as soon as it is among its rung's best, and otherwise starts a new one."""

    chooses_epochs = True

    def __init__(self, space: Space, seed: int, eta: int = 3, min_epochs: int = 1) -> None:
        self._eta = eta
        self._rungs = {epochs: _Rung(epochs) for epochs in _rungs(space, eta, min_epochs)}
        order = np.random.default_rng(seed).permutation(len(space.points))
        self._untried = map(space.points.__getitem__, order)
        self._in_flight = 0

    def ask(self) -> NextStep | None:
        if request := self._next():
            self._in_flight += 1
            return request
        return WAIT if self._in_flight else None

    def _next(self) -> Train | None:
        highest_first = list(itertools.pairwise(self._rungs.values()))[::-1]
        for rung, above in highest_first:
            if rung.has_promotable(self._eta):
                return Train(heapq.heappop(rung.waiting)[1], above.epochs)
        if (point := next(self._untried, None)) is not None:
            return Train(point, min(self._rungs))
        for rung, above in highest_first:
            if rung.waiting:
                return Train(heapq.heappop(rung.waiting)[1], above.epochs)
        return None

    def tell(self, request: Train, outcome: Outcome) -> None:
        self._in_flight -= 1
        self._rungs[request.epochs].add(request.point, outcome.loss)


def check_schedule(space: Space, eta: int, min_epochs: int) -> None:
    if eta < 2 or not 1 <= min_epochs <= space.epochs:
        raise UserError(f"eta must be 2 or more, and min_epochs from 1 to {space.epochs}.")


def _rungs(space: Space, eta: int, min_epochs: int) -> list[int]:
    """Return each rung's epoch: `eta` times the one before, rounded, up to the table's last."""
    check_schedule(space, eta, min_epochs)
    shares = (space.epochs / eta**halvings for halvings in itertools.count())
    least = max(min_epochs, space.first_epoch)
    return sorted(map(round, itertools.takewhile(lambda epochs: epochs >= least, shares)))


def _halved(count: int, rungs: list[int], eta: int) -> Bracket:
    return [(count // eta**halvings, epochs) for halvings, epochs in enumerate(rungs)]
