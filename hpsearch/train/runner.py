"""Training the runs that a cache lacks."""

import random
from pathlib import Path
from typing import Any

from hpsearch.errors import UserError, needs_extra
from hpsearch.progress import say
from hpsearch.table.cache import Json, configurations, open_cache, run_key
from hpsearch.tasks.hardware import Hardware, choose_hardware, has_bf16
from hpsearch.tasks.task import Params, Task
from hpsearch.tasks.user import prepare_user_task
from hpsearch.train import manifest
from hpsearch.train.dispatch import Dispatcher, Run
from hpsearch.train.pools import ClusterPool, LocalPool, Pool
from hpsearch.train.study import Study

_SURFACES = ("ravine", "saddle")


def run_study(
    study: Study,
    out: Path,
    jobs: int | None,
    client: Any,
    device: str,
    allow_other_device: bool,
    allow_changed_code: bool,
) -> None:
    if jobs is not None and (jobs < 1 or client):
        raise UserError("--jobs must be at least 1; with --scheduler, each worker is one job.")
    # Two numbers gain nothing from a GPU.
    device = "cpu" if study.task in _SURFACES else device
    pool = ClusterPool(client) if client else LocalPool()
    hardware = _common_hardware(pool, device, allow_other_device)
    grid = configurations(study.grid)
    task_name, task = _prepare(study, grid, hardware, pool)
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
        cache.write_manifest(described | {"environments": old.get("environments", [])})

        done = len(grid) * study.seeds - len(missing)
        say(f"{done} of {done + len(missing)} runs are in {out}")
        if outside := len(cache.runs) - done:
            say(f"{outside} more lie outside this grid: they are kept, but left out of its table")
        if not missing:
            return
        if isinstance(pool, LocalPool):
            default_jobs = task.cpu_jobs if hardware.kind == "cpu" else len(hardware.gpus) or 1
            pool.size = min(jobs or default_jobs, len(missing))
        say(f"Training {len(missing)} on {hardware.model}, {len(pool.slots())} at a time")
        Dispatcher(pool, task, cache, device, hardware, allow_other_device).train(missing)


def _common_hardware(pool: Pool, device: str, allow_other_device: bool) -> Hardware:
    found = [pool.call(slot, choose_hardware, device) for slot in pool.slots()]
    models = sorted({hardware.model for hardware in found})
    if len({hardware.kind for hardware in found}) > 1:
        raise UserError(f"The workers have {' and '.join(models)}. Choose one kind with --device.")
    if len(models) > 1 and not allow_other_device:
        raise UserError(
            f"The workers have {' and '.join(models)}, so times would not be comparable. "
            "Use workers of one model, or --allow-other-device."
        )
    return found[0]


def _prepare(study: Study, grid: list[Params], hardware: Hardware, pool: Pool) -> tuple[str, Task]:
    if study.task in _SURFACES:
        with needs_extra("train", f"The {study.task} task"):
            from hpsearch.tasks import surfaces
        return str(study.task), surfaces.prepare(str(study.task), study.settings, grid)
    if study.task != "sentiment":
        return prepare_user_task(study.task, study.folder, study.settings)
    with needs_extra("train", "The sentiment task"):
        from hpsearch.tasks.sentiment.prepare import prepare

        bf16 = all(pool.call(slot, has_bf16, hardware.kind) for slot in pool.slots())
    return "sentiment", prepare(study.settings, grid, hardware.kind, bf16)


def _missing_runs(grid: list[Params], seeds: int, runs: list[Json]) -> list[Run]:
    # In shuffled order, the first runs predict the time left, and a machine that slows down over
    # the hours does not make some parameter's values look slow.
    shuffled = random.Random(0).sample(grid, len(grid))
    done = {run_key(run["params"], run["seed"]) for run in runs}
    planned = ((params, seed) for seed in range(seeds) for params in shuffled)
    return [run for run in planned if run_key(*run) not in done]
