"""Ax's table of trials, from `summarize()`, `get_trials_data_frame()` or `exp_to_df()`."""

from hpsearch.readers import names
from hpsearch.readers.cells import as_text
from hpsearch.readers.importers.export import ColumnFinder, Export, bookkeeping

_GENERATORS = {"generation_method", "generation_node", "generator_model"}
_BOOKKEEPING = _GENERATORS | {"trial_index", "arm_name", "trial_status", "is_feasible", "reason"}
_BOOKKEEPING |= {"fail_reason", "status_reason"}


def read(columns: ColumnFinder) -> Export | None:
    if not columns.has("trial_index", "arm_name"):
        return None
    frame = columns.frame
    records = columns.among(_BOOKKEEPING)
    notes = []
    if status := columns.get("trial_status"):
        stopped = as_text(frame[status]).str.upper() == "EARLY_STOPPED"
        if stopped.any() and not stopped.all():
            frame = frame[~stopped]
            notes.append(f"Trials that were stopped early are left out: {stopped.sum():,}.")
    # The metrics come before the parameters, but nothing marks where they end.
    first = columns.numeric(column for column in frame.columns if column not in records)[:1]
    metrics = [c for c in first if not (names.is_hyperparameter(c) and not names.is_metric(c))]
    named = any(map(names.is_measure, frame.columns))
    generators = [as_text(frame[name]).str.lower() for name in columns.among(_GENERATORS)]
    drawn = any(column.str.contains("sobol|uniform|random").all() for column in generators)
    return Export(
        "Ax",
        frame,
        metrics=metrics,
        scores=[] if named else metrics,
        settled=bookkeeping("Ax", records),
        notes=notes,
        guided=not drawn,
    )
