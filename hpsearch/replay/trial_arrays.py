"""Trials as an array for each column, so that a worker process need not import pandas."""

from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from hpsearch.replay.search import Trial

type TrialArrays = dict[str, NDArray[Any]]

_TRIAL_COLUMNS = {
    "configuration": ("configuration", np.int64),
    "run": ("run", np.int64),
    "score": ("score", float),
    "cost_seconds": ("cost", float),
    "started_seconds": ("started", float),
    "elapsed_seconds": ("ended", float),
    "repeat": ("repeat", bool),
    "state": ("state", object),
    "recorded_seconds": ("recorded", float),
    "neighbour": ("neighbour", bool),
    "steps": ("epochs", np.int64),
    "trials_spent": ("spent", float),
}


def arrays_of(seed: int, trials: list[Trial]) -> TrialArrays:
    count = len(trials)
    arrays: TrialArrays = {"seed": np.full(count, seed), "iteration": np.arange(1, count + 1)}
    for column, (attribute, dtype) in _TRIAL_COLUMNS.items():
        arrays[column] = np.fromiter(map(attrgetter(attribute), trials), dtype, count)
    return arrays


def concatenated(parts: list[TrialArrays]) -> TrialArrays:
    return {column: np.concatenate([part[column] for part in parts]) for column in parts[0]}


def trial_frame(arrays: TrialArrays) -> pd.DataFrame:
    return pd.DataFrame(arrays | {"state": pd.array(arrays["state"], "str")}, copy=False)
