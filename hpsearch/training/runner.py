"""Training the runs that a cache lacks."""

import random
from dataclasses import replace
from pathlib import Path

from hpsearch.errors import UserError, needs_extra
from hpsearch.options import ComputeOptions, TrainOptions
from hpsearch.table.cache import Json, Manifest, configurations, open_cache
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
from hpsearch.workers.progress import say


def run_study(study: Study, out: Path, options: TrainOptions, compute: ComputeOptions) -> None:
    if compute.jobs and compute.scheduler:
        raise UserError("With --scheduler, each worker is one job. Leave out --jobs.")
    if study.built_in and study.built_in.cpu_only:
        options = replace(options, device="cpu")
    with open_executor(compute.scheduler) as executor:
        _fill_cache(study, out, options, executor, compute.jobs)


def _fill_cache(
    study: Study, out: Path, options: TrainOptions, executor: Executor, jobs: int | None
) -> None:
    hardware = _common_hardware(executor, options)
    grid = configurations(study.grid, keeps_types=not study.built_in)
    task_name, task = _prepare(study, grid, hardware, executor)

    with open_cache(out) as cache:
        kind = UserExperiment if task.user_code else Experiment
        experiment = kind(study, task_name, task, cache)
        manifest, changed = experiment.declare()
        hints = task.user_code.hints if task.user_code else {}
        certain = [name for name in changed if name not in hints]
        allowed = options.allow_changed_code
        if not allowed:
            resuming.refuse_changes(certain)
        planned = _planned_runs(grid, study.seeds, experiment, manifest)
        done = {manifest.key(run["params"], run["seed"]) for run in cache.runs}
        missing = [run for key, run in planned.items() if key not in done]
        dispatcher = Dispatcher(executor, task, experiment, hardware, options, cache)
        if missing and not options.allow_other_device:
            _check_same_device(cache.runs, hardware, dispatcher)
        if (old := experiment.old) and task.user_code:
            check = resuming.train_one_again(manifest, cache.runs, planned, dispatcher)
            # A changed text may be a log's name or a data set's. Only a run that agrees clears it.
            changed = certain if check.outcome == "agreed" else changed
            manifest = resuming.judged(manifest, old, check, changed, len(cache.runs), allowed)
        cache.write_manifest(manifest)

        say(f"{len(planned) - len(missing)} of {len(planned)} runs are in {out}")
        if outside := len(done - planned.keys()):
            say(f"{outside} more lie outside this grid: they are kept, but left out of its table")
        errors = 0
        if missing:
            default_jobs = task.cpu_jobs if hardware.kind == "cpu" else max(1, len(hardware.gpus))
            dispatcher.use_processes(min(jobs or default_jobs, len(missing)))
            at_once = len(executor.slots.live())
            say(f"Training {len(missing)} on {hardware.model}, {at_once} at a time")
            errors = dispatcher.train(missing)
        dispatcher.time_first_runs_again(planned)
        if errors:
            raise UserError(
                f"{errors} of {len(missing)} runs did not finish, for the reasons above; the "
                "others are saved. Mend the cause, and run the same command to try them again."
            )


def _check_same_device(runs: list[Json], hardware: Hardware, dispatcher: Dispatcher) -> None:
    if others := sorted({run["device"] for run in runs if not dispatcher.has_device_of(run)}):
        raise UserError(
            f"This cache was trained on {' and '.join(others)}, and this is {hardware.model}, so "
            "times would not be comparable. Use that device, another --out, or "
            "--allow-other-device."
        )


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


def _planned_runs(
    grid: list[Params], seeds: int, experiment: Experiment, manifest: Manifest
) -> dict[str, Run]:
    """Return the study's runs by their keys, in the order to train them."""
    # In shuffled order, the first runs predict the time left, and a machine that slows down over
    # the hours does not make some parameter's values look slow.
    shuffled = random.Random(0).sample(grid, len(grid))
    return {
        manifest.key(experiment.recorded(params), seed): Run(params, seed)
        for seed in range(seeds)
        for params in shuffled
    }
