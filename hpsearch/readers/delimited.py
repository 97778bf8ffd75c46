"""Finding the separator and the header of delimited text, and splitting it into cells."""

import csv
import io
import itertools
from collections import Counter
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from hpsearch.errors import UserError
from hpsearch.readers import limits, names
from hpsearch.readers.cells import TEXT, parse_cell

MATRIX_MEND = "Give each score its own row, with a column for each hyperparameter."
_DELIMITERS = ",;\t|"
_ROWS_SAMPLED = 50
_LONGEST_ROW = 2**24

type Rows = list[list[str]]


def split_cells(text: str, path: Path) -> pd.DataFrame:
    """Return a delimited file's cells as stripped text, indexed by their row in a spreadsheet.

    A title above the header, empty rows and columns without a name are left out.
    """
    content = text.encode()
    limits.check_shape(max(content.count(b"\n"), content.count(b"\r")) - _ROWS_SAMPLED, 0, path)
    samples = {delimiter: _first_rows(content, delimiter) for delimiter in _DELIMITERS}
    delimiter = max(samples, key=lambda delimiter: _usual_width(samples[delimiter]))
    position = _find_header(samples[delimiter], path)
    header = samples[delimiter][position]
    limits.check_shape(0, len(header), path)
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise UserError(f"{path} has two columns named {twice[0]}. Rename or remove one.")

    cells = _parse(content, delimiter, len(header), position + 1, path).set_axis(header, axis=1)
    cells = pd.DataFrame({name: cells[name].str.strip() for name in header if name})
    cells = cells[(cells != "").astype(bool).any(axis=1)]
    if repeats_header(cells.head(_ROWS_SAMPLED)).all():
        raise UserError(f"{path} has a header, but no rows below it.")
    return cells


def repeats_header(cells: pd.DataFrame) -> pd.Series[bool]:
    return pd.DataFrame({name: cells[name] == name for name in cells}, dtype=bool).all(axis=1)


def several_tables(row: int) -> UserError:
    return UserError(
        f"The file seems to hold several tables: another starts in row {row}. Keep one, or join "
        "them under one header, with a column that tells them apart."
    )


def _first_rows(content: bytes, delimiter: str) -> Rows:
    stream = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    csv.field_size_limit(max(csv.field_size_limit(), len(content)))
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in itertools.islice(reader, _ROWS_SAMPLED)]


def _usual_width(rows: Rows) -> tuple[float, int]:
    """Return the share of the rows that have the commonest number of cells, and that number."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(((count / len(rows), width) for width, count in widths.items()), default=(0, 0))


def _find_header(rows: Rows, path: Path) -> int:
    """Return the first row that names every column in use. An index at either end needs no name."""
    _, width = _usual_width(rows)
    whole = {position: row for position, row in enumerate(rows) if len(row) == width}
    in_use = {column for row in whole.values() for column in range(1, width) if row[column]}
    if [row[-1:] for row in whole.values()][1:] == [[str(n)] for n in range(len(whole) - 1)]:
        in_use -= {width - 1}
    for position, row in whole.items():
        if _filled(row) > 1 and all(row[column] for column in in_use):
            # A title may have a number, but neither rows of them nor a metric's name beside it.
            above = [other for other in rows[:position] if _filled(other) > 1]
            has_metric = any(map(names.is_measure, itertools.chain(*above)))
            if sum(bool(_numbers(other)) for other in above) + has_metric > 1:
                raise several_tables(position + 1)
            _refuse_values(row, next(filter(any, rows[position + 1 :]), []), position + 1, path)
            return position
    raise UserError(f"{path} needs a header of column names, with rows of values below it.")


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _numbers(row: list[str]) -> set[int]:
    cells = (parse_cell(cell.replace(",", ".")) for cell in row)
    return {column for column, cell in enumerate(cells) if type(cell) in (int, float)}


def _refuse_values(header: list[str], below: list[str], row: int, path: Path) -> None:
    numbers = _numbers(header)
    has_corner = not header[0] or 0 in _numbers(below) or names.is_hyperparameter(header[0])
    if has_corner and len(numbers) == _filled(header[1:]) > 1 and 0 not in numbers:
        raise UserError(f"{path} is a matrix of scores, with values in row {row}. {MATRIX_MEND}")
    if 2 * len(numbers) > len(header) or (numbers and below and numbers >= _numbers(below)):
        raise UserError(
            f"{path} has no header: row {row} holds numbers where the columns' names belong. "
            "Give every column a name there, such as lr or val_accuracy."
        )


def _parse(content: bytes, delimiter: str, width: int, header_row: int, path: Path) -> pd.DataFrame:
    # pandas would pad a row that was cut short, and its missing score would pass for a failed run.
    ragged = []

    def skip(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    columns = [str(column) for column in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(column_names=columns, use_threads=False, block_size=_LONGEST_ROW),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=skip,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string())),
    )
    for row in ragged:
        if row.number > header_row and row.text.strip(f" \t\x1a{delimiter}"):
            raise UserError(
                f"Row {row.number} of {path} has {row.actual_columns} cells, but the header has "
                f"{width}: {row.text[:60]!r}. Mend that row, or keep it out of the table."
            )
    rows = pd.RangeIndex(1, len(table) + len(ragged) + 1).difference([r.number for r in ragged])
    cells: pd.DataFrame = table.to_pandas(types_mapper=lambda _: TEXT).set_index(rows)
    return cells.loc[header_row + 1 :]
