"""What the models say of each parameter: how much it matters, and if it is best at an end."""

import numpy as np

from hpsearch.space import Floats, Indices, Space, all_numbers
from hpsearch.surrogate.models import Models
from hpsearch.surrogate.points import settled, uniform_points

_PROBES = 300
_GOOD_PROBES = 20
_STEPS_ALONG_A_RANGE = 11


def parameter_effects(
    space: Space, models: Models, rng: np.random.Generator
) -> tuple[dict[str, float], dict[str, str]]:
    """Return each parameter's total share of the variance, and the end of its range if best."""

    def predict(points: Indices) -> Floats:
        """Return the quantiles without noise, in a row for each refit."""
        features = models.features(settled(space, points))
        return np.array([refit.smooth(features) for refit in models.refits])

    probes = uniform_points(space, _PROBES, rng)
    redrawn = uniform_points(space, _PROBES, rng)
    before = predict(probes)
    # A range is walked from the best points, since that is where a search will be.
    good = probes[before.mean(axis=0).argsort()[-_GOOD_PROBES:]]
    importance, best_ends = {}, {}
    for position, parameter in enumerate(space.parameters):
        count = len(parameter.values)
        if count < 2:
            continue
        column = np.arange(len(space.parameters)) == position
        change = (predict(np.where(column, redrawn, probes)) - before).mean(axis=0)
        share = float(np.mean(change**2) / 2 / before.mean(axis=0).var())
        importance[parameter.name] = min(share, 1)
        if count < 3 or not all_numbers(parameter.values):
            continue
        steps = np.unique(np.linspace(0, count - 1, _STEPS_ALONG_A_RANGE).round().astype(int))
        profile = [predict(np.where(column, step, good)).mean(axis=1) for step in steps]
        peak_by_refit = np.argmax(profile, axis=0)
        if (peak_by_refit == 0).all():
            best_ends[parameter.name] = "lowest"
        elif (peak_by_refit == len(steps) - 1).all():
            best_ends[parameter.name] = "highest"
    return importance, best_ends
