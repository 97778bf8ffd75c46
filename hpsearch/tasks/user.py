"""A user's own `fit(params, seed)` as a task."""

import hashlib
import inspect
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hpsearch.errors import UserError, unknown
from hpsearch.tasks.task import Fit, Params, Task
from hpsearch.usercode import load_object


@dataclass(frozen=True)
class _FitInFile:
    """Each worker imports the file for itself."""

    path: Path
    name: str

    def load(self, params: Params) -> None:
        load_object(self.path, self.name)

    def __call__(self, params: Params, seed: int) -> Any:
        return load_object(self.path, self.name)(params, seed)


def prepare_user_task(task: str | Fit, folder: Path, settings: Params) -> tuple[str, Task]:
    """The task's name for the manifest, and the task."""
    fingerprint = {name: _recorded(name, value) for name, value in settings.items()}
    if callable(task):
        name = getattr(task, "__name__", type(task).__name__)
        return name, Task(task, settings, fingerprint, code=_source_hash(task))
    file, _, function = task.rpartition(":")
    if not file.endswith(".py"):
        raise unknown("task", task, ["sentiment", "my_model.py:fit"])
    fit = _FitInFile((folder / file).resolve(), function)
    fit.load(settings)
    code = _hash(fit.path.read_bytes().replace(b"\r\n", b"\n"))
    return f"{fit.path.name}:{function}", Task(fit, settings, fingerprint, code, warm_up=fit.load)


def _recorded(name: str, value: Any) -> Any:
    """A setting as the manifest keeps it: the content's hash in place of a file's path."""
    if isinstance(value, str | Path) and len(str(value)) < 256 and "\0" not in str(value):
        path = Path(value)
        if path.is_file():
            with path.open("rb") as file:
                return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
        return path.name if path.is_absolute() else str(value)
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise UserError(
            f"The setting {name} must be a finite number, text, true, false or a list: {error}."
        ) from error


def _source_hash(fit: Fit) -> str | None:
    try:
        return _hash(inspect.getsource(fit).encode())
    except (OSError, TypeError):
        return None  # Python keeps no source for it.


def _hash(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"
