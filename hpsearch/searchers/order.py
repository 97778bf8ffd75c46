"""Putting text and None in a new order for each seed, so that no name decides a search."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from hpsearch.searchers.protocol import (
    WAIT,
    NextStep,
    Outcome,
    Pending,
    Proposal,
    Searcher,
    Train,
)
from hpsearch.space import Orders, Parameter, Space, all_numbers

# A searcher draws from the bare seed, and the order must tell nothing about those draws.
_STREAM = int.from_bytes(b"text")


def in_drawn_order(
    build: Callable[[Space], Searcher], space: Space, seed: int, needs_order: bool
) -> Searcher:
    """Build a searcher on the space in this seed's order. It proposes points of `space` itself."""
    orders = drawn_orders(space, seed, needs_order)
    if not orders:
        return build(space)
    searcher = build(space.reordered(orders))
    if not isinstance(searcher, Searcher):
        return searcher  # The caller refuses it for what it lacks.
    return _Reordered(searcher, orders)


def drawn_orders(space: Space, seed: int, needs_order: bool) -> Orders:
    """Draw an order for each parameter that has none of its own, if the searcher will use one."""
    orders = {}
    for position, parameter in enumerate(space.parameters):
        if not (parameter.ordered or needs_order):
            continue
        blocks = _blocks(parameter)
        if len(blocks) > 1:
            rng = np.random.default_rng([seed, _STREAM, position])
            shuffled = rng.permutation(len(blocks))
            orders[position] = [index for block in shuffled for index in blocks[block]]
    return orders


def _blocks(parameter: Parameter) -> list[list[int]]:
    """Return the indices that move together: the numbers, false and true, or one other value."""
    numbers, truths, others = [], [], []
    for index, value in enumerate(parameter.values):
        if all_numbers([value]):
            numbers.append(index)
        elif isinstance(value, bool):
            truths.append(index)
        else:
            others.append([index])
    return [block for block in (numbers, truths, *others) if block]


class _Reordered:
    """Stands between the replay and a searcher that was built on a reordered space."""

    def __init__(self, searcher: Searcher, orders: Orders) -> None:
        self._searcher: Any = searcher
        self._sorted_index = {place: dict(enumerate(order)) for place, order in orders.items()}
        self._requests: Pending[Proposal | Train] = Pending()

    def __getattr__(self, name: str) -> Any:
        """Show the searcher's `Abilities`."""
        return getattr(self._searcher, name)

    def ask(self) -> NextStep | None:
        request: NextStep | None = self._searcher.ask()
        if request is None or request is WAIT:
            return request
        if isinstance(request, Train):
            translated = replace(request, point=self._translated(request.point))
            return self._requests.add(translated, request)
        return self._requests.add(self._translated(request), request)

    def _translated(self, point: Proposal) -> Proposal:
        translated = list(point)
        for position, index in enumerate(point):
            # What is no index stays, for the replay to ignore if inactive, or else to refuse.
            if position in self._sorted_index:
                translated[position] = self._sorted_index[position].get(index, index)
        return translated

    def should_prune(self, point: Proposal | Train, epoch: int, score: float) -> bool:
        return bool(self._searcher.should_prune(self._requests.get(point), epoch, score))

    def tell(self, point: Proposal | Train, outcome: Outcome) -> None:
        self._searcher.tell(self._requests.pop(point), outcome)
