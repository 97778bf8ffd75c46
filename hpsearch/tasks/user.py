"""A user's own `fit(params, seed)` as a task."""

import pkgutil
import re
import time
from pathlib import Path
from typing import Any

from hpsearch.errors import UserError, unknown
from hpsearch.tasks.built_in import TASKS
from hpsearch.tasks.task import Fit, Params, Task, UserCode
from hpsearch.usercode.children import load_packed
from hpsearch.usercode.fingerprint import Fingerprint, project_of
from hpsearch.usercode.lazy_imports import resolve_for_user_modules, resolve_names
from hpsearch.usercode.loading import UserFile
from hpsearch.usercode.packing import pack
from hpsearch.usercode.project import Project
from hpsearch.workers.executor import Job, Shared, open_executor

# The manifest records the versions of those that are installed.
_LIBRARIES = ("numpy", "scikit-learn", "torch", "tensorflow", "jax", "xgboost", "lightgbm")


class _LoadedInWorker:
    """A `fit` that each worker loads off the clock, while the files that it opens are watched."""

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
        code = _from_callable(task)
    else:
        path, _, function = task.rpartition(":")
        if not path.endswith(".py"):
            raise unknown("task", task, [*TASKS, "my_model.py:fit"])
        file = UserFile.read(folder / path)
        name = f"{file.path.name}:{function}"
        fit = _LoadedInWorker((file, function))
        code = _from_file(file, function)
    return name, Task(fit, settings, {}, code, libraries=_LIBRARIES, warm_up=fit.load)


def _from_file(file: UserFile, function: str) -> UserCode:
    fingerprint = file.fingerprint(file.load(function))
    source = b" ".join([file.source, *(path.read_bytes() for path in fingerprint.modules.values())])
    words = set(re.findall(r"\w+", source.decode(errors="replace")))
    # Unless they come from outside, scalars follow from the source and the files that it reads,
    # or are such as a log's date.
    ignored = set() if words & {"environ", "getenv", "argv"} else fingerprint.scalars
    parts = {name: digest for name, digest in fingerprint.parts.items() if name not in ignored}
    return UserCode(file.project, parts, frozenset(words | fingerprint.texts), file)


def _from_callable(fit: Fit) -> UserCode:
    """Describe a callable, and refuse one that reads a value which the workers would not see."""
    project = project_of(fit)
    fingerprint = Fingerprint.of(fit, project)
    parts, places = fingerprint.parts, fingerprint.imported
    first = _as_imported(project, places)
    if differing := {name: places[name] for name in first if first[name] != parts[name]}:
        # A value that no two imports agree on, such as the time, is no part of the experiment.
        time.sleep(1)
        second = _as_imported(project, differing)
        for name, (module, _) in differing.items():
            if second.get(name) == first[name]:
                raise UserError(
                    f"{name} has another value here than in the workers, which import "
                    f"{module.replace('.', '/')}.py afresh. If that file has changed, restart "
                    "Python or reload it. To vary the value, hand it to fit as a setting or with "
                    "functools.partial."
                )
            del parts[name]
    return UserCode(project, parts, frozenset(fingerprint.texts))


def _as_imported(project: Project, places: dict[str, tuple[str, str]]) -> dict[str, str]:
    """Return the hashes that these attributes of modules have in a new process."""
    if not places:
        return {}
    with open_executor(None) as executor:
        [(_, _, reply)] = executor.run([Job(_digests, Shared.of(project), places)], lambda _: {})
    # If a module cannot be imported here, the runs will say so, or it is on a cluster's workers.
    return reply.value or {}


def _digests(project: Project, places: dict[str, tuple[str, str]]) -> dict[str, str]:
    digests = {}
    for label, (module, attribute) in places.items():
        holder, _, name = attribute.rpartition(".")
        namespace = vars(pkgutil.resolve_name(f"{module}:{holder}"))
        resolve_names(namespace, [name])
        digests[label] = Fingerprint(project).digest(namespace.get(name), imported=True)
    return digests
