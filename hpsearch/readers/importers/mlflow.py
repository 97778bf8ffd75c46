"""MLflow's `search_runs()`, and the CSV that its page offers."""

from dataclasses import replace

import pandas as pd

from hpsearch.readers import names
from hpsearch.readers.cells import as_text, is_blank
from hpsearch.readers.importers.export import ColumnFinder, Export, bookkeeping
from hpsearch.readers.importers.scikit_learn import with_search_results

_BOOKKEEPING = {"start_time", "end_time", "duration", "run_id", "name", "run_name", "source_type"}
_BOOKKEEPING |= {"source_name", "user", "status", "created", "description", "models"}
_BOOKKEEPING |= {"experiment_id"}
_PARENT = r"(.*_)?parent_run_id$"


def read(columns: ColumnFinder) -> Export | None:
    params, metrics = columns.like("params_"), columns.like("metrics_")
    if params and metrics:
        seconds = columns.between("start_time", "end_time")
        export = Export("MLflow", columns.frame, params, metrics, seconds=seconds, tracker=True)
    elif columns.has("run_id", "start_time", "status") or columns.has("source_type", "status"):
        records = [*columns.among(_BOOKKEEPING), *columns.like("mlflow_"), *columns.like(_PARENT)]
        seconds = columns.duration("start_time", "end_time")
        settled = bookkeeping("MLflow", records)
        export = Export("MLflow", columns.frame, seconds=seconds, settled=settled)
    else:
        return None
    parent, run = columns.like(_PARENT), columns.get("run_id")
    if parent and run:
        export = _one_level(export, run, parent[0], columns.options.score)
    if any(not is_blank(export.frame[name]) for name in columns.like("(metrics_)?mean_fit_time$")):
        return with_search_results(export, columns.options)
    if parent and export.seconds is not None:
        stamps = export.frame[[parent[0], *columns.among({"start_time", "end_time", "duration"})]]
        if (as_text(stamps[parent[0]]) != "").all() and stamps.duplicated(keep=False).all():
            note = "The nested runs carry their parent's timestamps, and not their own."
            return replace(export, seconds=None, notes=[*export.notes, note])
    return export


def _one_level(export: Export, run: str, parent: str, score: str | None) -> Export:
    """Keep the innermost nested runs that have the score. Their parents only sum them up."""
    frame = export.frame
    notes = list(export.notes)
    measures = export.metrics or [name for name in frame.columns if names.is_measure(name)]
    wanted = names.bare(score or "")
    scores = (
        [name for name in frame.columns if names.bare(name) == wanted]
        or [name for name in measures if names.bare(name).startswith("mean_test_")]
        or [name for name in measures if names.is_validation(names.without_prefix(name))]
        or measures
    )
    while True:
        ids, parents = as_text(frame[run]), as_text(frame[parent])
        is_parent = ids.isin(set(parents) - {""})
        innermost = parents.isin(set(ids) - {""}) & ~is_parent
        if not innermost.any():
            return replace(export, frame=frame, notes=notes)
        if not all(is_blank(frame.loc[innermost, name]) for name in scores):
            break
        notes.append(f"Nested runs without the score are left out: {innermost.sum():,}.")
        frame = frame[~innermost]

    # A fold's run may have logged no parameter but its number.
    params = [name for name in export.params or [] if not names.is_repeat(name)]
    if params and all(is_blank(frame.loc[innermost, name]) for name in params):
        rows = pd.Series(frame.index, ids).groupby(level=0).first()
        frame = frame.copy()
        for name in params:
            frame.loc[innermost, name] = frame.loc[rows[parents[innermost]], name].to_numpy()
    notes.append(f"Parent runs are left out beside their nested runs: {is_parent.sum():,}.")
    return replace(export, frame=frame[~is_parent], notes=notes)
