"""One run so far, judged by the rules that read a whole cache."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from hpsearch.errors import UserError
from hpsearch.options import ReadOptions
from hpsearch.readers import names
from hpsearch.readers.cache_scores import score_last_epochs, to_outcomes
from hpsearch.readers.roles.declared import declared_roles
from hpsearch.readers.roles.scores import Roles
from hpsearch.table.cache import Json


class Record(NamedTuple):
    """What a training has given. One that has failed has one more epoch, with only its time."""

    epochs: list[Json]
    state: Literal["finished", "paused", "failed"]

    def seconds(self, first: int, last: int) -> float:
        return float(sum(epoch["train_seconds"] for epoch in self.epochs[first:last]))


def roles_in(
    record: Record, params: list[str], options: ReadOptions, patient: bool
) -> Roles | None:
    """Return the roles of a finished run's metrics, unless it has no score in the end.

    While `patient`, a metric that a flag names may be one that only this run lacks.
    """
    frame, lost = _frames(record)
    metrics = lost.columns.difference([*names.RESERVED, *params])
    try:
        # A metric has its role even in a run where it is NaN.
        named = frame.mask(lost, 0.5).drop(columns=params, errors="ignore").assign(seed=0)
        roles = declared_roles(named, [], options, params_by_flag=False)
    except UserError:
        lacking = {options.score, options.test} - {None, "none", *metrics}
        if lost[metrics].iloc[-1].all() or (lacking and patient):
            return None
        raise
    if names.mentions_test(roles.score):
        raise UserError(
            f"{roles.score} is a test score, which no searcher may see. Choose a validation "
            "score with --score, or if this is one, give it a name such as val_accuracy."
        )
    if math.isnan(Curve.of(record, roles.score).scores[-1]):
        return None
    # One run cannot show that a number such as `size` is measured, and no setting.
    tests = [*filter(names.mentions_test, metrics), *roles.on_test]
    return replace(roles, outcomes=[name for name in metrics if name not in tests], on_test=tests)


@dataclass(frozen=True)
class Curve:
    frame: pd.DataFrame
    """A row of metrics for each epoch, with NaN where it has none or has diverged."""
    scores: list[float]

    @staticmethod
    def of(record: Record, score: str) -> Curve:
        frame, lost = _frames(record)
        if record.state == "failed":
            frame = frame[["epoch", "train_seconds"]]
        if score not in frame:
            return Curve(frame, [math.nan] * len(frame))
        if record.state == "finished" and math.isnan(frame[score].iloc[-1]):
            frame, _ = score_last_epochs(frame, lost, score)
        return Curve(frame, frame[score].tolist())

    @cached_property
    def seconds(self) -> float:
        """Summed as a table sums them, to the last bit."""
        times = self.frame["train_seconds"]
        return float(times.groupby(np.zeros(len(times))).sum().iloc[0])

    def latest(self, name: str, epoch: int) -> float:
        """Return the latest value of a metric up to this epoch, or NaN."""
        return float(self.frame[name].ffill().iloc[epoch - 1]) if name in self.frame else math.nan


def _frames(record: Record) -> tuple[pd.DataFrame, pd.DataFrame]:
    frame, lost = to_outcomes(record.epochs)
    frame["epoch"] = np.arange(1, len(frame) + 1)
    return frame, lost
