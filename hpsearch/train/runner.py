"""Training the runs that a cache lacks."""

import random
from contextlib import closing
from pathlib import Path

from hpsearch.errors import UserError, needs_extra
from hpsearch.progress import progress, say
from hpsearch.table.cache import CacheWriter, Json, configurations, open_cache, run_key
from hpsearch.tasks.hardware import Hardware, choose_hardware
from hpsearch.tasks.task import Params, Task
from hpsearch.tasks.user import prepare_user_task
from hpsearch.train import manifest
from hpsearch.train.study import Study
from hpsearch.train.workers import run_all


def run_study(
    study: Study,
    out: Path,
    jobs: int | None,
    device: str,
    allow_other_device: bool,
    allow_changed_code: bool,
) -> None:
    if jobs is not None and jobs < 1:
        raise UserError(f"--jobs must be at least 1, not {jobs}.")
    hardware = choose_hardware(device)
    grid = configurations(study.grid)
    task_name, task = _prepare(study, grid, hardware)
    described = manifest.describe(study, task_name, task)

    with open_cache(out) as cache:
        # Until a run has finished, there is nothing that new runs must be comparable with.
        old = cache.manifest if cache.runs else {}
        if old:
            manifest.check_same_experiment(old, described)
        described |= manifest.code_history(old, task, allow_changed_code)
        missing = _missing_runs(grid, study.seeds, cache.runs)
        if missing and not allow_other_device:
            manifest.check_same_device(cache.runs, hardware.model)
        default_jobs = task.cpu_jobs if hardware.kind == "cpu" else len(hardware.gpus) or 1
        jobs = min(jobs or default_jobs, len(missing))
        environments = list(old.get("environments", []))
        environment = manifest.describe_environment(task, hardware.model, jobs)
        if missing and environment not in environments:
            environments.append(environment)
        cache.write_manifest(described | {"environments": environments})

        total = len(grid) * study.seeds
        say(f"{total - len(missing)} of {total} runs are in {out}")
        if outside := len(cache.runs) - (total - len(missing)):
            say(f"{outside} more lie outside this grid: they are kept, but left out of its table")
        if missing:
            say(f"Training {len(missing)} on {hardware.model}, {jobs} at a time")
            _train_missing(task, missing, hardware, jobs, cache)


def _prepare(study: Study, grid: list[Params], hardware: Hardware) -> tuple[str, Task]:
    if study.task == "sentiment":
        with needs_extra("train", "The sentiment task"):
            from hpsearch.tasks.sentiment.prepare import prepare
        return "sentiment", prepare(study.settings, grid, hardware)
    return prepare_user_task(study.task, study.folder, study.settings)


def _missing_runs(grid: list[Params], seeds: int, runs: list[Json]) -> list[tuple[Params, int]]:
    # In shuffled order, the first runs predict the time left, and a machine that slows down over
    # the hours does not make some parameter's values look slow.
    shuffled = random.Random(0).sample(grid, len(grid))
    done = {run_key(run["params"], run["seed"]) for run in runs}
    planned = ((params, seed) for seed in range(seeds) for params in shuffled)
    return [run for run in planned if run_key(*run) not in done]


def _train_missing(
    task: Task, missing: list[tuple[Params, int]], hardware: Hardware, jobs: int, cache: CacheWriter
) -> None:
    # On a CPU no GPU is visible, so that a task cannot use one that the cache does not name.
    gpus = hardware.gpus or ("",)
    environments = [
        task.environment | {"CUDA_VISIBLE_DEVICES": gpus[slot % len(gpus)]} for slot in range(jobs)
    ]
    errors = 0
    with (
        progress("Runs", len(missing)) as advance,
        closing(run_all(task, missing, environments)) as attempts,
    ):
        for attempt in attempts:
            if attempt.error:
                errors += 1
                say(f"{attempt.params}, seed {attempt.seed}, did not finish:\n{attempt.error}")
            else:
                run = {"params": attempt.params, "seed": attempt.seed}
                cache.append(
                    run | {"device": hardware.model, "jobs": jobs, "epochs": attempt.epochs}
                )
            advance(1)
    if errors:
        raise UserError(
            f"{errors} of {len(missing)} runs did not finish, for the reasons above; the others "
            "are saved. Mend the cause, and run the same command to try them again."
        )
