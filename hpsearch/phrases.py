"""Wording that error messages and reports have in common."""

from collections.abc import Sequence


def first_few(
    items: Sequence[str], most: int, separator: str = ", ", rest: str = "and {:,} more"
) -> str:
    """Join up to `most` items, and put the count of those that are left out into `rest`."""
    shown = separator.join(items[:most])
    if len(items) <= most:
        return shown
    return f"{shown} {rest.format(len(items) - most)}"
