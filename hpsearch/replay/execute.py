"""Running batches in this process, on all cores, or on a cluster."""

import os
import threading
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, wait
from functools import partial
from typing import Any

import joblib

from hpsearch.cluster import live_workers
from hpsearch.errors import UserError
from hpsearch.processes import child_process, follow_coordinator
from hpsearch.replay.answers import Answers
from hpsearch.replay.batch import Batch, Replayed, replay_batch
from hpsearch.replay.rules import Rules

# The baselines run about this many trials in the time that worker processes take to start.
_TRIALS_WORTH_WORKERS = 300_000
_DIED = (
    "A worker process died, through a searcher's crash or for lack of memory. "
    "Searches that had finished are kept in --out: run the same command to go on."
)


def run_locally(
    batches: list[Batch], answers: Answers, rules: Rules, jobs: int
) -> Generator[Replayed, None, None]:
    trials = sum(len(batch.seeds) * batch.budget.trials for batch in batches)
    quick = all(batch.spec.is_baseline for batch in batches) and trials < _TRIALS_WORTH_WORKERS
    if jobs == 1 or len(batches) <= 1 or quick:
        yield from (replay_batch(batch, answers, rules) for batch in batches)
        return
    parallel = joblib.Parallel(
        min(jobs, len(batches)),
        return_as="generator_unordered",
        batch_size=1,
        initializer=follow_coordinator,
        initargs=(os.getpid(),),
    )
    try:
        yield from parallel(joblib.delayed(replay_batch)(b, answers, rules) for b in batches)
    except BrokenExecutor as error:
        raise UserError(_DIED) from error


def run_on_cluster(
    batches: list[Batch], answers: Answers, rules: Rules, client: Any
) -> Generator[Replayed, None, None]:
    """dask runs a dead worker's batches again, on the others."""
    from distributed import KilledWorker

    # A task's result, not scattered data, which would be lost with its worker.
    shared, executor = client.submit(lambda: answers, pure=False), client.get_executor(pure=False)
    pending = {executor.submit(partial(_replay_in_child, b, rules=rules), shared) for b in batches}
    try:
        while pending:
            live_workers(client)
            done, pending = wait(pending, timeout=1, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in done)
    except (KilledWorker, CancelledError, BrokenExecutor) as error:
        raise UserError(_DIED) from error
    finally:
        executor.shutdown(wait=False)


_children = threading.local()


def _replay_in_child(batch: Batch, answers: Answers, rules: Rules) -> Replayed:
    """A dask worker's other threads draw from the global random state, which a search may use."""
    child = vars(_children).pop("process", None) or child_process()
    replayed: Replayed = child.submit(replay_batch, batch, answers, rules).result()
    # Kept for the next batch only if it has not died.
    _children.process = child
    return replayed
