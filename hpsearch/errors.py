"""Mistakes that the user can mend."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Its message names the cause and the mend; the command line prints it and exits 2."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> UserError:
    """Return the error for a name that is not among `choices`. It suggests the nearest one."""
    known = list(choices)
    nearest = difflib.get_close_matches(name, known, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return UserError(f"There is no {kind} {name!r}.{hint} Choose from: {', '.join(known)}.")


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
