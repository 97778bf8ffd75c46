"""What a user's own script would ask of a table, to hold a searcher's trials against."""

import numpy as np
import pytest
from samples import MIXED, grid_frame, replay

CATEGORIES = {"cell": ["gru", "lstm", "rnn"], "width": [64, 128], "drop": [0.5], "lr": [0.01, 0.1]}
SPACES = pytest.mark.parametrize(
    "grid, score",
    [(CATEGORIES, "val_accuracy"), (MIXED | {"cell": ["gru", "lstm", "rnn"]}, "val_loss")],
    ids=["categorical", "mixed"],
)


def is_ordered(values):
    return len(values) > 1 and not isinstance(values[0], str | bool)


class Script:
    """The objective of a user's script: it looks up scores, and notes what it was asked."""

    def __init__(self, grid, score, epochs=None):
        self.grid = grid
        self.column = score
        self.asked = []
        self.frame = grid_frame(grid, score=score, failed=2, epochs=epochs)
        self.maximize = score == "val_accuracy"
        final = self.frame.drop_duplicates(list(grid), keep="last")[score]
        self.worst = final.min() if self.maximize else final.max()

    def order_text(self, seed):
        """Put text in the order that docs/searchers.md gives for this seed."""
        self.grid = dict(self.grid)
        for position, (name, values) in enumerate(self.grid.items()):
            if isinstance(values[0], str):
                rng = np.random.default_rng([seed, int.from_bytes(b"text"), position])
                self.grid[name] = rng.permutation(sorted(values)).tolist()

    def rows(self, indices):
        values = [listed[int(i)] for listed, i in zip(self.grid.values(), indices, strict=True)]
        self.asked.append(values)
        return self.frame[(self.frame[list(self.grid)] == values).all(axis=1)]

    def score(self, indices, failed=None):
        score = self.rows(indices)[self.column].item()
        if not np.isnan(score):
            return score
        return self.worst if failed is None else failed

    def loss(self, indices):
        return -self.score(indices) if self.maximize else self.score(indices)

    def assert_replayed_by(self, searcher, seed, prunes=False, **options):
        result = replay(
            self.frame,
            searcher,
            seeds=seed + 1,
            budget=options.pop("budget", len(self.asked)),
            **options,
        )
        self.search = result.searches.iloc[seed]
        trials = result.trials[result.trials["seed"] == seed]
        if prunes:  # A pruned trial takes only its share of the budget, so more follow.
            trials = trials[: len(self.asked)]
        assert trials[[f"param_{name}" for name in self.grid]].values.tolist() == self.asked
        return trials


SIZED_GRID = MIXED | {"bias": [0, 1], "width": [16, 32, 64, 128]}


class SizedScript(Script):
    def __init__(self):
        super().__init__(SIZED_GRID, "val_accuracy")
        self.frame["n_params"] = self.frame.eval("width * depth + bias")

    def size(self):
        _, bias, depth, width = self.asked[-1]
        return width * depth + bias
