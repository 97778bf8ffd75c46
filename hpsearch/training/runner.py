"""Training the runs that a cache lacks."""

import random
from pathlib import Path

from hpsearch.errors import UserError
from hpsearch.options import ComputeOptions, TrainOptions
from hpsearch.table.cache import MOST_RUNS, configurations, grid_size
from hpsearch.tasks.task import Params
from hpsearch.training.campaign import Campaign, open_campaign
from hpsearch.training.measure import Run
from hpsearch.training.study import Study
from hpsearch.workers.progress import say


def run_study(study: Study, out: Path, options: TrainOptions, compute: ComputeOptions) -> None:
    if study.space and not study.samples:
        raise UserError(
            "To train a [space], give a line such as samples = 200, or --samples 200. "
            "`hpsearch tune` searches it without."
        )
    if (runs := study.seeds * grid_size(study.grid)) > MOST_RUNS:
        raise UserError(
            f"This study has {runs:,} runs, and the limit is {MOST_RUNS:,}. "
            "Use fewer values, parameters or seeds, or search it with `hpsearch tune`."
        )
    grid = configurations(study.grid, keeps_types=not study.built_in)
    with open_campaign(study, grid, out, options, compute) as campaign:
        planned = _planned_runs(grid, study.seeds, campaign)
        done = {campaign.manifest.key(run["params"], run["seed"]) for run in campaign.cache.runs}
        missing = [run for key, run in planned.items() if key not in done]
        if missing:
            campaign.check_same_device()
        campaign.resume(planned)

        say(f"{len(planned) - len(missing)} of {len(planned)} runs are in {out}")
        if outside := len(done - planned.keys()):
            say(f"{outside} more lie outside this grid: they are kept, but left out of its table")
        errors = 0
        if missing:
            at_once = campaign.use_workers(compute.jobs, len(missing))
            say(f"Training {len(missing)} on {campaign.hardware.model}, {at_once} at a time")
            errors = campaign.dispatcher.train(missing)
        campaign.dispatcher.time_first_runs_again(planned)
        if errors:
            raise UserError(
                f"{errors} of {len(missing)} runs did not finish, for the reasons above; the "
                "others are saved. Mend the cause, and run the same command to try them again."
            )


def _planned_runs(grid: list[Params], seeds: int, campaign: Campaign) -> dict[str, Run]:
    """Return the study's runs by their keys, in the order to train them."""
    # In shuffled order, the first runs predict the time left, and a machine that slows down over
    # the hours does not make some parameter's values look slow.
    shuffled = random.Random(0).sample(grid, len(grid))
    runs = (Run(params, seed) for seed in range(seeds) for params in shuffled)
    return {campaign.key(run): run for run in runs}
