"""Recognising other tools' results, and what their columns mean."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from hpsearch.cells import is_numeric, seconds_between, to_numbers, to_seconds
from hpsearch.errors import UserError
from hpsearch.table import names

_MLFLOW_OWN = {"start_time", "end_time", "duration", "run_id", "name", "run_name", "source_type"}
_MLFLOW_OWN |= {"source_name", "user", "status", "created", "dataset", "description", "models"}
_WANDB_OWN = {"name", "state", "notes", "user", "tags", "created", "runtime", "sweep", "id"}
_WANDB_OWN |= {"group", "job_type", "hostname", "updated", "end_time", "description", "commit"}
_WANDB_OWN |= {"git_hub", "github", "gpu_count", "gpu_type", "agent"}
_RAY_OWN = {"timestamp", "done", "training_iteration", "pid", "iterations_since_restore"}


@dataclass(frozen=True)
class Export:
    tool: str | None
    frame: pd.DataFrame
    params: list[str] | None = None
    """None where the tool does not mark them."""
    metrics: list[str] | None = None
    scores: list[str] = field(default_factory=list)
    """The tool's own validation scores."""
    maximize: dict[str, bool] = field(default_factory=dict)
    seconds: "pd.Series[float] | None" = None
    """Named for where they came from."""
    own: list[str] = field(default_factory=list)
    """The tool's bookkeeping: neither parameters nor metrics."""
    notes: list[str] = field(default_factory=list)


def recognise(frame: pd.DataFrame, wants_time: bool) -> Export:
    """`wants_time` is false where the user has named the time, or left it out."""
    columns = _Columns(frame, wants_time)
    for tool in (_scikit_learn, _optuna, _mlflow, _ray_tune, _wandb):
        if export := tool(columns):
            return export
    timestamps = None if columns.get("train_seconds") else columns.between("start_time", "end_time")
    return Export(None, frame, seconds=timestamps)


class _Columns:
    """A frame's columns, found however their headers are capitalised or spaced."""

    def __init__(self, frame: pd.DataFrame, wants_time: bool) -> None:
        self.frame, self.wants_time = frame, wants_time
        self._by_name = {names.canonical(column): column for column in frame.columns}

    def get(self, name: str) -> str | None:
        return self._by_name.get(name)

    def has(self, *wanted: str) -> bool:
        return all(map(self.get, wanted))

    def like(self, pattern: str) -> list[str]:
        return [column for name, column in self._by_name.items() if re.match(pattern, name)]

    def among(self, wanted: Iterable[str]) -> list[str]:
        return [column for name, column in self._by_name.items() if name in wanted]

    def numeric(self, columns: Iterable[str]) -> list[str]:
        return [column for column in columns if is_numeric(self.frame[column])]

    def seconds(self, name: str) -> "pd.Series[float] | None":
        column = self.get(name)
        return to_seconds(self.frame[column]) if column and self.wants_time else None

    def between(self, start: str, end: str) -> "pd.Series[float] | None":
        if not (self.wants_time and self.has(start, end)):
            return None
        return seconds_between(*(self.frame[self._by_name[name]] for name in (start, end)))

    def duration(self, start: str, end: str) -> "pd.Series[float] | None":
        """As a bare number, a duration may be days (Excel) or milliseconds (JSON)."""
        column = self.get("duration")
        has_unit = column and not self.numeric([column])
        return self.seconds("duration") if has_unit else self.between(start, end)

    def single(self, name: str, what: str) -> None:
        """Refuse rows that are not comparable."""
        if (column := self.get(name)) and self.frame[column].nunique() > 1:
            choices = ", ".join(map(str, self.frame[column].unique()[:20]))
            raise UserError(
                f"The file has {what}. Choose with --where {column}=VALUE, from: {choices}."
            )


