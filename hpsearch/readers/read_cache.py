"""A cache as a Table."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from hpsearch.errors import UserError
from hpsearch.options import ReadOptions
from hpsearch.readers.build import build_table
from hpsearch.readers.cache_scores import score_last_epochs, to_outcomes
from hpsearch.readers.roles.declared import declared_roles
from hpsearch.readers.rows import Where, keep_rows, keep_runs
from hpsearch.table import cache
from hpsearch.table.table import Table

_AFTER_A_CHANGE = {
    "agreed": "A run that was trained again agreed with its record.",
    "differed": "A run that was trained again did not agree with its record.",
    "not checked": "That was not checked by training a run again.",
}


def read_cache(folder: Path, options: ReadOptions, params_by_flag: bool) -> Table:
    """Read the study's finished runs. `params_by_flag` says that the user gave --params."""
    manifest = cache.read_manifest(folder)
    study = manifest.study
    typed = manifest.keeps_types
    if cache.grid_size(study.grid) * study.seeds > cache.MOST_RUNS:
        raise UserError(
            f"{folder} holds only runs that a searcher chose, from a space too large for a table. "
            "To compare searchers, `hpsearch train` a grid or samples of that space."
        )
    planned = {
        manifest.key(params, seed): params
        for params in cache.configurations(study.grid, typed)
        for seed in range(study.seeds)
    }
    recorded = {manifest.key(run["params"], run["seed"]): run for run in cache.read_runs(folder)[0]}
    runs = [run | {"params": planned[key]} for key, run in recorded.items() if key in planned]
    if not runs:
        raise UserError(f"{folder} has no finished run yet. Run `hpsearch train` to fill it.")

    params = list(dict.fromkeys(name for block in study.grid for name in block))
    frame, lost = _epoch_rows(runs, params, typed, options.where or {})
    roles = declared_roles(frame, params, options, params_by_flag)
    frame, carried = score_last_epochs(frame, lost, roles.score)
    table = build_table(folder.resolve().name, frame, roles, parse=False)

    notes = list(table.notes)
    if carried:
        notes.append(
            f"{carried} runs did not validate in their last epoch, and have their latest "
            f"{roles.score} there."
        )
    if missing := len(planned) - len(runs):
        notes.append(f"The cache is unfinished: it has {len(runs)} of {len(planned)} runs.")
    # In a finished table, it does not matter who asked for a run first.
    if chosen := sum(cache.TUNED in run for run in runs) if missing else 0:
        notes.append(f"A searcher chose {chosen} of the runs, so they are no random draws.")
    if outside := len(recorded) - len(runs):
        notes.append(
            f"{outside} recorded runs lie outside the study's present grid, and are left out."
        )
    notes += _unlike_conditions(runs, manifest)
    return replace(table, notes=notes, manifest=manifest, missing_runs=missing, guided=chosen > 0)


def _epoch_rows(
    runs: list[cache.Json], params: list[str], typed: bool, where: Where
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a row for each epoch that `where` keeps, and the lost cells of `to_outcomes`."""
    trained = [run["params"] if typed else cache.whole_as_int(run["params"]) for run in runs]
    values = pd.DataFrame(
        {name: [configuration.get(name) for configuration in trained] for name in params},
        dtype=object,
    )
    # Choosing the runs first spares a suite's other tables their epochs.
    values = keep_rows(values, {name: where[name] for name in params if name in where}, parse=False)
    kept = [runs[row] for row in values.index]
    outcomes, lost = to_outcomes([epoch for run in kept for epoch in run["epochs"]])
    epoch_counts = [len(run["epochs"]) for run in kept]
    outcomes["seed"] = np.repeat([run["seed"] for run in kept], epoch_counts)
    outcomes["epoch"] = [epoch for count in epoch_counts for epoch in range(1, count + 1)]
    values = values.loc[values.index.repeat(epoch_counts)].reset_index(drop=True)
    frame = pd.concat([values, outcomes.drop(columns=params, errors="ignore")], axis=1)
    return keep_runs(frame, where, False, (frame["epoch"] == 1).cumsum(), "epoch"), lost


def _unlike_conditions(runs: list[cache.Json], manifest: cache.Manifest) -> list[str]:
    """Return a note for each thing that differed between the runs, such as device or code."""
    notes = []
    devices = sorted({run["device"] for run in runs})
    if len(devices) > 1:
        notes.append(
            f"The runs were trained on different devices ({'; '.join(devices)}), "
            "so their times are not comparable."
        )
    used: dict[str, set[str]] = {}
    for environment in manifest.environments:
        for library, version in environment.versions.items():
            used.setdefault(library, set()).add(version)
    mixed = [f"{name} {' and '.join(sorted(used[name]))}" for name in used if len(used[name]) > 1]
    if mixed:
        notes.append(
            f"The runs were trained with different versions ({'; '.join(mixed)}), "
            "which can differ in speed and in rounding."
        )
    if cold := sum(cache.COLD in run for run in runs):
        notes.append(
            f"The times of {cold} of the runs include a worker's start-up. Run `train` to its end."
        )
    for outcome in dict.fromkeys(change.outcome for change in manifest.changes):
        notes.append(
            "The task's code was changed, or what it reads, after some of the runs. "
            + _AFTER_A_CHANGE[outcome]
        )
    return notes
