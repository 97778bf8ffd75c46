"""Trying a searcher twice with one seed, on made-up scores, to see whether it repeats itself."""

import random
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from hpsearch.searchers.protocol import Effort, Outcome, Proposal
from hpsearch.space import Space

NOT_REPEATABLE = (
    "its optimizer makes other trials each time that a seed is replayed, so nobody could check "
    "the result. Choose another."
)


def repeats_itself(build: Callable[[], Any], space: Space, effort: Effort) -> bool:
    """Tell whether two searches make the same proposals. It seeds the global random states."""
    return _proposals(build, space, effort) == _proposals(build, space, effort)


def _proposals(build: Callable[[], Any], space: Space, effort: Effort) -> list[Proposal]:
    random.seed(0)
    np.random.seed(0)
    searcher = build()
    proposals = []
    in_flight = deque[Proposal]()
    for _ in range(effort.trials):
        proposals.append(searcher.ask())
        in_flight.append(proposals[-1])
        if len(in_flight) == effort.workers:
            point = in_flight.popleft()
            loss = float(np.sin(np.dot(point, np.sqrt(np.arange(len(point)) + 2))))
            metrics = dict.fromkeys(space.outcomes, float(sum(point)))
            searcher.tell(point, Outcome(loss, loss, 1.0, "complete", metrics))
    return proposals
