"""What a searcher hears of limits and of a trade-off."""

import math
from dataclasses import replace
from typing import Any

from hpsearch.aims import TradeOff
from hpsearch.searchers.protocol import Outcome, Proposal, Searcher, Train
from hpsearch.space import Space


def excesses(space: Space, request: Proposal | Train, outcome: Outcome) -> list[float]:
    """Return how far a trial is past each limit, or 0 where that is not yet known."""
    stopped = isinstance(request, Train) and request.epochs < space.epochs
    unfinished = stopped or outcome.state == "pruned"
    known = []
    for limit in space.limits:
        excess = limit.excess(outcome.metrics[limit.name])
        known.append(0 if math.isnan(excess) or (unfinished and limit.improves) else excess)
    return known


class Losses:
    """A trial's objectives, for a library that minimizes several."""

    def __init__(self, trade_off: TradeOff | None) -> None:
        self._trade_off = trade_off
        self._worst: float | None = None

    def of(self, outcome: Outcome) -> float | list[float]:
        """Return the loss, or with a trade-off both."""
        if self._trade_off is None:
            return outcome.loss
        return [outcome.loss, self.second(outcome)]

    def second(self, outcome: Outcome) -> float:
        """Return the trade-off's loss. Where the run gave no value, it is the worst so far."""
        assert self._trade_off
        loss: float = self._trade_off.loss(outcome.metrics[self._trade_off.name])
        if math.isnan(loss):
            return self._worst or 0.0
        self._worst = loss if self._worst is None else max(self._worst, loss)
        return loss


class Penalized:
    """Tells a searcher that knows no limits the worst score so far, for a run that breaks one."""

    def __init__(self, searcher: Searcher, space: Space) -> None:
        self._searcher, self._space = searcher, space
        self._worst: Outcome | None = None

    def __getattr__(self, name: str) -> Any:
        """Show the searcher's `Abilities`, and its `should_prune`."""
        return getattr(self._searcher, name)

    def ask(self) -> Any:
        return self._searcher.ask()

    def tell(self, point: Proposal | Train, outcome: Outcome) -> None:
        if self._worst is None or outcome.loss > self._worst.loss:
            self._worst = outcome
        if max(excesses(self._space, point, outcome)) > 0:
            outcome = replace(outcome, score=self._worst.score, loss=self._worst.loss)
        self._searcher.tell(point, outcome)
