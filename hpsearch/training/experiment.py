"""What a study declares, set against what its cache has recorded."""

import itertools
import json
import os
import re
from collections.abc import Iterator
from typing import Any

from hpsearch.errors import UserError
from hpsearch.table.cache import CacheWriter, Json, Manifest, StudyRecord
from hpsearch.table.secrets import without_secrets
from hpsearch.tasks.task import Task, UserCode
from hpsearch.training import format1
from hpsearch.training.named_paths import FILE, FOLDER, NamedPaths, is_content
from hpsearch.training.study import Study
from hpsearch.usercode.digests import text_digest

_NO_INPUT = "output"
_COMMAND = "the command"
# A script counts by its syntax tree, and the interpreter by its version.
_PYTHON = re.compile(r"\.py$|(^|/)python[\d.]*$")
_KEPT = ("environments", "changes", "spread")


class Experiment:
    """The experiment of a built-in task, which its fingerprint describes in full."""

    def __init__(self, study: Study, task_name: str, task: Task, cache: CacheWriter) -> None:
        self._task = task
        # Until a run has finished, there is nothing that new runs must be comparable with.
        self.old = cache.manifest if cache.runs else None
        self._study = StudyRecord.model_validate(
            vars(study) | {"task": task_name, "sampled": bool(study.space)}
        )
        if self.old:
            _check_same({"task": self.old.study.task}, {"task": task_name})

    def declare(self) -> tuple[Manifest, list[str]]:
        """Return the manifest for the runs to come, and what has changed. Refuse other settings."""
        now, unstated = self._task.fingerprint, self._task.unstated
        former = self._former_settings()
        if self.old:
            was = self._without_axes(unstated | former | self.old.fingerprint)
            _check_same(was, self._without_axes(unstated | now))
        return self._manifest(fingerprint=now, former_settings=former), []

    def recorded(self, params: Any) -> Any:
        """Return a configuration as the cache keeps it."""
        return params

    def _manifest(self, **fields: Any) -> Manifest:
        common: Json = {"study": self._study, "data": self._task.facts, "environments": []}
        if self.old:
            common |= {name: getattr(self.old, name) for name in _KEPT}
        return Manifest(**common | fields)

    def _former_settings(self) -> Json:
        """Return the values that earlier runs had for the settings that have become axes."""
        if not self.old:
            return {}
        were_axes = {name for block in self.old.study.grid for name in block}
        defaults = self._task.unstated
        settings = {name: defaults[name] for name in defaults if name not in were_axes}
        settings |= self.old.fingerprint
        axes = {name for block in self._study.grid for name in block}
        moved = {name: value for name, value in settings.items() if name in axes}
        return moved | self.old.former_settings

    def _without_axes(self, settings: Json) -> Json:
        """Leave out what every configuration now sets for itself."""
        grid = self._study.grid
        return {k: value for k, value in settings.items() if not all(k in block for block in grid)}


class UserExperiment(Experiment):
    """The experiment of a user's task: its settings, its code, and the files that they name."""

    def __init__(self, study: Study, task_name: str, task: Task, cache: CacheWriter) -> None:
        super().__init__(study, task_name, task, cache)
        assert task.user_code
        self._code: UserCode = task.user_code
        self._paths = NamedPaths(self._code.folder, study.folder, cache.folder)
        self._settings = without_secrets({k: _plain(k, v) for k, v in task.settings.items()})
        # Runs of format 1 keep their parameters' paths, so their grid must too.
        self._keeps_paths = any(
            self._paths.without_paths(run["params"]) != run["params"] for run in cache.runs
        )

    def recorded(self, params: Any) -> Any:
        return params if self._keeps_paths else self._paths.without_paths(params)

    def declare(self) -> tuple[Manifest, list[str]]:
        old = self.old
        former = self._former_settings()
        was = self._without_axes(former | old.fingerprint) if old else {}
        if old and old.format_version == 1:
            now = {name: format1.recorded_setting(value) for name, value in self._settings.items()}
            _check_same(was, now, exactly=True)
            was = self._paths.record(self._settings, {})
        settings = self._paths.record(self._settings, was)
        changed = []
        if old:
            _check_same(_with_content_of(settings, was), settings, exactly=True)
            files = [name for name in was if was[name] != settings[name]]
            changed += [f"what the setting {name} names" for name in files]

        earlier_parts = old.parts if old else {}
        parts = self._code.parts | self._code.hints | self._named_files(earlier_parts)
        if self._code.command:
            parts[_COMMAND] = text_digest(repr(self._paths.without_paths(self._code.command)))
        changed += [name for name in parts if earlier_parts.get(name, parts[name]) != parts[name]]
        manifest = self._manifest(
            study=self._study.model_copy(update={"grid": self.recorded(self._study.grid)}),
            fingerprint=settings,
            former_settings={name: self._as_in_grid(name, former[name]) for name in former},
            parts=earlier_parts | parts,
            keeps_types=True,
        )
        return manifest, changed

    def _named_files(self, earlier_parts: dict[str, str]) -> dict[str, str]:
        """Hash what the grid's values and the command's words name, unless it was an output."""
        words = [word.rpartition("=")[2] for word in self._code.command]
        texts = {*_texts(self._study.grid), *itertools.filterfalse(_PYTHON.search, words)}
        parts = {}
        for text in sorted(texts):
            name = f"what {self._paths.name(text)} holds"
            # Most of them are no path, and a command's words are not stored.
            no_input = text_digest(name)
            if name in earlier_parts:
                parts[name] = earlier_parts[name] and self._paths.content(text)
            elif no_input not in earlier_parts and (content := self._paths.content(text)):
                parts[name] = content
            else:
                parts[no_input] = _NO_INPUT
        return parts

    def _as_in_grid(self, name: str, setting: Any) -> Any:
        """Return the value of an axis that stands for a setting, which may be a file's content."""
        if not is_content(setting):
            return setting
        texts = _texts([block[name] for block in self._study.grid if name in block])
        same = (text for text in texts if self._paths.content(text) == setting)
        return self.recorded(next(same, setting))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple | dict):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _texts(member)


def _with_content_of(now: Any, was: Any) -> Any:
    """Return an old setting as it would be recorded if only the files that it names had changed."""
    if isinstance(was, dict) and isinstance(now, dict):
        return {key: _with_content_of(now.get(key), member) for key, member in was.items()}
    if isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
        return list(map(_with_content_of, now, was, strict=True))
    return now if is_content(was) and isinstance(now, str) else was


def _plain(name: str, value: Any) -> Any:
    try:
        return json.loads(json.dumps(value, allow_nan=False, default=os.fspath))
    except (TypeError, ValueError) as error:
        raise UserError(
            f"The setting {name} must be a finite number, text, true, false or a list: {error}."
        ) from error


def _check_same(was: Json, now: Json, exactly: bool = False) -> None:
    """Refuse settings that differ. With `exactly`, 1, 1.0 and true are three values."""

    def form(settings: Json, name: str) -> object:
        value = settings.get(name)
        return (name in settings, json.dumps(value, sort_keys=True)) if exactly else value

    if changed := [name for name in was | now if form(was, name) != form(now, name)]:
        differences = "; ".join(
            f"{name} was {_brief(was, name)} and is now {_brief(now, name)}" for name in changed
        )
        raise UserError(
            f"This cache was trained with other settings or data: {differences}. "
            "Go back to those, or use another --out."
        )


def _brief(settings: Json, name: str) -> str:
    text = repr(settings[name]) if name in settings else "not set"
    return re.sub(rf"'(?:sha256:|{FILE}|{FOLDER})(\w{{8}})[^']*'", r"content \1", text)
