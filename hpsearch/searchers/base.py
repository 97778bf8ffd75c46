"""What a searcher must do, and what it is told."""

import inspect
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, Protocol, TypeVar

Proposal = Sequence[int]
"""An index into each parameter's values, in column order. An inactive one's is ignored."""
Options = dict[str, inspect.Parameter]
State = Literal["complete", "failed", "pruned"]
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Outcome:
    score: float
    """Always finite: a failed run has the table's worst, and a pruned one its latest epoch's."""
    loss: float
    """The score, negated where higher is better."""
    seconds: float
    """The recorded time of the run, even for a free repeat. NaN in a table without times."""
    state: State
    """A searcher sees "failed" only under `--failures native`."""


class Searcher(Protocol):
    """Built as `Searcher(space, seed, **options)`, once for each search.

    It may also have:
    - `prunes`, true, and `should_prune(point, epoch, score)`, which is called after each epoch;
    - `needs_seconds`, true, to be refused on a table without times;
    - `startup_trials`, how many trials it draws at random before it uses the scores;
    - `accelerated`, true, if it runs its library faster than the library's own entry point;
    - `swaps`, a count of the proposals that it replaced with random ones.
    """

    def ask(self) -> Proposal | None:
        """The next proposal, or None when there are no more.

        With several workers, it is asked again before earlier proposals have been told.
        """

    def tell(self, point: Proposal, outcome: Outcome) -> None:
        """`point` is the very object that `ask` returned."""


Factory = Callable[..., Searcher]


class Pending(Generic[T]):
    """A library's handle on each trial in flight, by identity, since two can be equal."""

    def __init__(self) -> None:
        self._trials: dict[int, tuple[Proposal, T]] = {}

    def add(self, point: Proposal, trial: T) -> Proposal:
        self._trials[id(point)] = point, trial
        return point

    def get(self, point: Proposal) -> T:
        return self._trials[id(point)][1]

    def pop(self, point: Proposal) -> T:
        return self._trials.pop(id(point))[1]

    def all(self) -> list[T]:
        return [trial for _, trial in self._trials.values()]


def keyword_options(function: Callable[..., Any], without: Collection[str] = ()) -> Options:
    """The arguments of `function` that have defaults, and so can be set as options."""
    return {
        name: parameter
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.default is not parameter.empty and name not in without
    }


def setting(name: str, given: dict[str, Any], known: Options) -> Any:
    """An option's value or its default; None if the library has no such option."""
    return given.get(name, known[name].default) if name in known else None
