"""From --budget, or its absence, to the trials or the time that each search gets."""

import re
from fractions import Fraction

from hpsearch.errors import UserError
from hpsearch.results.costs import DEFAULT_TRIALS, Budget, average_run, default_runs
from hpsearch.table.table import Table

TIME_HINT = "If a column holds them, name it with --time."

_MOST_TRIALS = 1_000_000
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def default_time_budget(table: Table, workers: int) -> Budget:
    """For comparisons in which some trials are shorter than others."""
    size = len(table.space.recorded)
    return _time_budget(default_runs(size) * (average_run(table.runs()) / workers), size)


def _time_budget(seconds: float, size: int) -> Budget:
    return Budget(max(1000, 10 * size), seconds)


def parse_budget(budget: int | str | None, table: Table) -> Budget:
    """Trials (50), a share of the table (25%, rounded down), or time (10h, or 50runs)."""
    size = len(table.space.recorded)
    if budget is None:
        return Budget(min(size, DEFAULT_TRIALS))
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(%|s|m|min|h|d|runs?)?", str(budget).strip().lower())
    amount, unit = (Fraction(found[1]), found[2]) if found else (Fraction(0), None)
    if not amount or (not unit and amount.denominator != 1):
        raise UserError(
            f"--budget {budget} is not a number of trials (50), a share of the table (25%) "
            "or a time (90s, 30min, 10h, 2d, or 50runs) above 0."
        )
    if unit in _SECONDS and not table.has_times:
        raise UserError(
            f"A time budget needs training times, and {table.name} has none. {TIME_HINT} "
            "A budget such as 50runs needs none."
        )
    if unit and unit != "%":
        seconds = _SECONDS.get(unit) or average_run(table.runs())
        return _time_budget(float(amount * Fraction(seconds)), size)
    trials = max(1, int(amount * size / 100)) if unit else int(amount)
    if trials > max(_MOST_TRIALS, size):
        raise UserError(f"--budget {budget} is past the limit of {_MOST_TRIALS:,} trials.")
    return Budget(trials)
