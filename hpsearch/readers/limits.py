"""The largest table that is read. A larger one is refused before it is parsed."""

from hpsearch.errors import UserError

MOST_BYTES = 4 * 2**30
MOST_ROWS = 10_000_000
MOST_COLUMNS = 2_000


def check_bytes(size: int, source: object) -> None:
    if size > MOST_BYTES:
        raise UserError(f"{source} is over the limit of {MOST_BYTES >> 30} GiB. Keep a part of it.")


def check_shape(rows: int, columns: int, source: object) -> None:
    for count, most, noun in ((rows, MOST_ROWS, "rows"), (columns, MOST_COLUMNS, "columns")):
        if count > most:
            raise UserError(f"{source} has {count:,} {noun}; the limit is {most:,}. Keep a part.")
