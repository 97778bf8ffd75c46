"""The scale on which scores are modelled."""

import numpy as np
import pandas as pd
lazy from scipy import special

from hpsearch.space import Floats


class Quantiles:
    """Scores as normal quantiles, so that a few huge losses cannot drown the rest, and back."""

    def __init__(self, merits: Floats) -> None:
        count = len(merits)
        self._scored = np.sort(merits[~np.isnan(merits)])
        # A failed run is NaN, and comes below all others.
        ranks = pd.Series(merits).rank(na_option="top").to_numpy()
        self.of_rows: Floats = special.ndtri((ranks - 0.5) / count)
        failed = count - len(self._scored)
        self._places = special.ndtri((np.arange(failed, count) + 0.5) / count)
        self._failing = special.ndtri(failed / count)
        top = max(len(self._scored) // 20, 2)
        self._slope = np.ptp(self._scored[-top:]) / (np.ptp(self._places[-top:]) or 1)

    def merits(self, quantiles: Floats) -> Floats:
        # Past the best row, scores go on rising, but ever more slowly.
        beyond = self._slope * -np.expm1(-(quantiles - self._places[-1]).clip(min=0))
        merits = np.interp(quantiles, self._places, self._scored) + beyond
        return np.asarray(np.where(quantiles < self._failing, np.nan, merits))
