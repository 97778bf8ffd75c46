"""Timing rivals in alternation, so that a change in the machine's speed hits all alike."""

import time
from collections.abc import Callable, Iterable
from typing import Any


def alternate(
    rounds: Iterable[int], **rivals: Callable[[int], Any]
) -> tuple[dict[str, float], dict[str, list[Any]]]:
    """Each rival's mean seconds for a round, and what it returned in each."""
    seconds, returned = dict.fromkeys(rivals, 0.0), {name: [] for name in rivals}
    for number in rounds:
        for name, work in rivals.items():
            started = time.perf_counter()
            returned[name].append(work(number))
            seconds[name] += time.perf_counter() - started
    return {name: total / len(returned[name]) for name, total in seconds.items()}, returned
