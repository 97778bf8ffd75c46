"""Loading a file of results as a DataFrame, whatever its format. Nothing in it is ever run."""

import io
import json
import re
import shutil
import tempfile
import zipfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
lazy import optuna
lazy import pyarrow.parquet
lazy from python_calamine import CalamineError
lazy from sqlalchemy.exc import SQLAlchemyError

from hpsearch.errors import UserError, unknown
from hpsearch.options import ReadOptions
from hpsearch.readers import limits, names
from hpsearch.readers.commas import respell_numbers
from hpsearch.readers.decoration import without_decoration
from hpsearch.readers.delimited import split_cells
from hpsearch.readers.importers.export import Export
from hpsearch.readers.textfiles import UNREADABLE, decoded, plain_name, read_bytes

_LINES_AT_ONCE = 50_000
_JSON_START = re.compile(r'\s*\[?\s*\{\s*"')
_SQLITE = b"SQLite format 3\0"


def load_file(path: Path, options: ReadOptions) -> Export:
    """Return the rows, labelled as a person counts them. `sheet` is taken out of --where."""
    where = dict(options.where or {})
    limits.check_bytes(path.stat().st_size, path)
    suffix = plain_name(path).suffix.lower()
    if suffix in (".pkl", ".pickle", ".joblib"):
        raise UserError(f"{path} is a pickle, which could run code. Save it as CSV or Parquet.")
    content = read_bytes(path)
    if not content or content.isspace():
        raise UserError(f"{path} is empty. Give it a row for each run.")
    # The name of a compressed file may not show its format.
    if content.startswith(_SQLITE):
        return Export(None, _optuna_storage(content, path), options)
    if suffix in (".parquet", ".pq") or content.startswith(b"PAR1\x15"):
        return Export(None, _parquet(io.BytesIO(content), path), options)
    is_workbook = suffix in (".xlsx", ".xlsm") or content.startswith(b"PK\3\4")
    text = _sheet(io.BytesIO(content), path, where) if is_workbook else decoded(content, path)
    del content
    if suffix in (".jsonl", ".ndjson", ".json") or _JSON_START.match(text):
        return Export(None, _json_lines(text.strip(), path), options)
    named = [names.canonical(name) for name in (options.score, options.test, options.time) if name]
    frame, notes = without_decoration(respell_numbers(split_cells(text, path), named))
    return Export(None, frame, replace(options, where=where), notes=notes)


def from_frame(frame: pd.DataFrame, source: object = "The DataFrame") -> pd.DataFrame:
    frame = frame.reset_index(drop=not any(frame.index.names))
    limits.check_shape(*frame.shape, source)
    # Optuna's multi_index=True gives ("params", "lr").
    labels = [
        "_".join(filter(None, map(str, c))) if isinstance(c, tuple) else str(c) for c in frame
    ]
    if frame.empty or len(set(labels)) < len(labels):
        needed = "a row for each run" if frame.empty else "a different name for each column"
        raise UserError(f"{source} needs {needed}.")
    return frame.set_axis(labels, axis=1).set_axis(pd.RangeIndex(1, len(frame) + 1))


def _parquet(content: io.BytesIO, path: Path) -> pd.DataFrame:
    try:
        metadata = pyarrow.parquet.read_metadata(content)
        limits.check_shape(metadata.num_rows, metadata.num_columns, path)
        return from_frame(_flattened(pd.read_parquet(content)), path)
    except (OSError, ValueError) as error:
        raise UserError(f"{path} is not a whole Parquet file: {error}") from error


def _json_lines(text: str, path: Path) -> pd.DataFrame:
    """Read a file with one JSON object on each line, or with one array of objects."""
    limits.check_shape(text.count("\n"), 0, path)
    lines = [text] if text.startswith("[") else re.split("\r\n?|\n", text)
    frames = []
    for start in range(0, len(lines), _LINES_AT_ONCE):
        records = []
        for number, line in enumerate(lines[start : start + _LINES_AT_ONCE], start + 1):
            try:
                parsed = json.loads(line) if line.strip() else []
            except (ValueError, RecursionError) as error:
                raise UserError(
                    f"{path} must have one JSON object on each line. In line {number}: {error}."
                ) from error
            records += parsed if isinstance(parsed, list) else [parsed]
        if not all(isinstance(record, dict) for record in records):
            raise UserError(f"{path} must have one JSON object on each line.")
        frame = pd.DataFrame(records, dtype=object)
        # As floats, a column's 1 and 1.0 would be one value.
        typed = {name: frame[name] for name in frame.columns if names.is_count_or_share(name)}
        frames.append(_flattened(frame.infer_objects().assign(**typed)) if frame.size else frame)
    return from_frame(pd.concat(frames), path)


def _flattened(frame: pd.DataFrame) -> pd.DataFrame:
    """Turn a column of dicts into several: {"config": {"lr": 1}} gives config.lr."""
    parts = []
    for name, column in frame.items():
        if column.dtype == object and isinstance(next(iter(column.dropna()), None), dict):
            nested = pd.json_normalize([c if isinstance(c, dict) else {} for c in column])
            parts.append(nested.add_prefix(f"{name}.").set_axis(frame.index))
        else:
            parts.append(column.to_frame())
    return pd.concat(parts, axis=1)


def _sheet(content: io.BytesIO, path: Path, where: dict[str, object]) -> str:
    """Return a workbook's sheet as CSV text, and take `sheet` out of `where`."""
    try:
        with zipfile.ZipFile(content) as archive:
            limits.check_bytes(sum(member.file_size for member in archive.infolist()), path)
        sheets = pd.read_excel(
            content, None, engine="calamine", header=None, dtype=object, keep_default_na=False
        )
    except (*UNREADABLE, CalamineError, ValueError) as error:
        raise UserError(f"{path} is not a whole Excel workbook: {error}.") from error
    tables = {name: sheet for name, sheet in sheets.items() if min(sheet.shape) > 1} or sheets
    if len(tables) > 1 and "sheet" not in where:
        raise UserError(
            f"{path} has several sheets. Choose with --where sheet=NAME, from: {', '.join(tables)}."
        )
    name = str(where.pop("sheet", next(iter(tables))))
    if name not in sheets:
        raise unknown("sheet", name, sheets)
    return sheets[name].to_csv(header=False, index=False)


def _optuna_storage(content: bytes, path: Path) -> pd.DataFrame:
    """Read every study's trials. Optuna writes to a database that it opens, so it gets a copy."""
    frames = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "copy").write_bytes(content)
        for ending in ("-wal", "-journal"):
            source = path.with_name(path.name + ending)
            if source.exists():
                shutil.copyfile(source, Path(folder, f"copy{ending}"))
        try:
            storage = optuna.storages.RDBStorage(f"sqlite:///{folder}/copy")
            for name in optuna.get_all_study_names(storage):
                study = optuna.load_study(study_name=name, storage=storage)
                directions = ",".join(direction.name.lower() for direction in study.directions)
                frames.append(study.trials_dataframe().assign(study=name, directions=directions))
            storage.engine.dispose()
        except (SQLAlchemyError, RuntimeError, optuna.exceptions.OptunaError) as error:
            raise UserError(f"Optuna cannot read {path}: {error}") from error
    if not any(map(len, frames)):
        raise UserError(f"{path} is an SQLite database, but holds no trial of an Optuna study.")
    return from_frame(pd.concat(frame for frame in frames if len(frame)), path)
