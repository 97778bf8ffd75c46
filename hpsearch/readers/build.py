"""From rows with known roles to a Table."""

import shlex
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from hpsearch.errors import UserError
from hpsearch.readers import names
from hpsearch.readers.cells import as_text, classify, is_blank, is_numeric, to_numbers, to_values
from hpsearch.readers.epochs import number_epochs
from hpsearch.readers.infer_space import build_space
from hpsearch.readers.roles.scores import Roles
from hpsearch.readers.times import likely_time, to_seconds, undo_running_total
from hpsearch.space import Indices
from hpsearch.table.legend import Legend
from hpsearch.table.table import Table


def build_table(name: str, frame: pd.DataFrame, roles: Roles, parse: bool) -> Table:
    """Return the table of these rows. `parse` says that they are a file's, and not a cache's."""
    columns = {c: to_values(frame[c], parse, c in roles.typed) for c in roles.all("parameter")}
    space, configurations = build_space(columns, roles.maximize)
    epoch, time = roles.first("epoch"), roles.first("time")
    unused = roles.all("metric", "outcome", "label", "unused")
    unused = [column for column in unused if not is_blank(frame[column])]
    metrics, readable = _outcomes(frame, roles)
    outcomes = [column for column in readable if column not in roles.on_test]
    test = roles.first("test score")
    legend = Legend(roles.score, test, time, unused, roles.findings, outcomes)
    seeds = _seeds(frame, roles.all("repeat"), configurations)
    rows = pd.DataFrame({"configuration": configurations, "seed": seeds}, frame.index)
    for column, source, convert in (
        ("epoch", epoch, to_numbers),
        ("score", roles.score, to_numbers),
        ("test_score", legend.test, to_numbers),
        ("train_seconds", time, to_seconds),
        ("test_seconds", time and roles.first("test time"), to_seconds),
    ):
        rows[column] = convert(frame[source]) if source else np.nan
    if rows["score"].isna().all():
        raise UserError(f"No run of {name} has a {roles.score}. Choose another --score.")

    # Sorting by every column makes the table the same for any order of the rows.
    rows = rows.sort_values(list(rows.columns), kind="stable")
    rows.insert(1, "run", _number_runs(rows, epoch) if epoch else np.arange(len(rows)))
    clock = time or likely_time(frame[unused], rows["score"].notna(), bool(epoch))
    notes: list[str] = []
    if epoch and rows["run"].duplicated().any():
        rows, notes = number_epochs(rows, epoch, frame.get(clock), roles.options.trained_zero)
    if not rows["run"].duplicated().any():
        rows["epoch"] = 1
    if time:
        notes += _check_times(rows, time)
        # Our own trainer records each epoch's seconds.
        if parse or time != "train_seconds" or roles.options.fidelity:
            increases = undo_running_total(rows, time, roles.options.cumulative)
            if increases is not None:
                rows["train_seconds"] = increases
                notes.append(f"{time} is a running total, so each row is charged its increase.")
        rows["train_seconds"] = rows["train_seconds"].fillna(0)
    else:
        hint = f" If {clock} holds them, add --time {shlex.quote(clock)}." if clock else ""
        notes.append(f"The table has no training times, so time is left out.{hint}")
    if roles.score in roles.on_test:
        notes.append(f"Picks are chosen by {roles.score}, so it is no longer a fair test of them.")
    if not roles.all("repeat"):
        rows["seed"] = rows["run"] - rows.groupby("configuration")["run"].transform("min")
    if (rows["seed"] % 1 == 0).all():
        rows["seed"] = rows["seed"].astype(np.int64)

    metrics = metrics.loc[rows.index].reset_index(drop=True)
    space = replace(space, epochs=int(rows["epoch"].max()), first_epoch=int(rows["epoch"].min()))
    table = Table(name, space, legend, rows.reset_index(drop=True), metrics, notes)
    if table.runs()["score"].isna().all():
        raise UserError(f"No run of {name} has a {roles.score} at its last epoch.")
    return table


def _outcomes(frame: pd.DataFrame, roles: Roles) -> tuple[pd.DataFrame, list[str]]:
    """Return the numeric outcomes, and the names of those whose every cell is a number or blank."""
    numbers, readable = {}, []
    metrics = roles.all("metric", "score", "test score")
    for name in roles.outcomes:
        with suppress(UserError):
            if is_numeric(frame[name]) and (column := to_numbers(frame[name])).notna().any():
                numbers[name] = column
                readable.append(name)
        if name in metrics and name not in numbers:
            numbers[name] = to_numbers(frame[name], strict=False)
    return pd.DataFrame(numbers), readable


def _seeds(
    frame: pd.DataFrame, repeats: list[str], configurations: Indices
) -> pd.Series[float] | float:
    """Return each row's seed. Repeats other than one number are ranked in each configuration."""
    if not repeats:
        return np.nan
    first = repeats[0]
    if len(repeats) == 1 and names.is_repeat(first) and not classify(frame[first])[1].any():
        return to_numbers(frame[first])
    keys = [as_text(frame[name]) for name in repeats]
    return frame.groupby(keys).ngroup().groupby(configurations).rank(method="dense").astype(float)


def _number_runs(rows: pd.DataFrame, epoch: str) -> pd.Series[int]:
    runs = rows.groupby(["configuration", "seed"], dropna=False).ngroup()
    # A run that failed at once may well have a single row, with no epoch.
    blank = rows["epoch"].isna() & runs.duplicated(keep=False)
    if blank.any():
        raise UserError(f"Row {blank.idxmax()} has no {epoch}. Fill it in.")
    again = rows.duplicated(["configuration", "seed", "epoch"])
    if again.any():
        raise UserError(
            f"Row {again.idxmax()} repeats an epoch of its configuration. If it is another "
            "training, tell them apart with a seed column; if a parameter is missing, use --params."
        )
    return runs


def _check_times(rows: pd.DataFrame, time: str) -> list[str]:
    for column, source in (("train_seconds", time), ("test_seconds", "test_seconds")):
        negative = rows[column] < 0
        if negative.any():
            raise UserError(f"In row {negative.idxmax()}, {source} is negative. Correct it.")
    blank = rows["train_seconds"].isna()
    scored = blank & rows["score"].notna()
    if scored.any():
        raise UserError(
            f"Row {scored.idxmax()} has a score but no {time}. "
            "Fill it in, or leave time out with --time none."
        )
    if blank.any():
        return [f"{blank.sum()} rows have neither a score nor a time, and are charged nothing."]
    return []
