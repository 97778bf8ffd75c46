"""What a search wants beside a good score: limits on other outcomes, or a trade-off with one."""

import math
import re
from dataclasses import dataclass

from hpsearch.errors import UserError


@dataclass(frozen=True)
class Limit:
    """A bound on the outcome called `name`, as in `--limit 'latency_ms<=5'`."""

    name: str
    bound: float
    upper: bool = True
    """Whether the outcome must be at most `bound`, or else at least."""

    @staticmethod
    def parse(text: str) -> Limit:
        parts = re.fullmatch(r"\s*(\S.*?)\s*([<>])=\s*([-+]?[\d.][\d._eE+-]*)\s*", text)
        try:
            if parts and math.isfinite(bound := float(parts[3])):
                return Limit(parts[1], bound, upper=parts[2] == "<")
        except ValueError:
            pass
        raise UserError(
            f"--limit {text!r} must be a name, <= or >=, and a number, such as 'latency_ms<=5'. "
            "In a shell it needs its quotes."
        )

    def __str__(self) -> str:
        return f"{self.name}{'<=' if self.upper else '>='}{self.bound!r}".removesuffix(".0")

    def excess(self, value: float) -> float:
        """Return how far a value lies past the bound: 0 or less within it, and NaN if unknown."""
        return value - self.bound if self.upper else self.bound - value


@dataclass(frozen=True)
class TradeOff:
    """The outcome called `name` is a second objective, as in `--trade-off model_size`."""

    name: str
    maximize: bool = False

    def loss(self, value: float) -> float:
        return -value if self.maximize else value
