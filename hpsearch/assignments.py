"""NAME=VALUE, as typed in --set, --where and a searcher's options."""

import re
import tomllib
from collections.abc import Iterable
from functools import partial
from typing import Any

from hpsearch.errors import UserError

_CONSTANTS = {"True": True, "False": False, "None": None}


def split_assignments(assignments: Iterable[str], example: str) -> dict[str, str]:
    """Return the text that is assigned to each name. An error shows `example` as the right form."""
    texts: dict[str, str] = {}
    for assignment in assignments:
        name, equals, value = (part.strip() for part in assignment.partition("="))
        if not name or not equals:
            raise UserError(f"{assignment!r} must have the form NAME=VALUE, such as {example}.")
        if texts.setdefault(name, value) != value:
            raise UserError(f"{name} is given twice. Keep one value.")
    return texts


def parse_assignments(assignments: Iterable[str], example: str) -> dict[str, Any]:
    """Read each value as TOML, except that text needs no quotes and True may have its capital."""
    return {name: _parse(text) for name, text in split_assignments(assignments, example).items()}


def split_outside_brackets(text: str, separator: str) -> list[str]:
    """Split at each `separator` that is neither inside a list nor inside quoted text."""
    parts = [""]
    depth = 0
    for piece in re.findall(r"""(?<=[=\[, ])(?:"[^"]*"|'[^']*')|.""", text):
        if piece == "[":
            depth += 1
        elif piece == "]":
            depth -= 1
        if piece == separator and depth <= 0:
            parts.append("")
        else:
            parts[-1] += piece
    return [part.strip() for part in parts if part.strip()]


def names(lists: list[str]) -> list[str]:
    return [name.strip() for listed in lists for name in listed.split(",")]


filters = partial(split_assignments, example="dataset=Cora")
settings = partial(parse_assignments, example="epochs=5")


def labels(assignments: list[str]) -> dict[str, str]:
    """Read NAME=TEXT, where NAME is a searcher and may have options such as :pruner=median."""
    texts = {}
    for label in assignments:
        parts = re.fullmatch(r"((?:[^=]+\.py:\w+|[^:=]+)(?::[^:=]+=[^:=]*)*)=(.+)", label)
        if not parts:
            raise UserError(f"{label!r} must have the form NAME=TEXT, such as optuna-tpe=Optuna.")
        texts[parts[1]] = parts[2]
    return texts


def _parse(text: str) -> Any:
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    as_toml = f"0{text}" if text.startswith(".") else text
    try:
        value = tomllib.loads(f"value = {as_toml}")["value"]
    except tomllib.TOMLDecodeError:
        return text
    return value if isinstance(value, bool | int | float | str | list) else text
