"""Whose results a folder holds, so that one table's never replace another's unasked."""

from pathlib import Path

import pandas as pd

from hpsearch.errors import UserError
from hpsearch.options import Epoch
from hpsearch.results import saved
from hpsearch.results.outfolder import current
from hpsearch.results.saved_suite import load_suite


def holds_one_table(folder: Path) -> bool:
    return current(folder, saved.METADATA_FILE).is_file()


def holds_other_table(
    folder: Path, origin: str | None, arguments: list[str], runs: pd.DataFrame, epoch: Epoch
) -> bool:
    """Return whether the folder holds a suite, or the results of another table than this one.

    A table is the same if it comes from the same place, or was read alike and has all the saved
    runs. Only a cache stays the same table when its parameters change.
    """
    if load_suite(folder):
        return True
    if not holds_one_table(folder):
        return False
    old = saved.load_metadata(folder)
    same_origin = bool(origin) and origin == old.origin
    parameters = list(runs.filter(regex="^param_"))
    if parameters != [f"param_{name}" for name in old.table.parameters]:
        return not (same_origin and old.table.manifest)
    if same_origin:
        return False
    columns = [*parameters, "seed", "train_seconds"]
    if old.rules.epoch == epoch or not old.table.epochs:
        columns.append("score")
    old_hashes = _row_hashes(saved.load_frame(folder, "runs")[columns])
    read_alike = old.table_arguments[1:] == arguments[1:]
    return not (read_alike and old_hashes.isin(_row_hashes(runs[columns])).all())


def _row_hashes(rows: pd.DataFrame) -> pd.Series[int]:
    numbers = dict.fromkeys(rows.select_dtypes("number"), float)
    return pd.util.hash_pandas_object(rows.astype(numbers), index=False)


def taken(folder: Path) -> UserError:
    return UserError(
        f"{folder} holds the results of another table, which this would replace. "
        "Use another --out, or --overwrite."
    )
