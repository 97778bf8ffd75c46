"""Handing runs to the executor's slots, and writing each result into the cache."""

import platform
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version

from loky import cpu_count

from hpsearch.errors import UserError
from hpsearch.options import TrainOptions
from hpsearch.table.cache import CacheWriter, Environment
from hpsearch.tasks.hardware import Hardware, choose_hardware
from hpsearch.training.experiment import Experiment
from hpsearch.training.measure import Bench, Measured, Run, measure
from hpsearch.workers.executor import Executor, Job, Shared, thread_limits
from hpsearch.workers.progress import progress, say


@dataclass(frozen=True)
class _Slot:
    gpu: str
    variables: dict[str, str]
    environment: Environment
    processor: str


def _survey(device: str, libraries: tuple[str, ...]) -> tuple[Hardware, str, int, dict[str, str]]:
    """Return the hardware, processor, cores and versions of the machine that this runs on."""
    versions = {"python": platform.python_version()}
    for library in ("hpsearch", *libraries):
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    return choose_hardware(device), choose_hardware("cpu").model, cpu_count(), versions


class Dispatcher:
    def __init__(
        self,
        executor: Executor,
        bench: Bench,
        experiment: Experiment,
        hardware: Hardware,
        options: TrainOptions,
    ) -> None:
        self._executor = executor
        self._bench = bench
        self._experiment = experiment
        self._hardware = hardware
        self._options = options
        self._left_out: set[str] = set()
        self._slots: dict[str, _Slot | None] = {}

    def train(self, runs: list[Run], cache: CacheWriter) -> None:
        bench = Shared.of(self._bench)
        jobs = (Job(measure, bench, run) for run in runs)
        errors = 0
        with progress("Runs", len(runs)) as advance:
            for run, slot, reply in self._executor.run(jobs, self._variables):
                if reply.error:
                    say(f"{run.params}, seed {run.seed}, did not finish:\n{reply.error}")
                    errors += 1
                else:
                    self._record(cache, slot, run, reply.value)
                advance(1)
        if errors:
            raise UserError(
                f"{errors} of {len(runs)} runs did not finish, for the reasons above; the others "
                "are saved. Mend the cause, and run the same command to try them again."
            )

    def _variables(self, name: str) -> dict[str, str] | None:
        if name not in self._slots:
            self._slots[name] = self._admit(name)
        slot = self._slots[name]
        return slot.variables if slot else None

    def _admit(self, name: str) -> _Slot | None:
        """Give a new slot its GPU and its share of the cores. Return None if it must stay idle."""
        task = self._bench.task
        hardware, processor, cores, versions = self._executor.slots.call(
            name, _survey, self._options.device, task.libraries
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

    def _record(self, cache: CacheWriter, name: str, run: Run, measured: Measured) -> None:
        if measured.unusable:
            raise UserError(
                f"Training stopped at {run.params}, seed {run.seed}: {measured.unusable}"
            )
        if new := sorted(measured.left_out - self._left_out):
            say(f"Only numbers are recorded, so these metrics are left out: {', '.join(new)}")
            self._left_out.update(new)
        files = self._experiment.admit(measured.opened)
        slot, manifest = self._slots[name], cache.manifest
        assert slot and manifest
        used = slot.environment
        if measured.gpu_idle:
            used = used.model_copy(update={"device": slot.processor})
        if used not in manifest.environments:
            environments = [*manifest.environments, used]
            cache.write_manifest(manifest.model_copy(update={"environments": environments}))
        line = {"params": self._experiment.recorded(run.params), "seed": run.seed}
        line |= {"device": used.device, "jobs": used.jobs}
        if measured.gpu_idle:
            line["gpu_idle"] = True
        cache.append(line | files | {"epochs": measured.epochs})
