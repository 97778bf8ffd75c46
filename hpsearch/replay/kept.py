"""Finished searches, kept in a results folder so that a replay computes only what is missing."""

import hashlib
import json
import uuid
from dataclasses import replace
from pathlib import Path

import pandas as pd

from hpsearch import replay, searchers, space, surrogate
from hpsearch.disk import written_whole
from hpsearch.options import ReplayOptions
from hpsearch.replay.batch import Batch, Replayed
from hpsearch.replay.objective import Objective
from hpsearch.results import costs, picks
from hpsearch.results.costs import Budget
from hpsearch.results.outfolder import KEPT_FOLDER
from hpsearch.searchers.spec import Spec
from hpsearch.usercode.digests import source_digest
from hpsearch.usercode.reads import changed_files

# A clone can change between two replays while its version number stays. The code that reads a
# table is not here, since the objective's digest covers all that it hands to a search.
_DECIDING_CODE = (space, searchers, picks, costs, surrogate, replay)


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
        if self._out is None or spec.identity is None:
            return None
        key = json.dumps([*self._common, repr(budget), spec.identity, spec.versions])
        return self._out / KEPT_FOLDER / hashlib.sha256(key.encode()).hexdigest()[:24]

    def load(self, spec: Spec, budget: Budget, seeds: range) -> list[Replayed]:
        """Return the kept searches among these seeds, each once."""
        folder = self._folder(spec, budget)
        if not folder:
            return []
        wanted = set(seeds)
        kept = []
        outdated: dict[str, bool] = {}
        for path in sorted(folder.glob("*.parquet")):
            try:
                trials = pd.read_parquet(path)
                searches = trials.attrs.pop("searches")
                files = trials.attrs.pop("files")
            except OSError, ValueError, KeyError:
                continue  # What a damaged file held is computed again.
            if files not in outdated:
                outdated[files] = bool(changed_files(spec.project, json.loads(files)))
            if outdated[files]:
                continue
            searches = [search for search in json.loads(searches) if search["seed"] in wanted]
            its_seeds = [search["seed"] for search in searches]
            wanted -= set(its_seeds)
            kept.append(Replayed(trials[trials["seed"].isin(its_seeds)], searches, [], {}))
        return kept

    def save(self, batch: Batch, replayed: Replayed) -> None:
        folder = self._folder(batch.spec, batch.budget)
        if folder and replayed.searches:
            trials = replayed.trials.copy(deep=False)
            # As text, since pandas copies attrs deeply for each column that it touches.
            trials.attrs["searches"] = json.dumps(replayed.searches)
            trials.attrs["files"] = json.dumps(replayed.files)
            with written_whole(folder / f"{uuid.uuid4().hex}.parquet") as file:
                trials.to_parquet(file, index=False)
