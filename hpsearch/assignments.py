"""NAME=VALUE, as typed in --set, --where and a searcher's options."""

import re
import tomllib
from collections.abc import Iterable
from functools import partial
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


def split_outside_brackets(text: str, separator: str) -> list[str]:
    """A list or a quoted text stays whole, whatever it holds."""
    parts, depth = [""], 0
    for piece in re.findall(r"""(?<=[=\[, ])(?:"[^"]*"|'[^']*')|.""", text):
        depth += (piece == "[") - (piece == "]")
        if piece == separator and depth <= 0:
            parts.append("")
        else:
            parts[-1] += piece
    return [part.strip() for part in parts if part.strip()]


def names(lists: list[str]) -> list[str]:
    return [name.strip() for each in lists for name in each.split(",")]


filters = partial(split_assignments, example="dataset=Cora")
settings = partial(parse_assignments, example="epochs=5")


def labels(assignments: list[str]) -> dict[str, str]:
    """NAME=TEXT, where the name's own options hold an equals sign each."""
    found = {}
    for label in assignments:
        parts = re.fullmatch(r"((?:[^=]+\.py:\w+|[^:=]+)(?::[^:=]+=[^:=]*)*)=(.+)", label)
        if not parts:
            raise UserError(f"{label!r} must have the form NAME=TEXT, such as optuna-tpe=Optuna.")
        found[parts[1]] = parts[2]
    return found


def _parse(text: str) -> Any:
    if text in ("True", "False", "None"):
        return {"True": True, "False": False}.get(text)
    try:
        value = tomllib.loads(f"value = {'0' if text[:1] == '.' else ''}{text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
    return value if isinstance(value, bool | int | float | str | list) else text
