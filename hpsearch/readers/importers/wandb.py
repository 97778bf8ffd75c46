"""The CSV export of Weights & Biases."""

import itertools

from hpsearch.readers import names
from hpsearch.readers.cells import as_text
from hpsearch.readers.importers.export import ColumnFinder, Export, bookkeeping

_TOOL = "Weights & Biases"
_BOOKKEEPING = {"name", "state", "notes", "user", "tags", "created", "runtime", "sweep", "id"}
_BOOKKEEPING |= {"group", "job_type", "hostname", "updated", "end_time", "description", "commit"}
_BOOKKEEPING |= {"git_hub", "github", "gpu_count", "gpu_type", "agent"}
_LOGGED = {"train", "training", "val", "valid", "validation", "eval", "test", "epoch", "batch"}
_LOGGED |= {"trainer", "system", "charts", "gradients", "parameters", "losses", "rollout", "time"}


def read(columns: ColumnFinder) -> Export | None:
    frame = columns.frame
    private = [name for name in frame.columns if name.startswith("_")]
    if not (columns.has("runtime") and (private or len(columns.among(_BOOKKEEPING)) > 2)):
        return None
    # A slash groups logged values, but a name in the config, which comes first, can have one too.
    config = set(itertools.takewhile(lambda name: not names.is_metric(name), frame.columns))

    def is_setting(name: str) -> bool:
        if name.partition("/")[0].lower() not in _LOGGED:
            return name in config or names.is_hyperparameter(name)
        # A logged rate decays to a value of its own in each run. A setting's values recur.
        recurs = 2 * as_text(frame[name]).nunique() <= len(frame)
        return name in config and names.is_hyperparameter(name) and recurs

    return Export(
        _TOOL,
        frame,
        seconds=columns.seconds("runtime"),
        settled=bookkeeping(_TOOL, [*columns.among(_BOOKKEEPING), *private]),
        logged=[name for name in frame.columns if "/" in name and not is_setting(name)],
    )
