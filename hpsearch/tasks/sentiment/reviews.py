"""Reading labelled reviews, and splitting them."""

import hashlib
import re
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from hpsearch.errors import UserError
from hpsearch.readers.cells import parse_cell, to_value
from hpsearch.readers.textfiles import UNREADABLE, parse_cells, plain_name, read_text

_IMDB_FILE = re.compile(r"(?:^|/)(train|test)/(pos|neg)/[^/.][^/]*\.txt$")
_VALIDATION_SHARE = 0.25
_TEST_SHARE = 0.2


class Review(NamedTuple):
    text: str
    label: str


def read_reviews(path: Path) -> tuple[list[Review], list[Review]]:
    """Return the training half and the test half, which for a CSV is empty."""
    if path.is_file() and plain_name(path).suffix.lower() not in (".tar", ".tgz"):
        return _read_csv(path), []
    halves: dict[str, list[Review]] = {"train": [], "test": []}
    read_files = _folder_files if path.is_dir() else _archive_files
    try:
        for name, content in read_files(path):
            if match := _IMDB_FILE.search(name):
                half, label = match.groups()
                halves[half].append(Review(content.decode("utf-8-sig"), label))
    except (*UNREADABLE, UnicodeDecodeError) as error:
        raise UserError(f"Cannot read the reviews in {path}: {error}. Fetch it again.") from error
    if not halves["train"]:
        raise UserError(
            f"{path} has no train/pos/*.txt or train/neg/*.txt. Set reviews to IMDB's archive, "
            "its unpacked folder, or a CSV with the columns text and label."
        )
    return halves["train"], halves["test"]


def _folder_files(folder: Path) -> Iterator[tuple[str, bytes]]:
    for file in folder.rglob("*.txt"):
        name = file.relative_to(folder).as_posix()
        if _IMDB_FILE.search(name):
            yield name, file.read_bytes()


def _archive_files(path: Path) -> Iterator[tuple[str, bytes]]:
    with tarfile.open(path) as archive:
        for member in archive:
            if member.isfile() and (file := archive.extractfile(member)):
                yield member.name, file.read()


def _read_csv(path: Path) -> list[Review]:
    cells = parse_cells(read_text(path), path).rename(columns=str.lower)
    if not {"text", "label"} <= set(cells.columns):
        raise UserError(
            f"{path} needs the columns text and label; it has: {', '.join(cells.columns)}."
        )
    labels = cells["label"].map({cell: _label(cell) for cell in cells["label"].unique()})
    for name, column in (("text", cells["text"]), ("label", labels)):
        blank = cells.index[column == ""]
        if len(blank):
            raise UserError(f"Row {blank[0]} of {path} has no {name}. Fill it in or remove it.")
    lone = labels.drop_duplicates(keep=False)
    if labels.nunique() > 2 and len(lone):
        raise UserError(
            f"Only row {lone.index[0]} of {path} has the label {lone.iloc[0]!r}, which would "
            "become a class of its own. Correct it or remove it."
        )
    return [Review(*row) for row in zip(cells["text"], labels, strict=True)]


def _label(cell: str) -> str:
    """Return one spelling for 1 and 1.0, or for Pos and pos. A blank is empty."""
    value = to_value(parse_cell(cell))
    return "" if value is None else str(value).lower()


def split_reviews(
    training_half: list[Review], test_half: list[Review], sizes: dict[str, int | None], seed: int
) -> dict[str, list[Review]]:
    """Return the train, val and test splits. A size of None takes the split's whole share.

    Reviews are ordered by a seeded hash of their text, so the file's order does not matter.
    A test half is left as published, and its texts are taken out of the training half.
    """

    def hashed(reviews: Iterable[Review]) -> list[tuple[bytes, Review]]:
        return sorted(
            (hashlib.sha256(f"{seed} {' '.join(review.text.split())}".encode()).digest(), review)
            for review in reviews
        )

    hashed_test = hashed(test_half)
    excluded = {key for key, _ in hashed_test}
    distinct: dict[bytes, Review] = {}
    for key, review in hashed(training_half):
        if distinct.setdefault(key, review).label != review.label:
            excluded.add(key)  # The same text has two labels.
    pool = [review for key, review in distinct.items() if key not in excluded]

    def take(split: str, source: list[Review], share: float) -> list[Review]:
        size = sizes[split] or round(len(source) * share)
        if not 0 < size <= len(source):
            raise UserError(
                f"The {split} split needs {size or 'some'} reviews, but {len(source)} distinct "
                "ones are left. Lower train_size, val_size or test_size, or give more reviews."
            )
        taken = source[:size]
        del source[:size]
        return taken

    if test_half:
        test = take("test", [review for _, review in hashed_test], 1)
    else:
        test = take("test", pool, _TEST_SHARE)
    validation = take("val", pool, _VALIDATION_SHARE)
    return {"test": test, "val": validation, "train": take("train", pool, 1)}
