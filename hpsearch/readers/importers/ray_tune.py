"""Ray Tune's results."""

import pandas as pd

from hpsearch.readers import names
from hpsearch.readers.cells import as_text, is_blank, to_numbers
from hpsearch.readers.importers.export import ColumnFinder, Export

_BOOKKEEPING = {"timestamp", "done", "training_iteration", "pid", "iterations_since_restore"}


def read(columns: ColumnFinder) -> Export | None:
    params = columns.like("config_")
    if not (params and (columns.has("trial_id") or columns.has("time_total_s"))):
        return None
    frame = columns.frame
    notes = []
    trial, iteration = columns.get("trial_id"), columns.filled("training_iteration")
    if trial and iteration:
        # time_total_s is a running total, so a trial's last row has all of it.
        order = to_numbers(frame[iteration]).sort_values(kind="stable", na_position="first").index
        frame = frame.loc[order].drop_duplicates(trial, keep="last").sort_index()
        if (earlier := len(columns.frame) - len(frame)) and not columns.options.fidelity:
            notes.append(f"Each trial's last row is used, and {earlier:,} earlier ones are not.")
    done = columns.get("done")
    is_done = as_text(frame[done]).str.lower().isin(["true", "1", "1.0"]) if done else None
    short = _cut_short(frame, iteration, params) if iteration else None

    # `done` is true for a trial that a scheduler stopped, and false for a function that returned.
    if is_done is not None and is_done.any():
        left_out = ~is_done if short is None else short
        kinds = {"stopped early": left_out & is_done, "not done": left_out & ~is_done}
        counts = [f"{rows.sum():,} {kind}" for kind, rows in kinds.items() if rows.any()]
        if counts:
            notes.append(f"Unfinished trials are left out: {', '.join(counts)}.")
        frame = frame[~left_out]
    elif short is not None and short.any():
        notes.append(
            "The trials ran for different numbers of iterations. Ray marks none as stopped, "
            "so all are taken as finished."
        )

    if trial and columns.options.fidelity:
        frame = columns.frame[columns.frame[trial].isin(frame[trial])]

    others = [c for c in frame.columns if c not in (*params, *columns.among(_BOOKKEEPING))]
    metrics = [
        c
        for c in columns.numeric(others)
        if not (names.is_record(c) or "time" in names.words(c) or is_blank(frame[c]))
    ]
    # Grid and random search number their trials, as in 5f3a1_00007; other searchers do not.
    guided = trial is None or not as_text(frame[trial]).str.contains(r"_\d{5}$").all()
    seconds = ColumnFinder(frame, columns.options).seconds("time_total_s")
    return Export(
        "Ray Tune",
        frame,
        params,
        metrics,
        seconds=seconds,
        notes=notes,
        guided=guided,
        tracker=True,
    )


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
