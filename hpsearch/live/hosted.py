"""Giving a live searcher the conditions that it has in a replay."""

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from hpsearch.replay.batch import isolated
from hpsearch.searchers.protocol import WAIT, Abilities, Effort, Outcome, Pending, Searcher
from hpsearch.searchers.spec import Spec
from hpsearch.space import Space
from hpsearch.workers.executor import Executor, Job, LocalSlots, Shared

# loky would replace a process that has grown, and the searcher in it.
_VARIABLES = {"PYTHONHASHSEED": "0", "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}


@contextmanager
def as_in_a_replay(spec: Spec, seed: int) -> Iterator[Spec]:
    """Yield the spec to build. One whose trials depend on text's hashes gets its own process."""
    if not spec.entry.hashes_text:
        with _seeded(spec, seed):
            yield spec
        return
    executor = Executor(LocalSlots())
    try:
        yield _HostedSpec(spec.name, spec.source, spec.options, executor=executor)
    finally:
        executor.close()


@contextmanager
def _seeded(spec: Spec, seed: int) -> Iterator[None]:
    spec.factory  # noqa: B018  Its library's threads can be limited only once it is loaded.
    with threadpool_limits(1), isolated(), spec.noting_helpers():
        random.seed(seed)
        np.random.seed(seed)
        yield


@dataclass(frozen=True)
class _HostedSpec(Spec):
    executor: Executor = field(kw_only=True)

    def build(self, space: Space, seed: int, effort: Effort) -> Searcher:
        return _Proxy(
            self.executor, Spec(self.name, self.source, self.options), space, seed, effort
        )


class _Proxy:
    def __init__(self, executor: Executor, *to_build: Any) -> None:
        self._executor = executor
        self._host = Shared.of(_Host())
        self._numbers: Pending[int] = Pending()
        vars(self).update(vars(self._call("build", *to_build)))

    def _call(self, *call: Any) -> Any:
        job = Job(_call_host, self._host, call)
        [(_, _, reply)] = self._executor.run([job], lambda _: _VARIABLES)
        if reply.error:
            raise RuntimeError(reply.error)
        return reply.value

    def ask(self) -> Any:
        request, number = self._call("ask")
        return request if request is None or request is WAIT else self._numbers.add(request, number)

    def tell(self, request: Any, outcome: Outcome) -> None:
        self._call("tell", self._numbers.pop(request), outcome)


class _Host:
    """Holds the searcher in its process, and the very objects that its `ask` has returned."""

    def build(self, spec: Spec, space: Space, seed: int, effort: Effort) -> Abilities:
        self._conditions = ExitStack()
        self._conditions.enter_context(_seeded(spec, seed))
        self._searcher = spec.build(space, seed, effort)
        self._requests: list[Any] = []
        return Abilities.of(self._searcher)

    def ask(self) -> tuple[Any, int]:
        self._requests.append(self._searcher.ask())
        return self._requests[-1], len(self._requests) - 1

    def tell(self, number: int, outcome: Outcome) -> None:
        self._searcher.tell(self._requests[number], outcome)


def _call_host(host: _Host, call: tuple[Any, ...]) -> Any:
    method, *arguments = call
    return getattr(host, method)(*arguments)
