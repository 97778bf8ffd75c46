"""Writing so that neither a kill nor a second writer leaves a file half done."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from hpsearch.errors import UserError

LOCK = ".lock"


@contextmanager
def locked(folder: Path, writer: str) -> Iterator[None]:
    """Make `folder` and hold its lock. `writer` names who else may have it, such as "`train`"."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout as error:
        # On a disk without flock the lock is a marker file, which outlives a killed writer.
        raise UserError(
            f"Another {writer} is writing to {folder}. Wait for it, or use another --out. "
            "On a shared disk a killed one can leave its lock behind: if none is running on any "
            f"machine, delete {folder / LOCK}."
        ) from error
    with lock:
        yield


@contextmanager
def written_whole(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` in one step, once all of it is on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
