"""From rows with known roles to a Table."""

import shlex
from dataclasses import replace

import numpy as np
import pandas as pd

from hpsearch.errors import UserError
from hpsearch.readers import names
from hpsearch.readers.cells import as_text, classify, to_numbers, to_values
from hpsearch.readers.infer_space import build_space
from hpsearch.readers.roles.findings import Roles
from hpsearch.readers.times import likely_time, to_seconds, undo_running_total
from hpsearch.space import Indices
from hpsearch.table.table import Table


def build_table(name: str, frame: pd.DataFrame, roles: Roles, parse: bool) -> Table:
    """Return the table of these rows. `parse` says that they are a file's, and not a cache's."""
    columns = {
        column: to_values(frame[column], parse, column in roles.typed) for column in roles.params
    }
    space, configurations = build_space(columns, roles.maximize)
    seeds = _seeds(frame, roles, configurations)
    rows = pd.DataFrame({"configuration": configurations, "seed": seeds}, frame.index)
    for column, source, convert in (
        ("epoch", roles.epoch, to_numbers),
        ("score", roles.score, to_numbers),
        ("test_score", roles.test, to_numbers),
        ("train_seconds", roles.time, to_seconds),
        ("test_seconds", roles.test_time, to_seconds),
    ):
        rows[column] = convert(frame[source]) if source else np.nan
    if rows["score"].isna().all():
        raise UserError(f"No run of {name} has a {roles.score}. Choose another --score.")

    # Sorting by every column makes the table the same for any order of the rows.
    rows = rows.sort_values(list(rows.columns), kind="stable")
    rows.insert(1, "run", _number_runs(rows, roles))
    notes = _check_times(rows, roles) if roles.time else [_without_times(frame, rows, roles)]
    # Our own trainer records each epoch's seconds.
    if roles.time and (parse or roles.time != "train_seconds"):
        increases = undo_running_total(rows, roles.time, roles.cumulative)
        if increases is not None:
            rows["train_seconds"] = increases
            notes.append(f"{roles.time} is a running total, so each row is charged its increase.")
    if roles.scored_on_test:
        notes.append(f"Picks are chosen by {roles.score}, so it is no longer a fair test of them.")
    if roles.time:
        rows["train_seconds"] = rows["train_seconds"].fillna(0)
    if not roles.epoch:
        rows["epoch"] = 1
    if not roles.repeats:
        rows["seed"] = rows["run"] - rows.groupby("configuration")["run"].transform("min")
    for column in ("seed", "epoch"):
        if (rows[column] % 1 == 0).all():
            rows[column] = rows[column].astype(np.int64)

    metrics = pd.DataFrame({name: to_numbers(frame[name], strict=False) for name in roles.metrics})
    metrics = metrics.loc[rows.index].reset_index(drop=True)
    space = replace(space, epochs=int(rows.groupby("run").size().max()) if roles.epoch else 1)
    table = Table(name, space, roles.legend, rows.reset_index(drop=True), metrics, notes)
    if table.runs()["score"].isna().all():
        raise UserError(f"No run of {name} has a {roles.score} at its last epoch.")
    return table


def _seeds(frame: pd.DataFrame, roles: Roles, configurations: Indices) -> pd.Series[float] | float:
    """Return each row's seed. Repeats other than one number are ranked in each configuration."""
    if not roles.repeats:
        return np.nan
    first = roles.repeats[0]
    if len(roles.repeats) == 1 and names.is_repeat(first) and not classify(frame[first])[1].any():
        return to_numbers(frame[first])
    keys = [as_text(frame[name]) for name in roles.repeats]
    return frame.groupby(keys).ngroup().groupby(configurations).rank(method="dense").astype(float)


def _number_runs(rows: pd.DataFrame, roles: Roles) -> pd.Series[int]:
    if not roles.epoch:
        return pd.Series(np.arange(len(rows)), rows.index)
    runs = rows.groupby(["configuration", "seed"], dropna=False).ngroup()
    # A run that failed at once may well have a single row, with no epoch.
    blank = rows["epoch"].isna() & runs.duplicated(keep=False)
    if blank.any():
        raise UserError(f"Row {blank.idxmax()} has no {roles.epoch}. Fill it in.")
    again = rows.duplicated(["configuration", "seed", "epoch"])
    if again.any():
        raise UserError(
            f"Row {again.idxmax()} repeats an epoch of its configuration. If it is another "
            "training, tell them apart with a seed column; if a parameter is missing, use --params."
        )
    return runs


def _without_times(frame: pd.DataFrame, rows: pd.DataFrame, roles: Roles) -> str:
    spare = likely_time(frame[roles.unused], rows["score"].notna(), bool(roles.epoch))
    hint = f" If {spare} holds them, add --time {shlex.quote(spare)}." if spare else ""
    return f"The table has no training times, so time is left out.{hint}"


def _check_times(rows: pd.DataFrame, roles: Roles) -> list[str]:
    for role, source in (("train_seconds", roles.time), ("test_seconds", roles.test_time)):
        negative = rows[role] < 0
        if negative.any():
            raise UserError(f"In row {negative.idxmax()}, {source} is negative. Correct it.")
    blank = rows["train_seconds"].isna()
    scored = blank & rows["score"].notna()
    if scored.any():
        raise UserError(
            f"Row {scored.idxmax()} has a score but no {roles.time}. "
            "Fill it in, or leave time out with --time none."
        )
    if blank.any():
        return [f"{blank.sum()} rows have neither a score nor a time, and are charged nothing."]
    return []
