"""Random points of a space, at which to ask the models."""

import numpy as np

from hpsearch.space import INACTIVE, Indices, Space


def uniform_points(space: Space, count: int, rng: np.random.Generator) -> Indices:
    """Draw every parameter on its own, as a searcher's random start-up does."""
    sizes = [len(parameter.values) for parameter in space.parameters]
    return rng.integers(sizes, size=(count, len(sizes)))


def points_like_rows(space: Space, count: int, rng: np.random.Generator) -> Indices:
    """Draw every parameter on its own, with each value as common as it is in the rows.

    One value, such as None, may fill a third of the rows and yet be one among hundreds.
    """
    columns = [rng.choice(column[column != INACTIVE], count) for column in space.recorded.T]
    return np.column_stack(columns)


def settled(space: Space, points: Indices) -> Indices:
    """Return the points with their inactive parameters blanked out."""
    if not any(parameter.condition for parameter in space.parameters):
        return points
    return np.array([space.settle(point) for point in points.tolist()])
