"""The CSV export of Weights & Biases."""

import itertools
from dataclasses import replace

from hpsearch.readers import names
from hpsearch.readers.cells import as_text
from hpsearch.readers.importers.export import Export

_BOOKKEEPING = (
    "name|state|notes|user|tags|created|runtime|sweep|id|group|job_type|hostname|updated|end_time|"
    "description|commit|git_?hub|gpu_count|gpu_type|agent"
)
_LOGGED = {"train", "training", "val", "valid", "validation", "eval", "test", "epoch", "batch"}
_LOGGED |= {"trainer", "system", "charts", "gradients", "parameters", "losses", "rollout", "time"}


def read(plain: Export) -> Export | None:
    frame = plain.frame
    records, private = plain.like(_BOOKKEEPING), [c for c in frame.columns if c.startswith("_")]
    if not (plain.get("runtime") and (private or len(records) > 2)):
        return None
    # A slash groups logged values, but a name in the config, which comes first, can have one too.
    config = set(itertools.takewhile(lambda name: not names.is_metric(name), frame.columns))

    def is_setting(name: str) -> bool:
        if name.partition("/")[0].lower() not in _LOGGED:
            return name in config or names.is_hyperparameter(name)
        # A logged rate decays to a value of its own in each run. A setting's values recur.
        recurs = 2 * as_text(frame[name]).nunique() <= len(frame)
        return name in config and names.is_hyperparameter(name) and recurs

    logged = [name for name in frame.columns if "/" in name and not is_setting(name)]
    export = replace(plain, tool="Weights & Biases", logged=logged)
    return export.settle([*records, *private]).timed("runtime")
