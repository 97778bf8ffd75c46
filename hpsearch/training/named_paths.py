"""A user's settings as a manifest keeps them: by content where they name data, and with no path."""

import json
import os
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from hpsearch.errors import UserError
from hpsearch.tasks.task import Params
from hpsearch.usercode.digests import file_digest, files_in, folder_digest, is_hidden, text_digest
from hpsearch.usercode.project import Project

FILE, FOLDER = "file:", "folder:"


def without_paths(value: Any, project: Project) -> Any:
    """Return a grid, or part of one, with a name in place of each absolute path."""
    if isinstance(value, dict):
        return {key: without_paths(member, project) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [without_paths(member, project) for member in value]
    # The top folder tells a path from such text as /api/v1, even before the task has made it.
    is_path = isinstance(value, str) and value.startswith(os.sep)
    return _name(value, project) if is_path and Path(*Path(value).parts[:2]).exists() else value


def _name(text: str, project: Project) -> str:
    path = Path(text)
    if not path.is_absolute() or not path.name:
        return text
    name = project.name(os.path.normpath(text))
    return name or f".../{path.name} ({text_digest(str(path))[:8]})"


class NamedPaths:
    """A path that is empty or missing at first, or that the task writes to, counts by its name."""

    def __init__(self, settings: Params, project: Project, study_folder: Path, out: Path) -> None:
        self._settings = {name: _plain(name, value) for name, value in settings.items()}
        self._project = project
        self._out = out.resolve()
        self._bases = [Path.cwd(), study_folder.resolve(), project.root]
        self._contents: dict[str, tuple[list[Path], str]] = {}
        self._outputs: set[str] = set()
        self._untried: dict[str, object] = {}

    @property
    def project(self) -> Project:
        """The project, with the folders outside it that the settings name."""
        texts = {k: v for k, v in self._settings.items() if isinstance(v, str)}
        paths = {k: Path(os.path.normpath(os.path.expanduser(v))) for k, v in texts.items()}  # noqa: PTH111
        named = {k: path for k, path in paths.items() if path.is_absolute() and path.name}
        return replace(self._project, named=named)

    def record(self, before: Params) -> Params:
        """Return the settings as the manifest keeps them. `before` is what it has kept so far."""
        return {k: self._record(value, before.get(k)) for k, value in self._settings.items()}

    def _record(self, value: Any, before: Any) -> Any:
        if isinstance(value, dict):
            earlier = before if isinstance(before, dict) else {}
            return {k: self._record(member, earlier.get(k)) for k, member in value.items()}
        if isinstance(value, list):
            earlier = dict(enumerate(before)) if isinstance(before, list) else {}
            return [self._record(member, earlier.get(i)) for i, member in enumerate(value)]
        if not isinstance(value, str):
            return value
        name = _name(value, self._project)
        if before == name or value in self._outputs:
            return name
        if value not in self._contents:
            if not (paths := self._data_at(value)):
                return name
            digests = (
                FILE + file_digest(path) if path.is_file() else FOLDER + folder_digest(path)
                for path in paths
            )
            self._contents[value] = paths, " ".join(dict.fromkeys(digests))
            if before != self._contents[value][1]:
                self._untried[value] = _stamps(paths)
        return self._contents[value][1]

    def _data_at(self, text: str) -> list[Path]:
        """Find the data that a setting may name, from the working, study's or task's folder."""
        wide = [*self._bases, self._out, Path(tempfile.gettempdir()).resolve()]
        try:
            given = os.path.expanduser(text)  # noqa: PTH111
            paths = dict.fromkeys(Path(os.path.normpath(base / given)) for base in self._bases)
            return [
                path
                for path in paths
                if path.is_file()
                or (
                    path.is_dir()
                    and not any(folder.is_relative_to(path.resolve()) for folder in wide)
                    and any(files_in(path))
                )
            ]
        except OSError, ValueError:
            return []

    def covers(self, file: Path) -> bool:
        """Return whether the hash of some setting includes this file."""
        return bool(self._holders(file))

    def _holders(self, file: Path) -> list[str]:
        full = f"{os.path.abspath(file)}{os.sep}"  # noqa: PTH100
        return [
            text
            for text, (paths, _) in self._contents.items()
            for start in (f"{path}{os.sep}" for path in paths)
            if full.startswith(start) and not any(map(is_hidden, full[len(start) :].split(os.sep)))  # noqa: PTH206
        ]

    def find_outputs(self, written: Iterable[Path]) -> bool:
        """Note the settings' paths that a run wrote to, and return whether there are new ones.

        A C library writes unseen, so whatever changed during the first run counts too.
        """
        outputs = {text for file in written for text in self._holders(file)}
        untried, self._untried = self._untried, {}
        outputs |= {text for text in untried if untried[text] != _stamps(self._contents[text][0])}
        self._outputs |= outputs
        for text in outputs:
            del self._contents[text]
        return bool(outputs)


def _stamps(paths: list[Path]) -> object:
    files = (file for path in paths for file in ([path] if path.is_file() else files_in(path)))
    return hash(tuple((file, file.stat().st_mtime_ns) for file in files))


def _plain(name: str, value: Any) -> Any:
    try:
        return json.loads(json.dumps(value, allow_nan=False, default=os.fspath))
    except (TypeError, ValueError) as error:
        raise UserError(
            f"The setting {name} must be a finite number, text, true, false or a list: {error}."
        ) from error
