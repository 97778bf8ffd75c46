"""Which files are a user's own, and names for them that hold on any machine."""

import functools
import os
import sys
import sysconfig
from dataclasses import dataclass, field
from pathlib import Path, PurePath

USER_FILE_PREFIX = "hpsearch_user_"
"""Begins the name of the module that is made from a file such as `my_model.py:fit`."""
_LIBRARIES = (f"{sysconfig.get_path('stdlib')}{os.sep}", f"{Path(__file__).parent.parent}{os.sep}")
_HERE = "./"


def is_library(path: str) -> bool:
    installed = "site-packages" in path or "dist-packages" in path
    return installed or path.startswith(("<frozen", *_LIBRARIES))


@dataclass(frozen=True, eq=False)
class Project:
    """A file is named from the code's folder, or as ./NAME from the working one."""

    root: Path
    named: dict[str, Path] = field(default_factory=dict)
    """Folders elsewhere that settings name. Their files are named $SETTING/NAME."""

    def name(self, path: str, most_steps_up: int = 0) -> str | None:
        """Return the project's name for an absolute path, or None if that lies elsewhere."""
        whole = path + os.sep
        for prefix, folder in _anchors(self, os.getcwd(), most_steps_up):  # noqa: PTH109
            if whole.startswith(folder):
                return prefix + path[len(folder) :].replace(os.sep, "/") or "."
        return None

    def name_of_data(self, path: str, opened_as_relative: bool) -> str | None:
        """Return the name of an opened file, or None if it is the system's or a library's."""
        tools = [f"{Path('~').expanduser()}{os.sep}.", f"{sys.prefix}{os.sep}"]
        foreign = [prefix for prefix in tools if not f"{self.root}{os.sep}".startswith(prefix)]
        if is_library(path) or path.startswith(tuple(foreign)) or f"{os.sep}.git{os.sep}" in path:
            return None
        if opened_as_relative:
            return _HERE + PurePath(os.path.relpath(path)).as_posix()
        return self.name(path, most_steps_up=3)

    def path(self, name: str) -> Path:
        first, _, rest = name.partition("/")
        if first[:1] == "$" and first[1:] in self.named:
            return self.named[first[1:]] / rest
        return Path(name) if name.startswith(_HERE) else self.root / name


@functools.lru_cache(maxsize=16)
def _anchors(project: Project, cwd: str, most_steps_up: int) -> list[tuple[str, str]]:
    """Return the folders that files are named from, nearest first, each with its names' prefix."""
    bases = {"": project.root, _HERE: Path(cwd)}
    anchors = [*bases.items(), *((f"${name}/", folder) for name, folder in project.named.items())]
    for steps in range(1, most_steps_up + 1):
        # Such folders as /home and /tmp hold no one project.
        deep = {prefix: path for prefix, path in bases.items() if len(path.parents) >= steps + 2}
        anchors += [(key + "../" * steps, path.parents[steps - 1]) for key, path in deep.items()]
    return [(prefix, f"{folder}{os.sep}") for prefix, folder in anchors]
