"""How a study was named on the command line, as far as a cache may record that."""

import json
import re
from pathlib import Path

from hpsearch import assignments
from hpsearch.table.secrets import without_secrets
from hpsearch.tasks.task import Params

_ABSOLUTE = re.compile(r'"(/|\\\\|[A-Za-z]:[/\\])')


def study_arguments(source: Path, settings: Params, out: Path | None) -> list[str]:
    """Return the arguments that name this study again, or none if they would tell too much."""
    texts = [f"{name}={json.dumps(value, default=repr)}" for name, value in settings.items()]
    is_private = without_secrets(settings) != settings or any(map(_ABSOLUTE.search, texts))
    if not (study := _relative(source)) or is_private or assignments.settings(texts) != settings:
        return []
    folder = out and _relative(out)
    return [study, *(f"--set={text}" for text in texts), *([f"--out={folder}"] if folder else [])]


def _relative(path: Path) -> str | None:
    if path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    text = path.as_posix()
    return None if path.is_absolute() else f"./{text}" if text.startswith("-") else text
