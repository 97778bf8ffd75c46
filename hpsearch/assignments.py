"""NAME=VALUE, as typed in --set, --where and a searcher's options."""

import re
import tomllib
from collections.abc import Iterable
from typing import Any

from hpsearch.errors import UserError


def split_assignments(assignments: Iterable[str], example: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for assignment in assignments:
        name, equals, value = (part.strip() for part in assignment.partition("="))
        if not name or not equals:
            raise UserError(f"{assignment!r} must have the form NAME=VALUE, such as {example}.")
        if found.setdefault(name, value) != value:
            raise UserError(f"{name} is given twice. Keep one value.")
    return found


def parse_assignments(assignments: Iterable[str], example: str) -> dict[str, Any]:
    """Values are read as in TOML, but text needs no quotes and True may have its capital."""
    return {name: _parse(text) for name, text in split_assignments(assignments, example).items()}


def split_label(label: str) -> tuple[str, str]:
    """NAME=TEXT, where the name's own options hold an equals sign each."""
    found = re.fullmatch(r"((?:[^=]+\.py:\w+|[^:=]+)(?::[^:=]+=[^:=]*)*)=(.+)", label)
    if not found:
        raise UserError(f"{label!r} must have the form NAME=TEXT, such as optuna-tpe=Optuna.")
    return found[1], found[2]


def _parse(text: str) -> Any:
    if text in ("True", "False", "None"):
        return {"True": True, "False": False}.get(text)
    try:
        value = tomllib.loads(f"value = {'0' if text[:1] == '.' else ''}{text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
    return value if isinstance(value, bool | int | float | str | list) else text
