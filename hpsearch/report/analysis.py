"""Saved results, with the reader's choices: what counts as good, and what things are called."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hpsearch.errors import UserError, unknown
from hpsearch.report import statistics
from hpsearch.report.paths import Flags, Paths
from hpsearch.report.statistics import Floats
from hpsearch.results import Results
from hpsearch.space import Indices

_GOOD_SHARE = 0.05


@dataclass(frozen=True)
class Choices:
    tolerance: float | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    val_size: int | None = None
    by: str | None = None

    def check(self, searchers: list[str], parameters: list[str]) -> None:
        if self.by is not None and self.by not in parameters:
            raise unknown("parameter", self.by, parameters)
        if self.tolerance is not None and not 0 <= self.tolerance < math.inf:
            raise UserError(f"--tolerance must be 0 or more, not {self.tolerance}.")
        if self.val_size is not None and self.val_size < 1:
            raise UserError(f"--val-size must be above 0, not {self.val_size}.")
        for name in self.labels:
            if name not in searchers:
                raise unknown("searcher to label named", name, searchers)
        shown = [self.labels.get(name, name) for name in searchers]
        if len(set(shown)) < len(shown):
            raise UserError("Two searchers would have the same label. Give each its own.")


class Analysis:
    def __init__(self, results: Results, choices: Choices) -> None:
        self.results, self.choices = results, choices
        self.about, self.runs = results.about, results.runs
        self.table: dict[str, Any] = self.about["table"]
        self.sign = 1 if self.table["direction"] == "maximize" else -1
        self.timed = self.table["time"] is not None
        self.seeds: int = self.about["seeds"]
        self.several_runs: bool = self.table["runs"] > self.table["configurations"]
        present = set(results.searches["searcher"].unique())
        self.searchers = {s["name"]: s for s in self.about["searchers"] if s["name"] in present}
        # The grid's order is arbitrary, so it is a reference and is never ranked.
        self.ranked = [name for name, each in self.searchers.items() if each["kind"] != "grid"]

    def label(self, name: str) -> str:
        """The user's label, or the name without the folder of a searcher's file."""
        described = {each["name"]: each for each in self.about["searchers"]}
        short = {
            n: each["typed"] if ".py:" in n and each["typed"] else n
            for n, each in described.items()
        }
        if list(short.values()).count(short[name]) > 1:
            short[name] += f" ({list(short).index(name) + 1})"
        return self.choices.labels.get(name, short[name])

    @cached_property
    def paths(self) -> dict[str, Paths]:
        searches, trials = self.results.searches, self.results.trials
        return {
            name: Paths.of(
                searches[searches["searcher"] == name],
                trials[trials["searcher"] == name],
                self.sign,
            )
            for name in self.searchers
        }

    @cached_property
    def configurations(self) -> pd.DataFrame:
        """One row for each, with its mean scores and seconds. `merit` counts a failure as worst."""
        by_configuration = self.runs.groupby("configuration")
        rows = self.runs.drop_duplicates("configuration").set_index("configuration")
        return rows.assign(
            test_score=by_configuration["test_score"].mean(skipna=False),
            train_seconds=by_configuration["train_seconds"].mean(),
            merit=rows["mean_score"].fillna(self.table["worst_score"]) * self.sign,
        )

    @cached_property
    def good_runs(self) -> Flags:
        """Whether each run's configuration is good."""
        merits = np.sort(self.configurations["mean_score"].dropna().to_numpy() * self.sign)[::-1]
        if self.choices.tolerance is None:
            count = math.ceil(_GOOD_SHARE * len(self.configurations) - 1e-9)
            threshold = merits[min(count, len(merits)) - 1]
        else:
            threshold = merits[0] - self.choices.tolerance
        slack = 1e-13 * max(abs(threshold), abs(merits[0]))
        good: Flags = self.runs["mean_score"].to_numpy() * self.sign >= threshold - slack
        return good

    @property
    def good_count(self) -> int:
        return len(set(self.runs["configuration"][self.good_runs]))

    @property
    def horizon(self) -> int:
        """The most trials in any search but the grid's."""
        return max(len(self.paths[name].merit.T) for name in self.ranked or self.searchers)

    @cached_property
    def baseline(self) -> pd.DataFrame:
        """Random search's exact expected best at each trial. A failure counts as the worst."""
        merits = (self.runs["score"].fillna(self.table["worst_score"]) * self.sign).to_numpy()
        counts = self.runs.groupby("configuration").size().to_numpy()
        # Each seed meets one run of each configuration, and that choice repeats with this period.
        period = min(math.lcm(*set(counts.tolist())), self.seeds)
        views = [merits[counts.cumsum() - counts + seed % counts] for seed in range(period)]
        weights = np.bincount(np.arange(self.seeds) % period)

        def curve(replace: bool) -> Floats:
            curves = [statistics.expected_maximum(view, self.horizon, replace) for view in views]
            return np.asarray(np.average(curves, axis=0, weights=weights) * self.sign)

        return pd.DataFrame(
            {
                "iteration": np.arange(1, self.horizon + 1),
                "with_replacement": curve(True),
                "without_replacement": curve(False),
            }
        )

    def share(self, name: str, successes: Flags) -> statistics.Estimate:
        """A share of this searcher's seeds."""
        share = statistics.share(successes)
        # The grid does the same with every seed, so its shares are exact.
        exact = name not in self.ranked and not self.several_runs and self.seeds > 1
        return share._replace(low=share.value, high=share.value) if exact else share

    def regrets(self, picks: Indices) -> Floats:
        """How far each picked run's configuration is from the best. No pick counts as the worst."""
        scores = np.where(
            picks < 0, self.table["worst_score"], self.runs["mean_score"].to_numpy()[picks]
        )
        return np.abs(scores - float(self.table["best_score"]))
