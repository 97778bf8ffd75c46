"""Handing runs to a pool's slots, and writing each result into the cache."""

import platform
from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version

import joblib

from hpsearch.errors import UserError
from hpsearch.progress import progress, say
from hpsearch.table.cache import CacheWriter, Json
from hpsearch.tasks.hardware import Hardware, choose_hardware
from hpsearch.tasks.task import Params, Task
from hpsearch.train.pools import Pool
from hpsearch.train.workers import DIED, Attempt, pack

Run = tuple[Params, int]

_SECONDS_BETWEEN_ROLL_CALLS = 0.5


@dataclass(frozen=True)
class _Slot:
    gpu: str
    variables: dict[str, str]
    environment: Json
    """As the manifest records it."""


def _survey(device: str, libraries: tuple[str, ...]) -> tuple[Hardware, int, dict[str, str]]:
    """Called where the runs will run: the hardware, its cores, and the versions there."""
    versions = {}
    for library in ("hpsearch", *libraries):
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    return (
        choose_hardware(device),
        joblib.cpu_count(),
        {"python": platform.python_version()} | versions,
    )


class Dispatcher:
    def __init__(
        self,
        pool: Pool,
        task: Task,
        cache: CacheWriter,
        device: str,
        hardware: Hardware,
        allow_other_device: bool,
    ) -> None:
        self._pool, self._task, self._cache = pool, task, cache
        self._device, self._hardware, self._allow_other = device, hardware, allow_other_device
        self._packed = pack(task)
        self._slots: dict[str, _Slot | None] = {}
        self._running: dict[str, tuple[Future[Attempt], Run]] = {}

    def train(self, runs: list[Run]) -> None:
        waiting, errors = deque(runs), 0
        try:
            with progress("Runs", len(runs)) as advance:
                while waiting or self._running:
                    live = self._pool.slots()
                    self._start(waiting, live)
                    futures = [future for future, _ in self._running.values()]
                    wait(futures, _SECONDS_BETWEEN_ROLL_CALLS, FIRST_COMPLETED)
                    for name, (future, run) in list(self._running.items()):
                        if future.done() or name not in live:
                            errors += not self._record(name, future, run)
                            del self._running[name]
                            advance(1)
        finally:
            self._pool.close(interrupted=bool(self._running))
        if errors:
            raise UserError(
                f"{errors} of {len(runs)} runs did not finish, for the reasons above; the others "
                "are saved. Mend the cause, and run the same command to try them again."
            )

    def _start(self, waiting: deque[Run], live: list[str]) -> None:
        for name in live:
            if not waiting or name in self._running:
                continue
            try:
                if name not in self._slots:
                    self._slots[name] = self._admit(name, live)
                if slot := self._slots[name]:
                    future = self._pool.submit(name, (self._packed, slot.variables), *waiting[0])
                    self._running[name] = future, waiting.popleft()
            except (OSError, KeyError):
                # The worker may have left the cluster since the roll call.
                if name in self._pool.slots():
                    raise
        if waiting and not self._running and all(self._slots.get(n, True) is None for n in live):
            raise UserError(
                f"No worker with {self._hardware.model} is left. Start one, and resume."
            )

    def _admit(self, name: str, live: list[str]) -> _Slot | None:
        hardware, cores, versions = self._pool.call(
            name, _survey, self._device, self._task.libraries
        )
        may_differ = self._allow_other and hardware.kind == self._hardware.kind
        if hardware.model != self._hardware.model and not may_differ:
            say(f"The worker {name} is left idle, since it has another device: {hardware.model}")
            return None
        sharing = [other for other in live if self._pool.host(other) == self._pool.host(name)]
        taken = [slot.gpu for other in sharing if (slot := self._slots.get(other))]
        # On a CPU no GPU is visible, so that a task cannot use one that the cache does not name.
        gpu = min(hardware.gpus, key=taken.count, default="")
        variables = {"CUDA_VISIBLE_DEVICES": gpu}
        if len(sharing) > 1:
            threads = str(max(1, cores // len(sharing)))
            variables |= {
                f"{library}_NUM_THREADS": threads for library in ("OMP", "MKL", "OPENBLAS")
            }
        environment = {
            "device": hardware.model,
            "jobs": len(sharing),
            "precision": self._task.precision,
            "versions": versions,
        }
        return _Slot(gpu, variables | self._task.environment, environment)

    def _record(self, name: str, future: Future[Attempt], run: Run) -> bool:
        """Save a finished run, or say why there is none."""
        (params, seed), slot = run, self._slots[name]
        assert slot
        attempt = DIED
        if future.done() and not future.cancelled():
            error = future.exception()
            attempt = Attempt(error=f"Its worker failed: {error!r}") if error else future.result()
        future.cancel()
        if attempt.error:
            say(f"{params}, seed {seed}, did not finish:\n{attempt.error}")
            return False
        manifest = self._cache.manifest
        if slot.environment not in manifest["environments"]:
            environments = [*manifest["environments"], slot.environment]
            self._cache.write_manifest(manifest | {"environments": environments})
        where = {key: slot.environment[key] for key in ("device", "jobs")}
        self._cache.append({"params": params, "seed": seed, **where, "epochs": attempt.epochs})
        return True
