"""tidymodels' `collect_metrics()`, whose long form has one row for each metric of a candidate."""

from dataclasses import replace

from hpsearch.readers import names
from hpsearch.readers.cells import as_text
from hpsearch.readers.importers.export import Export

# The last two are R's row names, once saved and read.
_BOOKKEEPING = "metric|estimator|config|iter|n|std_err|best|bound|eval_time|x|1"
# Those of yardstick's metrics whose names do not say it.
_MAXIMIZED = {"kap", "sens", "spec", "ppv", "npv", "f_meas", "j_index", "ccc", "rpd", "rpiq"}
_MAXIMIZED |= {"gain_capture", "roc_aunp", "roc_aunu", "concordance_survival"}


def read(plain: Export) -> Export | None:
    export = replace(plain, tool="tidymodels", guided=bool(plain.get("iter")))
    # Without `summarize`, each resample has a row, named by id and id2.
    export = export.settle(plain.like(r"id\d?"), "repeat", "tidymodels' resamples")
    export = export.settle(plain.like(_BOOKKEEPING))
    metric, value = plain.get("metric"), plain.get("mean") or plain.get("estimate")
    if not (metric and value and (metric.startswith(".") or plain.get("estimator"))):
        return export if ".config" in plain.frame.columns else None
    if (asked := as_text(plain.frame[metric]) == (plain.options.score or "")).any():
        export = export.without(~asked, "Rows of other metrics")
    export.refuse_mixed("metric", f"several metrics in the column {value}")
    export.refuse_mixed("eval_time", "scores at several evaluation times")

    name = str(export.frame[metric].iloc[0])
    score = value if plain.options.score == value or name in plain.frame.columns else name
    frame = export.frame.rename(columns={value: score})
    params = [column for column in frame.columns if column not in (score, *export.settled)]
    scores = {score: name in _MAXIMIZED or names.is_maximized(name)}
    return replace(export, frame=frame, params=params, metrics=[score], scores=scores, tracker=True)
