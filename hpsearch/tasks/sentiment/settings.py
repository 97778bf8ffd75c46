"""The sentiment task's settings and hyperparameters: their defaults and valid values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from hpsearch.errors import UserError, unknown
from hpsearch.tasks.task import Params


@dataclass(frozen=True)
class Kind:
    description: str
    accepts: Callable[[Any], bool]


_COUNT = Kind("a whole number above 0", lambda v: type(v) is int and v > 0)
_LIMIT = Kind('a whole number above 0, or "all"', lambda v: v == "all" or _COUNT.accepts(v))
_SEED = Kind("a whole number from 0", lambda v: type(v) is int and v >= 0)
_RATE = Kind("a number above 0", lambda v: type(v) in (int, float) and v > 0)
_SHARE = Kind("a number from 0 to below 1", lambda v: type(v) in (int, float) and 0 <= v < 1)
_FLAG = Kind("true or false", lambda v: type(v) is bool)
_PATH = Kind("a path", lambda v: type(v) is str)
_PRECISION = Kind("auto, bf16 or fp32", lambda v: v in ("auto", "bf16", "fp32"))

# The data is prepared once, so these cannot vary in the grid.
_STUDY_WIDE: dict[str, tuple[Kind, Any]] = {
    "reviews": (_PATH, None),
    "vectors": (_PATH, None),
    "train_size": (_LIMIT, "all"),
    "val_size": (_LIMIT, "all"),
    "test_size": (_LIMIT, "all"),
    "max_tokens": (_LIMIT, "all"),
    "split_seed": (_SEED, 0),
    "precision": (_PRECISION, "auto"),
}
_KNOWN = _STUDY_WIDE | {
    "epochs": (_COUNT, 20),
    "hidden_size": (_COUNT, 128),
    "num_layers": (_COUNT, 1),
    "dropout": (_SHARE, 0.5),
    "bidirectional": (_FLAG, False),
    "batch_size": (_COUNT, 64),
    "lr": (_RATE, 1e-3),
}
PATH_SETTINGS = [name for name, (kind, _) in _KNOWN.items() if kind is _PATH]


def checked_settings(settings: Params, configurations: Sequence[Params]) -> Params:
    """`settings` with a default for all that some configuration leaves open."""
    for values in [settings, *configurations]:
        for name, value in values.items():
            if name not in _KNOWN:
                raise unknown("setting or parameter", name, _KNOWN)
            if name in _STUDY_WIDE and values is not settings:
                raise UserError(f"{name} is the same for every run: move it to [settings].")
            kind, _ = _KNOWN[name]
            if not kind.accepts(value):
                raise UserError(f"{name} must be {kind.description}, not {value!r}.")
    return {
        name: settings.get(name, default)
        for name, (_, default) in _KNOWN.items()
        if not all(name in configuration for configuration in configurations)
    }
