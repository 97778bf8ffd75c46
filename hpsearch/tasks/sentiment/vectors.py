"""Reading word vectors in fastText's or GloVe's text format."""

import io
import itertools
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hpsearch.errors import UserError
from hpsearch.readers.textfiles import UNREADABLE, open_binary


def read_vectors(path: Path, words: Collection[str]) -> dict[str, NDArray[np.float32]]:
    """Return the vectors of those `words` that the file has. Nothing else is kept in memory."""
    try:
        with io.TextIOWrapper(open_binary(path), encoding="utf-8-sig") as lines:
            vectors = _parse(lines, words)
    except (*UNREADABLE, ValueError) as error:
        raise UserError(
            f"Cannot read the vectors in {path}: {error}. "
            "They must be a whole .vec or GloVe file: UTF-8 text, plain or compressed."
        ) from error
    if not vectors:
        raise UserError(f"{path} has no word of the reviews. Set vectors to another file.")
    return vectors


def _parse(lines: Iterable[str], words: Collection[str]) -> dict[str, NDArray[np.float32]]:
    rows: Iterator[tuple[int, str]]
    rows = ((number, line) for number, line in enumerate(lines, 1) if not line.isspace())
    first_number, first_line = next(rows, (0, ""))
    fields = first_line.split()
    if len(fields) < 2:
        raise ValueError("its first line is neither a header nor a vector")
    if len(fields) == 2 and all(field.isdigit() for field in fields):
        promised, width = map(int, fields)
    else:
        promised, width = 0, len(fields) - 1
        rows = itertools.chain([(first_number, first_line)], rows)

    # A word can hold a space, so its first piece only shortlists a line.
    first_pieces = {word.partition(" ")[0] for word in words}
    vectors: dict[str, NDArray[np.float32]] = {}
    count = 0
    for number, line in rows:
        count += 1
        if line[: line.find(" ")] not in first_pieces:
            continue
        word, *numbers = line.rstrip().rsplit(" ", width)
        try:
            vector = np.array(numbers, dtype=np.float32)
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from error
        if len(vector) != width or not np.isfinite(vector).all():
            raise ValueError(f"line {number} does not have {width} finite numbers")
        if word in words:
            vectors.setdefault(word, vector)
    if count < promised:
        raise ValueError(f"its header promises {promised} words, but it has {count}")
    return vectors
