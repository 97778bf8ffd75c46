"""What hpsearch knows of a public suite."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Benchmark:
    tables: tuple[str, ...]
    load: Callable[[str], tuple[pd.DataFrame, list[str]]]
    """Returns one of `tables` as a plain table, and the names of its parameters."""
    score: str
    configurations: str
    holds: str
    """What it records beside the score."""
    source: str
    licence: str
    bibtex: tuple[str, ...]
    caveats: tuple[str, ...] = ()
    """What anyone who reads a result on its tables should know."""
    notes: tuple[str, ...] = ()
    """What helps to read them."""
    drawn: bool = False
    """Whether its rows are independent random draws, and no grid."""
