"""Optuna's `trials_dataframe()`, also as its storage is loaded."""

from hpsearch.readers.cells import is_blank
from hpsearch.readers.importers.export import ColumnFinder, Export


def read(columns: ColumnFinder) -> Export | None:
    params, values = columns.like("params_"), columns.like("values?(_|$)")
    if not (params and values):
        return None
    columns.refuse_mixed("study", "several studies")
    # Another study's objectives leave empty columns.
    values = [name for name in values if not is_blank(columns.frame[name])] or values
    maximize = {}
    if column := columns.get("directions"):
        directions = columns.frame[column].iloc[0].split(",")
        maximize = {name: way == "maximize" for name, way in zip(values, directions, strict=False)}
    metrics = [*values, *columns.numeric(columns.like("user_attrs_"))]
    seconds = columns.duration("datetime_start", "datetime_complete")
    return Export("Optuna", columns.frame, params, metrics, values, maximize, seconds, guided=True)
