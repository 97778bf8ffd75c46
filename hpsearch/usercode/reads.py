"""The files that a user's code opens, as Python's audit hook tells them."""

import functools
import importlib.util
import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hpsearch.usercode.digests import file_digest, is_hidden, text_digest
from hpsearch.usercode.project import Project
from hpsearch.usercode.sources import drop_doubtful_bytecode

GONE = "gone"
_EVENTS = frozenset({"open", "os.rename", "os.listdir", "os.scandir"})
_WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_watching: list[Watcher] = []


@dataclass
class Opened:
    """Files by their names in the project."""

    read: dict[str, str] = field(default_factory=dict)
    """Each one's hash. A name such as data/*.csv stands for the list of those files."""
    recent: set[str] = field(default_factory=set)
    """Those of `read` that changed after the work began, as when a C library writes them."""
    written: set[str] = field(default_factory=set)

    def add(self, later: Opened) -> None:
        self.read |= later.read
        self.recent |= later.recent
        self.written |= later.written

    def inputs(self) -> dict[str, str]:
        return {
            k: v for k, v in self.read.items() if k not in self.recent and k not in self.written
        }


class Watcher:
    """Notes paths while it watches, and hashes their files only afterwards, off the clock."""

    def __init__(self, project: Project, since: float) -> None:
        self._project = project
        self._since = since
        self._noted: set[tuple[str, str, str]] = set()
        self._reported: dict[str, object] = {}
        self._name = functools.cache(project.name_of_data)

    @contextmanager
    def watching(self) -> Iterator[None]:
        _install_hook()
        _watching.append(self)
        try:
            yield
        finally:
            _watching.pop()

    def note(self, action: str, path: str) -> None:
        self._noted.add((action, "" if os.path.isabs(path) else os.getcwd(), path))  # noqa: PTH109, PTH117

    def news(self) -> Opened:
        """Return the files opened since the last call, except those reported as they are now."""
        noted, self._noted = self._noted, set()
        news = Opened()
        paths: dict[str, dict[str, str]] = {"read": {}, "write": {}, "list": {}}
        for action, folder, given in noted:
            path = os.path.normpath(os.path.join(folder, given))  # noqa: PTH118
            if name := self._name(path, bool(folder)):
                paths[action][path] = name
        for path, name in paths["write"].items():
            if Path(path).is_file() and self._is_news(name, "written"):
                news.written.add(name)
        for path, name in paths["read"].items():
            with suppress(OSError):
                if self._reported.get(name) != "written" and (file := Path(path)).is_file():
                    status = file.stat()
                    if self._is_news(name, (status.st_mtime_ns, status.st_size)):
                        news.read[name] = file_digest(file)
                        if self._since <= status.st_mtime <= time.time() + 1:
                            news.recent.add(name)
        self._add_lists(paths, news)
        return news

    def _add_lists(self, paths: dict[str, dict[str, str]], news: Opened) -> None:
        """Add data/*.csv if the code listed and read them all, since it would read a new one."""
        # Libraries list the folders that Python imports from.
        listed = paths["list"].keys() - {str(Path(folder).absolute()) for folder in ["", *sys.path]}
        groups: dict[str, set[str]] = {}
        inputs = news.inputs() if listed else {}
        for path, name in paths["read"].items():
            if name in inputs and str((file := Path(path)).parent) in listed:
                pattern = f"{name.removesuffix(file.name)}*{file.suffix}"
                groups.setdefault(pattern, set()).add(file.name)
        for pattern, names in groups.items():
            if (digest := text_digest(repr(sorted(names)))) == _digest(self._project, pattern):
                news.read[pattern] = digest

    def _is_news(self, name: str, state: object) -> bool:
        before, self._reported[name] = self._reported.get(name), state
        return before != state


def changed_files(project: Project, recorded: Mapping[str, str]) -> dict[str, str]:
    """Return the present hash of each file that differs from its recorded one."""
    drop_doubtful_bytecode(project.path(name) for name in recorded if name.endswith(".py"))
    now = {name: _digest(project, name) for name in recorded}
    return {
        name: digest
        for name, digest in now.items()
        # One outside the project's folder may have stayed behind when that was moved.
        if digest != recorded[name] and not (digest == GONE and "../" in name)
    }


def _digest(project: Project, name: str) -> str:
    path = project.path(name)
    try:
        if not path.name.startswith("*"):
            return file_digest(path)
        files = (file for file in path.parent.iterdir() if file.suffix == path.suffix)
        return text_digest(repr(sorted(file.name for file in files if not is_hidden(file.name))))
    except OSError:
        return GONE


@functools.cache
def _install_hook() -> None:
    sys.addaudithook(_hook)


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not _watching:
        return
    # An error here would be raised in the user's code. A descriptor has no path to note.
    with suppress(TypeError, ValueError, OSError):
        path = os.fsdecode(arguments[1] if event == "os.rename" else arguments[0])
        if event == "open":
            action = "write" if arguments[2] & _WRITING else "read"
        else:
            action = "write" if event == "os.rename" else "list"
        if "__pycache__" in path:
            if action != "read":
                return
            path = importlib.util.source_from_cache(path)
        # A warning or a traceback quotes a line of the script.
        elif path.endswith(".py") and sys._getframe(1).f_globals.get("__name__") == "tokenize":
            return
        _watching[-1].note(action, path)
