"""The edge between sound runs and those that failed or scored far below them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
lazy from scipy import special
lazy from sklearn.ensemble import ExtraTreesRegressor

from hpsearch.space import Floats
from hpsearch.surrogate.trees import Trees

_LEAST_SHARE_ABOVE = 0.25
# Odd, so that the median is one tree's answer, and never lies in the gap.
_TREES = 15
# More than the quantiles span, so that the trees find the edge before anything else.
_DROP = 64


def below_cliff(merits: Floats) -> NDArray[np.bool_]:
    """Flag the runs that failed, and those below a wide gap in the scores, as divergence leaves."""
    failed = np.isnan(merits)
    scored = np.sort(merits[~failed])
    counts_below = np.arange(1, int(len(scored) * (1 - _LEAST_SHARE_ABOVE)) + 1)
    if not len(counts_below):
        return failed
    gaps = scored[counts_below] - scored[counts_below - 1]
    # The worst few scores lie far apart anyway, so a gap counts more with many rows on each side.
    widest = (gaps * np.sqrt(counts_below * (len(scored) - counts_below))).argmax()
    above = scored[counts_below[widest] :]
    if gaps[widest] <= np.ptp(np.quantile(above, [0.25, 0.75])) / 2:
        return failed
    return np.asarray(failed | (merits < above[0]))


@dataclass(frozen=True, eq=False)
class Cliff:
    """A forest that says which points lie below the cliff, and what they score there."""

    forest: Trees
    share_above: float
    brink: float
    """The lowest quantile above the cliff."""

    @staticmethod
    def fit(x: Floats, y: Floats, below: NDArray[np.bool_], rng: np.random.Generator) -> Cliff:
        """Fit it to the rows' quantiles, of which those that are flagged lie below."""
        forest = ExtraTreesRegressor(_TREES, random_state=rng.integers(2**31))
        forest.fit(x, np.where(below, y - _DROP, 0))
        brink = special.ndtri((below.sum() + 0.5) / len(y))
        return Cliff(Trees(forest.estimators_), 1 - below.mean(), brink)

    def __call__(self, features: Floats, among_sound: Floats) -> Floats:
        """Return quantiles among all rows, given what they would be among those above the cliff."""
        above = -special.ndtri(self.share_above * special.ndtr(-among_sound))
        votes = np.sort(self.forest(features), axis=1)[:, _TREES // 2]
        return np.where(votes < -_DROP / 2, votes + _DROP, above.clip(min=self.brink))
