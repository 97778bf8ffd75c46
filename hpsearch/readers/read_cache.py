"""A cache as a Table."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from hpsearch.errors import UserError
from hpsearch.options import ReadOptions
from hpsearch.readers.build import build_table
from hpsearch.readers.cache_scores import score_last_epochs, to_outcomes
from hpsearch.readers.importers.export import Export
from hpsearch.readers.roles.assign import assign_roles
from hpsearch.readers.rows import keep_rows
from hpsearch.table import cache
from hpsearch.table.table import Table


def read_cache(folder: Path, options: ReadOptions) -> Table:
    manifest = cache.read_manifest(folder)
    study, typed = manifest.study, manifest.keeps_types
    planned = {
        cache.run_key(params, seed, typed)
        for params in cache.configurations(study.grid, typed)
        for seed in range(study.seeds)
    }
    recorded = {cache.run_key(r["params"], r["seed"], typed): r for r in cache.read_runs(folder)[0]}
    runs = [run for key, run in recorded.items() if key in planned]
    if not runs:
        raise UserError(f"{folder} has no finished run yet. Run `hpsearch train` to fill it.")

    params = list(dict.fromkeys(name for block in study.grid for name in block))
    trained = [run["params"] if typed else cache.whole_as_int(run["params"]) for run in runs]
    values = pd.DataFrame(
        {name: [each.get(name) for each in trained] for name in params}, dtype=object
    )
    # Choosing the runs first spares a suite's other tables their epochs.
    where = options.where or {}
    values = keep_rows(values, {name: where[name] for name in params if name in where}, parse=False)
    kept = [runs[row] for row in values.index]
    outcomes, lost = to_outcomes([epoch for run in kept for epoch in run["epochs"]])
    epoch_counts = [len(run["epochs"]) for run in kept]
    outcomes["seed"] = np.repeat([run["seed"] for run in kept], epoch_counts)
    outcomes["epoch"] = [epoch for count in epoch_counts for epoch in range(1, count + 1)]
    values = values.loc[values.index.repeat(epoch_counts)].reset_index(drop=True)
    frame = pd.concat([values, outcomes.drop(columns=params, errors="ignore")], axis=1)
    frame = keep_rows(frame, where, parse=False)
    roles = assign_roles(Export(None, frame), replace(options, params=options.params or params))
    frame, carried = score_last_epochs(frame, lost, roles.score)
    table = build_table(folder.resolve().name, frame, roles, parse=False)

    notes = []
    if carried:
        notes.append(
            f"{carried} runs did not validate in their last epoch, and have their latest "
            f"{roles.score} there."
        )
    if missing := len(planned) - len(runs):
        notes.append(f"The cache is unfinished: it has {len(runs)} of {len(planned)} runs.")
    if outside := len(recorded) - len(runs):
        notes.append(
            f"{outside} recorded runs lie outside the study's present grid, and are left out."
        )
    if len(devices := sorted({run["device"] for run in runs})) > 1:
        notes.append(
            f"The runs were trained on different devices ({'; '.join(devices)}), "
            "so their times are not comparable."
        )
    if mixed := _mixed_versions(manifest):
        notes.append(
            f"The runs were trained with different versions ({'; '.join(mixed)}), "
            "which can differ in speed and in rounding."
        )
    if manifest.earlier_code:
        notes.append("The task's code was changed, or what it reads, between some of the runs.")
    return replace(table, notes=table.notes + notes, manifest=manifest, missing_runs=missing)


def _mixed_versions(manifest: cache.Manifest) -> list[str]:
    used: dict[str, set[str]] = {}
    for environment in manifest.environments:
        for library, version in environment.versions.items():
            used.setdefault(library, set()).add(version)
    return [f"{name} {' and '.join(sorted(each))}" for name, each in used.items() if len(each) > 1]
