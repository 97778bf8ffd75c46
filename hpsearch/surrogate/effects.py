"""What the models say of each parameter: how much it matters, and if it is best at an end."""

import numpy as np

from hpsearch.space import Floats, Indices, Space
from hpsearch.surrogate.features import scale_of
from hpsearch.surrogate.models import Models
from hpsearch.surrogate.points import points_like_rows, settled

_PROBES = 1000
_GOOD_PROBES = 40
_STEPS_ALONG_A_RANGE = 11
# In normal quantiles. A parameter can matter by a cliff or by None, and its range be flat.
_LEAST_RISE = 0.1


def parameter_effects(
    space: Space, models: Models, rng: np.random.Generator
) -> tuple[dict[str, float], dict[str, str]]:
    """Return each parameter's total share of the variance, and the end of its range if best."""

    def predict(points: Indices) -> Floats:
        """Return the quantiles without noise, in a row for each refit."""
        features = models.features(settled(space, points))
        return np.array([refit.smooth(features) for refit in models.refits])

    probes = points_like_rows(space, _PROBES, rng)
    redrawn = points_like_rows(space, _PROBES, rng)
    before = predict(probes)
    # A range is walked from the best points, since that is where a search will be.
    good = probes[before.mean(axis=0).argsort()[-_GOOD_PROBES:]]
    # Trees are flat beyond their last split, so they cannot show a rise up to an end.
    processes = [refit.kind == "process" for refit in models.refits]
    importance, best_ends = {}, {}
    for position, parameter in enumerate(space.parameters):
        if len(parameter.values) < 2:
            continue
        column = np.arange(len(space.parameters)) == position
        change = (predict(np.where(column, redrawn, probes)) - before).mean(axis=0)
        share = float(np.mean(change**2) / 2 / before.mean(axis=0).var())
        importance[parameter.name] = min(share, 1)
        scale = scale_of(parameter.values)
        if len(scale) < 3:
            continue
        places = np.linspace(0, len(scale) - 1, _STEPS_ALONG_A_RANGE).round().astype(int)
        steps = scale[np.unique(places)]
        profile = np.array([predict(np.where(column, step, good)).mean(axis=1) for step in steps])
        if end := _best_end(profile[:, processes]):
            best_ends[parameter.name] = end
    return importance, best_ends


def _best_end(profile: Floats) -> str | None:
    """Return the end at which every column peaks, if that is clearly above the middle."""
    middle = profile[len(profile) // 2]
    for end, row in (("lowest", 0), ("highest", len(profile) - 1)):
        if (profile.argmax(axis=0) == row).all() and (profile[row] - middle).mean() > _LEAST_RISE:
            return end
    return None
