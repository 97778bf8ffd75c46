"""What the runner needs to know of a thing to train."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Params = dict[str, Any]
Metrics = Mapping[str, Any]
Fit = Callable[[Params, int], Metrics | Iterable[Metrics]]

RUN_DIR = "run_dir"
"""The parameter in which a command is given its run's own folder."""


class Unusable(Exception):
    """What a task gave cannot make a table, so more runs would be wasted."""


@dataclass(frozen=True)
class UserCode:
    folder: Path
    parts: dict[str, str]
    """A hash of each piece of a user's code, and of the data that it refers to directly."""
    words: frozenset[str]
    """The names and strings in that code."""
    hints: dict[str, str] = field(default_factory=dict)
    """A hash of each text, list or dict that a function holds, which may be only a log's name."""
    command: list[str] = field(default_factory=list)
    """A command's words, without secrets. A function has none."""
    files: list[Path] = field(default_factory=list)
    """The source that each run reads anew, which must stay the same meanwhile."""


@dataclass(frozen=True)
class Task:
    fit: Fit
    settings: Params
    """Handed to every run, with defaults filled in."""
    fingerprint: Params
    """All that makes two runs comparable, by name: settings, and hashes in place of files."""
    user_code: UserCode | None = None
    """None for a built-in task."""
    facts: Params = field(default_factory=dict)
    """What a reader should know of the data. Recorded, never compared."""
    unstated: Params = field(default_factory=dict)
    """The defaults that a fingerprint leaves out."""
    precision: str | None = None
    versions: Callable[[], dict[str, str]] = dict
    """Called where the runs are trained, for the versions of the libraries that they use."""
    warm_up: Callable[[Params, int], None] | None = None
    """Called off the clock before each run, with what `fit` will be given."""
    cpu_jobs: int = 1
    """Runs at once on a CPU, by default."""
    environment: dict[str, str] = field(default_factory=dict)
    """Variables for the worker processes."""

    @property
    def is_command(self) -> bool:
        return bool(self.user_code and self.user_code.command)
