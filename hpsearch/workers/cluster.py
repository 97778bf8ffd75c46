"""A dask.distributed cluster's workers, as slots for the executor."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from functools import partial
from typing import Any

from hpsearch.errors import UserError, needs_extra
from hpsearch.workers.processes import Reply, Request, Worker
from hpsearch.workers.progress import say

_CONNECT_SECONDS = 10
_PATIENCE_SECONDS = 120
_SECONDS_BETWEEN_CHECKS = 1


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """Yield a client for a scheduler's address. None, or a user's client, is yielded as it is."""
    if not isinstance(scheduler, str):
        yield scheduler
        return
    with needs_extra("cluster", "--scheduler"):
        from distributed import Client
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(
            f"There is no dask scheduler at {scheduler} ({error}). "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from error
    with client:
        yield client


class ClusterSlots:
    """Each dask worker drives a `Worker` of its own, so a job is the same there as here."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def live(self) -> list[str]:
        """Return the workers' addresses. If there are none, wait a while for one."""
        try:
            if not self._client.nthreads():
                say("Waiting for a worker to join the cluster")
                self._client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
            return sorted(self._client.nthreads())
        except Exception as error:
            raise UserError(
                f"The cluster has no worker, or its scheduler is gone ({error}). Finished work is "
                "saved: mend the cluster, and run the same command."
            ) from error

    def call(self, slot: str, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._client.run(function, *arguments, workers=[slot])[slot]

    def submit(self, slot: str, request: Request) -> Future[Reply]:
        # Pinned, so that the hardware is known, and a fatal job kills only one worker.
        executor = self._client.get_executor(workers=[slot], pure=False)
        future: Future[Reply] = executor.submit(partial(_ask_worker, request))
        return future

    def close(self, owner: str, interrupted: bool) -> None:
        if self._client.status == "running":
            self._client.run(_stop_worker, owner, on_error="ignore")


# What follows runs on the dask workers.
_worker = Worker()
_one_at_a_time = threading.Lock()


def _ask_worker(request: Request) -> Reply:
    from distributed import get_worker

    driver = get_worker()
    task = driver.state.tasks[driver.get_current_task()]
    # A killed coordinator's last run may still be going, and its process still hold the GPU.
    with _one_at_a_time:
        future = _worker.submit(request)
        while not wait([future], _SECONDS_BETWEEN_CHECKS).done:
            # dask cannot end a thread, so it only marks the task of a client that is gone.
            if task.state == "cancelled":
                _worker.stop()
        return future.result()


def _stop_worker(owner: str) -> None:
    if _worker.name.startswith(owner):
        _worker.stop()
