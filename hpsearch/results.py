"""What a replay leaves behind. A report is made from this alone."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from hpsearch.errors import UserError

FORMAT_VERSION = 1
_ABOUT = "results.json"
_FRAMES = ("runs", "trials", "searches")


def holds_results(folder: Path) -> bool:
    return (folder / _ABOUT).is_file()


@dataclass(frozen=True, eq=False)
class Results:
    about: dict[str, Any]
    """The table's description, the searchers, the rules, and library versions."""
    runs: pd.DataFrame
    """The table, one row for each run."""
    trials: pd.DataFrame
    searches: pd.DataFrame

    def save(self, folder: Path) -> None:
        about = {"format_version": FORMAT_VERSION} | self.about
        (folder / _ABOUT).write_text(json.dumps(about, indent=2) + "\n", encoding="utf-8")
        for name in _FRAMES:
            getattr(self, name).to_parquet(folder / f"{name}.parquet", index=False)

    @staticmethod
    def load(folder: Path) -> "Results":
        if not holds_results(folder):
            raise UserError(
                f"{folder} holds no results: it has no {_ABOUT}. Make them with `replay`."
            )
        try:
            about = json.loads((folder / _ABOUT).read_bytes())
            if (found := about.pop("format_version")) != FORMAT_VERSION:
                raise UserError(
                    f"{folder} has results format {found}. Upgrade hpsearch to open it."
                )
            return Results(about, *(pd.read_parquet(folder / f"{n}.parquet") for n in _FRAMES))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UserError(
                f"The results in {folder} are damaged ({error}). Replay again."
            ) from error
