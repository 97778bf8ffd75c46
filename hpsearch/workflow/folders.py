"""Where a comparison's results go."""

import hashlib
import itertools
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hpsearch.errors import UserError
from hpsearch.readers.members import Member, Sources, is_suite, name_of
from hpsearch.results import outfolder
from hpsearch.results.owners import Claim, Identity

ACROSS_FOLDER = Path("results", "across")
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Output:
    """What is written into a results folder, and whether it may replace another table's."""

    report: bool
    overwrite: bool


def default_folder(sources: Sources, members: list[Member], per: list[str]) -> Path:
    if not is_suite(sources, per):
        return Path("results", members[0].name.replace("/", "--"))
    given: list[Any] = list(sources) if isinstance(sources, list | tuple) else [sources]
    name = "+".join(map(name_of, given))
    if len(name) > _LONGEST_NAME:
        name = f"{name[:_LONGEST_NAME]}.{_short_hash(name)}"
    if per:
        name += "-per-" + "+".join(map(_folder_name, per))
    return Path("results", name)


def numbered(folder: Path) -> list[Path]:
    """Return the folder and those numbered after it, up to the first that does not exist."""
    folders, numbers = [folder], itertools.count(2)
    while folders[-1].is_dir():
        folders.append(folder.with_name(f"{folder.name}-{next(numbers)}"))
    return folders


def claim_first(
    folders: list[Path], tables: Iterable[tuple[str, Identity]], overwrite: bool
) -> Claim:
    """Claim the first folder where a suite of these tables loses no results, or refuse."""
    claims = [Claim(folder, overwrite) for folder in folders]
    paths = []
    for name, identity in tables:
        paths.append(_table_folder(name))
        for claim in claims:
            claim.add(paths[-1], identity)
    claim = next((claim for claim in claims if not claim.refusal()), claims[0])
    if refusal := claim.refusal():
        raise refusal
    check_outside_suite(claim.folder)
    outfolder.check_free(claim.folder, outfolder.USUAL_SUITE_FILES)
    for path in paths:
        outfolder.check_free(claim.folder / path)
    return claim


def check_outside_suite(folder: Path) -> None:
    """Refuse to replace one table of a suite, whose own report would then be untrue."""
    if suite := outfolder.suite_around(folder):
        raise UserError(
            f"{folder} is part of the suite in {suite}. Replay that whole, or use another --out."
        )


def table_folders(names: Iterable[str]) -> dict[str, str]:
    """Return where each table's results go, within a suite's folder."""
    return {name: _table_folder(name) for name in names}


def _table_folder(name: str) -> str:
    return f"{outfolder.TABLES_FOLDER}/{_folder_name(name)}"


def _folder_name(name: str) -> str:
    """Return a name that is safe on any disk and in any link, and unique even without case."""
    plain = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:_LONGEST_NAME]
    if re.fullmatch(r"[a-z0-9_]+([-/][a-z0-9_]+)*", name) and len(name) == len(plain):
        return name.replace("/", "--")
    # Without the hash, which folder a table gets would depend on the others.
    return f"{plain}.{_short_hash(name)}".lstrip(".")


def _short_hash(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:6]
