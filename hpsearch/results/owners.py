"""Whose results a folder holds, so that none are replaced by another table's or lost unasked."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from hpsearch.errors import UserError
from hpsearch.options import Epoch
from hpsearch.phrases import first_few
from hpsearch.results import outfolder, saved

_MOST_TABLES_NAMED = 5


class Identity(NamedTuple):
    """What tells whether a table is the one whose results were saved."""

    origin: str | None
    arguments: list[str]
    runs: pd.DataFrame
    epoch: Epoch


class Claim:
    """A suite's claim to a folder. It holds if each table with results there is in the suite."""

    def __init__(self, folder: Path, overwrite: bool) -> None:
        self.folder, self._overwrite = folder, overwrite
        self._written = outfolder.written_files(folder)
        self._lost = [] if overwrite else outfolder.tables_within(folder)
        self._renamed: dict[Path, Path] = {}

    def add(self, path: str, identity: Identity) -> None:
        """Note a table of the suite, whose results are to go to `path` within the folder."""
        new = self.folder / path
        # A table's name can depend on the others', so its results may be in any of the folders.
        for old in sorted(self._lost, key=lambda table: table != new):
            if _holds_table(old, identity):
                self._lost.remove(old)
                if old != new:
                    self._renamed[old] = new
                return

    def refusal(self) -> UserError | None:
        """Return why the suite may not be written here, once all of its tables are added."""
        if _holds_one_table(self.folder) and not self._overwrite:
            return taken(self.folder)
        if not self._lost:
            return None
        lost = [f"{outfolder.TABLES_FOLDER}/{table.name}" for table in self._lost]
        return UserError(
            f"{self.folder} holds the results of tables that are not in this suite, which would "
            f"be lost: {first_few(lost, _MOST_TABLES_NAMED)}. Use another --out, or --overwrite."
        )

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Lock the folder, and yield an empty one whose files then replace the whole suite."""
        with outfolder.replacing(self.folder) as draft:
            if outfolder.written_files(self.folder) != self._written and not self._overwrite:
                raise rewritten(self.folder)
            for old, new in self._renamed.items():
                if (kept := old / outfolder.KEPT_FOLDER).is_dir():
                    shutil.copytree(kept, new / outfolder.KEPT_FOLDER, dirs_exist_ok=True)
            yield draft


def holds_other_table(
    folder: Path, origin: str | None, arguments: list[str], runs: pd.DataFrame, epoch: Epoch
) -> bool:
    """Return whether the folder holds a suite, or the results of another table than this one."""
    if outfolder.tables_within(folder):
        return True
    identity = Identity(origin, arguments, runs, epoch)
    return _holds_one_table(folder) and not _holds_table(folder, identity)


def _holds_one_table(folder: Path) -> bool:
    return outfolder.current(folder, saved.METADATA_FILE).is_file()


def _holds_table(folder: Path, identity: Identity) -> bool:
    """Return whether the results in the folder are this table's.

    A table is the same if it comes from the same place, or was read alike and has all the saved
    runs. Only a cache stays the same table when its parameters change.
    """
    origin, arguments, runs, epoch = identity
    try:
        old = saved.load_metadata(folder)
    except UserError:
        return False  # Results that cannot be read may be anyone's.
    same_origin = bool(origin) and origin == old.origin
    parameters = list(runs.filter(regex="^param_"))
    if parameters != [f"param_{name}" for name in old.table.parameters]:
        return same_origin and bool(old.table.manifest)
    if same_origin:
        return True
    if old.table_arguments[1:] != arguments[1:]:
        return False
    columns = [*parameters, "seed", "train_seconds"]
    if old.rules.epoch == epoch or not old.table.epochs:
        columns.append("score")
    old_hashes = _row_hashes(saved.load_frame(folder, "runs")[columns])
    return bool(old_hashes.isin(_row_hashes(runs[columns])).all())


def _row_hashes(rows: pd.DataFrame) -> pd.Series[int]:
    numbers = dict.fromkeys(rows.select_dtypes("number"), float)
    return pd.util.hash_pandas_object(rows.astype(numbers), index=False)


def taken(folder: Path) -> UserError:
    held = "a suite" if outfolder.tables_within(folder) else "another table"
    return UserError(
        f"{folder} holds the results of {held}, which this would replace. "
        "Use another --out, or --overwrite."
    )


def rewritten(folder: Path) -> UserError:
    return UserError(f"Another command has just rewritten {folder}. Try again.")
