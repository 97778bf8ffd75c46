"""Numbering a table's epochs by how much each run had trained."""

from typing import Any

import numpy as np
import pandas as pd

from hpsearch.errors import UserError
from hpsearch.readers.times import to_seconds

_LONG_FIRST_GAP = 10


def number_epochs(
    rows: pd.DataFrame, name: str, clock: pd.Series[Any] | None, trained_zero: bool | None
) -> tuple[pd.DataFrame, list[str]]:
    """Return the sorted rows with whole epochs from 1 on, and notes on how they were changed."""
    notes = []
    untrained = rows["epoch"] < 0
    if (rows["epoch"] == 0).any():
        if trained_zero is None:
            trained_zero = bool(untrained.any()) or _zero_is_trained(rows, name, clock)
        if trained_zero:
            rows = rows.assign(epoch=rows["epoch"] + 1)
        else:
            untrained |= rows["epoch"] == 0
    if untrained.any():
        notes.append(f"Rows from before any training are left out: {untrained.sum():,}.")
        # A run that got no further has failed, and keeps one row to say so.
        failed = untrained & ~rows["run"].duplicated(keep="last")
        rows = rows.copy()
        rows.loc[failed, ["epoch", "score", "test_score"]] = np.nan
        rows = rows[~untrained | failed]

    epochs = rows["epoch"].fillna(rows["epoch"].min()).fillna(1)
    if (epochs % 1).any():
        unit = epochs.min()
        while (epochs / unit).round().nunique() < epochs.nunique() or not np.allclose(
            (epochs / unit).round(), epochs / unit, rtol=0.02
        ):
            unit /= 10
        epochs = (epochs / unit).round()
        notes.append(f"{name} has fractions, so one epoch here stands for {unit:.4g} of it.")
    return rows.assign(epoch=epochs.astype(np.int64)), notes


def _zero_is_trained(rows: pd.DataFrame, name: str, clock: pd.Series[Any] | None) -> bool:
    """Compare each run's epoch 0 with its next one, by their times and by their scores."""
    seconds = pd.Series(np.nan, rows.index) if clock is None else to_seconds(clock)
    if seconds.is_monotonic_increasing and seconds.is_unique:
        seconds = seconds.diff().fillna(seconds)  # A clock that runs through the whole file.
    rows = rows.assign(seconds=seconds)
    following = rows.groupby("run")[["epoch", "score", "seconds"]].shift(-1)
    starts = (rows["epoch"] == 0) & following["epoch"].notna()
    zero, following = rows[starts], following[starts]
    gap = following["epoch"].median()
    if not 1 <= gap <= _LONG_FIRST_GAP:
        return False
    # A trained epoch gives about 1 as a running total, and more as its own time.
    time_share = (zero["seconds"].fillna(0) / following["seconds"]).median() * (gap + 1)
    if time_share < 0.4:
        return False

    # Before any training, the hyperparameters have made no difference to the score.
    spread, later_spread = (np.ptp(at["score"].quantile([0.1, 0.9])) for at in (zero, following))
    jump = abs((following["score"] - zero["score"]).median())
    looks_untrained = spread < later_spread / 4 and jump > 2 * spread
    if looks_untrained != (time_share > 0.7):
        return not looks_untrained
    # After a trained epoch, they have made much the same difference as after the next.
    varies = spread > later_spread / 3 > 0
    agreement = zero["score"].rank().corr(following["score"].rank()) if varies else 0
    if agreement > np.clip(3 / len(zero) ** 0.5, 0.4, 0.8):
        return True
    raise UserError(
        f"Cannot tell what {name} 0 is. If it is the first trained one, as in Keras and Lightning, "
        "add --trained-zero; if it is the model before any training, add --untrained-zero."
    )
