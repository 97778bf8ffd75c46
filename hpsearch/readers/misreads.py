"""Things in a hand-kept table that would be read without an error, and wrongly."""

import shlex
import unicodedata

import numpy as np
import pandas as pd

from hpsearch.errors import UserError
from hpsearch.readers import names
from hpsearch.readers.cells import parse_cell, shortened
from hpsearch.readers.textfiles import repeats_header
from hpsearch.space import Indices, Parameter, all_numbers
from hpsearch.table.table import Table

_LOSSES = {"loss", "perplexity", "ppl", "mse", "rmse", "mae"}
_SUMMARY_LABELS = {"total", "totals", "grand total", "sum", "average"}


def without_decoration(cells: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Drop copies of the header, a row of units below it and a last row of totals, and say so."""
    again = repeats_header(cells)
    notes = []
    if again.any():
        notes.append(f"Rows that repeat the header are left out: {again.sum():,}.")
        cells = cells[~again]
    if len(cells) < 3:
        return cells, notes
    first, second = ([type(parse_cell(cell)) for cell in cells.iloc[row]] for row in (0, 1))
    above_numbers = [
        above for above, kind in zip(first, second, strict=True) if kind in (int, float)
    ]
    has_units = above_numbers.count(str) > 1 and not {int, float} & set(first)

    # `sum` can also be a parameter's value, but hardly once only, capitalised or beside blanks.
    last = cells.iloc[-1]
    label = last.iloc[0]
    has_totals = (
        label.lower().rstrip(":") in _SUMMARY_LABELS
        and (cells.iloc[:, 0] == label).sum() == 1
        and (label.istitle() or (last == "").any())
    )
    if has_units:
        notes.append(f"Row {cells.index[0]} holds units, and is left out.")
        cells = cells.iloc[1:]
    if has_totals:
        notes.append(f"Row {cells.index[-1]} holds totals, and is left out.")
        cells = cells.iloc[:-1]
    return cells, notes


def refuse_typing_errors(table: Table) -> None:
    """Refuse a mistyped cell, which would become a value and fill the grid with holes."""
    space = table.space
    has_holes = space.size > len(space.recorded)
    for parameter, indices in zip(space.parameters, space.recorded.T, strict=True):
        # With a single parameter, a spreadsheet's #REF! leaves no hole.
        if not (has_holes or str(parameter.values[-1]).startswith("#")):
            continue
        if fault := _stray_text(parameter, indices) or _near_twins(parameter):
            raise UserError(
                f"{parameter.name} {fault}. Correct that; if it is meant, confirm the parameters "
                f"with --params {shlex.quote(','.join(table.params))}"
            )


def _stray_text(parameter: Parameter, indices: Indices) -> str | None:
    *others, last = parameter.values
    is_lone_text = isinstance(last, str) and np.sum(indices == len(others)) == 1
    if is_lone_text and others and all_numbers(others):
        return f"is a number in every configuration but one, where it is {shortened(last)!r}"
    return None


def _near_twins(parameter: Parameter) -> str | None:
    seen: dict[str, str] = {}
    for value in parameter.values:
        if isinstance(value, str) and len(value) > 1:
            plain = unicodedata.normalize("NFKC", value).casefold().rstrip(".")
            twin = seen.setdefault(plain, value)
            if twin != value:
                return f"has both {shortened(twin)!r} and {shortened(value)!r}"
    return None


def refuse_unmarked_crash(table: Table) -> None:
    """Refuse a loss of 0 that looks like the starting value, left by a run that crashed."""
    runs = table.runs().dropna(subset="score")
    zero, others = runs[runs["score"] == 0], runs[runs["score"] != 0]
    is_loss = _LOSSES & {*names.words(table.legend.score)} and not table.space.maximize
    if not is_loss or zero.empty or len(others) < 2 or others["score"].min() < 0:
        return
    least = others["score"].min()
    far_below = least > 2 * (others["score"].median() - least) and len(others) > 2
    if far_below or zero["train_seconds"].max() < others["train_seconds"].min() / 2:
        raise UserError(
            f"{table.legend.score} is exactly 0 in {len(zero):,} of the runs, unlike the others. "
            "If they crashed, leave that cell empty; if the 0 is real, confirm it with --minimize."
        )
