"""Running jobs in worker processes, on this machine or on a cluster's, for both stages."""

import itertools
import multiprocessing
import uuid
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from hpsearch.errors import UserError
from hpsearch.usercode.packing import pack
from hpsearch.workers.cluster import ClusterSlots, connected
from hpsearch.workers.processes import Reply, Request, Worker

type Variables = Callable[[str], dict[str, str] | None]
"""Returns a slot's environment variables, or None to leave the slot idle."""

_SECONDS_BETWEEN_ROLL_CALLS = 0.5
_DIED = "Its worker process died. If memory ran out, use fewer --jobs."


@dataclass(frozen=True)
class Shared:
    """What many jobs need. It is packed once, and sent to each process once."""

    key: str
    packed: bytes

    @staticmethod
    def of(value: object) -> Shared:
        return Shared(uuid.uuid4().hex, pack(value))


@dataclass(frozen=True)
class Job[T]:
    """The call `function(shared, argument)`."""

    function: Callable[[Any, T], Any]
    shared: Shared
    argument: T
    retries: int = 0
    """How often it starts again if its process dies."""


class LocalSlots:
    def __init__(self) -> None:
        self.count = 1
        self._workers: dict[str, Worker] = defaultdict(Worker)

    def live(self) -> list[str]:
        return [f"local:{slot}" for slot in range(self.count)]

    def call(self, slot: str, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(*arguments)

    def submit(self, slot: str, request: Request) -> Future[Reply]:
        return self._workers[slot].submit(request)

    def close(self, owner: str, interrupted: bool) -> None:
        for worker in self._workers.values():
            worker.stop(kill=interrupted)


class Executor:
    """A slot, named machine:number, runs one job at a time in a process of its own."""

    def __init__(self, slots: LocalSlots | ClusterSlots) -> None:
        self.slots = slots
        self._owner = uuid.uuid4().hex
        self._running: dict[str, tuple[Future[Reply], Job[Any]]] = {}
        self._shared_keys: dict[str, str] = {}
        """The key of the `Shared` that each slot's process holds."""
        self._restarts: dict[str, int] = defaultdict(int)

    def is_busy(self, slot: str) -> bool:
        return slot in self._running

    def use_processes(self, count: int) -> None:
        """Set the number of local slots. On a cluster each worker is a slot, whatever the count."""
        if isinstance(self.slots, LocalSlots) and count != self.slots.count:
            # A process keeps the share of the cores that it was started with.
            self.slots.close(self._owner, interrupted=False)
            self._shared_keys.clear()
            self.slots.count = count

    def call_everywhere[T](self, function: Callable[..., T], *arguments: Any) -> list[T]:
        return [self.slots.call(slot, function, *arguments) for slot in self.slots.live()]

    def on_same_machine(self, slot: str) -> list[str]:
        machine = slot.rpartition(":")[0]
        return [other for other in self.slots.live() if other.rpartition(":")[0] == machine]

    def run[T](
        self, jobs: Iterable[Job[T]], variables: Variables
    ) -> Iterator[tuple[T, str, Reply]]:
        """Yield each job's argument, slot and reply as it finishes. Jobs are drawn as needed."""
        upcoming = iter(jobs)
        waiting = deque[Job[T]]()
        finished: list[tuple[T, str, Reply]] = []
        while True:
            # Slots get their next job first, so that none idles while a result is saved.
            live = self.slots.live()
            for slot in [slot for slot in live if slot not in self._running]:
                if not waiting:
                    waiting.extend(itertools.islice(upcoming, 1))
                if waiting and self.start(slot, waiting[0], variables):
                    waiting.popleft()
            yield from finished
            if not self._running and not waiting:
                return
            finished = list(self.collect(live, waiting))

    def start(self, slot: str, job: Job[Any], variables: Variables) -> bool:
        """Submit a job, and return whether the slot has taken it."""
        try:
            environment = variables(slot)
            if environment is None:
                return False
            holds_shared = self._shared_keys.get(slot) == job.shared.key
            request = Request(
                process=f"{self._owner} {self._restarts[slot]}",
                variables=environment,
                call=pack((job.function, job.argument)),
                shared_key=job.shared.key,
                shared=None if holds_shared else job.shared.packed,
                start_method=multiprocessing.get_start_method(allow_none=True),
            )
            self._running[slot] = self.slots.submit(slot, request), job
        except OSError, KeyError:
            # The worker may have left the cluster since the roll call.
            if slot in self.slots.live():
                raise
            return False
        self._shared_keys[slot] = job.shared.key
        return True

    def collect[T](self, live: list[str], waiting: deque[Job[T]]) -> Iterator[tuple[T, str, Reply]]:
        """Wait a moment for jobs to end. Yield those, or put them into `waiting` to start again."""
        if not self._running and live == self.slots.live():
            raise UserError("No worker that can do this work is left. Start one, and resume.")
        futures = [future for future, _ in self._running.values()]
        wait(futures, _SECONDS_BETWEEN_ROLL_CALLS, FIRST_COMPLETED)
        for slot, (future, job) in list(self._running.items()):
            if not future.done() and slot in live:
                continue
            del self._running[slot]
            answered = future.done() and not future.cancelled() and not future.exception()
            reply = future.result() if answered else Reply(error=_DIED, died=True)
            future.cancel()
            if reply.error or reply.lacks_shared:
                del self._shared_keys[slot]
            if reply.error:
                # An error may have left the GPU's context unusable.
                self._restarts[slot] += 1
            if reply.lacks_shared:
                waiting.appendleft(job)
            elif reply.died and job.retries:
                waiting.appendleft(replace(job, retries=job.retries - 1))
            else:
                yield job.argument, slot, reply

    def close(self) -> None:
        self.slots.close(self._owner, interrupted=bool(self._running))


@contextmanager
def open_executor(scheduler: Any) -> Iterator[Executor]:
    with connected(scheduler) as client:
        executor = Executor(ClusterSlots(client) if client else LocalSlots())
        try:
            yield executor
        finally:
            executor.close()


def thread_limits(threads: int) -> dict[str, str]:
    return {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "MKL", "OPENBLAS")}
