"""Taking a worker's start-up, such as torch's, out of the time of its first run."""

from contextlib import suppress

from hpsearch.table.cache import COLD, Json
from hpsearch.training.measure import (
    LONGEST_TIMED_AGAIN,
    Bench,
    Measured,
    RunRequest,
    is_too_quick,
    measure,
    seconds_of,
)

# With no other run to go by, the start-up may still be nearly all of a first run.
_LEAST_SHARE_OF_TRAINING = 0.05


def needs_timing_again(measured: Measured) -> bool:
    return measured.cold and seconds_of(measured.epochs) < LONGEST_TIMED_AGAIN


def measure_warm(bench: Bench, request: RunRequest) -> Measured:
    """Time a first run again at once, since a searcher must hear the seconds that will be kept."""
    measured = measure(bench, request)
    if needs_timing_again(measured):
        measured.again = Measured()
        with suppress(Exception, SystemExit):
            measured.again = measure(bench, RunRequest(request.run))
    return measured


def quickest_warm_run(runs: list[Json]) -> float | None:
    return min((seconds_of(run["epochs"]) for run in runs if COLD not in run), default=None)


def retimed(line: Json, again: Measured, quickest: float | None) -> Json:
    """Return a run's line with its scores, and with the new times if those are a training's."""
    line = {name: value for name, value in line.items() if name != COLD}
    if quickest is None:
        quickest = _LEAST_SHARE_OF_TRAINING * seconds_of(line["epochs"])
    if not again.epochs or is_too_quick(seconds_of(again.epochs), quickest):
        return line
    epochs = [dict(epoch) for epoch in line["epochs"]]
    # A run that stops by a noisy score can have more epochs now, or fewer.
    for epoch, new in zip(epochs, again.epochs, strict=False):
        epoch |= {k: new[k] for k in ("train_seconds", "test_seconds") if k in epoch and k in new}
    return line | {"epochs": epochs}
