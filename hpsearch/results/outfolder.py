"""Writing a results folder without harming a file that hpsearch did not write.

`files.json` lists what was written, with hashes, so a file that the user has edited is theirs too.
New files become `.pending` in one step, and are read from there until they have all been moved in.
A suite's tables each have such a folder, and their new files are part of the suite's one step.
"""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hpsearch.disk import LOCK, locked
from hpsearch.errors import UserError

TABLES_FOLDER = "per-table"
KEPT_FOLDER = "replayed"
_LEDGER = "files.json"
_PENDING = ".pending"
_DRAFT = ".draft-"
_USUAL_FILES = (
    "results.json",
    "runs.parquet",
    "trials.parquet",
    "searches.parquet",
    "searches.csv",
    "summary.csv",
    "summary.tex",
    "report.md",
    "report.html",
)
USUAL_SUITE_FILES = ("suite.json", "across.csv", "per_table.csv", "pairs.csv", *_USUAL_FILES)


def check_free(folder: Path, names: Iterable[str] = _USUAL_FILES) -> None:
    """Refuse to replace a file of the user's."""
    if any(path.is_file() for path in (folder, *folder.parents)):
        raise UserError(
            f"{folder} cannot be made a folder: a file is in the way. Use another --out."
        )
    replaceable = _unedited_files(folder, folder) | _unedited_files(folder, folder / _PENDING)
    for name in names:
        if (folder / name).exists() and name not in replaceable:
            raise UserError(
                f"{folder / name} was not written by hpsearch, or has been edited since. "
                "Move it away, or use another --out."
            )


def current(folder: Path, name: str) -> Path:
    """Return where the latest version of a file is, even if its writer was killed."""
    places = [folder / _PENDING]
    if suite := suite_around(folder):
        places.insert(0, suite / _PENDING / TABLES_FOLDER / folder.resolve().name)
    for pending in places:
        if (pending / name).exists():
            return pending / name
        if (pending / _LEDGER).exists() and name not in _read_ledger(pending):
            return pending / name  # Any such file in the folder is about to be removed.
    return folder / name


def written_files(folder: Path) -> dict[str, str]:
    """Return the hash of each file that was last written to the folder."""
    return _read_ledger(current(folder, _LEDGER).parent)


def suite_around(folder: Path) -> Path | None:
    """Return the suite's folder, if `folder` is that of one of its tables."""
    tables = folder.resolve().parent
    written = any((tables.parent / name).exists() for name in (_PENDING, _LEDGER))
    return tables.parent if tables.name == TABLES_FOLDER and written else None


def tables_within(folder: Path) -> list[Path]:
    """Return the folders of a suite's tables that hold results, and not only kept searches."""
    places = folder / _PENDING / TABLES_FOLDER, folder / TABLES_FOLDER
    names = {path.name for place in places for path in place.glob("*/")}
    tables = [folder / TABLES_FOLDER / name for name in sorted(names)]
    return [table for table in tables if not table.is_symlink() and written_files(table)]


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder to fill. Its files then replace all that hpsearch wrote in `folder`.

    That includes a suite's tables, each of which is written to its place in the yielded folder.
    """
    check_free(folder, [])
    outermost = suite_around(folder) or folder
    with locked(outermost, "command"):
        _move_in(outermost)
        folder.mkdir(exist_ok=True)
        _clear_up(folder)
        with tempfile.TemporaryDirectory(prefix=_DRAFT, dir=folder) as name:
            draft = Path(name, "files")
            draft.mkdir()
            yield draft
            _complete(draft, folder)
            draft.rename(folder / _PENDING)
        _move_in(folder)


def _clear_up(folder: Path) -> None:
    """Finish or discard what a killed writer has left."""
    _move_in(folder)
    for abandoned in folder.glob(f"{_DRAFT}*"):
        shutil.rmtree(abandoned)


def _complete(draft: Path, folder: Path) -> None:
    """Give the draft its ledgers, once it is clear that it replaces no file of the user's."""
    tables = draft / TABLES_FOLDER
    for table in tables.glob("*/"):
        check_free(folder / TABLES_FOLDER / table.name, _read_ledger(table))
    for table in tables_within(folder):
        if not (tables / table.name).exists():
            (tables / table.name).mkdir(parents=True)
            _write_ledger(tables / table.name, {})  # An empty ledger removes the table.
    files = [path for path in draft.rglob("*") if path.is_file() and tables not in path.parents]
    new = {path.relative_to(draft).as_posix(): _hash(path) for path in sorted(files)}
    check_free(folder, new)
    _write_ledger(draft, new)


def _move_in(folder: Path) -> None:
    """Move the pending files into place. This may be started again after a kill at any point."""
    pending = folder / _PENDING
    if (pending / _LEDGER).exists():
        new = _read_ledger(pending)
        waiting = [name for name in new if (pending / name).exists()]
        moved_in = new.keys() - waiting
        # An old report beside new results would show wrong numbers.
        for stale in _unedited_files(folder, folder) - moved_in:
            (folder / stale).unlink()
        _move_tables_in(folder)
        for name in [*waiting, _LEDGER]:
            (folder / name).parent.mkdir(exist_ok=True)
            (pending / name).replace(folder / name)
    shutil.rmtree(pending, ignore_errors=True)


def _move_tables_in(folder: Path) -> None:
    tables = folder / TABLES_FOLDER
    for pending in sorted((folder / _PENDING / TABLES_FOLDER).glob("*/")):
        table = tables / pending.name
        table.mkdir(parents=True, exist_ok=True)
        _clear_up(table)
        if _read_ledger(pending):
            pending.rename(table / _PENDING)
        else:
            _remove_table(table)
    for waiting in sorted(tables.glob(f"*/{_PENDING}")):
        _move_in(waiting.parent)
    with suppress(OSError):
        tables.rmdir()


def _remove_table(table: Path) -> None:
    """Remove a table's folder, except for the user's files in it."""
    shutil.rmtree(table / KEPT_FOLDER, ignore_errors=True)
    for name in [*_unedited_files(table, table), LOCK, _LEDGER]:
        (table / name).unlink(missing_ok=True)
    for emptied in [*table.glob("*/"), table]:
        with suppress(OSError):
            emptied.rmdir()


def _unedited_files(folder: Path, ledger_folder: Path) -> set[str]:
    """Return the files in `folder` that are still as the ledger lists them."""
    listed = _read_ledger(ledger_folder)
    return {name for name, digest in listed.items() if _hash(folder / name) == digest}


def _write_ledger(folder: Path, hashes: dict[str, str | None]) -> None:
    (folder / _LEDGER).write_text(json.dumps({"hpsearch_files": hashes}, indent=2) + "\n")


def _read_ledger(folder: Path) -> dict[str, str]:
    path = folder / _LEDGER
    if not path.exists():
        return {}
    try:
        listed = json.loads(path.read_bytes())["hpsearch_files"].items()
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise UserError(f"{path} was not written by hpsearch. Use another --out.") from error
    inside = folder.resolve()
    return {name: sha for name, sha in listed if (folder / name).resolve().is_relative_to(inside)}


def _hash(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
