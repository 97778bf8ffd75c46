"""Testing a mean over tables, whose searches may have shared their seeds and so their luck."""

import math

import numpy as np
import pandas as pd

from hpsearch.analysis.differences import Difference, with_error
from hpsearch.space import Floats


def overlaps(rows: pd.DataFrame) -> Floats:
    """Return the most that two tables' luck can be correlated, given `first_seed` and `seeds`."""
    firsts, counts = rows["first_seed"].to_numpy(), rows["seeds"].to_numpy()
    ends = firsts + counts
    common = (np.minimum.outer(ends, ends) - np.maximum.outer(firsts, firsts)).clip(min=0)
    np.fill_diagonal(common, 0)
    return np.asarray(common / np.sqrt(np.outer(counts, counts)))


def over_tables(rows: pd.DataFrame) -> Difference:
    """Test the mean of a `log` for each table, which has the standard `log_error` over its seeds.

    The logs scatter at least by their own errors, even if the tables happen to agree. Luck that
    they share shows in no scatter, so it is added as if equal seeds had exactly equal luck.
    """
    logs, errors, count = rows["log"].to_numpy(float), rows["log_error"].to_numpy(float), len(rows)
    if count < 2:
        return Difference(float(logs.mean()) if count else math.nan)
    scatter = max(logs.var(ddof=1), np.mean(errors**2))
    shared = errors @ overlaps(rows) @ errors / (count * (count - 1))
    return with_error(float(logs.mean()), math.sqrt(scatter / count + shared), count - 1)


def ratios(ahead: pd.DataFrame, behind: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of one searcher's speed-ups over another's, on the tables that both have."""
    ahead, behind = ahead.align(behind, join="inner", axis=0)
    return ahead.assign(
        log=ahead["log"] - behind["log"],
        log_error=np.hypot(ahead["log_error"], behind["log_error"]),
    )
