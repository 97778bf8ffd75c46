"""Training one recorded run again, to see whether the task still does what it did."""

import math
import statistics
from collections.abc import Callable
from typing import NamedTuple

from hpsearch.readers import names
from hpsearch.table.cache import CheckOutcome, Json
from hpsearch.training.agreement import (
    Epochs,
    are_equal,
    compared_metrics,
    disagreement,
    final,
    smallest_step,
)
from hpsearch.training.measure import Measured, is_too_quick, seconds_of

MOST_TRAININGS = 5
_LEAST_SECONDS_ALLOWED = 60
_SHARE_OF_THE_GRID = 1 / 20
_KNOWN_SPREADS = 5


class Check(NamedTuple):
    outcome: CheckOutcome
    reason: str = ""
    spread: float | None = None
    """The score's deviation between trainings, if this check has measured it."""


def seconds_allowed(runs: list[Json], planned: int) -> float:
    expected = planned * statistics.fmean(seconds_of(run["epochs"]) for run in runs)
    return max(_LEAST_SECONDS_ALLOWED, _SHARE_OF_THE_GRID * expected)


def choose_run(runs: list[Json]) -> Json | None:
    """Return the cheapest run of the better half, since a poor one scores alike on any data."""
    score = next((name for run in runs for name in compared_metrics(run["epochs"])), "")
    scored = [run for run in runs if math.isfinite(final(run["epochs"], score))]
    scored.sort(
        key=lambda run: final(run["epochs"], score), reverse=names.is_maximized(score) is not False
    )
    better = scored[: math.ceil(len(scored) / 2)]
    return min(better, key=lambda run: seconds_of(run["epochs"]), default=None)


def check(
    record: Epochs,
    train: Callable[[], Measured],
    trainings: int,
    all_runs: list[Epochs],
    known_spread: float | None,
) -> Check:
    """Train at most so many times, and judge the record by the results."""
    metrics = compared_metrics(record)
    score = metrics[0]
    recorded = final(record, score)
    new: list[Epochs] = []
    while len(new) < trainings:
        measured = train()
        if fault := measured.error or measured.unusable:
            return Check("not checked", f"it did not finish:\n{fault}")
        if is_too_quick(seconds_of(measured.epochs), seconds_of(record)):
            return Check("not checked", "it came back too quickly to have trained")
        new.append(measured.epochs)
        if len(new) > 1:
            continue
        if are_equal(record, new[0], metrics):
            return Check("agreed")
        if known_spread and abs(final(new[0], score) - recorded) <= _KNOWN_SPREADS * known_spread:
            return Check("agreed")

    if difference := disagreement(record, new, all_runs):
        return Check("differed", difference)
    scores = [final(run, score) for run in new]
    if trainings < MOST_TRAININGS:
        return Check(
            "not checked",
            f"{score} was {recorded:.6g} and is now {scores[0]:.6g}, and it would take too long "
            "to tell noise from a change",
        )
    spread = statistics.stdev([recorded, *filter(math.isfinite, scores)])
    return Check("agreed", spread=max(spread, smallest_step(score, [*all_runs, *new], recorded)))
