"""Training the runs that a cache lacks."""

import random
from dataclasses import replace
from pathlib import Path

from hpsearch.errors import UserError, needs_extra
from hpsearch.options import ComputeOptions, TrainOptions
from hpsearch.table.cache import Json, configurations, open_cache, run_key
from hpsearch.tasks.hardware import Hardware, choose_hardware, has_bf16
from hpsearch.tasks.task import Params, Task
from hpsearch.tasks.user import prepare_user_task
from hpsearch.training.dispatch import Dispatcher
from hpsearch.training.experiment import Experiment, UserExperiment, check_same_device
from hpsearch.training.measure import Bench, Run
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
        experiment: Experiment
        if task.user_code:
            allowed = options.allow_changed_code
            experiment = UserExperiment(study, task_name, task, cache, executor, allowed)
            project = experiment.project
        else:
            experiment = Experiment(study, task_name, task, cache)
            project = None
        manifest = experiment.manifest()
        missing = _missing_runs(grid, study.seeds, cache.runs, experiment, manifest.keeps_types)
        if missing and not options.allow_other_device:
            processor = executor.call_everywhere(choose_hardware, "cpu")[0].model
            check_same_device(cache.runs, hardware.model, processor)
        cache.write_manifest(manifest)

        done = len(grid) * study.seeds - len(missing)
        say(f"{done} of {done + len(missing)} runs are in {out}")
        if outside := len(cache.runs) - done:
            say(f"{outside} more lie outside this grid: they are kept, but left out of its table")
        if not missing:
            return
        default_jobs = task.cpu_jobs if hardware.kind == "cpu" else max(1, len(hardware.gpus))
        executor.use_processes(min(jobs or default_jobs, len(missing)))
        say(f"Training {len(missing)} on {hardware.model}, {len(executor.slots.live())} at a time")
        bench = Bench(task, hardware.kind, project)
        Dispatcher(executor, bench, experiment, hardware, options).train(missing, cache)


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
    if not study.built_in:
        name, task = prepare_user_task(study.task, study.folder, study.settings)
        assert task.user_code
        study.check_added(task.user_code.words)
        return name, task
    with needs_extra("train", f"The {study.task} task"):
        prepare = study.built_in.load()
        bf16 = all(executor.call_everywhere(has_bf16, hardware.kind))
    return str(study.task), prepare(study.settings, grid, hardware.kind, bf16)


def _missing_runs(
    grid: list[Params], seeds: int, runs: list[Json], experiment: Experiment, typed: bool
) -> list[Run]:
    # In shuffled order, the first runs predict the time left, and a machine that slows down over
    # the hours does not make some parameter's values look slow.
    shuffled = random.Random(0).sample(grid, len(grid))
    done = {run_key(run["params"], run["seed"], typed) for run in runs}
    planned = [(params, experiment.recorded(params)) for params in shuffled]
    return [
        Run(params, seed)
        for seed in range(seeds)
        for params, recorded in planned
        if run_key(recorded, seed, typed) not in done
    ]
