"""Opening a study's cache and its workers for new runs, as both `train` and `tune` do."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from hpsearch.errors import UserError, needs_extra
from hpsearch.options import ComputeOptions, TrainOptions
from hpsearch.table.cache import CacheWriter, open_cache
from hpsearch.tasks.command import prepare_command
from hpsearch.tasks.hardware import Hardware, choose_hardware, has_bf16
from hpsearch.tasks.task import Params, Task
from hpsearch.tasks.user import prepare_user_task
from hpsearch.training import resuming
from hpsearch.training.dispatch import Dispatcher
from hpsearch.training.experiment import Experiment, UserExperiment
from hpsearch.training.measure import Run
from hpsearch.training.study import Study
from hpsearch.workers.executor import Executor, open_executor


class Campaign:
    """A study whose declarations fit its cache. Nothing is written before `resume`."""

    def __init__(
        self,
        task: Task,
        experiment: Experiment,
        hardware: Hardware,
        options: TrainOptions,
        executor: Executor,
        cache: CacheWriter,
    ) -> None:
        self.experiment = experiment
        self.hardware = hardware
        self.executor = executor
        self.cache = cache
        self._task = task
        self._options = options
        self.manifest, self._changed = experiment.declare()
        hints = task.user_code.hints if task.user_code else {}
        self._certain = [name for name in self._changed if name not in hints]
        if not options.allow_changed_code:
            resuming.refuse_changes(self._certain)
        self.dispatcher = Dispatcher(executor, task, experiment, hardware, options, cache)

    def key(self, run: Run) -> str:
        return self.manifest.key(self.experiment.recorded(run.params), run.seed)

    def check_same_device(self) -> None:
        if self._options.allow_other_device:
            return
        runs = self.cache.runs
        if others := {run["device"] for run in runs if not self.dispatcher.has_device_of(run)}:
            raise UserError(
                f"This cache was trained on {' and '.join(sorted(others))}, and this is "
                f"{self.hardware.model}, so times would not be comparable. Use that device, "
                "another --out, or --allow-other-device."
            )

    def resume(self, planned: dict[str, Run]) -> None:
        """Check that the cache's runs still count, and write its manifest."""
        old, runs = self.experiment.old, self.cache.runs
        if not old:
            # No finished run can show that they heard of this experiment.
            self.cache.forget_tunings()
        elif self._task.user_code:
            check = resuming.train_one_again(self.manifest, runs, planned, self.dispatcher)
            # A changed text may be a log's name or a data set's. Only a run that agrees clears it.
            changed = self._certain if check.outcome == "agreed" else self._changed
            allowed = self._options.allow_changed_code
            self.manifest = resuming.judged(self.manifest, old, check, changed, len(runs), allowed)
        self.cache.write_manifest(self.manifest)

    def use_workers(self, jobs: int | None, most: int) -> int:
        """Return how many runs will be trained at once."""
        on_cpu = self.hardware.kind == "cpu"
        default_jobs = self._task.cpu_jobs if on_cpu else max(1, len(self.hardware.gpus))
        self.dispatcher.use_processes(min(jobs or default_jobs, most))
        return len(self.executor.slots.live())


@contextmanager
def open_campaign(
    study: Study, grid: list[Params], out: Path, options: TrainOptions, compute: ComputeOptions
) -> Iterator[Campaign]:
    """Prepare the task for these configurations, and hold the cache's lock."""
    if compute.jobs and compute.scheduler:
        raise UserError("With --scheduler, each worker is one job. Leave out --jobs.")
    if study.built_in and study.built_in.cpu_only:
        options = replace(options, device="cpu")
    with open_executor(compute.scheduler) as executor:
        hardware = _common_hardware(executor, options)
        task_name, task = _prepare(study, grid, hardware, executor)
        with open_cache(out) as cache:
            kind = UserExperiment if task.user_code else Experiment
            experiment = kind(study, task_name, task, cache)
            yield Campaign(task, experiment, hardware, options, executor, cache)


def _common_hardware(executor: Executor, options: TrainOptions) -> Hardware:
    """Return the workers' hardware, or refuse workers whose times would not be comparable."""
    of_workers = executor.call_everywhere(choose_hardware, options.device)
    models = sorted({hardware.model for hardware in of_workers})
    if len({hardware.kind for hardware in of_workers}) > 1:
        raise UserError(f"The workers have {' and '.join(models)}. Choose one kind with --device.")
    if len(models) > 1 and not options.allow_other_device:
        raise UserError(
            f"The workers have {' and '.join(models)}, so times would not be comparable. "
            "Use workers of one model, or --allow-other-device."
        )
    return of_workers[0]


def _prepare(
    study: Study, grid: list[Params], hardware: Hardware, executor: Executor
) -> tuple[str, Task]:
    if study.built_in:
        with needs_extra("train", f"The {study.task} task"):
            prepare = study.built_in.load()
            bf16 = all(executor.call_everywhere(has_bf16, hardware.kind))
        return str(study.task), prepare(study.settings, grid, hardware.kind, bf16)
    if study.is_command:
        name, task = "command", prepare_command(str(study.task), study.folder, study.settings, grid)
    else:
        name, task = prepare_user_task(study.task, study.folder, study.settings)
    assert task.user_code
    study.check_added(task.user_code.words)
    return name, task
