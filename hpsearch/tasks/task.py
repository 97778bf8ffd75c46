"""What the runner needs to know of a thing to train."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

Params = dict[str, Any]
Metrics = Mapping[str, Any]
Fit = Callable[[Params, int], Metrics | Iterable[Metrics]]


@dataclass(frozen=True)
class Task:
    fit: Fit
    settings: Params
    """Handed to every run, with defaults filled in."""
    fingerprint: Params
    """All that makes two runs comparable, by name: settings, and hashes in place of files."""
    code: str | None = None
    """A hash of a user's own code."""
    facts: Params = field(default_factory=dict)
    """What a reader should know of the data. Recorded, never compared."""
    precision: str | None = None
    libraries: tuple[str, ...] = ()
    warm_up: Callable[[Params], None] | None = None
    """Called off the clock before each run."""
    cpu_jobs: int = 1
    """Runs at once on a CPU, by default."""
    environment: dict[str, str] = field(default_factory=dict)
    """Variables for the worker processes."""
