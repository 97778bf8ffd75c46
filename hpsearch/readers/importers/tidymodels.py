"""tidymodels' `collect_metrics()`, whose long form has one row for each metric of a candidate."""

from hpsearch.readers import names
from hpsearch.readers.cells import as_text
from hpsearch.readers.importers.export import ColumnFinder, Export, bookkeeping
from hpsearch.table.legend import Finding

_BOOKKEEPING = {"metric", "estimator", "config", "iter", "n", "std_err", "best", "bound"}
_BOOKKEEPING |= {"eval_time", "x", "1"}  # The last two are R's row names, once saved and read.
# Those of yardstick's metrics whose names do not say it.
_MAXIMIZED = {"kap", "sens", "spec", "ppv", "npv", "f_meas", "j_index", "ccc", "rpd", "rpiq"}
_MAXIMIZED |= {"gain_capture", "roc_aunp", "roc_aunu", "concordance_survival"}


def read(columns: ColumnFinder) -> Export | None:
    frame = columns.frame
    metric = columns.get("metric")
    value = columns.get("mean") or columns.get("estimate")
    # Without `summarize`, each resample has a row, named by id and id2.
    settled = dict.fromkeys(columns.like(r"id\d?$"), Finding("repeat", "tidymodels' resamples"))
    settled |= bookkeeping("tidymodels", columns.among(_BOOKKEEPING))
    if not (metric and value and (metric.startswith(".") or columns.has("estimator"))):
        if ".config" not in frame.columns:
            return None
        return Export("tidymodels", frame, settled=settled, guided=columns.has("iter"))
    notes = []
    asked = columns.options.score
    rows = as_text(frame[metric]) == (asked or "")
    if rows.any() and not rows.all():
        frame = frame[rows]
        notes.append(f"Rows of other metrics are left out: {(~rows).sum():,}.")
    chosen = ColumnFinder(frame, columns.options)
    chosen.refuse_mixed("metric", f"several metrics in the column {value}")
    chosen.refuse_mixed("eval_time", "scores at several evaluation times")

    name = str(frame[metric].iloc[0])
    maximize = name in _MAXIMIZED or names.is_maximized(name)
    score = value if asked == value or name in frame.columns else name
    return Export(
        "tidymodels",
        frame.rename(columns={value: score}),
        params=[column for column in frame.columns if column not in settled and column != value],
        metrics=[score],
        scores=[score],
        maximize={} if maximize is None else {score: maximize},
        settled=settled,
        notes=notes,
        guided=columns.has("iter"),
        tracker=True,
    )
