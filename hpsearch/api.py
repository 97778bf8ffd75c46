"""The public functions. Each loads its heavy libraries when it is first called."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from hpsearch.cluster import connected
from hpsearch.errors import UserError
from hpsearch.searchers.registry import DEFAULTS

if TYPE_CHECKING:
    from hpsearch.report.comparison import Comparison, Report
    from hpsearch.searchers.spec import Searchers
    from hpsearch.table.read import Source
    from hpsearch.table.table import Table
    from hpsearch.tasks.task import Fit
    from hpsearch.train.study import GridLike

PathLike = str | os.PathLike[str]

DEFAULT_TABLE = "imdb-lstm-small"
DEFAULT_SEEDS = 30


def fill_cache(
    task: Fit | PathLike,
    grid: GridLike | None = None,
    *,
    out: PathLike | None = None,
    settings: Mapping[str, Any] | None = None,
    seeds: int | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    device: str = "auto",
    allow_other_device: bool = False,
    allow_changed_code: bool = False,
) -> Path:
    """Like `train`, but return the cache's folder without reading it."""
    from hpsearch.train.runner import run_study
    from hpsearch.train.study import Study, checked_grid, read_study

    if grid is not None:
        name = Path(out).name if out else getattr(task, "__name__", "study")
        study = Study(name, task if callable(task) else str(task), checked_grid(grid), {})
    elif callable(task):
        raise UserError('Give the grid too, such as train(fit, {"lr": [0.1, 0.01]}).')
    else:
        study = read_study(Path(task))
    given = {
        k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in (settings or {}).items()
    }
    study = replace(study.overridden(given), seeds=study.seeds if seeds is None else seeds)
    folder = Path(out).expanduser() if out else Path("caches", study.name)
    with connected(scheduler) as client:
        run_study(study, folder, jobs, client, device, allow_other_device, allow_changed_code)
    return folder


def train(
    task: Fit | PathLike,
    grid: GridLike | None = None,
    *,
    score: str | None = None,
    maximize: bool | None = None,
    **options: Any,
) -> Table:
    """Train the runs of a grid that the cache in `out` lacks, and return its table.

    `task` is a function `fit(params, seed)` with a `grid`, or a study: a TOML file or a bundled
    name. `options` are out, settings, seeds, jobs, scheduler, device, allow_other_device and
    allow_changed_code. `score` and `maximize` are as for `read_table`.
    """
    from hpsearch.table.read import read_table

    return read_table(fill_cache(task, grid, **options), score=score, maximize=maximize)


def compare(
    table: Table | Source = DEFAULT_TABLE,
    searchers: Searchers = DEFAULTS,
    *,
    seeds: int = DEFAULT_SEEDS,
    budget: int | str | None = None,
    repeats: Literal["free", "charged"] = "free",
    workers: int = 1,
    epoch: Literal["last", "best"] = "last",
    failures: Literal["worst", "native"] = "worst",
    encoding: Literal["auto", "categorical", "ordered"] = "auto",
    partial: bool = False,
    jobs: int | None = None,
    scheduler: Any = None,
    out: PathLike | None = None,
    tolerance: float | None = None,
    labels: Mapping[str, str] | None = None,
    val_size: int | None = None,
    by: str | None = None,
) -> Comparison:
    """Replay each searcher with the seeds 0 to `seeds` - 1. The options are the command line's.

    A searcher is a name with its options, a class of your own, or an Optuna sampler's class.
    `scheduler` is a dask scheduler's address, or a client. Finished searches are kept in `out`, and
    not computed again; the result's `write` adds the tables and the report.
    """
    from hpsearch.replay.replay import replay
    from hpsearch.replay.rules import Rules
    from hpsearch.report.analysis import Choices
    from hpsearch.report.comparison import Comparison
    from hpsearch.searchers.spec import parse_searchers
    from hpsearch.table.read import read_table
    from hpsearch.table.table import Table

    rules = Rules(repeats, epoch, failures, encoding, workers)
    specs, choices = parse_searchers(searchers), Choices(tolerance, labels or {}, val_size, by)
    table = table if isinstance(table, Table) else read_table(table)
    choices.check([spec.name for spec in specs], [p.name for p in table.space.parameters])
    folder = Path(out).expanduser() if out else None
    with connected(scheduler) as client:
        results = replay(table, specs, seeds, budget, rules, partial, jobs, client, folder)
    return Comparison(results, choices)


def read_results(
    *folders: PathLike,
    tolerance: float | None = None,
    labels: Mapping[str, str] | None = None,
    val_size: int | None = None,
    by: str | None = None,
) -> Report:
    """Open one results folder as `compare` returned it, or several as a report across them."""
    from hpsearch.report.analysis import Choices
    from hpsearch.report.comparison import Comparison, Overview
    from hpsearch.results import Results

    if not folders:
        raise UserError("Name at least one folder of results.")
    results = [Results.load(Path(folder).expanduser()) for folder in folders]
    choices = Choices(tolerance, labels or {}, val_size, by)
    if by and len(results) > 1:
        raise UserError("--by compares values within one table. Give it one folder at a time.")
    names = {searcher["name"]: None for each in results for searcher in each.about["searchers"]}
    choices.check(list(names), list(results[0].about["table"]["parameters"]))
    return Comparison(results[0], choices) if len(results) == 1 else Overview(results, choices)


def list_searchers() -> list[dict[str, Any]]:
    """Each searcher's name, summary, library versions, and options with their defaults."""
    from hpsearch.searchers.registry import REGISTRY
    from hpsearch.searchers.spec import Spec, all_names

    rows = []
    for name in all_names():
        spec = Spec(name, name)
        row: dict[str, Any] = {"name": name, "summary": "a plug-in", "versions": {}, "options": {}}
        if spec.kind:
            row["summary"] = REGISTRY[name].summary
        try:
            own = REGISTRY[name].libraries if spec.kind else ()
            row |= {
                "versions": {library: spec.versions[library] for library in own},
                "options": spec.typeable_options(),
            }
        except UserError as error:
            row["missing"] = str(error)
        rows.append(row)
    return rows
