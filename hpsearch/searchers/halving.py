"""Searchers that train many configurations a little, and go on with the best of them."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from hpsearch.errors import UserError
from hpsearch.searchers.protocol import WAIT, NextStep, Outcome, Train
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
