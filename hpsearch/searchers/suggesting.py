"""Asking a trial of Optuna or Rustuna for indices, one active parameter after another."""

from typing import Any

from hpsearch.space import Space


def suggest(trial: Any, space: Space, point: list[int], positions: list[int]) -> None:
    """Fill `point` at these positions, which must list parents first."""
    for position in positions:
        parameter = space.parameters[position]
        if not parameter.is_active(point):
            continue
        count = len(parameter.values)
        if parameter.ordered:
            point[position] = trial.suggest_int(parameter.name, 0, count - 1)
        else:
            point[position] = trial.suggest_categorical(parameter.name, list(range(count)))
