"""A batch of one searcher's seeds: the unit of work for a process."""

import itertools
import logging
import random
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hpsearch.options import ReplayOptions
from hpsearch.replay.objective import Objective
from hpsearch.replay.search import Search, Trial
from hpsearch.results.costs import Budget
from hpsearch.searchers.protocol import Abilities
from hpsearch.searchers.spec import Spec
from hpsearch.workers.garbage import collecting_seldom
from hpsearch.workers.machine import processor_name

_BASELINE_TRIALS_IN_A_BATCH = 50_000
_BATCHES_PER_JOB = 16
# An interrupted replay loses the batches in flight, so a library's are small.
_MOST_SEEDS_IN_A_BATCH = 8

_TRIAL_COLUMNS = {
    "configuration": ("configuration", "int64"),
    "run": ("run", "int64"),
    "score": ("score", "float64"),
    "cost_seconds": ("cost", "float64"),
    "started_seconds": ("started", "float64"),
    "elapsed_seconds": ("ended", "float64"),
    "repeat": ("repeat", "bool"),
    "state": ("state", "object"),
    "recorded_seconds": ("recorded", "float64"),
    "neighbour": ("neighbour", "bool"),
    "steps": ("epochs", "int64"),
    "trials_spent": ("spent", "float64"),
}


@dataclass(frozen=True)
class Batch:
    spec: Spec
    seeds: list[int]
    budget: Budget
    rules: ReplayOptions


class Raised(NamedTuple):
    seed: int
    kind: str
    trace: str


@dataclass(frozen=True)
class Replayed:
    trials: pd.DataFrame
    searches: list[dict[str, Any]]
    errors: list[Raised]
    versions: dict[str, str]
    """Of the libraries where it ran, if it has just run."""

    @staticmethod
    def joined(parts: list[Replayed]) -> Replayed:
        """Put one searcher's parts together, with the versions of the last."""
        return replace(
            parts[-1],
            trials=pd.concat((part.trials for part in parts), ignore_index=True),
            searches=[search for part in parts for search in part.searches],
            errors=[error for part in parts for error in part.errors],
        )


def seeds_per_batch(spec: Spec, seeds: int, budget: Budget, jobs: int) -> int:
    if spec.entry.baseline:
        return max(_BASELINE_TRIALS_IN_A_BATCH // budget.expected_trials, 1)
    batches = jobs if spec.entry.quick else jobs * _BATCHES_PER_JOB
    return min(seeds // batches + 1, _MOST_SEEDS_IN_A_BATCH)


def replay_batch(objective: Objective, batch: Batch) -> Replayed:
    spec = batch.spec
    trials, searches, errors = {}, [], []
    # Load the library off the searcher's clock, and before its threads are limited.
    spec.factory  # noqa: B018
    processor = processor_name()
    one_thread = nullcontext() if spec.entry.baseline else threadpool_limits(1)
    with one_thread, isolated(), collecting_seldom():
        for seed in batch.seeds:
            # For searchers that draw from the global state, as hyperopt's ATPE does.
            random.seed(seed)
            np.random.seed(seed)

            try:
                with spec.noting_helpers():
                    search = Search(spec, seed, objective, batch.rules, batch.budget)
                    trials[seed] = search.run()
            except (Exception, SystemExit) as error:
                errors.append(Raised(seed, type(error).__name__, traceback.format_exc()))
                continue
            searches.append(
                {
                    "seed": seed,
                    "processor": processor,
                    "search_seconds": search.search_seconds,
                    "stopped_by": search.stopped_by,
                    "chose_epochs": search.chose_epochs,
                    "swaps": Abilities.of(search.searcher).swaps,
                }
            )
    return Replayed(trial_frame(trials), searches, errors, spec.versions)


def trial_frame(by_seed: dict[int, list[Trial]]) -> pd.DataFrame:
    trials = list(itertools.chain.from_iterable(by_seed.values()))
    seeds = pd.Series(list(by_seed), dtype="int64").repeat(list(map(len, by_seed.values())))
    columns = {
        "seed": seeds.to_numpy(),
        "iteration": seeds.groupby(level=0).cumcount().to_numpy() + 1,
    }
    for column, (attribute, dtype) in _TRIAL_COLUMNS.items():
        columns[column] = np.fromiter(map(attrgetter(attribute), trials), dtype, len(trials))
    return pd.DataFrame(columns).astype({"state": "str"})


@contextmanager
def isolated() -> Iterator[None]:
    """Silence the libraries' chatter about each trial, and restore the global random state."""
    python_state = random.getstate()
    numpy_state = np.random.get_state()
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            # Deprecations stay, since they say that an adapter is about to break.
            for chatter in (UserWarning, RuntimeWarning):
                warnings.simplefilter("ignore", chatter)
            warnings.filterwarnings("ignore", ".* is (an )?experimental")
            yield
    finally:
        logging.disable(level)
        random.setstate(python_state)
        np.random.set_state(numpy_state)
