"""Opening text files as people save them."""

import csv
import io
import itertools
import lzma
import math
import re
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from compression.zstd import ZstdError
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import charset_normalizer
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from fsspec.implementations.local import LocalFileSystem
from fsspec.utils import infer_compression

from hpsearch.errors import UserError
from hpsearch.readers import limits
from hpsearch.readers.cells import TEXT, parse_cell

UNREADABLE = (
    OSError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    ZstdError,
    zipfile.BadZipFile,
    tarfile.TarError,
)

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_DELIMITERS = ",;\t|"
_ROWS_SAMPLED = 50
_LONGEST_ROW = 2**24
_ACCENTED = "[À-ÖØ-öø-ÿ]"
_FOREIGN_WORD = re.compile(f"(?<![A-Za-zÀ-ÿ])(?:[¡-ÿ]{{2,}}|(?![àéè]){_ACCENTED})(?![A-Za-zÀ-ÿ])")


class _Layout(NamedTuple):
    delimiter: str
    header: list[str]
    first_row: list[str]
    header_row: int
    header_end: int
    """The number of lines up to and including the header."""
    fit: float
    """The share of the first rows that are as wide as the header."""


def plain_name(path: Path) -> Path:
    """Return the file's name without the suffix of its compression."""
    return Path(path.stem if infer_compression(path.name) else path.name)


def open_binary(path: Path) -> IO[bytes]:
    """Open a file, through the compression that its name shows."""
    if infer_compression(path.name) == "zip":
        with zipfile.ZipFile(path) as archive:
            if len(names := archive.namelist()) != 1:
                raise UserError(f"{path} holds {', '.join(names)}. Unpack the one to use.")
    file: IO[bytes] = LocalFileSystem().open(str(path), "rb", compression="infer")
    return file


@contextmanager
def reading(path: Path) -> Iterator[IO[bytes]]:
    """Open a file as `open_binary` does, and raise a UserError if it turns out to be damaged."""
    try:
        with open_binary(path) as file:
            yield file
    except UNREADABLE as error:
        raise UserError(f"Cannot read {path}: {error}.") from error


def read_bytes(path: Path) -> bytes:
    """Return a file's content, unpacked if it is compressed."""
    with reading(path) as file:
        return b"".join(_blocks(file, path))


def read_text(path: Path) -> str:
    content = read_bytes(path)
    matches = charset_normalizer.from_bytes(
        content, threshold=math.inf, preemptive_behaviour=False, cp_isolation=_ENCODINGS
    )
    # Valid UTF-8 is UTF-8, however odd its text looks.
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    text = "" if match is None else str(match)
    if match is None or "\0" in text:
        raise UserError(f"{path} is not a text file. Save it as text, in UTF-8.")
    # Read as Windows-1252, another script becomes words made of accented letters alone.
    if match.encoding == "cp1252":
        foreign = sum(map(len, _FOREIGN_WORD.findall(text)))
        if 2 * foreign > len(re.findall(_ACCENTED, text)):
            raise UserError(f"{path} is in an encoding that it does not name. Save it in UTF-8.")
    return text


def _blocks(file: IO[bytes], path: Path) -> Iterator[bytes]:
    """Yield blocks up to the limit: a compressed file shows its size only as it is read."""
    size = 0
    while block := file.read(_LONGEST_ROW):
        size += len(block)
        limits.check_bytes(size, path)
        yield block


def parse_cells(text: str, path: Path) -> pd.DataFrame:
    """Do as `split_cells`, and drop the copies of the header that joining files leaves."""
    cells = split_cells(text, path)
    return cells[~repeats_header(cells)]


def repeats_header(cells: pd.DataFrame) -> pd.Series[bool]:
    return pd.DataFrame({name: cells[name] == name for name in cells}, dtype=bool).all(axis=1)


