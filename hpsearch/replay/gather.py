"""Putting finished batches together, in an order that does not depend on the batching."""

from operator import itemgetter

import pandas as pd

from hpsearch.errors import UserError
from hpsearch.replay.batch import Replayed
from hpsearch.results.metadata import SearchError
from hpsearch.workers.progress import say


def gather(done: dict[str, list[Replayed]]) -> tuple[pd.DataFrame, pd.DataFrame, list[SearchError]]:
    """Return the trials, searches and errors by searcher and seed. Print the first tracebacks."""
    trials, searches, errors = [], [], []
    for name, batches in done.items():
        # Unless kept batches interleave, this spares sort_values a copy of every trial.
        batches = sorted(batches, key=lambda batch: batch.arrays["seed"][:1].tolist())
        replayed = Replayed.joined(batches)
        trials.append(replayed.trials.sort_values("seed", kind="stable").assign(searcher=name))
        for search in sorted(replayed.searches, key=itemgetter("seed")):
            searches.append(search | {"searcher": name})
        raised = sorted(replayed.errors)
        if raised:
            say(f"{name} raised an error with seed {raised[0].seed}:\n{raised[0].trace}")
        # Results keep no traceback, since one holds paths.
        errors += [SearchError(searcher=name, seed=seed, error=kind) for seed, kind, _ in raised]
    if not searches:
        raise UserError("Every search raised an error, as shown above. Mend the searcher.")
    if not any(map(len, trials)):
        raise UserError("No trial ended within the budget. Give a larger --budget.")
    return pd.concat(trials, ignore_index=True), pd.DataFrame(searches), errors
