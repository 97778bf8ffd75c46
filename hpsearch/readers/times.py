"""Training times: their units, durations and timestamps, and running totals."""

import math
from typing import Any

import pandas as pd

from hpsearch.errors import UserError
from hpsearch.readers import names
from hpsearch.readers.cells import as_text, classify, is_numeric, shortened, to_numbers

_TOTAL_WORDS = {"cumulative", "cum", "accumulated", "elapsed"}
_OTHER_WORK = {"start", "end", "finish", "test", "val", "valid", "validation", "dev", "eval"}
_OTHER_WORK |= {"inference", "infer", "predict", "prediction", "pred", "score", "load", "search"}
_OTHER_WORK |= {"per", "avg", "mean", "std", "step", "batch", "iter", "best"}
_LIKE_EXPECTED = 0.25
_LEAST_GROWTH = 0.05
_LONGEST_RUN = 1e8
"""In seconds. A larger number is a date."""


def to_seconds(column: pd.Series[Any]) -> pd.Series[float]:
    """Convert numbers in the header's unit, or durations such as 44.8min and 0 days 00:00:20."""
    if column.dtype.kind == "m":
        return pd.to_timedelta(column).dt.total_seconds()
    seconds = to_numbers(column, strict=False) * names.seconds_per_unit(str(column.name))
    if column.dtype.kind in "iuf" or not seconds.hasnans:
        return seconds
    _, others = classify(column)
    if not others.any():
        return seconds
    # pandas would drop a decimal comma, and read 1,5h as 15h.
    text = as_text(column[others]).str.replace(r"(\d),(\d)", r"\1.\2", regex=True)
    text = text.str.replace(r"(\d ?)d\b", r"\1D", regex=True)
    durations = pd.to_timedelta(text.where(text.str.contains("[A-Za-z:]")), errors="coerce")
    if durations.isna().any():
        row = durations.index[durations.isna()][0]
        raise UserError(
            f"In row {row}, {column.name} is {shortened(text[row])!r}. Write seconds, or a "
            "duration such as 1.5h or 01:30:00; or leave time out with --time none."
        )
    return seconds.fillna(durations.dt.total_seconds())


def seconds_between(start: pd.Series[Any], end: pd.Series[Any]) -> pd.Series[float]:
    def instants(column: pd.Series[Any]) -> pd.Series[Any]:
        if is_numeric(column):
            # Since 1970, in the unit that makes it a date of this century.
            numbers = to_numbers(column)
            unit = 1000.0 ** max(0, round(math.log(max(numbers.max(), 1) / 2e9, 1000)))
            return numbers / unit
        try:
            return pd.to_datetime(as_text(column), format="ISO8601", utc=True)
        except ValueError as error:
            raise UserError(
                f"{column.name} must hold times such as 2027-01-31 09:00:00. Write them so, "
                "or leave time out with --time none."
            ) from error

    difference = to_seconds((instants(end) - instants(start)).rename(None))
    return difference.rename(f"{end.name} - {start.name}")


def likely_time(frame: pd.DataFrame, scored: pd.Series[bool], has_epochs: bool) -> str | None:
    """Return the column of `frame` that --time could name without an error or a wrong cost."""
    other_work = _OTHER_WORK | (set() if has_epochs else {"epoch"})
    named = [c for c in frame.columns if names.is_time(c) and not other_work & {*names.words(c)}]
    for name in sorted(named, key=lambda name: not names.is_training(name)):
        try:
            seconds = to_seconds(frame[name])
        except UserError:
            continue
        if (seconds.between(0, _LONGEST_RUN) | (seconds.isna() & ~scored)).all():
            return name
    return None


def undo_running_total(
    rows: pd.DataFrame, name: str, cumulative: bool | None
) -> pd.Series[float] | None:
    """Return each row's seconds if `train_seconds` is a running total, of a run or of the file."""
    if cumulative is False:
        return None
    seconds = rows["train_seconds"].dropna()
    runs = rows["run"].loc[seconds.index]
    in_file = seconds.sort_index()
    named = bool(_TOTAL_WORDS & {*names.words(name)})
    later = runs.duplicated()
    if runs.nunique() > 1 and in_file.is_monotonic_increasing:
        if cumulative:
            return in_file.diff().fillna(in_file)
        # A grid in order of size grows too, but not from one run's time to that of them all.
        grows = len(in_file) >= 8 and in_file.iloc[-1] >= len(in_file) / 2 * in_file.iloc[0] > 0
        if grows and name != "train_seconds" and (named or later.any()):
            raise _total_or_not(name, "from each row to the next")

    increases = seconds.groupby(runs).diff().fillna(seconds)
    grows = (increases[later] >= 0).all() and (increases[later] > 0).any()
    if cumulative and not grows:
        raise UserError(f"{name} does not grow like a running total. Leave --cumulative out.")
    # A row is expected to take as long for each of its epochs as its run's first row did.
    epochs = rows["epoch"].loc[seconds.index]
    gaps = epochs.groupby(runs).diff().fillna(epochs)
    expected = (seconds / gaps).groupby(runs).transform("first") * gaps
    own, total = ((times / expected - 1)[later].abs().median() for times in (seconds, increases))
    if cumulative or (grows and later.sum() > 1 and total < min(own, _LIKE_EXPECTED)):
        return increases
    uneven = (gaps != gaps.groupby(runs).transform("first"))[later].mean() > 0.5
    if uneven and own < _LIKE_EXPECTED and not (grows and total <= own):
        return None
    if grows and (uneven or (increases / expected)[later].median() >= _LEAST_GROWTH):
        raise _total_or_not(name, "with every epoch")
    if uneven:
        raise UserError(
            f"{name} does not follow the gaps between the recorded epochs. If each row has all "
            "the time since the one before, add --no-cumulative; otherwise add --time none."
        )
    return None


def _total_or_not(name: str, when: str) -> UserError:
    return UserError(
        f"{name} grows {when}. If it is a running total, add --cumulative; "
        "if each row has its own time, add --no-cumulative."
    )
