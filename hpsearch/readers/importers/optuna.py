"""Optuna's `trials_dataframe()`, also as its storage is loaded."""

from dataclasses import replace

from hpsearch.readers.cells import is_blank
from hpsearch.readers.importers.export import Export


def read(plain: Export) -> Export | None:
    params, values = plain.like("params_.+"), plain.like("values?(_.+)?")
    if not (params and values):
        return None
    plain.refuse_mixed("study", "several studies")
    # Another study's objectives leave empty columns.
    values = [name for name in values if not is_blank(plain.frame[name])] or values
    scores = dict.fromkeys(values)
    if column := plain.get("directions"):
        directions = plain.frame[column].iloc[0].split(",")
        scores |= {name: way == "maximize" for name, way in zip(values, directions, strict=False)}
    metrics = [*values, *plain.numeric(plain.like("user_attrs_.+"))]
    export = replace(plain, tool="Optuna", params=params, metrics=metrics, scores=scores)
    return replace(export, guided=True).timed("duration", "datetime_start", "datetime_complete")
