"""Ray Tune's results."""

from dataclasses import replace

import pandas as pd

from hpsearch.readers import names
from hpsearch.readers.cells import as_text, is_blank, to_numbers
from hpsearch.readers.importers.export import Export

_TRUE = ["true", "1", "1.0"]
_NO_METRICS = "config_.+|done|training_iteration|iterations_since_restore|(.*_)?time(_.*)?"


def read(plain: Export) -> Export | None:
    params, trial = plain.like("config_.+"), plain.get("trial_id")
    if not (params and (trial or plain.get("time_total_s"))):
        return None
    export = replace(plain, tool="Ray Tune", params=params, tracker=True)
    iteration, done = plain.filled("training_iteration"), plain.get("done")
    if trial and iteration:
        # time_total_s is a running total, so a trial's last row has all of it.
        order = to_numbers(plain.frame[iteration]).sort_values(kind="stable", na_position="first")
        earlier = plain.frame[trial].loc[order.index].duplicated(keep="last").sort_index()
        last = export.without(earlier, "Rows before each trial's last")
        export = replace(export, frame=last.frame) if plain.options.fidelity else last

    # `done` is true for a trial that a scheduler stopped, and false for a function that returned.
    short = _cut_short(export.frame, iteration, params) if iteration else None
    if done and (is_done := as_text(export.frame[done]).str.lower().isin(_TRUE)).any():
        export = export.without(~is_done if short is None else short, "Unfinished trials")
    elif short is not None and short.any():
        export = export.noting(
            "The trials ran for different numbers of iterations. Ray marks none as stopped, "
            "so all are taken as finished."
        )
    frame = export.frame
    if trial and plain.options.fidelity:
        frame = plain.frame[plain.frame[trial].isin(frame[trial])]

    others = plain.numeric(frame.columns.drop(plain.like(_NO_METRICS)))
    metrics = [name for name in others if not (names.is_record(name) or is_blank(frame[name]))]
    # Grid and random search number their trials, as in 5f3a1_00007; other searchers do not.
    guided = trial is None or not as_text(frame[trial]).str.contains(r"_\d{5}$").all()
    return replace(export, frame=frame, metrics=metrics, guided=guided).timed("time_total_s")


def _cut_short(frame: pd.DataFrame, iteration: str, params: list[str]) -> pd.Series[bool]:
    """Mark the trials with fewer iterations than the longest, or than their parameter asks for."""
    iterations = to_numbers(frame[iteration])
    for name in params:
        planned = to_numbers(frame[name], strict=False)
        reached = iterations == planned
        if planned.nunique() > 1 and (iterations <= planned).all():
            lengths = planned[reached].nunique()
            if reached.all() or (lengths and {"epochs", "iterations"} & {*names.words(name)}):
                return ~reached
    return iterations != iterations.max()
