"""Less time in Python's cycle collector."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Slow the collector, which by default takes up to a fifth of a search, import or figure."""
    before = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@cache
def skip_collecting_at_exit() -> None:
    """Leave the libraries' objects to the system. Freeing them is a tenth of a small comparison.

    Not for a process that runs a user's code: a file left open there may need it to be flushed.
    """
    atexit.register(gc.freeze)
