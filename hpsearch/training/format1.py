"""What a cache of format 1 recorded of a user's task, to tell whether it is still the same."""

import ast
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hpsearch.usercode.loading import UserFile


def recorded_setting(value: Any) -> Any:
    if isinstance(value, str) and len(value) < 256 and "\0" not in value:
        if (path := Path(value)).is_file():
            with path.open("rb") as file:
                return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
        return path.name if path.is_absolute() else value
    return json.loads(json.dumps(value, default=os.fspath))


def recorded_code(task: UserFile) -> str:
    """Hash the task's file, and the files in its folder that it imports."""
    files = [task]
    for file in files:
        paths = sorted(set(_imported(file, task.path.parent)) - {known.path for known in files})
        files += map(UserFile.read, paths)
    return f"sha256:{hashlib.sha256(bytes(1).join(file.source for file in files)).hexdigest()}"


def _imported(file: UserFile, folder: Path) -> Iterator[Path]:
    for node in ast.walk(ast.parse(file.source)):
        if isinstance(node, ast.Import):
            modules = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules = [node.module]
        else:
            continue
        for name in {module.partition(".")[0] for module in modules} - {"hpsearch"}:
            yield from folder.glob(f"{name}.py")
            yield from folder.glob(f"{name}/**/*.py")
