"""Batches of reviews of similar length, so that little time goes on padding."""

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]

# Lengths are jittered by up to this share before sorting, so batches differ from epoch to epoch.
_JITTER = 0.1


def shuffled_batches(
    lengths: NDArray[np.int64], batch_size: int, rng: np.random.Generator
) -> list[Rows]:
    """One epoch: every review once, in batches that come in random order."""
    order = np.argsort(lengths * rng.uniform(1 - _JITTER, 1 + _JITTER, len(lengths)))
    starts = rng.permutation(np.arange(0, len(order), batch_size))
    return [order[start : start + batch_size] for start in starts]


def sorted_batches(lengths: NDArray[np.int64], batch_size: int) -> list[Rows]:
    order = np.argsort(lengths, kind="stable")
    return [order[start : start + batch_size] for start in range(0, len(order), batch_size)]


def pieces(batch: Rows, lengths: NDArray[np.int64], max_padded_tokens: int) -> list[Rows]:
    """Cut a batch so that a few very long reviews cannot exhaust the memory."""
    rest = batch[np.argsort(-lengths[batch], kind="stable")]
    cut = []
    while len(rest):
        count = max(1, max_padded_tokens // int(lengths[rest[0]]))
        cut.append(rest[:count])
        rest = rest[count:]
    return cut
