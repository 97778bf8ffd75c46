"""The cache on disk: `manifest.json`, and one line of `runs.jsonl` for each finished run."""

import itertools
import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, model_validator

from hpsearch.disk import locked, written_whole
from hpsearch.errors import UserError
from hpsearch.table.secrets import without_secrets

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
RUNS = "runs.jsonl"
COLD = "cold"
"""Marks the line of a worker's first run, until it has been timed again."""
TUNED = "tuned"
"""Marks the line of a run that a searcher chose."""
JOURNAL = "tunings/tuning-{}.jsonl"
"""What one tuning has heard, in order. Only here are the runs that were stopped or failed."""
MOST_RUNS = 1_000_000

Json = dict[str, Any]
Grid = list[dict[str, list[Any]]]
CheckOutcome = Literal["agreed", "differed", "not checked"]


class StudyRecord(BaseModel, frozen=True):
    name: str
    description: str
    task: str
    seeds: int
    grid: Grid
    sampled: bool = False
    """Whether each block is one point that was drawn from a space."""
    arguments: list[str] = []
    """How to name it on the command line. Empty if that would take a secret or an absolute path."""


class Environment(BaseModel, frozen=True):
    device: str
    jobs: int
    precision: str | None
    versions: dict[str, str]


class Change(BaseModel, frozen=True):
    """A change that --allow-changed-code has accepted."""

    runs: int
    """How many runs were in the cache by then."""
    outcome: CheckOutcome
    """Of training one of them again."""


class Manifest(BaseModel, frozen=True):
    """How a cache was made."""

    format_version: int = FORMAT_VERSION
    study: StudyRecord
    fingerprint: Annotated[Json, AfterValidator(without_secrets)]
    """The settings that make two runs comparable, with hashes in place of files."""
    former_settings: Json = {}
    """The settings that have become axes. A run that lacks such a parameter had this value."""
    data: Json
    environments: list[Environment]
    parts: dict[str, str] = {}
    """A hash of each piece of a user's code, and of the data that it or the grid names."""
    changes: list[Change] = []
    spread: float | None = None
    """How much the score varies between trainings of one run, once that has been measured."""
    keeps_types: bool = False
    """Whether 1 and 1.0 are two values, as they are to a user's task."""

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, stored: Any) -> Any:
        """Drop an earlier format's hashes of code, which were made in another way."""
        if not isinstance(stored, dict) or "earlier_code" not in stored:
            return stored
        changes = [Change(runs=0, outcome="not checked") for _ in stored["earlier_code"]]
        return stored | {"parts": {}, "changes": changes}

    def key(self, params: Json, seed: int) -> str:
        return run_key(self.former_settings | params, seed, self.keeps_types)


def configurations(grid: Grid, keeps_types: bool) -> list[Json]:
    """Return every configuration of a grid's blocks, once."""
    product = (
        dict(zip(block, values, strict=True))
        for block in grid
        for values in itertools.product(*block.values())
    )
    return list({run_key(params, 0, keeps_types): params for params in product}.values())


def grid_size(grid: Grid) -> int:
    return sum(math.prod(map(len, block.values())) for block in grid)


def run_key(params: Json, seed: int, keeps_types: bool) -> str:
    """Return a run's identity, which is the same in whatever order the parameters come."""
    return json.dumps([params if keeps_types else whole_as_int(params), seed], sort_keys=True)


def whole_as_int(params: Json) -> Json:
    return params | {
        k: int(v) for k, v in params.items() if isinstance(v, float) and v.is_integer()
    }


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise UserError(f"{folder} is not a cache: it has no {MANIFEST}. Make one with `train`.")
    try:
        content = json.loads(path.read_bytes())
        version = content["format_version"]
        if version > FORMAT_VERSION:
            raise UserError(f"{folder} has cache format {version}. Upgrade hpsearch to open it.")
        return Manifest.model_validate(content)
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"{path} is damaged or not hpsearch's. Restore it from a copy, or use another folder."
        ) from error


def read_runs(folder: Path) -> tuple[list[Json], int]:
    """Return the finished runs, and the bytes that they fill."""
    mend = "Delete it, and `train` will redo that run."
    return read_lines(folder / RUNS, {"params", "seed", "epochs"}, mend)


def read_lines(path: Path, keys: set[str], mend: str) -> tuple[list[Json], int]:
    """Return a file's JSON objects, which must have these keys, and the bytes that they fill.

    A crash can cut the last line short. That run was still in flight, and is left out.
    """
    runs = []
    size = 0
    lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                run = json.loads(line)
                if not isinstance(run, dict) or not keys <= run.keys():
                    raise ValueError("not a run")
                runs.append(run)
        except ValueError as error:
            if number == len(lines) and not line.endswith(b"\n"):
                break
            raise UserError(f"Line {number} of {path} is damaged. {mend}") from error
        size += len(line)
    return runs, size


class CacheWriter:
    """Adds to a cache. Get one from `open_cache`, which holds the lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder) if (folder / MANIFEST).exists() else None
        # The manifest is written before the first run.
        if not self.manifest and (folder / RUNS).exists():
            raise UserError(
                f"{folder / RUNS} has no {MANIFEST} beside it, so it is not a cache's. "
                "Move it away, or use another --out."
            )
        self.runs, self._size = read_runs(folder)

    def write_manifest(self, manifest: Manifest) -> None:
        self.manifest = manifest
        with self._saving(), written_whole(self.folder / MANIFEST) as file:
            file.write(json.dumps(manifest.model_dump(), indent=2).encode() + b"\n")

    def append(self, run: Json) -> None:
        self._size = self.add_line(self.folder / RUNS, self._size, run)
        self.runs.append(run)

    def add_line(self, path: Path, size: int, entry: Json) -> int:
        """Add to a file of which `read_lines` has read so many bytes, and return its new size."""
        line = _line(entry)
        with self._saving(), path.open("a+b") as file:
            # Drop a line that a crash cut short, or end one that lacks only its newline.
            file.truncate(size)
            file.seek(max(size - 1, 0))
            if file.read(1) not in (b"", b"\n"):
                line = b"\n" + line
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        return size + len(line)

    def forget_tunings(self) -> None:
        for path in self.folder.glob(JOURNAL.format("*")):
            path.unlink()

    def replace_runs(self, runs: list[Json]) -> None:
        with self._saving(), written_whole(self.folder / RUNS) as file:
            size = sum(file.write(_line(run)) for run in runs)
        self.runs, self._size = runs, size

    @contextmanager
    def _saving(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(
                f"Cannot write to {self.folder}: {error.strerror}. Its {len(self.runs)} finished "
                "runs are safe. Make room, then run the same command to resume."
            ) from error


def _line(run: Json) -> bytes:
    return json.dumps(run, allow_nan=False).encode() + b"\n"


@contextmanager
def open_cache(folder: Path) -> Iterator[CacheWriter]:
    """Open a new or an existing cache as its only writer."""
    with locked(folder, "`train` or `tune`"):
        yield CacheWriter(folder)
