"""`train`: from a study or a function to a full cache."""

import os
from pathlib import Path

from hpsearch.options import ComputeOptions, TrainOptions
from hpsearch.tasks.task import Fit
from hpsearch.training.runner import run_study
from hpsearch.training.study import GridLike, make_study


def fill_cache(
    task: Fit | str | os.PathLike[str],
    grid: GridLike | None,
    out: Path | None,
    training: TrainOptions,
    compute: ComputeOptions,
) -> Path:
    """Train the runs that the cache lacks, and return its folder."""
    study = make_study(task, grid, out, training)
    folder = out or Path("caches", study.name)
    run_study(study, folder, training, compute)
    return folder
