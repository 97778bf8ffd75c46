"""A batch of one searcher's seeds: the unit of work for a process."""

import logging
import random
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits
lazy import pandas as pd

from hpsearch.options import ReplayOptions
from hpsearch.replay.objective import Objective
from hpsearch.replay.search import Search
from hpsearch.replay.trial_arrays import TrialArrays, arrays_of, concatenated, trial_frame
from hpsearch.results.costs import Budget
from hpsearch.searchers.protocol import Abilities
from hpsearch.searchers.spec import Spec
from hpsearch.workers.garbage import collecting_seldom
from hpsearch.workers.machine import processor_name

_BASELINE_TRIALS_IN_A_BATCH = 50_000
_BATCHES_PER_JOB = 16
# An interrupted replay loses the batches in flight, so a library's are small.
_MOST_SEEDS_IN_A_BATCH = 8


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
    arrays: TrialArrays
    searches: list[dict[str, Any]]
    errors: list[Raised]
    versions: dict[str, str]
    """Of the libraries where it ran, if it has just run."""

    @property
    def trials(self) -> pd.DataFrame:
        return trial_frame(self.arrays)

    @staticmethod
    def joined(parts: list[Replayed]) -> Replayed:
        """Put one searcher's parts together, with the versions of the last."""
        return Replayed(
            arrays=concatenated([part.arrays for part in parts]),
            searches=[search for part in parts for search in part.searches],
            errors=[error for part in parts for error in part.errors],
            versions=parts[-1].versions,
        )


def seeds_per_batch(spec: Spec, seeds: int, budget: Budget, jobs: int) -> int:
    if spec.entry.baseline:
        return max(_BASELINE_TRIALS_IN_A_BATCH // budget.expected_trials, 1)
    batches = jobs if spec.entry.quick else jobs * _BATCHES_PER_JOB
    return min(seeds // batches + 1, _MOST_SEEDS_IN_A_BATCH)


def replay_batch(objective: Objective, batch: Batch) -> Replayed:
    spec = batch.spec
    searches, errors = [], []
    arrays = [arrays_of(0, [])]  # In case every search raises.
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
                    trials = search.run()
            except (Exception, SystemExit) as error:
                errors.append(Raised(seed, type(error).__name__, traceback.format_exc()))
                continue
            arrays.append(arrays_of(seed, trials))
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
    return Replayed(concatenated(arrays), searches, errors, spec.versions)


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