def split_cells(text: str, path: Path) -> pd.DataFrame:
    """Return a delimited file's cells as stripped text, indexed by their row in a spreadsheet.

    A title above the header, empty rows and columns without a name are left out.
    """
    content = text.encode()
    limits.check_shape(max(content.count(b"\n"), content.count(b"\r")) - _ROWS_SAMPLED, 0, path)
    stream = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    layouts = [layout for delimiter in _DELIMITERS if (layout := _layout(stream, delimiter))]
    if not layouts:
        raise UserError(f"{path} needs a header of column names, with rows of values below it.")
    layout = max(layouts, key=lambda layout: (layout.fit, len(layout.header)))
    names = [name.strip() for name in layout.header]
    limits.check_shape(0, len(names), path)
    if _are_values(names, layout.first_row):
        raise UserError(
            f"{path} has no header: row {layout.header_row} holds numbers where the columns' names "
            "belong. Give every column a name there, such as lr or val_accuracy."
        )
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise UserError(f"{path} has two columns named {twice[0]}. Rename or remove one.")

    stream.seek(0)
    body_start = sum(len(stream.readline().encode()) for _ in range(layout.header_end))
    cells = _parse(memoryview(content)[body_start:], layout, path)
    cells.columns = pd.Index(names)
    cells = pd.DataFrame({name: cells[name].str.strip() for name in names if name})
    cells = cells[(cells != "").astype(bool).any(axis=1)]
    if repeats_header(cells.head(_ROWS_SAMPLED)).all():
        raise UserError(f"{path} has a header, but no rows below it.")
    return cells


def _are_values(header: list[str], below: list[str]) -> bool:
    def numbers(row: list[str]) -> set[int]:
        cells = (parse_cell(cell.strip().replace(",", ".")) for cell in row)
        return {column for column, cell in enumerate(cells) if type(cell) in (int, float)}

    in_header = numbers(header)
    like_the_row_below = bool(in_header and below and in_header >= numbers(below))
    return 2 * len(in_header) > len(header) or like_the_row_below


def _layout(stream: IO[str], delimiter: str) -> _Layout | None:
    """Return where the header would be with this delimiter, and how well the first rows agree."""
    stream.seek(0)
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_ROW))
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True)
    try:
        sample = [(row, reader.line_num) for row in itertools.islice(reader, _ROWS_SAMPLED)]
    except csv.Error:
        return None
    widths = Counter(len(row) for row, _ in sample if len(row) > 1)
    if not widths:
        return None
    width = max(widths, key=lambda width: (widths[width], width))
    filled = {
        number: {column for column, cell in enumerate(row) if cell.strip()}
        for number, (row, _) in enumerate(sample)
        if len(row) == width
    }
    # The header names every column in use, but an index at either end may have no name.
    in_use = set().union(*filled.values()) - {0}
    last = [sample[number][0][-1].strip() for number in filled]
    if last[1:] == list(map(str, range(len(last) - 1))):
        in_use -= {width - 1}
    for number, columns in filled.items():
        if len(columns) > 1 and columns >= in_use:
            row, end = sample[number]
            below = sample[number + 1][0] if number + 1 < len(sample) else []
            return _Layout(delimiter, row, below, number + 1, end, widths[width] / len(sample))
    return None


def _parse(body: memoryview, layout: _Layout, path: Path) -> pd.DataFrame:
    # pandas would pad a row that was cut short, and its missing score would pass for a failed run.
    ragged = []

    def skip(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    columns = [str(column) for column in range(len(layout.header))]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(body or b"\n"),
        pyarrow.csv.ReadOptions(column_names=columns, use_threads=False, block_size=_LONGEST_ROW),
        pyarrow.csv.ParseOptions(
            delimiter=layout.delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=skip,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string())),
    )
    for row in ragged:
        if row.text.strip(f" \t\x1a{layout.delimiter}"):
            raise UserError(
                f"Row {layout.header_row + row.number} of {path} has {row.actual_columns} cells, "
                f"but the header has {len(columns)}: {row.text[:60]!r}. Mend or remove that row."
            )
    rows = pd.RangeIndex(1, len(table) + len(ragged) + 1).difference([r.number for r in ragged])
    cells: pd.DataFrame = table.to_pandas(types_mapper=lambda _: TEXT)
    return cells.set_index(rows + layout.header_row)
