"""From what `fit` yields to the epochs of a run's record."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from hpsearch.readers import names
from hpsearch.table.cache import Json
from hpsearch.tasks.task import Unusable

_EXAMPLE = "such as {'val_accuracy': 0.9}"


@dataclass(frozen=True)
class Step:
    """One dict that fit gave."""

    numbers: dict[str, float]
    others: dict[str, str]
    """The type of each value that is no number."""

    @staticmethod
    def of(metrics: Any) -> Step:
        if not isinstance(metrics, Mapping) or not metrics:
            raise Unusable(f"fit must give dicts {_EXAMPLE}, not {metrics!r:.80}.")
        step = Step({}, {})
        for name, value in metrics.items():
            if value is None:
                continue
            if (number := _number(value)) is None:
                step.others[str(name)] = type(value).__name__
            else:
                step.numbers[str(name)] = number
        return step


def _number(value: Any) -> float | None:
    with suppress(TypeError, ValueError, RuntimeError, OverflowError):
        return float(value.item() if hasattr(value, "item") else value)
    return None


def to_epochs(steps: list[tuple[Step, float]]) -> list[Json]:
    """Return each epoch's metrics and seconds. A test is filed under the epoch that it tested."""
    _check_usable([step for step, _ in steps])
    epochs: list[dict[str, float]] = []
    seen: set[str] = set()
    for position, (step, seconds) in enumerate(steps, 1):
        numbers = {_spelling(name): value for name, value in step.numbers.items()}
        numbers = {name: value for name, value in numbers.items() if name not in ("seed", "epoch")}
        for name in ("train_seconds", "test_seconds"):
            if not 0 <= numbers.get(name, 0) < math.inf:
                raise Unusable(f"fit gave {name} = {numbers[name]}. Give seconds, or leave it out.")
        is_last = position == len(steps)
        tested = numbers.pop("at_epoch", None)
        if tested is not None:
            if not 1 <= tested <= len(epochs):
                raise ValueError(f"at_epoch is {tested:g} after {len(epochs)} epochs")
            epochs[int(tested) - 1] |= numbers
        elif epochs and _is_test_step(numbers, seen, is_last):
            spent = epochs[-1].get("test_seconds", 0) + numbers.get("test_seconds", seconds)
            epochs[-1] |= numbers | {"test_seconds": spent}
        elif epochs and is_last and _has_only_facts(step, seen):
            epochs[-1] |= numbers
        else:
            epochs.append(numbers | {"train_seconds": numbers.get("train_seconds", seconds)})
            seen |= numbers.keys()
    return [{name: _stored(value) for name, value in epoch.items()} for epoch in epochs]


def _check_usable(steps: list[Step]) -> None:
    """Refuse a run whose likeliest score is no number."""
    if not steps:
        raise Unusable(f"fit yielded nothing. Yield or return a dict {_EXAMPLE}.")
    numbers = {name for step in steps for name in step.numbers}
    others = {k: kind for step in steps for k, kind in step.others.items() if k not in numbers}
    # From the likeliest names to any name at all.
    for could_score in (names.is_validation, _is_score, bool):
        if any(map(could_score, numbers)):
            return
        if lost := [f"{name} as {kind}" for name, kind in others.items() if could_score(name)]:
            # A validation set's predictions may well stand beside a plain accuracy.
            if could_score is names.is_validation and any(map(_is_plain_score, numbers)):
                return
            raise Unusable(
                f"fit gave no number that could be its score, but {', '.join(lost)}. "
                f"Give one number for each metric, {_EXAMPLE}."
            )


def _is_test_step(numbers: dict[str, float], seen: set[str], is_last: bool) -> bool:
    """Return whether a step tests the epoch before it. `seen` has the earlier epochs' metrics."""
    tests = {name for name in numbers if _is_test(name)}
    if not tests:
        return False
    epochs_have_scores = any(_is_score(name) and not _is_test(name) for name in seen)
    if tests & seen and not epochs_have_scores:
        # The epochs are themselves scored by these test metrics.
        return False
    scores = {name for name in numbers.keys() - tests if _is_score(name)}
    if not scores:
        return True
    return is_last and not scores & seen and any(map(names.is_validation, seen))


def _has_only_facts(step: Step, seen: set[str]) -> bool:
    """Return whether a step holds only such facts as the number of parameters, and no epoch."""
    given = step.numbers.keys() | step.others.keys()
    return bool(given) and not any(name in seen or _is_score(name) for name in step.numbers)


@cache
def _spelling(name: str) -> str:
    plain = names.canonical(name)
    return plain if plain in names.RESERVED else name


@cache
def _is_test(name: str) -> bool:
    return name.startswith("test_") or names.is_test(name)


@cache
def _is_score(name: str) -> bool:
    return names.is_validation(name) or names.is_metric(name)


def _is_plain_score(name: str) -> bool:
    return _is_score(name) and not _is_test(name) and not {"train", "loss"} & {*names.words(name)}


def _stored(value: float) -> float | str | None:
    """Return a number as JSON can hold it: NaN as None, and an infinity as text."""
    if math.isnan(value):
        return None
    return value if math.isfinite(value) else str(value)