def _scikit_learn(columns: _Columns) -> Export | None:
    params, scores = columns.like("param_"), columns.like("mean_test_")
    if not (params and scores):
        return None
    columns.single("n_resources", "a halving search's rounds, whose scores are not comparable")
    folds = len({names.words(name)[0] for name in columns.like(r"split\d+_test_")})
    seconds = None
    if folds and columns.wants_time and columns.has("mean_fit_time", "mean_score_time"):
        times = columns.among({"mean_fit_time", "mean_score_time"})
        fit, score = (to_numbers(columns.frame[name]) for name in times)
        seconds = ((fit + score) * folds).rename(f"(fit + score) x {folds} folds")
    maximize = dict.fromkeys(scores, True)
    return Export("scikit-learn", columns.frame, params, scores, scores, maximize, seconds)


def _optuna(columns: _Columns) -> Export | None:
    params, values = columns.like("params_"), columns.like("values?(_|$)")
    if not (params and values):
        return None
    columns.single("study", "several studies")
    maximize = {}
    if directions := columns.get("directions"):
        each = columns.frame[directions].iloc[0].split(",")
        maximize = {name: word == "maximize" for name, word in zip(values, each, strict=False)}
    metrics = [*values, *columns.numeric(columns.like("user_attrs_"))]
    seconds = columns.duration("datetime_start", "datetime_complete")
    return Export("Optuna", columns.frame, params, metrics, values, maximize, seconds)


def _mlflow(columns: _Columns) -> Export | None:
    params, metrics = columns.like("params_"), columns.like("metrics_")
    if params and metrics:
        seconds = columns.between("start_time", "end_time")
        return Export("MLflow", columns.frame, params, metrics, seconds=seconds)
    if not (columns.has("run_id", "start_time", "status") or columns.has("source_type", "status")):
        return None
    seconds = columns.duration("start_time", "end_time")
    return Export("MLflow", columns.frame, seconds=seconds, own=columns.among(_MLFLOW_OWN))


def _ray_tune(columns: _Columns) -> Export | None:
    params, frame, notes = columns.like("config_"), columns.frame, []
    if not (params and (columns.has("trial_id") or columns.has("time_total_s"))):
        return None
    trial, iteration = columns.get("trial_id"), columns.get("training_iteration")
    if trial and iteration:
        # time_total_s is a running total, so a trial's last row has all of it.
        order = to_numbers(frame[iteration]).sort_values(kind="stable", na_position="first").index
        frame = frame.loc[order].drop_duplicates(trial, keep="last").sort_index()
    if done := columns.get("done"):
        is_done = frame[done].astype("str").str.lower().isin(["true", "1", "1.0"])
        if not is_done.any():
            notes.append("Ray marks no trial as done, so all are taken as finished.")
        elif unfinished := (~is_done).sum():
            notes.append(f"Unfinished trials are left out: {unfinished:,} not done.")
            frame = frame[is_done]
    if iteration and frame[iteration].nunique() > 1:
        notes.append(
            f"The trials ran for different numbers of iterations. If a scheduler stopped some "
            f"early, their scores are not final: keep the others with --where {iteration}=N."
        )
    others = [c for c in frame.columns if c not in (*params, *columns.among(_RAY_OWN))]
    metrics = [
        c
        for c in columns.numeric(others)
        if not names.is_bookkeeping(c) and "time" not in names.words(c)
    ]
    seconds = _Columns(frame, columns.wants_time).seconds("time_total_s")
    return Export("Ray Tune", frame, params, metrics, seconds=seconds, notes=notes)


def _wandb(columns: _Columns) -> Export | None:
    frame = columns.frame
    private = [name for name in frame.columns if name.startswith("_")]
    if not (columns.has("runtime") and (private or len(columns.among(_WANDB_OWN)) > 2)):
        return None
    # Logged values are grouped with a slash; a run's config never is.
    logged = [c for c in frame.columns if "/" in c and not names.is_metric(c)]
    own = [*columns.among(_WANDB_OWN), *private, *logged]
    return Export("Weights & Biases", frame, seconds=columns.seconds("runtime"), own=own)
