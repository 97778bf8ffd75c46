"""From --seeds and --budget, or their absence, to how many searches there are and how long."""

import re
from fractions import Fraction

from hpsearch.errors import UserError
from hpsearch.options import ReplayOptions
from hpsearch.results.costs import DEFAULT_TRIALS, Budget, average_run, default_runs
from hpsearch.searchers.spec import Spec
from hpsearch.table.table import Table

TIME_HINT = "If a column holds them, name it with --time."

_QUICK_SEEDS = 100
_SLOW_SEEDS = 30
_MOST_TRIALS = 1_000_000
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def seed_count(spec: Spec, rules: ReplayOptions) -> int:
    return rules.seeds or (_QUICK_SEEDS if spec.entry.quick else _SLOW_SEEDS)


def default_time_budget(table: Table, workers: int) -> Budget:
    """Return the default budget for a comparison in which some trials are shorter than others."""
    size = len(table.space.recorded)
    return _time_budget(default_runs(size) * (average_run(table.runs()) / workers), size)


def _time_budget(seconds: float, size: int) -> Budget:
    return Budget(max(1000, 10 * size), seconds)


def parse_budget(budget: int | str | None, table: Table) -> Budget:
    """Read trials (50), a share of the table (25%, rounded down), or time (10h, or 50runs)."""
    size = len(table.space.recorded)
    if budget is None:
        return Budget(min(size, DEFAULT_TRIALS))
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(%|s|m|min|h|d|runs?)?", str(budget).strip().lower())
    amount = Fraction(match[1] if match else 0)
    unit = match[2] if match else None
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
