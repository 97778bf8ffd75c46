"""Other tools' results: one module for each tool, and the order in which they are tried."""

from dataclasses import replace

import pandas as pd

from hpsearch.options import ReadOptions
from hpsearch.readers import names
from hpsearch.readers.importers import ax, mlflow, optuna, ray_tune, scikit_learn, tidymodels, wandb
from hpsearch.readers.importers.export import ColumnFinder, Export
from hpsearch.table.legend import Finding

IMPORTERS = (
    optuna.read,
    mlflow.read,
    ray_tune.read,
    tidymodels.read,
    ax.read,
    wandb.read,
    scikit_learn.read,
)


def recognise(frame: pd.DataFrame, options: ReadOptions) -> Export:
    """Return what a tool's layout says of the frame, with seconds added and prefixes gone."""
    columns = ColumnFinder(frame, options)
    export = next(filter(None, (read(columns) for read in IMPORTERS)), None)
    if export is None:
        seconds = None
        if not columns.get("train_seconds"):
            seconds = columns.between("start_time", "end_time")
        export = Export(None, frame, seconds=seconds)
    if export.seconds is not None:
        name = str(export.seconds.name)
        replaced = dict.fromkeys(
            columns.among({"train_seconds"}), Finding("unused", f"{name} is used")
        )
        why = f"the layout of {export.tool}" if export.tool else "their names"
        export = replace(
            export,
            frame=export.frame.assign(**{name: export.seconds}),
            settled=export.settled | replaced | {name: Finding("time", why)},
        )
    return _without_prefixes(export)


def _without_prefixes(export: Export) -> Export:
    """Rename params_lr to lr, unless another column has that name."""
    renamed = {}
    taken = set(export.frame.columns)
    for column in [*(export.params or []), *export.metrics]:
        short = names.without_prefix(column)
        renamed[column] = column if short in taken else short
        taken.add(short)
    return replace(
        export,
        frame=export.frame.rename(columns=renamed),
        params=export.params and [renamed[name] for name in export.params],
        metrics=[renamed[name] for name in export.metrics],
        scores=[renamed[name] for name in export.scores],
        maximize={renamed[name]: way for name, way in export.maximize.items()},
        typed=[renamed[name] for name in export.typed],
    )
