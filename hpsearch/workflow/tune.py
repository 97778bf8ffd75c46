"""`tune`: from a study or a function to the best configuration that a searcher finds."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from hpsearch.errors import UserError
from hpsearch.live.choices import covering
from hpsearch.live.tuned import Tuned
from hpsearch.live.tuner import Tuner
from hpsearch.options import ComputeOptions, TrainOptions, TuneOptions
from hpsearch.replay.budgets import live_budget
from hpsearch.searchers.pausing import cannot_pause
from hpsearch.searchers.spec import Spec, parse_searchers
from hpsearch.table.cache import TUNED, Json, grid_size
from hpsearch.tasks.task import Fit
from hpsearch.training.campaign import Campaign, open_campaign
from hpsearch.training.measure import Run
from hpsearch.training.study import GridLike, Study, levels_of, make_study
from hpsearch.workers.progress import say


def tune_study(
    task: Fit | str | os.PathLike[str],
    grid: GridLike | None,
    out: Path | None,
    options: Mapping[str, Any],
) -> Tuned:
    tuning, training = TuneOptions.of(options), TrainOptions.of(options)
    compute = ComputeOptions.of(options)
    if training.samples:
        raise UserError("A tuning searches the whole space. Give --budget in place of --samples.")
    spec = _one_searcher(tuning)
    study = make_study(task, None if grid is None else levels_of(grid), out, training).for_tuning()
    size = grid_size(study.grid)
    budget = live_budget(tuning.budget, size)
    folder = out or Path("caches", study.name)
    with open_campaign(study, list(covering(study.grid)), folder, training, compute) as campaign:
        _resume(campaign, study)
        tuner = Tuner(campaign, study, spec, tuning)
        workers = campaign.use_workers(compute.jobs, size)
        say(f"Tuning with {spec.name} on {campaign.hardware.model}, {workers} at a time")
        return tuner.run(budget, workers)


def _one_searcher(tuning: TuneOptions) -> Spec:
    given = tuning.searcher
    spec, *others = parse_searchers([given] if callable(given) else given)
    if others:
        raise UserError("Name one searcher. `hpsearch compare` shows which does best.")
    if getattr(spec.factory, "chooses_epochs", False):
        raise UserError(cannot_pause(spec.name))
    return spec


def _resume(campaign: Campaign, study: Study) -> None:
    """Check the cache as `train` does, and leave the table that `train` has made as it is."""
    lines, old = campaign.cache.runs, campaign.experiment.old
    if old and any(TUNED not in line for line in lines):
        campaign.manifest = campaign.manifest.model_copy(update={"study": old.study})
    runs = _runs_of(lines, campaign, study)
    campaign.check_same_device()
    campaign.resume(runs)
    # A searcher must hear the seconds that will be kept.
    campaign.dispatcher.time_first_runs_again(runs)


def _runs_of(lines: list[Json], campaign: Campaign, study: Study) -> dict[str, Run]:
    """Return the cache's runs of this grid by key, with the paths that the cache only names."""
    given = {
        (name, repr(campaign.experiment.recorded(value))): value
        for block in study.grid
        for name, values in block.items()
        for value in values
    }
    runs = []
    for line in lines:
        params = campaign.manifest.former_settings | line["params"]
        with suppress(KeyError):
            runs.append(Run({k: given[k, repr(v)] for k, v in params.items()}, line["seed"]))
    return {campaign.key(run): run for run in runs}
