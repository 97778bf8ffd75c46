"""The choices that a replay is made under."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, get_args, get_type_hints

from hpsearch.errors import UserError, unknown

_DEFAULT_TRIALS = 100
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


@dataclass(frozen=True)
class Rules:
    repeats: Literal["free", "charged"] = "free"
    epoch: Literal["last", "best"] = "last"
    failures: Literal["worst", "native"] = "worst"
    encoding: Literal["auto", "categorical", "ordered"] = "auto"
    workers: int = 1

    def __post_init__(self) -> None:
        for name, hint in get_type_hints(Rules).items():
            if get_args(hint) and getattr(self, name) not in get_args(hint):
                raise unknown(f"--{name}", str(getattr(self, name)), get_args(hint))
        check_count("workers", self.workers)


@dataclass(frozen=True)
class Budget:
    trials: int
    seconds: float | None = None
    """Where there is a time budget, `trials` is only a cap that ends very cheap repeats."""


def check_count(flag: str, count: int) -> None:
    if type(count) is not int or count < 1:
        raise UserError(f"--{flag} must be a whole number above 0, not {count!r}.")


def parse_budget(budget: int | str | None, table_size: int) -> Budget:
    """Trials (50), a share of the table (25%, rounded down) or simulated time (10h)."""
    if budget is None:
        return Budget(min(table_size, _DEFAULT_TRIALS))
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(%|s|m|min|h|d)?", str(budget).strip().lower())
    amount, unit = (Fraction(found[1]), found[2]) if found else (Fraction(0), None)
    if not amount or (not unit and amount.denominator != 1):
        raise UserError(
            f"--budget {budget} is not a number of trials (50), a share of the table (25%) "
            "or a time (90s, 30min, 10h, 2d) above 0."
        )
    if unit == "%":
        return Budget(max(1, int(amount * table_size / 100)))
    if unit:
        return Budget(max(1000, 10 * table_size), float(amount * _SECONDS[unit]))
    return Budget(int(amount))
