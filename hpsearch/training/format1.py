"""How a cache of format 1 recorded a user's settings."""

import hashlib
from pathlib import Path
from typing import Any


def recorded_setting(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if (path := Path(value)).is_file():
        with path.open("rb") as file:
            return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
    return path.name if path.is_absolute() else value
