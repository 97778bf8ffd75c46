"""Where a comparison's results go."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hpsearch.readers.members import Member, Sources, is_suite, name_of
from hpsearch.results import outfolder, owners

_LONGEST_NAME = 60


@dataclass(frozen=True)
class Output:
    """What is written into a results folder, and whether it may replace another table's."""

    report: bool
    overwrite: bool


def default_folder(sources: Sources, members: list[Member], per: str | None) -> Path:
    if not is_suite(sources, per):
        return Path("results", members[0].name.replace("/", "--"))
    given: list[Any] = list(sources) if isinstance(sources, list | tuple) else [sources]
    name = "+".join(map(name_of, given))[:_LONGEST_NAME]
    if per:
        name += f"-per-{_folder_name(per)}"
    return Path("results", name)


def table_folders(names: Iterable[str]) -> dict[str, str]:
    """Return where each table's results go, within a suite's folder."""
    return {name: f"per-table/{_folder_name(name)}" for name in names}


def _folder_name(name: str) -> str:
    """Return a name that is safe on any disk and in any link, and unique even without case."""
    plain = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:_LONGEST_NAME]
    if re.fullmatch(r"[a-z0-9_]+([-/][a-z0-9_]+)*", name) and len(name) == len(plain):
        return name.replace("/", "--")
    # Without the hash, which folder a table gets would depend on the others.
    digest = hashlib.sha256(name.encode()).hexdigest()[:6]
    return f"{plain}.{digest}".lstrip(".")


def check_suite_folder(folder: Path, overwrite: bool) -> None:
    outfolder.check_free(folder)
    if owners.holds_one_table(folder) and not overwrite:
        raise owners.taken(folder)
