"""Progress and an estimate of the time left, on stderr."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Protocol

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress

_SECONDS_BETWEEN_LOG_LINES = 10


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class Advance(Protocol):
    def __call__(self, amount: int, needless: bool = False) -> None:
        """Count work as done, or take work that turns out to be needless off the total."""


@contextmanager
def progress(label: str, total: int) -> Iterator[Advance]:
    """A bar on a terminal, and lines in a log."""
    console = Console(stderr=True)
    live = console.is_terminal or console.is_jupyter
    started = last_line = time.monotonic()
    done = 0
    with Progress(BarColumn(), "{task.description}", console=console, transient=True,
                  disable=not live) as bar:  # fmt: skip
        task = bar.add_task(f"{label}: 0/{total}", total=total)

        def advance(amount: int, needless: bool = False) -> None:
            nonlocal done, total, last_line
            done, total = (done, total - amount) if needless else (done + amount, total)
            now, line = time.monotonic(), f"{label}: {done}/{total}"
            if done:
                left = timedelta(seconds=round((now - started) / done * (total - done)))
                line += f", about {left} left"
            bar.update(task, completed=done, total=total, description=line)
            if not live and now - last_line >= _SECONDS_BETWEEN_LOG_LINES:
                say(line)
                last_line = now

        yield advance
