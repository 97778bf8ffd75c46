"""Other tools' results: one module for each tool, and the order in which they are tried."""

from dataclasses import replace

from hpsearch.readers import names
from hpsearch.readers.importers import ax, mlflow, optuna, ray_tune, scikit_learn, tidymodels, wandb
from hpsearch.readers.importers.export import Export

IMPORTERS = (optuna, mlflow, ray_tune, tidymodels, ax, wandb, scikit_learn)


def recognise(plain: Export) -> Export:
    """Return what a tool's layout says of the rows, with seconds added and prefixes gone."""
    for importer in IMPORTERS:
        if export := importer.read(plain):
            return _without_prefixes(export)
    return plain if plain.get("train_seconds") else plain.timed(start="start_time", end="end_time")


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
        scores={renamed[name]: maximize for name, maximize in export.scores.items()},
        typed=[renamed[name] for name in export.typed],
    )
