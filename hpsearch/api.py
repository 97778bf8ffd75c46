"""The public functions. Each loads its heavy libraries when it is first called."""

# `accepts` reads these signatures. That loads each lazy name which is not in quotes, in every
# format of annotationlib: even STRING first evaluates the annotations once.
# ruff: noqa: UP037

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from hpsearch.assignments import split_outside_brackets
from hpsearch.errors import UserError
from hpsearch.flags import accepts
from hpsearch.options import (
    ComputeOptions,
    ReadOptions,
    ReplayOptions,
    ReportOptions,
    TrainOptions,
    TuneOptions,
)
from hpsearch.searchers.protocol import Factory
from hpsearch.searchers.registry import DEFAULTS
lazy from hpsearch.live.tuned import Tuned
lazy from hpsearch.readers.catalogue import read_one
lazy from hpsearch.readers.members import Sources
lazy from hpsearch.readers.read import Source
lazy from hpsearch.searchers.optuna import with_sampler
lazy from hpsearch.searchers.spec import Searchers
lazy from hpsearch.table.table import Table
lazy from hpsearch.tasks.task import Fit
lazy from hpsearch.training.study import GridLike
lazy from hpsearch.workflow.compare import Comparer
lazy from hpsearch.workflow.comparison import Comparison
lazy from hpsearch.workflow.folders import Output
lazy from hpsearch.workflow.reopen import reopen
lazy from hpsearch.workflow.suite import Suite
lazy from hpsearch.workflow.train import fill_cache
lazy from hpsearch.workflow.tune import tune_study

type PathLike = str | os.PathLike[str]

DEFAULT_TABLE = "imdb-lstm-small"


@accepts(TrainOptions, ComputeOptions, ReadOptions)
def train(
    task: "Fit | PathLike",
    grid: "GridLike | None" = None,
    *,
    out: PathLike | None = None,
    **options: Any,
) -> "Table":
    """Train the runs of a grid that its cache lacks, and return the table.

    `task` is a study (a TOML file or a bundled name), or a function `fit(params, seed)` with a
    `grid` such as {"lr": [0.1, 0.01]}. A list of such dicts makes a conditional space. `fit`
    returns a dict such as {"val_accuracy": 0.9}, or yields one for each epoch and then one of
    test_* metrics. With `samples`, the grid is a space to draw from, and may hold distributions of
    scipy.stats. `out` is the cache's folder, by default caches/NAME.
    """
    reading = ReadOptions.of(options)
    training, compute = TrainOptions.of(options), ComputeOptions.of(options)
    return read_one(fill_cache(task, grid, _folder(out), training, compute), reading)


@accepts(TuneOptions, TrainOptions, ComputeOptions)
def tune(
    task: "Fit | PathLike",
    grid: "GridLike | None" = None,
    *,
    out: PathLike | None = None,
    **options: Any,
) -> "Tuned":
    """Search a study with one searcher, train only what it asks for, and return the best.

    `task`, `grid` and `out` are as for `train`, and runs that the cache has are not trained again.
    The grid may be of any size, and may hold ranges, such as {"log": [1e-5, 0.1]}, and
    distributions of scipy.stats. After a kill, the same call goes on.
    """
    return tune_study(task, grid, _folder(out), options)


@accepts(ReadOptions)
def read_table(source: "Source", **options: Any) -> "Table":
    """Read a cache folder, a file, a DataFrame or `cv_results_`, or a built-in table by name.

    The options are needed only where the columns' names leave something open, and the UserError
    that is raised then names the one to add.
    """
    return read_one(source, ReadOptions.of(options))


@accepts(ReplayOptions, ReportOptions, ComputeOptions, ReadOptions)
def compare(
    table: "Sources" = DEFAULT_TABLE,
    searchers: "Searchers" = DEFAULTS,
    *,
    per: str | Iterable[str] | None = None,
    out: PathLike | None = None,
    report: bool = False,
    overwrite: bool = False,
    **options: Any,
) -> "Comparison | Suite":
    """Replay searchers against a table, with many seeds each, and compare them.

    `table` is a Table, or anything that `read_table` takes, and gives a Comparison. A list or a
    dict of those, a suite's name, or one table split `per` the values of a column, or of
    several, gives a Suite.

    A searcher is a name with its options ("optuna-tpe:multivariate=false"), a class of your own,
    or an Optuna sampler's class; a dict gives each a name.

    With `out`, the results are saved there for `read_results`, with the report if `report` is
    true, and searches that the folder already holds are not computed again. Results there
    on any other table are replaced only with `overwrite`.
    """
    columns = [per] if isinstance(per, str) else list(per or [])
    comparer = Comparer(searchers, Output(report, overwrite), options)
    return comparer.compare(table, columns, _folder(out))


@accepts(ReportOptions)
def read_results(
    *folders: PathLike, searchers: str | Iterable[str] | None = None, **options: Any
) -> "Comparison | Suite":
    """Open a results folder as `compare` returned it, or several as a Suite.

    `searchers` limits it to some of the saved ones. An option that is left out stays as it was
    given to the replay.
    """
    if not folders:
        raise UserError("Name at least one folder of results.")
    if isinstance(searchers, str):
        searchers = split_outside_brackets(searchers, ",")
    paths = [Path(folder).expanduser() for folder in folders]
    return reopen(paths, list(searchers or []), options)


def optuna_searcher(make_sampler: Callable[..., Any]) -> Factory:
    """Make a searcher from an Optuna sampler's class, or from a function of `seed` giving one."""
    return with_sampler(make_sampler)


def _folder(out: PathLike | None) -> Path | None:
    return Path(out).expanduser() if out else None
