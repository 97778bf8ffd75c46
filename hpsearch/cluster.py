"""Connecting to a dask.distributed cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hpsearch.errors import UserError, needs_extra
from hpsearch.progress import say

_CONNECT_SECONDS = 10
_PATIENCE_SECONDS = 120


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A client for a scheduler's address. None stays None, and a user's own client stays open."""
    if scheduler is None or not isinstance(scheduler, str):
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


def live_workers(client: Any) -> list[str]:
    """The workers' addresses. Where there are none, it waits a while for one."""
    try:
        if not client.nthreads():
            say("Waiting for a worker to join the cluster")
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
        return sorted(client.nthreads())
    except Exception as error:
        raise UserError(
            f"The cluster has no worker, or its scheduler is gone ({error}). Finished work is "
            "saved: mend the cluster, and run the same command."
        ) from error
