"""A user's own `fit(params, seed)` as a task."""

import pkgutil
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from hpsearch.errors import UserError, unknown
from hpsearch.table.secrets import without_secrets
from hpsearch.tasks.built_in import TASKS
from hpsearch.tasks.task import Fit, Params, Task, UserCode
from hpsearch.usercode.children import load_packed
from hpsearch.usercode.declarations import Declared, folder_of, plain_digest
from hpsearch.usercode.lazy_imports import resolve_for_user_modules
from hpsearch.usercode.libraries import versions_of
from hpsearch.usercode.loading import UserFile
from hpsearch.usercode.packing import pack
from hpsearch.workers.executor import Job, Shared, open_executor
from hpsearch.workers.progress import say


class _LoadedInWorker:
    """A `fit` that each worker loads off the clock."""

    def __init__(self, source: tuple[UserFile, str] | bytes) -> None:
        self._source = source
        self._fit: Any = None

    def load(self, params: Params, seed: int) -> None:
        if self._fit is None:
            source, self._source = self._source, b""
            self._fit = load_packed(source) if isinstance(source, bytes) else UserFile.load(*source)
            resolve_for_user_modules()

    def __call__(self, params: Params, seed: int) -> Any:
        return self._fit(params, seed)


def prepare_user_task(task: str | Fit, folder: Path, settings: Params) -> tuple[str, Task]:
    """Return the task's name for the manifest, and the task."""
    if callable(task):
        name = getattr(task, "__name__", type(task).__name__)
        fit = _LoadedInWorker(pack(task))
        folder, declared = folder_of(task), Declared.of(task)
        _check_imported_values(declared)
    else:
        path, _, function = task.rpartition(":")
        if not path.endswith(".py"):
            raise unknown("task", task, [*TASKS, "my_model.py:fit"])
        file = UserFile.read(folder / path)
        name = f"{file.path.name}:{function}"
        fit = _LoadedInWorker((file, function))
        folder, declared = file.path.parent, file.declared(file.load(function))
    code = UserCode(folder, declared.parts(), frozenset(declared.words), _hints(declared))
    versions = partial(versions_of, declared.libraries)
    return name, Task(fit, settings, {}, code, versions=versions, warm_up=fit.load)


def _hints(declared: Declared) -> dict[str, str]:
    held = {
        name: value
        for name, value, module in declared.references
        if not module and isinstance(value, str | list | tuple | dict) and plain_digest(value)
    }
    digests = {name: plain_digest(value) for name, value in without_secrets(held).items()}
    return {f"the value of {name}": digest for name, digest in digests.items() if digest}


def _check_imported_values(declared: Declared) -> None:
    """Refuse a module's value that has been changed here, since the workers would not see that."""
    here = {
        f"{module}:{name.removeprefix(f'{module}.')}": digest
        for name, value, module in declared.references
        if module and (digest := plain_digest(value))
    }
    first = _as_imported(list(here))
    differing = [place for place in first if first[place] != here[place]]
    if not differing:
        return
    # A value that no two imports agree on, such as the time, is no part of the experiment.
    time.sleep(1)
    for place, digest in _as_imported(differing).items():
        if digest != first[place]:
            continue
        file = place.partition(":")[0].replace(".", "/")
        fact = (
            f"{place.replace(':', '.')} has another value here than in the workers, which import "
            f"{file}.py afresh."
        )
        # What starts empty is nearly always a memo, which a call by hand has filled.
        if digest in map(plain_digest, (None, [], {})):
            say(fact)
            continue
        raise UserError(
            f"{fact} If that file has changed, restart Python or reload it. To vary the value, "
            "hand it to fit as a setting or with functools.partial."
        )


def _as_imported(places: list[str]) -> dict[str, str | None]:
    """Return the hashes that these values, each written module:name, have in a new process."""
    if not places:
        return {}
    with open_executor(None) as executor:
        [(_, _, reply)] = executor.run([Job(_digests, Shared.of(None), places)], lambda _: {})
    # If a module cannot be imported here, the runs will say so, or it is on a cluster's workers.
    return reply.value or {}


def _digests(_: None, places: list[str]) -> dict[str, str | None]:
    digests: dict[str, str | None] = dict.fromkeys(places)
    for place in places:
        with suppress(AttributeError):
            digests[place] = plain_digest(pkgutil.resolve_name(place))
    return digests
