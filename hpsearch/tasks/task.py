"""What the runner needs to know of a thing to train."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from hpsearch.usercode.loading import UserFile
from hpsearch.usercode.project import Project

Params = dict[str, Any]
Metrics = Mapping[str, Any]
Fit = Callable[[Params, int], Metrics | Iterable[Metrics]]


@dataclass(frozen=True)
class UserCode:
    project: Project
    parts: dict[str, str]
    """A hash of each piece of a user's code, and of each value that it holds or reads."""
    words: frozenset[str]
    """The names and strings in that code."""
    file: UserFile | None = None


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
    precision: str | None = None
    libraries: tuple[str, ...] = ()
    warm_up: Callable[[Params, int], None] | None = None
    """Called off the clock before each run, with what `fit` will be given."""
    cpu_jobs: int = 1
    """Runs at once on a CPU, by default."""
    environment: dict[str, str] = field(default_factory=dict)
    """Variables for the worker processes."""
