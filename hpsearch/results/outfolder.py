"""Writing a results folder without harming a file that hpsearch did not write.

`files.json` lists what was written, with hashes, so a file that the user has edited is theirs too.
New files become `.pending` in one step, and are read from there until they have all been moved in.
"""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hpsearch.disk import locked
from hpsearch.errors import UserError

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
    pending = folder / _PENDING / name
    return pending if pending.exists() else folder / name


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder to fill. Its files then replace all that hpsearch wrote in `folder`."""
    check_free(folder, [])
    with locked(folder, "command"):
        _move_in(folder)
        for abandoned in folder.glob(f"{_DRAFT}*"):
            shutil.rmtree(abandoned)
        with tempfile.TemporaryDirectory(prefix=_DRAFT, dir=folder) as name:
            draft = Path(name, "files")
            draft.mkdir()
            yield draft
            files = sorted(path for path in draft.rglob("*") if path.is_file())
            new = {path.relative_to(draft).as_posix(): _hash(path) for path in files}
            check_free(folder, new)
            (draft / _LEDGER).write_text(json.dumps({"hpsearch_files": new}, indent=2) + "\n")
            draft.rename(folder / _PENDING)
        _move_in(folder)


def _move_in(folder: Path) -> None:
    """Move the pending files into place. This may be started again after a kill at any point."""
    pending = folder / _PENDING
    if new := _read_ledger(pending):
        waiting = [name for name in new if (pending / name).exists()]
        moved_in = new.keys() - waiting
        # An old report beside new results would show wrong numbers.
        for stale in _unedited_files(folder, folder) - moved_in:
            (folder / stale).unlink()
        for name in [*waiting, _LEDGER]:
            (folder / name).parent.mkdir(exist_ok=True)
            (pending / name).replace(folder / name)
    shutil.rmtree(pending, ignore_errors=True)


def _unedited_files(folder: Path, ledger_folder: Path) -> set[str]:
    """Return the files in `folder` that are still as the ledger lists them."""
    listed = _read_ledger(ledger_folder)
    return {name for name, digest in listed.items() if _hash(folder / name) == digest}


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
