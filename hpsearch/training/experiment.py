"""What a cache records of its making, and whether new runs may join it."""

import json
import re
from pathlib import Path
from typing import Any

from hpsearch.errors import UserError
from hpsearch.phrases import first_few
from hpsearch.table.cache import CacheWriter, Json, Manifest, StudyRecord
from hpsearch.tasks.task import Task, UserCode
from hpsearch.training import format1
from hpsearch.training.named_paths import FILE, FOLDER, NamedPaths, without_paths
from hpsearch.training.study import Study
from hpsearch.usercode.digests import text_digest
from hpsearch.usercode.reads import GONE, Opened, changed_files
from hpsearch.workers.executor import Executor

_MOST_NAMED = 6
_MEND = "Use another --out for another experiment, or --allow-changed-code if its runs still count."


class Experiment:
    """The experiment of a built-in task, which its fingerprint describes in full."""

    def __init__(self, study: Study, task_name: str, task: Task, cache: CacheWriter) -> None:
        self._task = task
        self._cache = cache
        # Until a run has finished, there is nothing that new runs must be comparable with.
        self._old = cache.manifest if cache.runs else None
        self._study = StudyRecord.model_validate(
            vars(study) | {"task": task_name, "sampled": bool(study.space)}
        )
        if self._old:
            _check_same({"task": self._old.study.task}, {"task": task_name})

    def manifest(self) -> Manifest:
        """Return the manifest for the runs to come, or refuse a cache of another experiment."""
        if self._old:
            _check_same(self._old.fingerprint, self._task.fingerprint)
        return self._manifest(fingerprint=self._task.fingerprint)

    def _manifest(self, **fields: Any) -> Manifest:
        environments = self._old.environments if self._old else []
        common: Json = {
            "study": self._study,
            "data": self._task.facts,
            "environments": environments,
        }
        return Manifest(**common | fields)

    def recorded(self, params: Json) -> Json:
        """Return a configuration as the cache keeps it."""
        return params

    def admit(self, opened: Opened) -> Json:
        """Check the files that a finished run opened, and return what its line says of them."""
        return {}


class UserExperiment(Experiment):
    """The experiment of a user's task: its settings, code and values, and the files it has read."""

    def __init__(
        self,
        study: Study,
        task_name: str,
        task: Task,
        cache: CacheWriter,
        executor: Executor,
        allow_changes: bool,
    ) -> None:
        super().__init__(study, task_name, task, cache)
        assert task.user_code
        self._code: UserCode = task.user_code
        self._executor = executor
        self._allow_changes = allow_changes
        self._paths = NamedPaths(task.settings, self._code.project, study.folder, cache.folder)
        self.project = self._paths.project
        self._inputs: dict[str, str] = {}
        self._outputs: set[str] = set()
        for run in cache.runs:
            self._inputs |= run.get("read", {})
            self._outputs.update(run.get("wrote", []))
        if self._old:
            self._inputs |= self._old.accepted_files
        self._inputs = {k: v for k, v in self._inputs.items() if k not in self._outputs}
        # Runs of format 1 keep their parameters' paths, so their grid must too.
        self._keeps_paths = any(
            without_paths(run["params"], self._code.project) != run["params"] for run in cache.runs
        )

    def recorded(self, params: Any) -> Any:
        return params if self._keeps_paths else without_paths(params, self._code.project)

    def manifest(self) -> Manifest:
        old, parts = self._old, self._code.parts
        settings = self._paths.record(old.fingerprint if old and old.format_version > 1 else {})
        files: dict[str, str] = {}
        if not old:
            changed = []
        elif old.format_version == 1:
            changed = self._changed_since_format_1(old)
        else:
            changed = self._changed_folders(old.fingerprint, settings)
            # Some caches hold this for each annotated class. It repeats other parts.
            was = {k: v for k, v in old.parts.items() if not k.startswith("__classdict__")}
            changed += [name for name in parts if name in was and parts[name] != was[name]]
            changed = changed or sorted(was.keys() ^ parts.keys())
            answers = self._executor.call_everywhere(changed_files, self.project, self._inputs)
            for digests in answers:
                files |= digests
            for name in sorted(files):
                changed.append(f"{_shown(name)} (gone)" if files[name] == GONE else _shown(name))
        if changed and not self._allow_changes:
            raise UserError(
                "Since this cache's runs were trained, the task's code has changed, or what it "
                f"reads: {first_few(list(dict.fromkeys(changed)), _MOST_NAMED)}. {_MEND}"
            )
        self._inputs |= files
        earlier_code = list(old.earlier_code) if old else []
        if old and changed:
            earlier_code.append(old.code)
        return self._manifest(
            study=self._study.model_copy(update={"grid": self.recorded(self._study.grid)}),
            fingerprint=settings,
            code=text_digest(json.dumps(parts, sort_keys=True)),
            parts=parts,
            earlier_code=earlier_code,
            accepted_files=(old.accepted_files if old else {}) | files,
            keeps_types=True,
        )

    def _changed_folders(self, was: Json, now: Json) -> list[str]:
        """Name the folders that differ, perhaps by a stray file. Refuse other changed settings."""
        folders = [
            name
            for name in was.keys() & now.keys()
            if was[name] != now[name] and all(str(s[name]).startswith(FOLDER) for s in (was, now))
        ]
        _check_same(was | {name: now[name] for name in folders}, now, exactly=True)
        return [f"the files in the folder that the setting {name} names" for name in folders]

    def _changed_since_format_1(self, old: Manifest) -> list[str]:
        settings = {k: format1.recorded_setting(v) for k, v in self._task.settings.items()}
        _check_same(old.fingerprint, settings, exactly=True)
        if file := self._code.file:
            same = format1.recorded_code(file) == old.code
            return [] if same else [f"{file.path.name} or a file that it imports"]
        return ["possibly its values, which an earlier hpsearch did not record"]

    def admit(self, opened: Opened) -> Json:
        manifest = self._cache.manifest
        assert manifest
        if self._paths.find_outputs(map(self.project.path, opened.written)):
            settings = self._paths.record(manifest.fingerprint)
            self._cache.write_manifest(manifest.model_copy(update={"fingerprint": settings}))
        wrote = opened.written - self._outputs
        self._outputs |= wrote
        read = {}
        for name, digest in sorted(opened.read.items()):
            if name in self._outputs:
                continue
            covered = self._paths.covers(self.project.path(name))
            if self._inputs.get(name, digest) != digest or (covered and name in opened.recent):
                raise UserError(
                    f"{_shown(name)} changed during the training, so the run that read it is not "
                    f"kept. The runs before it are. Restore that file to go on. {_MEND}"
                )
            if name not in self._inputs and name not in opened.recent and not covered:
                read[name] = self._inputs[name] = digest
        return {key: value for key, value in (("read", read), ("wrote", sorted(wrote))) if value}


def check_same_device(runs: list[Json], device: str, processor: str) -> None:
    """Refuse runs from another device. One that left the GPU idle needs only the same processor."""
    others = {
        run["device"] for run in runs if not run.get("gpu_idle") or run["device"] != processor
    }
    others.discard(device)
    if others:
        raise UserError(
            f"This cache was trained on {' and '.join(sorted(others))}, and this is {device}, so "
            "times would not be comparable. Use that device, another --out, or "
            "--allow-other-device."
        )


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


def _shown(name: str) -> str:
    return str(Path(name))
