"""MLflow's `search_runs()`, and the CSV that its page offers."""

from dataclasses import replace

import pandas as pd

from hpsearch.readers import names
from hpsearch.readers.cells import as_text, is_blank
from hpsearch.readers.importers.export import Export
from hpsearch.readers.importers.scikit_learn import with_search_results

_PARENT = "(.*_)?parent_run_id"
_BOOKKEEPING = (
    f"{_PARENT}|mlflow_.+|(start|end)_time|duration|(run|experiment)_id|(run_|source_)?name|"
    "source_type|user|status|created|description|models"
)


def read(plain: Export) -> Export | None:
    export = replace(plain, tool="MLflow")
    params, metrics = plain.like("params_.+"), plain.like("metrics_.+")
    is_listing = plain.get("source_type") or (plain.get("run_id") and plain.get("start_time"))
    if params and metrics:
        export = replace(export, params=params, metrics=metrics, tracker=True)
    elif is_listing and plain.get("status"):
        export = export.settle(plain.like(_BOOKKEEPING))
    else:
        return None
    parent, run = next(iter(plain.like(_PARENT)), None), plain.get("run_id")
    if parent and run:
        export = _one_level(export, run, parent)
    if export.filled("(metrics_)?mean_fit_time"):
        return with_search_results(export)
    timed = export.timed("" if export.tracker else "duration", "start_time", "end_time")
    if parent and timed is not export:
        stamps = export.frame[[parent, *export.like("start_time|end_time|duration")]]
        if (as_text(stamps[parent]) != "").all() and stamps.duplicated(keep=False).all():
            return export.noting("The nested runs carry their parent's timestamps, not their own.")
    return timed


def _one_level(export: Export, run: str, parent: str) -> Export:
    """Keep the innermost nested runs that have the score. Their parents only sum them up."""
    frame = export.frame
    measures = export.metrics or [name for name in frame.columns if names.is_measure(name)]
    wanted = names.bare(export.options.score or "")
    scores = (
        [name for name in frame.columns if names.bare(name) == wanted]
        or [name for name in measures if names.bare(name).startswith("mean_test_")]
        or [name for name in measures if names.is_validation(names.without_prefix(name))]
        or measures
    )
    ids, parents = as_text(frame[run]), as_text(frame[parent])
    is_parent = ids.isin(set(parents) - {""})
    innermost = parents.isin(set(ids) - {""}) & ~is_parent
    if not innermost.any():
        return export
    if all(is_blank(frame.loc[innermost, name]) for name in scores):
        return _one_level(export.without(innermost, "Nested runs without the score"), run, parent)

    # A fold's run may have logged no parameter but its number.
    params = [name for name in export.params or [] if not names.is_repeat(name)]
    if params and all(is_blank(frame.loc[innermost, name]) for name in params):
        rows = pd.Series(frame.index, ids).groupby(level=0).first()
        frame = frame.copy()
        for name in params:
            frame.loc[innermost, name] = frame.loc[rows[parents[innermost]], name].to_numpy()
    return replace(export, frame=frame).without(is_parent, "Parents of nested runs")
