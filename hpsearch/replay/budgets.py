"""From --seeds and --budget, or their absence, to how many searches there are and how long."""

import hashlib
import math
import re
from fractions import Fraction

from hpsearch.errors import UserError
from hpsearch.options import ReplayOptions
from hpsearch.readers.members import Member
from hpsearch.results.costs import Budget, average_run
from hpsearch.searchers.spec import Spec
from hpsearch.table.table import Table

TIME_HINT = "If a column holds them, name it with --time."

FREE_REPEATS_A_RUN = 1.5
"""For each average run of a time budget. scripts/benchmarks/repeats.py measures what it costs."""

_DEFAULT_RUNS = 100
# With the highest --first-seed, a seed still fits NumPy's 32 bits.
_SEED_OFFSETS = 1_000_000_000
_QUICK_SEEDS = 100
_SLOW_SEEDS = 30
_MOST_TRIALS = 1_000_000
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def seed_count(spec: Spec, rules: ReplayOptions) -> int:
    return rules.seeds or (_QUICK_SEEDS if spec.entry.quick else _SLOW_SEEDS)


def seed_offset(member: Member, table: Table) -> int:
    """Return where a table's seeds start. On grids of one shape, equal seeds have equal luck."""
    if member.suite_name is None:
        return 0
    scores = table.epochs["score"].fillna(0).to_numpy("<f8")
    digest = hashlib.sha256(member.suite_name.encode(errors="replace") + scores.tobytes())
    return int.from_bytes(digest.digest()) % _SEED_OFFSETS


def parse_budget(rules: ReplayOptions, table: Table) -> Budget:
    """Read trials (50), a share of the table (25%, rounded down), or time (10h, or 50runs)."""
    budget, size = rules.budget, len(table.space.recorded)
    run_seconds = average_run(table.runs())

    def time_of(runs: float, seconds: float) -> Budget:
        if not seconds:  # Runs that take no time can only be counted.
            return Budget(math.ceil(runs))
        return Budget(_most_trials(size), seconds, runs, FREE_REPEATS_A_RUN * runs)

    if budget is None:
        runs = min(_DEFAULT_RUNS, size / 2)
        return time_of(runs, runs * (run_seconds / rules.workers))
    amount, unit = _amount_and_unit(budget)
    if unit in _SECONDS and not table.has_times:
        raise UserError(
            f"A time budget needs training times, and {table.name} has none. {TIME_HINT} "
            "A budget such as 50runs needs none."
        )
    if unit and unit != "%":
        if unit not in _SECONDS:
            return time_of(float(amount * rules.workers), float(amount * Fraction(run_seconds)))
        seconds = float(amount * _SECONDS[unit])
        return time_of(seconds * rules.workers / run_seconds if run_seconds else size, seconds)
    return _in_trials(budget, size)


def live_budget(budget: int | str | None, size: int) -> Budget:
    """Read the budget of a tuning over so many configurations, whose average run is unknown."""
    if budget is None:
        return Budget(min(_DEFAULT_RUNS, math.ceil(size / 2)))
    amount, unit = _amount_and_unit(budget)
    if unit in _SECONDS:
        return Budget(_most_trials(size), float(amount * _SECONDS[unit]))
    if unit not in (None, "%"):
        raise UserError(
            f"--budget {budget} needs the time of an average run, which only a finished table has. "
            "Give trials (50) or a time (2h)."
        )
    return _in_trials(budget, size)


def _amount_and_unit(budget: int | str) -> tuple[Fraction, str | None]:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(%|s|m|min|h|d|runs?)?", str(budget).strip().lower())
    amount = Fraction(match[1] if match else 0)
    unit = match[2] if match else None
    if not amount or (not unit and amount.denominator != 1):
        raise UserError(
            f"--budget {budget} is not a number of trials (50), a share of the table (25%) "
            "or a time (90s, 30min, 10h, 2d, or 50runs) above 0."
        )
    return amount, unit


def _most_trials(size: int) -> int:
    return max(1000, 10 * size)


def _in_trials(budget: int | str, size: int) -> Budget:
    amount, unit = _amount_and_unit(budget)
    trials = max(1, int(amount * size / 100)) if unit else int(amount)
    if trials > max(_MOST_TRIALS, size):
        raise UserError(f"--budget {budget} is past the limit of {_MOST_TRIALS:,} trials.")
    return Budget(trials)
