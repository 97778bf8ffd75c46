"""Ensembles of regression trees, which keep a jump that a Gaussian process would smooth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from sklearn.ensemble import GradientBoostingRegressor

from hpsearch.space import Floats

_BOOSTED_TREES = 100
_LEARNING_RATE = 0.15
_SHARE_OF_ROWS = 0.6
_FEWEST_LEAVES = 4


class Trees:
    """Asks scikit-learn's fitted trees all at once, since its `predict` is slow for one point."""

    def __init__(self, estimators: Sequence[Any]) -> None:
        trees = [estimator.tree_ for estimator in estimators]
        sizes = [tree.node_count for tree in trees]
        self._roots = np.cumsum([0, *sizes[:-1]])
        self._depth = max(tree.max_depth for tree in trees)
        self._columns = np.concatenate([tree.feature for tree in trees]).clip(min=0)
        self._thresholds = np.concatenate([tree.threshold for tree in trees])
        self._values = np.concatenate([tree.value.ravel() for tree in trees])
        children = np.hstack([[tree.children_left, tree.children_right] for tree in trees])
        # A leaf leads to itself, so that every walk can take as many steps.
        leaves = children < 0
        self._children = np.where(
            leaves, np.arange(sum(sizes)), children + self._roots.repeat(sizes)
        )

    def __call__(self, features: Floats) -> Floats:
        """Return a row for each point, with each tree's prediction."""
        rounded = features.astype(np.float32)  # As the trees saw their rows.
        rows = np.arange(len(features))[:, None]
        nodes = np.tile(self._roots, (len(features), 1))
        for _ in range(self._depth):
            go_right = rounded[rows, self._columns[nodes]] > self._thresholds[nodes]
            nodes = self._children[go_right.astype(int), nodes]
        return np.asarray(self._values[nodes])


@dataclass(frozen=True, eq=False)
class BoostedTrees:
    trees: Trees

    @staticmethod
    def fit(x: Floats, y: Floats, rng: np.random.Generator) -> BoostedTrees:
        """Fit them to values whose mean is near zero."""
        boosting = GradientBoostingRegressor(
            n_estimators=_BOOSTED_TREES,
            learning_rate=_LEARNING_RATE,
            subsample=_SHARE_OF_ROWS,
            max_depth=None,
            max_leaf_nodes=max(_FEWEST_LEAVES, round(0.4 * len(y) ** 0.5)),
            init="zero",
            random_state=rng.integers(2**31),
        )
        return BoostedTrees(Trees(boosting.fit(x, y).estimators_.ravel()))

    def __call__(self, features: Floats) -> Floats:
        return np.asarray(_LEARNING_RATE * self.trees(features).sum(axis=1))
