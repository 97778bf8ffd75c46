"""Numbers as a spreadsheet writes them, told apart from lists such as 64,128."""

from collections.abc import Collection

import pandas as pd

from hpsearch.errors import UserError
from hpsearch.readers import names

_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}'\N{RIGHT SINGLE QUOTATION MARK}"
_SIGN = "[-+\N{MINUS SIGN}]?"
_LISTED = {"layers", "units", "neurons", "hidden", "sizes", "dims", "filters", "channels", "ngram"}


def _pattern(decimal: str) -> str:
    """Return a pattern for numbers with this decimal mark, and any other between thousands."""
    thousands = f"[{_SPACES}{'.' if decimal == ',' else ','}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{thousands}\d{{3}})+)"
    number = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)"
    return rf"{_SIGN}{number}(?:[eE][-+]?\d+|[{_SPACES}]?%)?"


def respell_numbers(cells: pd.DataFrame, outcomes: Collection[str]) -> pd.DataFrame:
    """Rewrite 0,5 and 1,234.5 and 89.7% as Python writes them.

    A cell such as 1,234 follows the decimal mark of its column's other cells, or else the file's.
    Outside the metrics, times and `outcomes`, a column that may hold lists stays as it is.
    """
    odd = f"[,%\N{MINUS SIGN}{_SPACES}]|[.].*[.]"
    if not any(cells[name].str.contains(odd).any() for name in cells.columns):
        return cells
    fits = {
        name: {mark: cells[name].str.fullmatch(_pattern(mark)).astype(bool) for mark in ".,"}
        for name in cells.columns
    }
    proven = {
        name: {mark for mark, other in (".,", ",.") if (fit[mark] & ~fit[other]).any()}
        for name, fit in fits.items()
    }
    measured = [
        name
        for name in cells.columns
        if names.is_measure(name) or names.is_time(name) or names.canonical(name) in outcomes
    ]
    plain = [name for name in cells.columns if cells[name].str.match(rf"{_SIGN}0[.,]\d").any()]
    in_file = {mark for name in measured for mark in proven[name]}
    if not in_file:
        in_file = {mark for name in plain for mark in proven[name]}

    respelt = cells.copy()
    for name, fit in fits.items():
        column = cells[name]
        marks = proven[name] or in_file
        if marks != {","} and not column.str.contains(odd).any():
            continue
        numbers = column.copy()
        # The likelier mark comes last, and so decides the cells that fit both.
        for mark in ".," if marks == {","} else ",.":
            numbers[fit[mark]] = (
                column[fit[mark]]
                .str.replace(f"[{_SPACES}{'.' if mark == ',' else ','}]", "", regex=True)
                .str.replace(",", ".")
                .str.replace("\N{MINUS SIGN}", "-")
                .str.replace("%", "e-2")
            )
        if name not in measured and _may_be_lists(column, numbers, in_file):
            continue
        unclear = column[fit["."] & fit[","] & column.str.contains(",").astype(bool)]
        if len(marks) != 1 and len(unclear):
            raise UserError(
                f"In row {unclear.index[0]}, {name} is {unclear.iloc[0]}, where the comma could "
                "mark decimals or thousands. Write the file's numbers like 1234.5."
            )
        respelt[name] = numbers
    return respelt


def _may_be_lists(column: pd.Series[str], numbers: pd.Series[str], marks: set[str]) -> bool:
    whole = r"(?:0|[1-9]\d*)"
    separated = column.str.contains(r"\d[, ]\d").astype(bool)
    # No list has 0,001 or 10,000 or 1,234.5 in it.
    if not separated.any() or not column[separated].str.fullmatch(f"{whole}([, ]{whole})+").all():
        return False
    if marks != {","} or numbers[separated].str.contains("[, ]").any():
        return True
    # Where commas mark decimals: 100,1 and 100,10 would become one, and no layer has 64.128 units.
    spelt = numbers[separated & ~column.str.startswith("0").astype(bool)].unique()
    listed = _LISTED & {*names.words(str(column.name))} and len(spelt)
    return bool(listed) or len(set(map(float, spelt))) < len(spelt)
