"""The recorded runs of a grid."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hpsearch.aims import TIME, are_within
from hpsearch.options import Epoch
from hpsearch.space import Floats, Indices, Space, Value
from hpsearch.table.cache import Manifest
from hpsearch.table.legend import Legend


def at_least(merits: Any, threshold: Any, scale: float = 0) -> NDArray[np.bool_]:
    """Return where `merits` reach `threshold`, though equal means can differ in their last bits."""
    return np.asarray(merits >= threshold - 1e-13 * np.maximum(abs(threshold), abs(scale)))


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """The recorded runs of a grid, from `read_table` or `train`. `to_frame()` shows them."""

    name: str
    space: Space
    legend: Legend
    epochs: pd.DataFrame
    """In grid order, whatever the source's: configuration, run, seed, epoch, score, test_score,
    train_seconds and test_seconds. A table without epochs has one row for each run."""
    metrics: pd.DataFrame
    """Every numeric outcome under its own name and in its own unit, row for row with `epochs`."""
    notes: list[str] = field(default_factory=list)
    """What was odd about the source."""
    manifest: Manifest | None = None
    """A cache's record of how it was made."""
    tool: str | None = None
    """The tool whose results it was recognised as."""
    guided: bool = False
    """Whether that tool may have chosen each row by the scores before it."""
    drawn: bool = False
    """Whether its rows are known to be independent random draws, as --sampled would say."""
    arguments: list[str] = field(default_factory=list)
    """How to name it on the command line, without its folder. Empty for a DataFrame."""
    missing_runs: int = 0
    """Runs that an unfinished cache still lacks."""

    def __repr__(self) -> str:
        return f"<Table {self.name}: {len(self.space.recorded)} configurations>"

    @property
    def params(self) -> list[str]:
        return [parameter.name for parameter in self.space.parameters]

    @property
    def direction(self) -> str:
        return "maximize" if self.space.maximize else "minimize"

    @property
    def sign(self) -> int:
        """The factor that turns a score so that higher is better."""
        return 1 if self.space.maximize else -1

    @property
    def has_times(self) -> bool:
        return self.legend.time is not None

    @property
    def has_epochs(self) -> bool:
        return len(self.epochs) > len(self.run_starts)

    @property
    def outcomes(self) -> list[str]:
        """What a search may be told of a run: the columns of `metrics`, and the training time.

        Whatever was measured on the test set is left out, as is a metric with unreadable cells.
        """
        return [*self.legend.outcomes, *([TIME] if self.has_times else [])]

    @cached_property
    def run_starts(self) -> Indices:
        """Each run's first row in `epochs`."""
        return np.flatnonzero(np.diff(self.epochs["run"], prepend=-1))

    def runs(self, epoch: Epoch = "last") -> pd.DataFrame:
        """Return a row for each run, scored at its last or best epoch. A failed one has NaN."""
        runs = self.epochs.iloc[self._scored_rows(epoch)].set_index("run")
        by_run = self.epochs.groupby("run")
        runs["train_seconds"] = by_run["train_seconds"].sum(min_count=1)
        runs["test_seconds"] = by_run["test_seconds"].last()
        runs["test_score"] = runs["test_score"].where(runs["score"].notna())
        return runs

    def _scored_rows(self, epoch: Epoch) -> Indices:
        if epoch == "last":
            return np.flatnonzero(np.diff(self.epochs["run"], append=-1))
        merit = (self.epochs["score"] * self.sign).fillna(-np.inf)
        rows: Indices = merit.groupby(self.epochs["run"]).idxmax().to_numpy()
        return rows

    def worst_score(self, epoch: Epoch = "last") -> float:
        return float((self.runs(epoch)["score"] * self.sign).min() * self.sign)

    def mean_scores(self, epoch: Epoch = "last") -> Floats:
        """Return each configuration's mean over its runs, or NaN if they all failed.

        A failed run counts as the worst score, so that failing often cannot pay.
        """
        runs = self.runs(epoch)
        scores = runs["score"].fillna(self.worst_score(epoch)).groupby(runs["configuration"]).mean()
        return scores.where(runs.groupby("configuration")["score"].count() > 0).to_numpy()

    def outcomes_so_far(self, names: list[str]) -> pd.DataFrame:
        """Return each outcome's latest value in its run, row for row with `epochs`."""
        run = self.epochs["run"]
        so_far = self.metrics.reindex(columns=names).groupby(run).ffill()
        if TIME in names:
            so_far[TIME] = self.epochs["train_seconds"].groupby(run).cumsum()
        return so_far

    def run_outcomes(self, names: list[str], epoch: Epoch = "last") -> pd.DataFrame:
        """Return each run's outcomes as of its scored epoch, or else its last. Time is in all."""
        so_far = self.outcomes_so_far(names)
        at_end = so_far.iloc[self._scored_rows("last")].reset_index(drop=True)
        scored = so_far.iloc[self._scored_rows(epoch)].reset_index(drop=True)
        if TIME in names:
            scored[TIME] = np.nan
        return scored.fillna(at_end)

    def within_limits(self, epoch: Epoch = "last") -> NDArray[np.bool_]:
        """Flag the configurations whose mean outcomes are within any limits."""
        configurations = self.epochs["configuration"].to_numpy()[self.run_starts]
        means = self.run_outcomes(self.space.outcomes, epoch).groupby(configurations).mean()
        return are_within(self.space.limits, means)

    def best(self, epoch: Epoch = "last") -> Indices:
        """Return the configurations with the top mean score, among those within any limits."""
        merit = self.mean_scores(epoch) * self.sign
        if self.space.limits:
            merit[~self.within_limits(epoch)] = np.nan
        return np.flatnonzero(at_least(merit, np.nanmax(merit)))

    def values(self, configuration: int) -> dict[str, Value]:
        return self.space.values(self.space.recorded[configuration])

    def parameter_frame(self, prefix: str = "") -> pd.DataFrame:
        """Return a row for each configuration. A parameter with mixed kinds of values is text."""
        columns = {}
        for parameter, indices in zip(self.space.parameters, self.space.recorded.T, strict=True):
            values: list[Any] = list(parameter.values)
            kinds = {type(value) for value in values} - {type(None)}
            huge = any(type(value) is int and abs(value) >= 2**63 for value in values)
            alike = len(set(values)) < len(values)
            if huge or alike or (len(kinds) > 1 and kinds != {int, float}):
                spell = str if len(set(map(str, values))) == len(values) else repr
                values = [value if value is None else spell(value) for value in values]
            columns[prefix + parameter.name] = pd.array(values).take(indices, allow_fill=True)
        return pd.DataFrame(columns)

    def to_frame(self, epochs: bool = False) -> pd.DataFrame:
        """Return a plain table with a row for each run, as of its last epoch, or for each epoch."""
        rows = self.epochs if epochs else self.runs()
        metrics = self.metrics if epochs else self.metrics.iloc[self._scored_rows("last")]
        keys = ["seed"] if len(self.run_starts) > len(self.space.recorded) else []
        if epochs:
            keys.append("epoch")
        times = [name for name in ("train_seconds", "test_seconds") if rows[name].notna().any()]
        parts = [
            self.parameter_frame().iloc[rows["configuration"]],
            rows[keys],
            metrics,
            rows[times],
        ]
        return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
