"""A command, such as `python train.py --lr {lr}`, as a task."""

import inspect
import itertools
import json
import os
import re
import shlex
import shutil
import subprocess
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

from loky.backend.utils import kill_process_tree

from hpsearch.errors import UserError, unknown
from hpsearch.table.secrets import public_words
from hpsearch.tasks.task import RUN_DIR, Metrics, Params, Task, Unusable, UserCode
from hpsearch.usercode.declarations import Declared
from hpsearch.usercode.libraries import versions_of

_PLACEHOLDER = re.compile(r"\{\{([\w./-]+)\}\}|\{([\w./-]+)\}")
_SHELL_WORD = re.compile(r"\|\|?|&&?|;|<|[12&]?>.*")
_LINES_SHOWN = 20
_BYTES_SHOWN = 4000
_SECONDS_TO_ASK = 60


@dataclass(frozen=True)
class CommandFit:
    words: list[str]
    folder: Path

    def __call__(self, params: Params, seed: int) -> Iterator[Metrics]:
        """Run the command, and yield each line of its output that is a JSON object."""
        run_dir = Path(params[RUN_DIR])
        # What a killed run has left would make this one shorter than a training is.
        shutil.rmtree(run_dir, ignore_errors=True)
        uses_folder = RUN_DIR in _names_in(self.words)
        (run_dir if uses_folder else run_dir.parent).mkdir(parents=True, exist_ok=True)
        log_path = run_dir.with_suffix(".log")
        log_path.write_bytes(b"")
        steps = 0
        with log_path.open("ab", buffering=0) as log:
            for line in self._output(self._filled(params | {"seed": seed}), log):
                if step := _as_object(line):
                    steps += 1
                    yield step
                else:
                    log.write(line)
        if not steps:
            raise Unusable(
                'The command printed no line of JSON, such as {"val_accuracy": 0.9}, to its '
                f"standard output. {_end_of(log_path)}"
            )

    def _filled(self, values: Params) -> list[str]:
        """Put the values in. One that this run lacks drops its word, and the flag before it."""

        def text(placeholder: re.Match[str]) -> str:
            if placeholder[1]:
                return placeholder[0][1:-1]
            value = values[placeholder[2]]
            return value if isinstance(value, str) else json.dumps(value)

        filled = []
        for before, word in zip(["", *self.words], self.words, strict=False):
            if _names_in([word]) <= values.keys():
                filled.append(_PLACEHOLDER.sub(text, word))
            elif _PLACEHOLDER.fullmatch(word) and re.fullmatch(r"-[\w.-]+", before):
                filled.pop()
        return filled

    def _output(self, words: list[str], log: IO[bytes]) -> Iterator[bytes]:
        """Yield the lines that the command prints, as they come, until it has ended."""
        reading, writing = os.pipe()
        end = f"{uuid.uuid4().hex}\n".encode()

        def mark_the_end() -> None:
            # A process that the command leaves behind keeps the pipe open.
            process.wait()
            with suppress(BrokenPipeError), open(writing, "wb") as pipe:  # noqa: PTH123
                pipe.write(b"\n" + end)

        variables = os.environ | {"PYTHONUNBUFFERED": "1"}
        with open(reading, "rb") as lines:  # noqa: PTH123
            try:
                process = subprocess.Popen(
                    words,
                    cwd=self.folder,
                    env=variables,
                    stdin=subprocess.DEVNULL,
                    stdout=writing,
                    stderr=log,
                )
            except OSError as error:
                raise Unusable(f"The command cannot be started: {error}.") from error
            threading.Thread(target=mark_the_end, daemon=True).start()
            try:
                yield from iter(lines.readline, end)
            except GeneratorExit:  # A pruner has stopped the run.
                kill_process_tree(
                    SimpleNamespace(pid=process.pid, kill=process.kill, join=process.wait)
                )
                raise
        if process.returncode:
            fault = f"The command ended with the code {process.returncode}."
            raise UserError(f"{fault} {_end_of(Path(log.name))}")


def _as_object(line: bytes) -> dict[str, Any] | None:
    # A progress bar goes back to the start of its line.
    text = line.strip().rpartition(b"\r")[2].lstrip()
    with suppress(ValueError):
        return dict(json.loads(text)) if text.startswith(b"{") else None
    return None


def _end_of(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - _BYTES_SHOWN, 0))
        lines = file.read().decode(errors="replace").strip().splitlines()
    if not lines:
        return "Its log is empty."
    return "\n".join([f"The end of its log, {log}:", *lines[-_LINES_SHOWN:]])


def _names_in(words: list[str]) -> set[str]:
    return {match[2] for word in words for match in _PLACEHOLDER.finditer(word) if match[2]}


def prepare_command(line: str, folder: Path, settings: Params, grid: Sequence[Params]) -> Task:
    folder = folder.resolve()
    words = _split(line)
    _check_names(_names_in(words), settings, grid)
    declared = Declared()
    scripts = [folder / word for word in words if word.endswith(".py")]
    for script in filter(Path.is_file, scripts):
        declared.add_source(script.name, script.read_bytes())
        declared.files.append(script)
        declared.add_modules(folder=script.parent)
    modules = [word for before, word in itertools.pairwise(words) if before == "-m"]
    declared.add_modules([*modules, *(f"{module}.__main__" for module in modules)], folder)
    code = UserCode(
        folder,
        declared.code,
        frozenset(_names_in(words)),
        command=public_words(words),
        files=declared.files,
    )
    versions = partial(_versions_in, words[0], folder, declared.libraries)
    return Task(CommandFit(words, folder), settings, {}, code, versions=versions)


def _split(line: str) -> list[str]:
    try:
        words = shlex.split(re.sub(r"\\\n", " ", line))
    except ValueError as error:
        raise UserError(f"The command cannot be split into words: {error}.") from error
    if not words:
        raise UserError('The command is empty. Write one such as "python train.py --lr {lr}".')
    if re.match(r"\w+=", words[0]):
        raise UserError("No shell runs the command, so begin it with `env` to set a variable.")
    if operators := [word for word in words if _SHELL_WORD.fullmatch(word)]:
        raise UserError(
            f"No shell runs the command, so {operators[0]} has no meaning in it. "
            "Put such a line into a script, and name that."
        )
    return words


def _check_names(names: set[str], settings: Params, grid: Sequence[Params]) -> None:
    values: dict[str, set[str]] = {}
    for configuration in grid:
        for name, value in configuration.items():
            values.setdefault(name, set()).add(repr(value))
    if RUN_DIR in (*settings, *values):
        raise UserError(f"{RUN_DIR} is the folder that each run is given. Rename yours.")
    known = [*settings, *values, "seed", RUN_DIR]
    for name in sorted(names.difference(known)):
        raise unknown("setting or parameter", name, known)
    for name in values:
        if name not in names and len(values[name]) > 1:
            raise UserError(
                f"The command lacks {{{name}}}, so all of its values would train the same thing."
            )


def _versions_in(program: str, folder: Path, modules: list[str]) -> dict[str, str]:
    """Ask the command's own Python, which need not be ours. Another program is not asked."""
    if not Path(program).name.startswith("python"):
        return {}
    function = inspect.getsource(versions_of)
    script = f"from __future__ import annotations\nimport json\n{function}\n"
    script += f"print(json.dumps(versions_of({modules!r})))"
    # Where that fails, the first run shows why.
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        asked = subprocess.run(
            [program, "-c", script], cwd=folder, capture_output=True, timeout=_SECONDS_TO_ASK
        )
        return dict(json.loads(asked.stdout))
    return {}
