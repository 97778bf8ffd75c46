"""The rows of a spreadsheet that are no runs: copies of the header, units and totals."""

import pandas as pd

from hpsearch.readers import names
from hpsearch.readers.cells import classify, is_numeric, parse_cell
from hpsearch.readers.delimited import repeats_header, several_tables

_SUMMARY_LABELS = {"total", "totals", "grand total", "sum", "average"}
_MOST_LOOKED_AT = 100


def without_decoration(cells: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Drop copies of the header, a row of units below it and a last row of totals, and say so."""
    notes = []
    copies = cells.index[repeats_header(cells)]
    if len(copies):
        # Joined files repeat the header, but only a table of its own has a title.
        above = cells.iloc[cells.index.searchsorted(copies) - 1]
        if (titled := (above != "").sum(axis=1) == 1).any():
            raise several_tables(above.index[titled][0])
        notes.append(f"Rows that repeat the header are left out: {len(copies):,}.")
        cells = cells.drop(copies)

    numeric = [name for name in cells.columns if is_numeric(cells[name])]
    wordy = cells[numeric]
    for name in numeric:
        wordy = wordy[~classify(wordy[name])[0]]
    for row in wordy.index[:_MOST_LOOKED_AT]:
        texts = sum(isinstance(parse_cell(cell), str) for cell in wordy.loc[row].astype(str))
        if row == cells.index[0] and texts > 1 and len(cells) > 2:
            notes.append(f"Row {row} holds units, and is left out.")
            cells = cells.iloc[1:]
        elif texts and any(names.is_measure(str(cell)) for cell in cells.loc[row]):
            raise several_tables(row)

    # `sum` can also be a parameter's value, but hardly once only, capitalised or beside blanks.
    last = cells.iloc[-1]
    label = last.iloc[0]
    is_summary = label.lower().rstrip(":") in _SUMMARY_LABELS and len(cells) > 2
    if is_summary and (cells.iloc[:, 0] == label).sum() == 1 and (label.istitle() or not all(last)):
        notes.append(f"Row {cells.index[-1]} holds totals, and is left out.")
        cells = cells.iloc[:-1]
    return cells, notes
