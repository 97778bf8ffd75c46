"""What a search wants beside a good score: limits on other outcomes, or a trade-off with one."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from hpsearch.errors import UserError

TIME = "train_seconds"
"""The name of a run's training time as an outcome."""


@dataclass(frozen=True)
class Limit:
    """A bound on the outcome called `name`, as in `--limit 'latency_ms<=5'`."""

    name: str
    bound: float
    upper: bool = True
    """Whether the outcome must be at most `bound`, or else at least."""
    improves: bool = False
    """Whether further training may bring a run within it, as for an accuracy but not a size."""

    @staticmethod
    def parse(text: str) -> Limit:
        parts = re.fullmatch(r"\s*(\S.*?)\s*([<>])=\s*([-+]?[\d.][\d._eE+-]*)\s*", text)
        with suppress(ValueError):
            if parts and math.isfinite(bound := float(parts[3])):
                return Limit(parts[1], bound, upper=parts[2] == "<")
        raise UserError(
            f"--limit {text!r} must be a name, <= or >=, and a number, such as 'latency_ms<=5'. "
            "In a shell it needs its quotes."
        )

    def __str__(self) -> str:
        return f"{self.name}{'<=' if self.upper else '>='}{self.bound!r}".removesuffix(".0")

    def excess(self, value: Any) -> Any:
        """Return how far a value lies past the bound: 0 or less within it, and NaN if unknown."""
        gap = value - self.bound if self.upper else self.bound - value
        # A sum or a mean that should equal the bound can be off in its last bits.
        return gap * (abs(gap) > 1e-12 * abs(self.bound))


@dataclass(frozen=True)
class TradeOff:
    """The outcome called `name` is a second objective, as in `--trade-off model_size`."""

    name: str
    maximize: bool = False

    def loss(self, value: Any) -> Any:
        """Return the value, negated where higher is better."""
        return -value if self.maximize else value


def outcomes_named(limits: Iterable[Limit], trade_off: TradeOff | None) -> list[str]:
    names = [limit.name for limit in limits]
    return list(dict.fromkeys([*names, trade_off.name] if trade_off else names))


def are_within(limits: Iterable[Limit], outcomes: pd.DataFrame) -> NDArray[np.bool_]:
    """Flag the rows that are not known to break a limit."""
    within = np.ones(len(outcomes), bool)
    for limit in limits:
        within &= ~(limit.excess(outcomes[limit.name].to_numpy()) > 0)
    return within
