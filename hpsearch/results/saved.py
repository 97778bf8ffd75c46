"""Results on disk: their format, and how older ones are read."""

import json
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from hpsearch.errors import UserError
from hpsearch.results.metadata import Metadata
from hpsearch.results.outfolder import current
from hpsearch.results.picks import SEARCH
from hpsearch.results.results import Results

FORMAT_VERSION = 3
METADATA_FILE = "results.json"


def save(results: Results, folder: Path) -> None:
    write_record(results.metadata, folder / METADATA_FILE)
    names = ["runs", "epochs", "trials", "searches"]
    if results.metadata.model:
        names.append("modelled")
    for name in names:
        getattr(results, name).to_parquet(folder / f"{name}.parquet", index=False)


def write_record(record: BaseModel, path: Path) -> None:
    stored = dict(format_version=FORMAT_VERSION, **record.model_dump())
    path.write_text(json.dumps(stored, indent=2) + "\n", encoding="utf-8")


def load_metadata(folder: Path) -> Metadata:
    if not current(folder, METADATA_FILE).is_file():
        raise UserError(
            f"{folder} holds no results: it has no {METADATA_FILE}. Make them with `replay`."
        )
    return read_record(folder, METADATA_FILE, Metadata)


def read_record[Record: BaseModel](folder: Path, name: str, model: type[Record]) -> Record:
    try:
        stored = json.loads(current(folder, name).read_bytes())
        version = stored["format_version"]
        if version not in range(1, FORMAT_VERSION + 1):
            raise UserError(f"{folder} has results format {version}. Upgrade hpsearch to open it.")
        if version == 1:
            stored["rules"]["seeds"] = stored["seeds"]
            stored["rules"]["budget"] = stored["budget"]["given"]
            stored["rules"]["partial"] = stored["table"]["missing_runs"] > 0
            stored["cpu_clock"] = False
        if version < 3:
            stored["earlier_rules"] = True
        return model.model_validate(stored)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise _damaged(folder, error) from error


def load(folder: Path) -> Results:
    metadata = load_metadata(folder)
    written_at = _written_at(folder)
    try:
        runs = load_frame(folder, "runs")
        trials = load_frame(folder, "trials")
        searches = load_frame(folder, "searches")
        if "clock" in trials:
            epochs = load_frame(folder, "epochs")
        else:
            # Format 1 has neither a clock nor the epochs.
            trials["clock"] = _format_1_clock(trials, metadata)
            epochs = runs[["run", "epoch", "score"]][:0]
        modelled = load_frame(folder, "modelled") if metadata.model else pd.DataFrame()
        if "pick_score" not in trials and not metadata.model:
            trials["pick_score"] = trials["score"].where(trials["state"] == "complete")
        if "trials_spent" not in trials:
            trials["trials_spent"] = _earlier_trials_spent(trials, epochs, metadata)
    except (OSError, ValueError, KeyError) as error:
        raise _damaged(folder, error) from error
    if load_metadata(folder) != metadata or _written_at(folder) != written_at:
        raise UserError(f"Another command has just rewritten {folder}. Try again.")
    return Results(metadata, runs, epochs, trials, searches, modelled)


def _written_at(folder: Path) -> int:
    return current(folder, METADATA_FILE).stat().st_mtime_ns


def load_frame(folder: Path, name: str) -> pd.DataFrame:
    return pd.read_parquet(current(folder, f"{name}.parquet"))


def _damaged(folder: Path, error: Exception) -> UserError:
    return UserError(f"The results in {folder} are damaged ({error}). Replay again.")


def _format_1_clock(trials: pd.DataFrame, metadata: Metadata) -> pd.Series[float]:
    if metadata.table.time:
        return trials["elapsed_seconds"]
    paid = (trials["epochs"] / (metadata.table.epochs or 1)).where(trials["state"] == "pruned", 1)
    if metadata.rules.repeats == "free":
        same = [trials[key] for key in (*SEARCH, "configuration")]
        furthest = paid.groupby(same).cummax()
        paid = furthest - furthest.groupby(same).shift(fill_value=0)
    return paid.groupby([trials[key] for key in SEARCH]).cumsum()


def _earlier_trials_spent(
    trials: pd.DataFrame, epochs: pd.DataFrame, metadata: Metadata
) -> pd.Series[float]:
    """Work out the clock in trials, which formats 1 and 2 did not keep."""
    if metadata.model:
        return trials["iteration"].astype(float)
    lengths = trials["run"].map(epochs.groupby("run").size()).fillna(metadata.table.epochs or 1)
    reached = trials["epochs"] / lengths
    reached = reached.where(trials["state"].isin(["pruned", "stopped"]), 1)
    same_run = [trials[key] for key in (*SEARCH, "configuration")]
    # Only a trial that goes on with a stopped run is a new one on a configuration met before.
    before = reached.groupby(same_run).cummax().groupby(same_run).shift(fill_value=0)
    shares = reached - before.mask(trials["repeat"], 0)
    return shares.groupby([trials[key] for key in SEARCH]).cumsum().round(9)
