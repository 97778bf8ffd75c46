"""Progress and an estimate of the time left, on stderr."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Protocol

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress

_SECONDS_BETWEEN_BARS, _SECONDS_BETWEEN_LOG_LINES = 0.1, 10


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class Advance(Protocol):
    def __call__(self, amount: int, needless: bool = False) -> None:
        """Count work as done, or take work that turns out to be needless off the total."""


@contextmanager
def progress(label: str, total: int) -> Iterator[Advance]:
    """Show progress as a bar in a terminal or notebook, and as an occasional line in a log."""
    console = Console(stderr=True)
    live = console.is_terminal or console.is_jupyter
    started = last_shown = time.monotonic()
    pause = _SECONDS_BETWEEN_BARS if live else _SECONDS_BETWEEN_LOG_LINES
    done = 0
    columns = BarColumn(), "{task.description}"
    # Drawn by a timer, a long wait's bars would flood a notebook with messages.
    bar = Progress(*columns, console=console, transient=True, auto_refresh=False, disable=not live)
    with bar:
        task = bar.add_task(f"{label}: 0/{total}", total=total)

        def advance(amount: int, needless: bool = False) -> None:
            nonlocal done, total, last_shown
            if needless:
                total -= amount
            else:
                done += amount
            now = time.monotonic()
            line = f"{label}: {done}/{total}"
            if done:
                left = timedelta(seconds=round((now - started) / done * (total - done)))
                line += f", about {left} left"
            if now - last_shown < pause:
                return
            last_shown = now
            if live:
                bar.update(task, completed=done, total=total, description=line, refresh=True)
            else:
                say(line)

        yield advance
