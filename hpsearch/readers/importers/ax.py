"""Ax's table of trials, from `summarize()`, `get_trials_data_frame()` or `exp_to_df()`."""

from dataclasses import replace

from hpsearch.readers import names
from hpsearch.readers.cells import as_text
from hpsearch.readers.importers.export import Export

_GENERATORS = "generation_(method|node)|generator_model"
_BOOKKEEPING = f"{_GENERATORS}|trial_(index|status)|arm_name|is_feasible|(fail_|status_)?reason"


def read(plain: Export) -> Export | None:
    if not (plain.get("trial_index") and plain.get("arm_name")):
        return None
    export = replace(plain, tool="Ax").settle(plain.like(_BOOKKEEPING))
    if status := export.get("trial_status"):
        stopped = as_text(export.frame[status]).str.upper() == "EARLY_STOPPED"
        if not stopped.all():
            export = export.without(stopped, "Trials that were stopped early")
    frame = export.frame
    # The metrics come before the parameters, but nothing marks where they end.
    first = plain.numeric(column for column in frame.columns if column not in export.settled)[:1]
    metrics = [c for c in first if not (names.is_hyperparameter(c) and not names.is_metric(c))]
    scores = dict.fromkeys([] if any(map(names.is_measure, frame.columns)) else metrics)
    generators = [as_text(frame[name]).str.lower() for name in export.like(_GENERATORS)]
    drawn = any(column.str.contains("sobol|uniform|random").all() for column in generators)
    return replace(export, metrics=metrics, scores=scores, guided=not drawn)
