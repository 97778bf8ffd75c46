"""A batch of one searcher's seeds: the unit of work for a process."""

import gc
import logging
import random
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hpsearch.processes import processor_name
from hpsearch.replay.answers import Answers
from hpsearch.replay.rules import Budget, Rules
from hpsearch.replay.search import Search
from hpsearch.searchers.spec import Spec

_TRIAL_COLUMNS = {
    "configuration": ("configuration", "int64"),
    "run": ("run", "int64"),
    "score": ("score", "float64"),
    "cost_seconds": ("cost", "float64"),
    "started_seconds": ("started", "float64"),
    "elapsed_seconds": ("ended", "float64"),
    "repeat": ("repeat", "bool"),
    "state": ("state", "str"),
    "recorded_seconds": ("recorded", "float64"),
    "neighbour": ("neighbour", "bool"),
    "steps": ("steps_done", "int64"),
}


@dataclass(frozen=True)
class Batch:
    spec: Spec
    seeds: tuple[int, ...]
    budget: Budget


@dataclass(frozen=True)
class Replayed:
    batch: Batch
    trials: pd.DataFrame
    searches: list[dict[str, Any]]
    errors: list[dict[str, Any]]
    versions: dict[str, str] | None = None
    """Of the libraries where it ran, if it has just run."""


def replay_batch(batch: Batch, answers: Answers, rules: Rules) -> Replayed:
    spec, rows, searches, errors = batch.spec, [], [], []
    fields = attrgetter(*(attribute for attribute, _ in _TRIAL_COLUMNS.values()))
    # Load the library off the searcher's clock, and before its threads are limited.
    spec.factory  # noqa: B018
    processor = processor_name()
    with isolated(), _without_collection() if spec.is_baseline else threadpool_limits(1):
        for seed in batch.seeds:
            # For searchers that draw from the global state, as hyperopt's ATPE does.
            random.seed(seed)
            np.random.seed(seed)

            try:
                search = Search(spec, seed, answers, rules, batch.budget)
                trials = search.run()
            except Exception as error:
                names = {"searcher": spec.name, "seed": seed, "error": type(error).__name__}
                errors.append(names | {"trace": traceback.format_exc()})
                continue
            rows += [(seed, number, *fields(trial)) for number, trial in enumerate(trials, 1)]
            searches.append(
                {
                    "seed": seed,
                    "processor": processor,
                    "search_seconds": search.search_seconds,
                    "stopped_by": search.stopped_by,
                    "swaps": getattr(search.searcher, "swaps", 0),
                }
            )
    dtypes = {"seed": "int64", "iteration": "int64"}
    dtypes |= {column: dtype for column, (_, dtype) in _TRIAL_COLUMNS.items()}
    frame = pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes)

    return Replayed(batch, frame, searches, errors, spec.versions)


@contextmanager
def _without_collection() -> Iterator[None]:
    """The baselines make no cycles, and looking for some among their trials doubles their time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def isolated() -> Iterator[None]:
    """Silence the libraries' chatter about each trial, and restore the global random state."""
    states, level = (random.getstate(), np.random.get_state()), logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)
        random.setstate(states[0])
        np.random.set_state(states[1])
