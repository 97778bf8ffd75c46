"""What a searcher must do, and what it is told."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

type Proposal = Sequence[int]
"""An index into each parameter's values, in column order. An inactive one's is ignored."""
type State = Literal["complete", "failed", "pruned"]


@dataclass(frozen=True, slots=True, eq=False)
class Train:
    """For `ask` to return: train `point` up to this epoch, from 1 to `space.epochs`.

    It goes on from the furthest epoch that the search has paid for. `tell` gets this very object,
    with the score at that epoch, or at the next that was recorded. With all epochs, it is the same
    as `point` alone.
    """

    point: Proposal
    epochs: int


WAIT = sentinel("WAIT")
"""For `ask` to return while trials are in flight: nothing, until another result arrives."""
type NextStep = Proposal | Train | WAIT


class Effort(NamedTuple):
    """The size of a search, for a library that plans ahead. A time counts in average runs."""

    trials: int
    workers: int


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a searcher's `tell` hears of a trial: its score, loss, seconds and state."""

    score: float
    """Always finite: a failed run has the table's worst, and a pruned one its latest epoch's."""
    loss: float
    """The score, negated where higher is better."""
    seconds: float
    """The run's recorded time so far, even for a free repeat. NaN in a table without times."""
    state: State
    """A searcher sees "failed" only under `--failures native`."""
    metrics: Mapping[str, float] = frozendict()
    """The value so far of each of `space.outcomes`; NaN where the run has given none."""


@dataclass(frozen=True)
class Abilities:
    """What a searcher may declare, as attributes of these names."""

    prunes: bool = False
    """Its `should_prune(point, epoch, score)` is called after each recorded epoch."""
    chooses_epochs: bool = False
    """It returns `Train`. One that does so without saying is found out when it does."""
    needs_seconds: bool = False
    reads_limits: bool = False
    """It goes by `space.limits`. Any other hears the worst score so far for a broken limit."""
    reads_trade_off: bool = False
    """It goes by `space.trade_off`. Any other is taken to hear only the score."""
    startup_trials: int | None = None
    """How many trials it draws at random before it uses the scores."""
    accelerated: bool = False
    """It runs its library faster than the library's own entry point."""
    swaps: int = 0
    """How many proposals it has replaced with random ones so far."""

    @staticmethod
    def of(searcher: object) -> Abilities:
        defaults = vars(Abilities())
        return Abilities(**{name: getattr(searcher, name, defaults[name]) for name in defaults})


@runtime_checkable
class Searcher(Protocol):
    """Built as `Searcher(space, seed, **options)`, once for each search."""

    def ask(self) -> NextStep | None:
        """Return the next proposal, or None when there are no more.

        With several workers, it is asked again before earlier proposals have been told.
        """

    def tell(self, point: Any, outcome: Outcome) -> None:
        """Hear how a trial ended. `point` is the very object that `ask` returned."""


type Factory = Callable[..., Searcher]


class Pending[T]:
    """A library's handle on each trial in flight, by identity, since two can be equal."""

    def __init__(self) -> None:
        self._trials: dict[int, tuple[Proposal | Train, T]] = {}

    def add[R: Proposal | Train](self, point: R, trial: T) -> R:
        self._trials[id(point)] = point, trial
        return point

    def get(self, point: Proposal | Train) -> T:
        return self._trials[id(point)][1]

    def pop(self, point: Proposal | Train) -> T:
        return self._trials.pop(id(point))[1]

    def all(self) -> list[T]:
        return [trial for _, trial in self._trials.values()]
