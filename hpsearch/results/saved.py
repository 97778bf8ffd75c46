"""Results on disk: their format, its migration, and whose folder is whose."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel

from hpsearch.errors import UserError
from hpsearch.options import Epoch
from hpsearch.results.metadata import Metadata
from hpsearch.results.outfolder import current
from hpsearch.results.picks import SEARCH
from hpsearch.results.results import Results

FORMAT_VERSION = 2
_METADATA, _SUITE = "results.json", "suite.json"
_FRAMES = ("runs", "epochs", "trials", "searches")


class SuiteRecord(BaseModel, frozen=True):
    tables: dict[str, str]
    """Each table's name, and the folder of its results within the suite's."""


def save(results: Results, folder: Path) -> None:
    _write(results.metadata, folder / _METADATA)
    for name in (*_FRAMES, *["modelled"] * bool(results.metadata.model)):
        getattr(results, name).to_parquet(folder / f"{name}.parquet", index=False)


def save_suite(record: SuiteRecord, folder: Path) -> None:
    _write(record, folder / _SUITE)


def _write(record: BaseModel, path: Path) -> None:
    stored = dict(format_version=FORMAT_VERSION, **record.model_dump())
    path.write_text(json.dumps(stored, indent=2) + "\n", encoding="utf-8")


def load_suite(folder: Path) -> SuiteRecord | None:
    return _read(folder, _SUITE, SuiteRecord) if current(folder, _SUITE).is_file() else None


def load_metadata(folder: Path) -> Metadata:
    if not current(folder, _METADATA).is_file():
        raise UserError(
            f"{folder} holds no results: it has no {_METADATA}. Make them with `replay`."
        )
    metadata: Metadata = _read(folder, _METADATA, Metadata)
    return metadata


def _read(folder: Path, name: str, model: type[BaseModel]) -> Any:
    try:
        stored = json.loads(current(folder, name).read_bytes())
        if (found := stored["format_version"]) not in (1, FORMAT_VERSION):
            raise UserError(f"{folder} has results format {found}. Upgrade hpsearch to open it.")
        if found == 1:
            given = {"seeds": stored["seeds"], "budget": stored["budget"]["given"]}
            stored["rules"] |= given | {"partial": stored["table"]["missing_runs"] > 0}
            stored["cpu_clock"] = False
        return model.model_validate(stored)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise _damaged(folder, error) from error


def load(folder: Path) -> Results:
    metadata, ledger = load_metadata(folder), _stamp(folder)
    try:
        runs, trials, searches = (_frame(folder, name) for name in ("runs", "trials", "searches"))
        if "clock" in trials:
            epochs = _frame(folder, "epochs")
        else:
            # Format 1 has neither.
            trials["clock"], epochs = _clock(trials, metadata), runs[["run", "epoch", "score"]][:0]
        modelled = _frame(folder, "modelled") if metadata.model else pd.DataFrame()
        if "pick_score" not in trials and not metadata.model:
            trials["pick_score"] = trials["score"].where(trials["state"] == "complete")
    except (OSError, ValueError, KeyError) as error:
        raise _damaged(folder, error) from error
    if (load_metadata(folder), _stamp(folder)) != (metadata, ledger):
        raise UserError(f"Another command has just rewritten {folder}. Try again.")
    return Results(metadata, runs, epochs, trials, searches, modelled)


def _stamp(folder: Path) -> int:
    return current(folder, _METADATA).stat().st_mtime_ns


def _frame(folder: Path, name: str) -> pd.DataFrame:
    return pd.read_parquet(current(folder, f"{name}.parquet"))


def _damaged(folder: Path, error: Exception) -> UserError:
    return UserError(f"The results in {folder} are damaged ({error}). Replay again.")


def _clock(trials: pd.DataFrame, metadata: Metadata) -> pd.Series[float]:
    if metadata.table.time:
        return trials["elapsed_seconds"]
    paid = (trials["epochs"] / (metadata.table.epochs or 1)).where(trials["state"] == "pruned", 1)
    if metadata.rules.repeats == "free":
        same = [trials[key] for key in (*SEARCH, "configuration")]
        furthest = paid.groupby(same).cummax()
        paid = furthest - furthest.groupby(same).shift(fill_value=0)
    return paid.groupby([trials[key] for key in SEARCH]).cumsum()


def holds_other_table(
    folder: Path, origin: str | None, arguments: list[str], runs: pd.DataFrame, epoch: Epoch
) -> bool:
    """The same table comes from the same place, or was read alike and has all the saved runs."""
    if load_suite(folder):
        return True
    if not current(folder, _METADATA).is_file():
        return False
    old, keys = load_metadata(folder), [*runs.filter(regex="^param_"), "seed", "train_seconds"]
    if [f"param_{name}" for name in old.table.parameters] != keys[:-2]:
        return not (origin and origin == old.origin and old.table.manifest)
    if origin and origin == old.origin:
        return False
    keys += ["score"] * (old.rules.epoch == epoch or not old.table.epochs)
    saved, new = (_row_hashes(each[keys]) for each in (_frame(folder, "runs"), runs))
    return old.table_arguments[1:] != arguments[1:] or not saved.isin(new).all()


def _row_hashes(rows: pd.DataFrame) -> pd.Series[int]:
    numbers = dict.fromkeys(rows.select_dtypes("number"), float)
    return pd.util.hash_pandas_object(rows.astype(numbers), index=False)


def holds_one_table(folder: Path) -> bool:
    return current(folder, _METADATA).is_file()


def taken(folder: Path) -> UserError:
    return UserError(
        f"{folder} holds the results of another table, which this would replace. "
        "Use another --out, or --overwrite."
    )
