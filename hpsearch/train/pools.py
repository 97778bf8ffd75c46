"""Where runs are trained: in slots on this machine, or on the workers of a dask cluster."""

import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

from hpsearch.cluster import live_workers
from hpsearch.tasks.task import Params
from hpsearch.train.workers import Attempt, Worker

T = TypeVar("T")
Setup = tuple[bytes, dict[str, str]]
"""A packed task, and the environment variables for its process."""


class Pool(Protocol):
    def slots(self) -> list[str]:
        """The names of the places that are alive now. Each trains one run at a time."""

    def host(self, slot: str) -> str:
        """The same for slots that share a machine."""

    def call(self, slot: str, function: Callable[..., T], *arguments: Any) -> T:
        """Call a function on the slot's machine."""

    def submit(self, slot: str, setup: Setup, params: Params, seed: int) -> Future[Attempt]: ...

    def close(self, interrupted: bool) -> None: ...


class LocalPool:
    def __init__(self) -> None:
        self.size = 1
        self._workers: dict[str, tuple[Worker, ThreadPoolExecutor]] = {}

    def slots(self) -> list[str]:
        return [str(slot) for slot in range(self.size)]

    def host(self, slot: str) -> str:
        return ""

    def call(self, slot: str, function: Callable[..., T], *arguments: Any) -> T:
        return function(*arguments)

    def submit(self, slot: str, setup: Setup, params: Params, seed: int) -> Future[Attempt]:
        if slot not in self._workers:
            self._workers[slot] = Worker(*setup), ThreadPoolExecutor(1)
        worker, thread = self._workers[slot]
        return thread.submit(worker.attempt, params, seed)

    def close(self, interrupted: bool) -> None:
        for worker, thread in self._workers.values():
            worker.stop(kill=interrupted)
            thread.shutdown(wait=False)


class ClusterPool:
    """Each dask worker drives a `Worker` of its own, so a run is the same there as here."""

    def __init__(self, client: Any) -> None:
        self._client, self._job = client, uuid.uuid4().hex
        self._has_setup: set[str] = set()

    def slots(self) -> list[str]:
        live = live_workers(self._client)
        self._has_setup &= set(live)
        return live

    def host(self, slot: str) -> str:
        return slot.rpartition(":")[0]

    def call(self, slot: str, function: Callable[..., T], *arguments: Any) -> T:
        result: T = self._client.run(function, *arguments, workers=[slot])[slot]
        return result

    def submit(self, slot: str, setup: Setup, params: Params, seed: int) -> Future[Attempt]:
        if slot not in self._has_setup:
            self.call(slot, _receive, self._job, setup)
            self._has_setup.add(slot)
        # Pinned, so that the run's hardware is known, and a fatal run kills only one worker.
        executor = self._client.get_executor(workers=[slot], pure=False)
        future: Future[Attempt] = executor.submit(_attempt, self._job, (params, seed))
        return future

    def close(self, interrupted: bool) -> None:
        if self._client.status == "running":
            self._client.run(_forget, self._job, on_error="ignore")


# What follows runs on the dask workers.
_workers: dict[str, Worker] = {}
_one_run_at_a_time = threading.Lock()


def _receive(job: str, setup: Setup) -> None:
    _workers[job] = Worker(*setup)


def _attempt(job: str, run: tuple[Params, int]) -> Attempt:
    # A killed coordinator's last run may still be going, and its process still hold the GPU.
    with _one_run_at_a_time:
        for other, worker in list(_workers.items()):
            if other != job:
                worker.stop()
        return _workers[job].attempt(*run)


def _forget(job: str) -> None:
    if worker := _workers.pop(job, None):
        worker.stop()
