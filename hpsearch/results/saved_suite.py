"""The record of which tables a suite's folder holds."""

from pathlib import Path

from pydantic import BaseModel

from hpsearch.results import saved
from hpsearch.results.outfolder import current

_SUITE_FILE = "suite.json"


class SuiteRecord(BaseModel, frozen=True):
    tables: dict[str, str]
    """Each table's name, and the folder of its results within the suite's."""


def save_suite(record: SuiteRecord, folder: Path) -> None:
    saved.write_record(record, folder / _SUITE_FILE)


def load_suite(folder: Path) -> SuiteRecord | None:
    if not current(folder, _SUITE_FILE).is_file():
        return None
    return saved.read_record(folder, _SUITE_FILE, SuiteRecord)
