"""Handing runs to the executor's slots, and writing each result into the cache."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path

from loky import cpu_count

from hpsearch.errors import UserError
from hpsearch.options import TrainOptions
from hpsearch.table.cache import COLD, TUNED, CacheWriter, Environment, Json, run_key
from hpsearch.tasks.hardware import Hardware, choose_hardware
from hpsearch.tasks.task import Task
from hpsearch.training import first_runs
from hpsearch.training.experiment import Experiment
from hpsearch.training.measure import Bench, Measured, Run, RunRequest, measure
from hpsearch.usercode.digests import text_digest, tree_digest
from hpsearch.usercode.sources import parse
from hpsearch.workers.executor import Executor, Job, Shared, thread_limits
from hpsearch.workers.progress import progress, say

_RUN_FOLDERS = "runs"


@dataclass(frozen=True)
class _Slot:
    gpu: str
    variables: dict[str, str]
    environment: Environment
    processor: str


def _survey(
    device: str, versions: Callable[[], dict[str, str]]
) -> tuple[Hardware, str, int, dict[str, str]]:
    """Return the hardware, processor, cores and versions of the machine that this runs on."""
    used = {"hpsearch": version("hpsearch")} | versions()
    return choose_hardware(device), choose_hardware("cpu").model, cpu_count(), used


class Dispatcher:
    def __init__(
        self,
        executor: Executor,
        task: Task,
        experiment: Experiment,
        hardware: Hardware,
        options: TrainOptions,
        cache: CacheWriter,
    ) -> None:
        self._executor = executor
        self._task = task
        self._experiment = experiment
        self._hardware = hardware
        self._options = options
        self._cache = cache
        self._left_out: set[str] = set()
        self._slots: dict[str, _Slot | None] = {}
        self._sources = (
            {path: _tree_of(path) for path in task.user_code.files} if task.user_code else {}
        )

    @cached_property
    def bench(self) -> Shared:
        return Shared.of(Bench(self._task, self._hardware.kind))

    @cached_property
    def _processor(self) -> str:
        return self._executor.call_everywhere(choose_hardware, "cpu")[0].model

    def has_device_of(self, line: Json) -> bool:
        """Tell whether a run was trained on this device. One that left its GPU idle needs none."""
        if line["device"] == self._hardware.model:
            return True
        return bool(line.get("gpu_idle")) and line["device"] == self._processor

    def use_processes(self, count: int) -> None:
        before = self._executor.slots.live()
        self._executor.use_processes(count)
        if self._executor.slots.live() != before:
            self._slots.clear()

    def train(self, runs: list[Run]) -> int:
        """Add these runs to the cache, and return how many did not finish."""
        errors = 0
        with progress("Runs", len(runs)) as advance:
            for request, slot, measured in self._measure(map(self.request, runs)):
                if measured.error:
                    say(f"{request.run}, did not finish:\n{measured.error}")
                    errors += 1
                else:
                    self.record(slot, request, measured)
                advance(1)
        return errors

    def train_aside(self, run: Run, jobs: int) -> Measured:
        """Train a run for no record, with the share of the cores that one of so many jobs has."""
        self.use_processes(jobs)
        [(_, _, measured)] = self._measure([RunRequest(run)])
        return measured

    def time_first_runs_again(self, planned: dict[str, Run]) -> None:
        """Give each worker's first run the times that it takes in a process that has run before."""
        manifest, lines = self._cache.manifest, list(self._cache.runs)
        assert manifest
        waiting = {}
        for row, line in enumerate(lines):
            if COLD not in line or not self.has_device_of(line):
                continue
            if run := planned.get(manifest.key(line["params"], line["seed"])):
                waiting[row] = RunRequest(run)
        if not waiting:
            return
        say(f"Timing each worker's first run again, without its start-up: {len(waiting)} in all")
        quickest = first_runs.quickest_warm_run(lines)
        # A process that is new here has run once by the second round.
        for is_last in (False, True):
            rows = {id(request): row for row, request in waiting.items()}
            for request, _, measured in self._measure(list(waiting.values())):
                if is_last or not measured.cold:
                    row = rows[id(request)]
                    lines[row] = first_runs.retimed(lines[row], measured, quickest)
                    del waiting[row]
        self._cache.replace_runs(lines)

    def request(self, run: Run) -> RunRequest:
        if not self._task.is_command:
            return RunRequest(run)
        name = text_digest(run_key(self._experiment.recorded(run.params), run.seed, True))[:12]
        return RunRequest(run, self._cache.folder.resolve() / _RUN_FOLDERS / name)

    def _measure(
        self, requests: Iterable[RunRequest]
    ) -> Iterator[tuple[RunRequest, str, Measured]]:
        jobs = (Job(measure, self.bench, request) for request in requests)
        for request, slot, reply in self._executor.run(jobs, self.variables):
            yield request, slot, Measured(error=reply.error) if reply.error else reply.value

    def variables(self, name: str) -> dict[str, str] | None:
        if name not in self._slots:
            self._slots[name] = self._admit(name)
        slot = self._slots[name]
        return slot.variables if slot else None

    def _admit(self, name: str) -> _Slot | None:
        """Give a new slot its GPU and its share of the cores. Return None if it must stay idle."""
        task = self._task
        hardware, processor, cores, versions = self._executor.slots.call(
            name, _survey, self._options.device, task.versions
        )
        may_differ = self._options.allow_other_device and hardware.kind == self._hardware.kind
        if hardware.model != self._hardware.model and not may_differ:
            say(f"The worker {name} is left idle, since it has another device: {hardware.model}")
            return None
        sharing = self._executor.on_same_machine(name)
        taken = [slot.gpu for other in sharing if (slot := self._slots.get(other))]
        # On a CPU no GPU is visible, so that a task cannot use one that the cache does not name.
        gpu = min(hardware.gpus, key=taken.count, default="")
        variables = {"CUDA_VISIBLE_DEVICES": gpu}
        if len(sharing) > 1:
            variables |= thread_limits(max(1, cores // len(sharing)))
        environment = Environment(
            device=hardware.model, jobs=len(sharing), precision=task.precision, versions=versions
        )
        return _Slot(gpu, variables | task.environment, environment, processor)

    def check(self, run: Run, measured: Measured) -> None:
        """End the training if this result shows that no more should be kept."""
        if measured.unusable:
            raise UserError(f"Training stopped at {run}: {measured.unusable}")
        for path, tree in self._sources.items():
            if _tree_of(path) != tree:
                raise UserError(
                    f"{path.name} was changed during the training, so the runs in flight are not "
                    "kept. Those before them are. Restore that file, and run the same command."
                )

    def record(
        self, name: str, request: RunRequest, measured: Measured, tuned: bool = False
    ) -> Json:
        """Add a finished run to the cache, and return its line."""
        run = request.run
        self.check(run, measured)
        if new := sorted(measured.left_out - self._left_out):
            say(f"Only numbers are recorded, so these metrics are left out: {', '.join(new)}")
            self._left_out.update(new)
        slot, manifest = self._slots[name], self._cache.manifest
        assert slot and manifest
        used = slot.environment
        if measured.gpu_idle:
            used = used.model_copy(update={"device": slot.processor})
        if used not in manifest.environments:
            environments = [*manifest.environments, used]
            self._cache.write_manifest(manifest.model_copy(update={"environments": environments}))
        line = {"params": self._experiment.recorded(run.params), "seed": run.seed}
        line |= {"device": used.device, "jobs": used.jobs}
        if measured.gpu_idle:
            line["gpu_idle"] = True
        if first_runs.needs_timing_again(measured):
            line[COLD] = True
        if request.folder:
            line["folder"] = f"{_RUN_FOLDERS}/{request.folder.name}"
        if tuned:
            line[TUNED] = True
        line["epochs"] = measured.epochs
        if measured.again:
            quickest = first_runs.quickest_warm_run(self._cache.runs)
            line = first_runs.retimed(line, measured.again, quickest)
        self._cache.append(line)
        return line


def _tree_of(path: Path) -> str:
    return _digest_of(path.read_bytes() if path.is_file() else b"")


@cache
def _digest_of(source: bytes) -> str:
    # This is asked after every run, and parsing a project would take a core from the next one.
    return tree_digest(parse(source))
