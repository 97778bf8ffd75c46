"""Finished searches, kept in a results folder so that a replay computes only what is missing."""

import hashlib
import json
import uuid
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from hpsearch import aims, replay, searchers, space, surrogate
from hpsearch.disk import written_whole
from hpsearch.options import ReplayOptions
from hpsearch.replay.batch import Batch, Replayed
from hpsearch.replay.objective import Objective
from hpsearch.results import costs, picks
from hpsearch.results.costs import Budget
from hpsearch.results.outfolder import KEPT_FOLDER
from hpsearch.searchers.spec import Spec
from hpsearch.usercode.digests import source_digest

# A clone can change between two replays while its version number stays. The code that reads a
# table is not here, since the objective's digest covers all that it hands to a search.
_DECIDING_CODE = (aims, space, searchers, picks, costs, surrogate, replay)


class Store:
    """A searcher's folder is named by a hash of all that decides its trials, so none can mix."""

    def __init__(self, out: Path | None, objective: Objective, rules: ReplayOptions) -> None:
        self._out = out
        for_any_seeds = replace(
            rules, seeds=1, first_seed=0, budget=None, partial=False, sampled=False
        )
        self._common = []
        if out:
            self._common = [objective.digest(), repr(for_any_seeds), source_digest(*_DECIDING_CODE)]

    def _folder(self, spec: Spec, budget: Budget) -> Path | None:
        if self._out is None:
            return None
        key = json.dumps([*self._common, repr(budget), spec.identity, spec.versions])
        return self._out / KEPT_FOLDER / hashlib.sha256(key.encode()).hexdigest()[:24]

    def load(
        self, spec: Spec, budget: Budget, seeds: range, replay_seed: Callable[[int], Replayed]
    ) -> list[Replayed]:
        """Return the kept searches among these seeds, each once."""
        folder = self._folder(spec, budget)
        paths = sorted(folder.glob("*.parquet")) if folder else []
        files = [replayed for path in paths if (replayed := _read(path))]
        # A user's searcher may depend on more than its source shows, such as a file that it reads.
        if files and not spec.kind and not _repeats(files[0], replay_seed):
            for path in paths:
                path.unlink(missing_ok=True)
            return []
        wanted = set(seeds)
        kept = []
        for file in files:
            searches = [search for search in file.searches if search["seed"] in wanted]
            its_seeds = [search["seed"] for search in searches]
            wanted -= set(its_seeds)
            rows = np.isin(file.arrays["seed"], its_seeds)
            arrays = {name: array[rows] for name, array in file.arrays.items()}
            kept.append(Replayed(arrays, searches, [], {}))
        return kept

    def save(self, batch: Batch, replayed: Replayed) -> None:
        folder = self._folder(batch.spec, batch.budget)
        if folder and replayed.searches:
            trials = replayed.trials
            # As text, since pandas copies attrs deeply for each column that it touches.
            trials.attrs["searches"] = json.dumps(replayed.searches)
            with written_whole(folder / f"{uuid.uuid4().hex}.parquet") as file:
                trials.to_parquet(file, index=False)


def _read(path: Path) -> Replayed | None:
    try:
        trials = pd.read_parquet(path)
        searches = json.loads(trials.attrs.pop("searches"))
        arrays = {name: trials[name].to_numpy() for name in trials.columns}
        return Replayed(arrays, searches, [], {})
    except OSError, ValueError, KeyError:
        return None  # What a damaged file held is computed again.


def _repeats(kept: Replayed, replay_seed: Callable[[int], Replayed]) -> bool:
    """Tell whether the first of these searches still makes the same trials."""
    seed = kept.searches[0]["seed"]
    trials = kept.trials
    then = trials[trials["seed"] == seed].reset_index(drop=True)
    return bool(then.equals(replay_seed(seed).trials))
