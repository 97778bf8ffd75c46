"""Mistakes that the user can mend."""

import difflib
import os
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class UserError(Exception):
    """Its message names the cause and the mend; the command line prints it and exits 2."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> UserError:
    """Return the error for a name that is not among `choices`. It suggests the nearest one."""
    known = list(choices)
    nearest = difflib.get_close_matches(name, known, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return UserError(f"There is no {kind} {name!r}.{hint} Choose from: {', '.join(known)}.")


def own_traceback(error: BaseException) -> str:
    """Return an error's traceback from where it leaves hpsearch for the user's code."""
    ours = f"{Path(__file__).parent}{os.sep}"
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(ours):
        frames = frames.tb_next
    if not frames and not isinstance(error, SyntaxError):
        frames = error.__traceback__
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


@contextmanager
def about_table(name: str) -> Iterator[None]:
    """Say in a UserError which of several tables it is about."""
    try:
        yield
    except UserError as error:
        raise UserError(f"In the table {name}: {error}") from error


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import into a UserError that says how to install the missing extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(
            f"{purpose} needs {error.name}, which is not installed. "
            f'In a clone of hpsearch, run: pip install ".[{extra}]"'
        ) from error
