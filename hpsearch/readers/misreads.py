"""Things in a hand-kept table that would be read without an error, and wrongly."""

import itertools
import unicodedata
from decimal import Decimal

from hpsearch.errors import UserError
from hpsearch.readers import names
from hpsearch.readers.cells import shortened
from hpsearch.readers.columns import Column, combined, filled
from hpsearch.table.table import Table

_LOSSES = {"loss", "perplexity", "ppl", "mse", "rmse", "mae"}


def refuse_typing_errors(params: list[Column], by_hand: bool) -> None:
    """Refuse a mistyped or rounded cell, which would become a value and give the grid holes."""
    share = filled(params)
    for column in params:
        texts = [value for value in column.values if by_hand and isinstance(value, str)]
        # With a single parameter, a spreadsheet's #REF! leaves no hole.
        if share == 1 and not any(text.startswith("#") for text in texts):
            continue
        fault = _stray_text(column, texts, params) or _near_twins(texts)
        if fault := fault or _two_roundings(column, params, share):
            raise UserError(
                f"{column.name} {fault}. Correct that; if it is meant, name all the "
                "hyperparameters with --params."
            )


def _stray_text(column: Column, texts: list[str], params: list[Column]) -> str | None:
    if len(texts) != 1 or not len(column.numbers) == len(column.values) - 1 > 0:
        return None
    if len({*combined(params)[column.codes == column.values.index(texts[0])]}) > 1:
        return None
    return f"is a number in every configuration but one, where it is {shortened(texts[0])!r}"


def _near_twins(texts: list[str]) -> str | None:
    seen: dict[str, str] = {}
    for text in sorted(texts):
        twin = seen.setdefault(unicodedata.normalize("NFKC", text).casefold().rstrip("."), text)
        if twin != text and len(text) > 1:
            return f"has both {shortened(twin)!r} and {shortened(text)!r}"
    return None


def _two_roundings(column: Column, params: list[Column], share: float) -> str | None:
    """Find values such as 0.002762 and 0.00276, which as one would make the rows a grid."""
    pairs = [pair for pair in itertools.pairwise(column.numbers) if _is_rounded(*pair)]
    if not pairs or share * column.count <= (column.count - len(pairs)) / 2:
        return None
    others = combined(other for other in params if other is not column)
    for pair in pairs:
        # Two values that were both meant are tried beside the same other values.
        one, other = ({*others[column.codes == column.values.index(value)]} for value in pair)
        if one.isdisjoint(other):
            return (
                f"has both {pair[0]} and {pair[1]}, which look like one value rounded in two ways"
            )
    return None


def _is_rounded(low: float, high: float) -> bool:
    last_digit = max(int(Decimal(str(number)).as_tuple().exponent) for number in (low, high))
    return high - low <= min(0.51 * 10.0**last_digit, 0.02 * abs(high))


def refuse_unmarked_crash(table: Table) -> None:
    """Refuse a loss of 0 that looks like the starting value, left by a run that crashed."""
    if table.space.maximize or not _LOSSES & {*names.words(table.legend.score)}:
        return
    runs = table.runs().dropna(subset="score")
    zero, others = runs[runs["score"] == 0], runs[runs["score"] != 0]
    least = others["score"].min()
    if zero.empty or len(others) < 2 or least < 0:
        return
    far_below = least > 2 * (others["score"].median() - least) and len(others) > 2
    if far_below or zero["train_seconds"].max() < others["train_seconds"].min() / 2:
        raise UserError(
            f"{table.legend.score} is exactly 0 in {len(zero):,} of the runs, unlike the others. "
            "If they crashed, leave that cell empty; if the 0 is real, confirm it with --minimize."
        )
