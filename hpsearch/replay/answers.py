"""What the search loop asks of its two sources of answers: a table, and live training."""

from typing import NamedTuple, Protocol

from hpsearch.results.costs import Budget
from hpsearch.searchers.protocol import Effort, Outcome, Proposal
from hpsearch.space import Space

ENDLESS = 2**31
"""The last epoch of a live run, whose length is known only once it has ended."""


class Answers(Protocol):
    """`Objective` says what each of these returns."""

    @property
    def space(self) -> Space: ...
    def effort(self, budget: Budget, workers: int) -> Effort: ...
    def locate(self, proposal: Proposal) -> tuple[int, bool]: ...
    def run_of(self, configuration: int, seed: int) -> int: ...
    def length(self, run: int) -> int: ...
    def next_recorded(self, run: int, epoch: int) -> int: ...
    def cost(self, run: int, first: int, last: int) -> float: ...
    def share(self, run: int, first: int, last: int) -> float: ...
    def score(self, run: int) -> float: ...
    def score_at(self, run: int, epoch: int) -> float: ...
    def finished(self, run: int) -> Outcome: ...
    def pruned(self, run: int, epochs: int) -> Outcome: ...


class Stretch(NamedTuple):
    """The epochs of a run that a trial waits for: those after `first`, up to `last`."""

    run: int
    first: int
    last: int
    seconds: float
    """What is left of a time budget. Epochs that take longer are of no use."""


class Training(Protocol):
    """What only live training has: answers that are still to come."""

    def has(self, stretch: Stretch) -> bool:
        """Tell whether the answers cover these epochs, or show that they take too long."""

    def wait(self, stretches: list[Stretch]) -> None:
        """Train these and stop all others, until there is news of any run."""
