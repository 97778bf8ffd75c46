"""The untried points among which `thrifty` chooses: some from anywhere, some near the best."""

import numpy as np
from numpy.typing import NDArray

from hpsearch.space import INACTIVE, Indices, Space

# Predicting these takes most of a trial's time.
_FROM_ANYWHERE = 200
_NEARBY = 300
# A step's deviation is log-uniform from one value to this share of a range, however fine it is.
_WIDEST_STEP = 0.5


class Candidates:
    """Never offers a point twice, nor a hole of a table."""

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self._space = space
        self._rng = rng
        self._sizes = np.array([len(parameter.values) for parameter in space.parameters])
        self._ordered = np.array([parameter.ordered for parameter in space.parameters])
        # A point's key is a 64-bit hash, since its number in a huge product would overflow.
        self._weights = rng.integers(2**64, size=len(self._sizes), dtype=np.uint64) | 1
        self._keys = self._keys_of(space.recorded)
        self._sorted_keys = np.sort(self._keys)
        self._untried_rows = np.arange(len(space.recorded))
        self._tried_keys: list[int] = []

    def take(self, point: Indices) -> None:
        key = self._keys_of(point[None]).item()
        self._tried_keys.append(key)
        self._untried_rows = self._untried_rows[self._keys[self._untried_rows] != key]

    def around(self, centres: Indices) -> Indices:
        """Return untried points in random order, so that no name decides a tie."""
        recorded, rows = self._space.recorded, self._untried_rows
        if self._space.listed and len(rows) <= _FROM_ANYWHERE + _NEARBY:
            return recorded[self._rng.permutation(rows)]
        points = recorded[self._rng.choice(rows, min(_FROM_ANYWHERE, len(rows)))]
        if len(centres):
            points = np.vstack([points, self._steps_from(centres)])
        keys, firsts = np.unique(self._keys_of(points), return_index=True)
        allowed = ~np.isin(keys, np.array(self._tried_keys, np.uint64))
        if self._space.listed:
            places = self._sorted_keys.searchsorted(keys)
            allowed &= self._sorted_keys.take(places, mode="clip") == keys
        return points[self._rng.permutation(firsts[allowed])]

    def _steps_from(self, centres: Indices) -> Indices:
        rng, sizes = self._rng, self._sizes
        starts = centres[rng.integers(len(centres), size=_NEARBY)]
        anywhere = (rng.random(starts.shape) * sizes).astype(np.int64)
        deviations = np.maximum(_WIDEST_STEP * sizes, 1) ** rng.random((_NEARBY, 1))
        steps = rng.normal(size=starts.shape) * deviations
        stepped = starts + np.copysign(np.ceil(np.abs(steps)), steps).astype(np.int64)
        moved = np.where(self._ordered, stepped.clip(0, sizes - 1), anywhere)

        # One parameter changes, and on average one more.
        changes = rng.random(starts.shape) < 1 / len(sizes)
        varying = np.flatnonzero(sizes > 1)
        changes[np.arange(_NEARBY), rng.choice(varying, _NEARBY)] = True
        points = np.where(changes, moved, starts)
        return self._settled(np.where(starts == INACTIVE, anywhere, points))

    def _settled(self, points: Indices) -> Indices:
        """Blank out the inactive parameters, as `Space.settle` does for one point."""
        for position in self._space.parents_first:
            if condition := self._space.parameters[position].condition:
                active = self._keys_of(np.array(list(condition.indices)))
                parents = self._keys_of(points[:, condition.parents])
                points[~np.isin(parents, active), position] = INACTIVE
        return points

    def _keys_of(self, points: Indices) -> NDArray[np.uint64]:
        keys: NDArray[np.uint64] = points.astype(np.uint64) @ self._weights[: points.shape[1]]
        return keys
