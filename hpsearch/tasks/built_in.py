"""The built-in tasks. torch is imported only when one of them is trained."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hpsearch.tasks.sentiment.settings import PATH_SETTINGS
from hpsearch.tasks.task import Params, Task

Prepare = Callable[[Params, Sequence[Params], str, bool], Task]
"""Makes a task from its settings, configurations, kind of device, and whether that has bf16."""


@dataclass(frozen=True)
class TaskEntry:
    target: str
    """module:attribute of a `Prepare`, within this package."""
    cpu_only: bool = False
    path_settings: Sequence[str] = ()
    """The settings that name files, which a study gives relative to itself."""

    def load(self) -> Prepare:
        prepare: Prepare = pkgutil.resolve_name(f"hpsearch.tasks.{self.target}")
        return prepare


TASKS = {
    "sentiment": TaskEntry("sentiment.prepare:prepare", path_settings=PATH_SETTINGS),
    "ravine": TaskEntry("surfaces:RAVINE.prepare", cpu_only=True),
    "saddle": TaskEntry("surfaces:SADDLE.prepare", cpu_only=True),
}
