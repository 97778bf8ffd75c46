"""tidymodels' `collect_metrics()`, whose long form has one row for each metric of a candidate."""

from hpsearch.readers import names
from hpsearch.readers.cells import as_text
from hpsearch.readers.columns import Finding
from hpsearch.readers.importers.export import ColumnFinder, Export, bookkeeping

_BOOKKEEPING = {
    "metric",
    "estimator",
    "config",
    "iter",
    "n",
    "std_err",
    "best",
    "bound",
    "eval_time",
}
_BOOKKEEPING |= {"x", "1"}  # R's row names, once the table has been saved and read again
# Those of yardstick's metrics whose names do not say it.
_MAXIMIZED = {"kap", "sens", "spec", "ppv", "npv", "f_meas", "j_index", "ccc", "rpd", "rpiq"}
_MAXIMIZED |= {"gain_capture", "roc_aunp", "roc_aunu", "concordance_survival"}


def read(columns: ColumnFinder) -> Export | None:
    frame, notes = columns.frame, []
    metric, value = columns.get("metric"), columns.get("mean") or columns.get("estimate")
    # Without `summarize`, each resample has a row, named by id and id2.
    own = dict.fromkeys(columns.like(r"id\d?$"), Finding("repeat", "tidymodels' resamples"))
    own |= bookkeeping("tidymodels", columns.among(_BOOKKEEPING))
    if not (metric and value and (metric.startswith(".") or columns.has("estimator"))):
        is_wide = ".config" in frame.columns
        return (
            Export("tidymodels", frame, settled=own, guided=columns.has("iter"))
            if is_wide
            else None
        )
    asked = columns.options.score
    if (rows := as_text(frame[metric]) == (asked or "")).any() and not rows.all():
        frame = frame[rows]
        notes.append(f"Rows of other metrics are left out: {(~rows).sum():,}.")
    chosen = ColumnFinder(frame, columns.options)
    chosen.single("metric", f"several metrics in the column {value}")
    chosen.single("eval_time", "scores at several evaluation times")

    name = str(frame[metric].iloc[0])
    maximize = name in _MAXIMIZED or names.is_maximized(name)
    score = value if asked == value or name in frame.columns else name
    return Export(
        "tidymodels",
        frame.rename(columns={value: score}),
        params=[column for column in frame.columns if column not in own and column != value],
        metrics=[score],
        scores=[score],
        maximize={} if maximize is None else {score: maximize},
        settled=own,
        notes=notes,
        guided=columns.has("iter"),
        tracker=True,
    )
