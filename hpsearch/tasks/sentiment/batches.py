"""Batches of reviews of similar length, so that little time goes on padding."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]

# Lengths are jittered by up to this share before sorting, so batches differ from epoch to epoch.
_JITTER = 0.1


def shuffled_batches(
    lengths: NDArray[np.int64], batch_size: int, rng: np.random.Generator
) -> list[Rows]:
    """Return one epoch: every review once, in batches that come in random order."""
    order = np.argsort(lengths * rng.uniform(1 - _JITTER, 1 + _JITTER, len(lengths)))
    starts = rng.permutation(np.arange(0, len(order), batch_size))
    return [order[start : start + batch_size] for start in starts]


def sorted_batches(lengths: NDArray[np.int64], batch_size: int) -> list[Rows]:
    order = np.argsort(lengths, kind="stable")
    return [order[start : start + batch_size] for start in range(0, len(order), batch_size)]


@dataclass(frozen=True)
class Piece:
    """Part of a batch, and the shape that it is padded to."""

    rows: Rows
    steps: int
    width: int
    """Columns beyond its reviews are filler."""


def pieces(
    batch: Rows, lengths: NDArray[np.int64], max_padded_tokens: int, fixed_width: int | None = None
) -> Iterator[Piece]:
    """Cut a batch so that a few very long reviews cannot exhaust the memory.

    With a `fixed_width`, a piece's shape depends only on its longest review's rounded length.
    """
    rest = batch[np.argsort(-lengths[batch], kind="stable")]
    while len(rest):
        steps = int(lengths[rest[0]])
        if fixed_width:
            steps = rounded_length(steps)
            width = halved_to_fit(fixed_width, steps, max_padded_tokens)
        else:
            width = min(len(rest), max(1, max_padded_tokens // steps))
        yield Piece(rest[:width], steps, width)
        rest = rest[width:]


def rounded_length(length: int) -> int:
    """Round up to one of 8, 16, 24, 32, 40, 48, 56, 64, 80, ...: four for each doubling."""
    unit = max(8, 2 ** (length.bit_length() - 3))
    return int(-(-length // unit) * unit)


def halved_to_fit(width: int, steps: int, max_padded_tokens: int) -> int:
    while width > 1 and width * steps > max_padded_tokens:
        width = -(-width // 2)
    return width
