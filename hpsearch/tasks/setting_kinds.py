"""Checking a built-in task's settings and hyperparameters, and filling in their defaults."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hpsearch.errors import UserError, unknown
from hpsearch.tasks.task import Params


@dataclass(frozen=True)
class Kind:
    description: str
    accepts: Callable[[Any], bool]


Known = Mapping[str, tuple[Kind, Any]]
"""Each name's kind and default."""

COUNT = Kind("a whole number above 0", lambda v: type(v) is int and v > 0)
RATE = Kind("a number above 0", lambda v: type(v) in (int, float) and v > 0)
AMOUNT = Kind("a number from 0", lambda v: type(v) in (int, float) and v >= 0)
SHARE = Kind("a number from 0 to below 1", lambda v: type(v) in (int, float) and 0 <= v < 1)


def one_of(*choices: str) -> Kind:
    return Kind(f"{', '.join(choices[:-1])} or {choices[-1]}", lambda value: value in choices)


def checked_settings(
    known: Known,
    settings: Params,
    configurations: Sequence[Params],
    study_wide: Collection[str] = (),
) -> Params:
    """Check all values, and return `settings` with a default for what a configuration omits."""
    for values in [settings, *configurations]:
        for name, value in values.items():
            if name not in known:
                raise unknown("setting or parameter", name, known)
            if name in study_wide and values is not settings:
                raise UserError(f"{name} is the same for every run: move it to [settings].")
            kind, _ = known[name]
            if not kind.accepts(value):
                raise UserError(f"{name} must be {kind.description}, not {value!r}.")
    return {
        name: settings.get(name, default)
        for name, (_, default) in known.items()
        if not all(name in configuration for configuration in configurations)
    }


def departures(settings: Params, defaults: Params) -> Params:
    """Return `settings` without those that have their value in `defaults`.

    A fingerprint then stays the same when a task gains a setting whose default changes nothing.
    """
    return {k: value for k, value in settings.items() if k not in defaults or value != defaults[k]}
