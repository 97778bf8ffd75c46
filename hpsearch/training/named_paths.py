"""The files and folders that a study names: compared by content, and stored without their paths."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hpsearch.usercode.digests import file_digest, files_in, folder_digest, text_digest

FILE, FOLDER = "file:", "folder:"


@dataclass(frozen=True)
class NamedPaths:
    code_folder: Path
    study_folder: Path
    out: Path

    def without_paths(self, value: Any) -> Any:
        """Return a grid, or part of one, with a name in place of each absolute path."""
        if isinstance(value, dict):
            return {key: self.without_paths(member) for key, member in value.items()}
        if isinstance(value, list | tuple):
            return [self.without_paths(member) for member in value]
        # The top folder tells a path from such text as /api/v1, even before the task has made it.
        is_path = isinstance(value, str) and value.startswith(os.sep)
        return self.name(value) if is_path and Path(*Path(value).parts[:2]).exists() else value

    def name(self, text: str) -> str:
        """Name an absolute path from the code's folder or the working one, or else by a hash."""
        path = Path(text)
        if not path.is_absolute() or not path.name:
            return text
        normal = Path(os.path.normpath(text))
        for prefix, folder in (("", self.code_folder), ("./", Path.cwd())):
            if normal.is_relative_to(folder):
                return prefix + "/".join(normal.relative_to(folder).parts) or "."
        return f".../{path.name} ({text_digest(str(path))[:8]})"

    def record(self, value: Any, before: Any) -> Any:
        """Return settings with content in place of paths. `before` is how they were recorded.

        A path that was missing or empty at first is an output, and stays a name.
        """
        if isinstance(value, dict):
            earlier = before if isinstance(before, dict) else {}
            return {key: self.record(member, earlier.get(key)) for key, member in value.items()}
        if isinstance(value, list):
            earlier = dict(enumerate(before)) if isinstance(before, list) else {}
            return [self.record(member, earlier.get(place)) for place, member in enumerate(value)]
        if not isinstance(value, str):
            return value
        name = self.name(value)
        return name if before == name else self.content(value) or name

    def content(self, text: str) -> str:
        """Hash what a text names from the working, study's or code's folder, if anything."""
        bases = [Path.cwd(), self.study_folder.resolve(), self.code_folder]
        # A folder that holds one of these changes all the time, and is no data set.
        wide = [*bases, self.out.resolve(), Path(tempfile.gettempdir()).resolve()]
        digests = []
        for path in dict.fromkeys(base / os.path.expanduser(text) for base in bases):  # noqa: PTH111
            is_data = path.is_dir() and not any(w.is_relative_to(path.resolve()) for w in wide)
            if path.is_file():
                digests.append(FILE + file_digest(path))
            elif is_data and any(files_in(path)):
                digests.append(FOLDER + folder_digest(path))
        return " ".join(dict.fromkeys(digests))


def is_content(recorded: Any) -> bool:
    return isinstance(recorded, str) and recorded.startswith((FILE, FOLDER))
