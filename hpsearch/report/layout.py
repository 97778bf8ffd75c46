"""What every page has in common: a limit on its length, and a key for its labels."""

import hashlib
import re
from collections.abc import Iterable

from hpsearch.report.document import Section

_MOST_WORDS = 900


def split_by_room(
    first_screen: Section, sections: list[Section]
) -> tuple[list[Section], list[Section]]:
    """Return the sections that fit on the page, and those that must go to the appendix."""
    fitting, moved, words = [], [], first_screen.words
    for section in sections:
        if words + section.words <= _MOST_WORDS:
            words += section.words
            fitting.append(section)
        else:
            moved.append(section)
    return fitting, moved


def label_key(name: str, facts: Iterable[str]) -> str:
    digest = hashlib.sha256("".join(facts).encode()).hexdigest()[:6]
    return "-".join([*re.findall("[a-z0-9]+", name.lower())[:4], digest])
