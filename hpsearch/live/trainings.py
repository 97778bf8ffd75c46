"""Getting the runs that a search waits for: from the cache, or else from the workers."""

import time
from collections import deque
from typing import Any

from hpsearch.errors import UserError
from hpsearch.live.choices import Choices
from hpsearch.live.records import Record
from hpsearch.table.cache import Json
from hpsearch.training.campaign import Campaign
from hpsearch.training.first_runs import measure_warm
from hpsearch.training.measure import Measured, Run, RunRequest, stop
from hpsearch.workers.executor import Job
from hpsearch.workers.processes import Reply
from hpsearch.workers.progress import say

_MOST_FAILURES_AT_FIRST = 10

type Wanted = dict[int, tuple[float, float]]
"""By configuration, the epochs or the seconds after which its run may pause."""


class Trainings:
    """A paused run keeps its slot until it is wanted no more."""

    def __init__(self, campaign: Campaign, choices: Choices, seed: int) -> None:
        self.trained = 0
        self._campaign = campaign
        self._choices = choices
        self._seed = seed
        key = campaign.manifest.key
        self._lines = {key(line["params"], line["seed"]): line for line in campaign.cache.runs}
        self._held: dict[str, int] = {}
        """The configuration that each slot trains, or has paused."""
        self._started: dict[str, float] = {}
        self._arrived = deque[tuple[int, Record]]()
        self._failures = 0

    def cached(self, configuration: int) -> Json:
        """Return the cache's line for a configuration, which is empty if it has none."""
        return self._lines.get(self._campaign.key(self._run(configuration)), {})

    def _run(self, configuration: int) -> Run:
        return Run(self._choices.params(configuration), self._seed)

    def next(self, wanted: Wanted) -> tuple[int, Record]:
        """Return the next result. That of a run which has failed holds only its latest time."""
        for configuration in wanted:
            if not self._arrived and (line := self.cached(configuration)):
                return configuration, Record(line["epochs"], "finished")
        while not self._arrived:
            self._work_on(wanted)
        return self._arrived.popleft()

    def close(self) -> None:
        """Let the paused runs clean up after themselves."""
        executor = self._campaign.executor
        paused = [slot for slot in self._held if not executor.is_busy(slot)]
        self._stop_others({}, executor.slots.live())
        while any(map(executor.is_busy, paused)):
            self._work_on({})

    def _stop_others(self, wanted: Wanted, live: list[str]) -> None:
        for slot in [slot for slot in self._held if not self._campaign.executor.is_busy(slot)]:
            if slot not in live or self._held[slot] not in wanted:
                del self._held[slot]
                if slot in live:
                    self._start(slot, stop, None)

    def _work_on(self, wanted: Wanted) -> None:
        executor = self._campaign.executor
        live = executor.slots.live()
        self._stop_others(wanted, live)
        for slot in [slot for slot in live if not executor.is_busy(slot)]:
            unheld = (other for other in wanted if other not in self._held.values())
            configuration = self._held[slot] if slot in self._held else next(unheld, None)
            if configuration is None:
                continue
            run, folder, *_ = self._campaign.dispatcher.request(self._run(configuration))
            if self._start(slot, measure_warm, RunRequest(run, folder, *wanted[configuration])):
                self._held[slot] = configuration
        # A job that must start again is still wanted, so it needs no queue.
        for request, slot, reply in executor.collect(live, deque[Job[RunRequest | None]]()):
            if request:
                self._arrived.append((self._held[slot], self._record(slot, request, reply)))

    def _start(self, slot: str, function: Any, request: RunRequest | None) -> bool:
        dispatcher = self._campaign.dispatcher
        self._started[slot] = time.perf_counter()
        job = Job(function, dispatcher.bench, request)
        return self._campaign.executor.start(slot, job, dispatcher.variables)

    def _record(self, slot: str, request: RunRequest, reply: Reply) -> Record:
        dispatcher = self._campaign.dispatcher
        measured = Measured() if reply.error else reply.value
        if reply.error or measured.paused:
            dispatcher.check(request.run, measured)
        if measured.paused:
            return Record(measured.epochs, "paused")
        del self._held[slot]
        if not reply.error:
            line = dispatcher.record(slot, request, measured, tuned=True)
            self._lines[self._campaign.key(request.run)] = line
            self.trained += 1
            return Record(line["epochs"], "finished")
        say(f"{request.run}, did not finish:\n{reply.error}")
        self._failures += 1
        if not self._lines and self._failures >= _MOST_FAILURES_AT_FIRST:
            raise UserError(
                f"None of the first {self._failures} runs has finished, for the reasons above. "
                "Mend the cause, and run the same command."
            )
        return Record([{"train_seconds": time.perf_counter() - self._started[slot]}], "failed")
