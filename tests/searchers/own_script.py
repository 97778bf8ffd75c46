"""What a user's own script would ask of a table, to hold a searcher's trials against."""

import numpy as np
import pytest
from samples import CATEGORICAL, MIXED, grid_frame, replay

SPACES = pytest.mark.parametrize(
    "grid, score",
    [(CATEGORICAL, "val_accuracy"), (MIXED, "val_loss")],
    ids=["categorical", "mixed"],
)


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

    def assert_replayed_by(self, searcher, seed, **options):
        result = replay(
            self.frame,
            searcher,
            seeds=seed + 1,
            budget=options.pop("budget", len(self.asked)),
            **options,
        )
        self.search = result.searches.iloc[seed]
        trials = result.trials[result.trials["seed"] == seed]
        assert trials[[f"param_{name}" for name in self.grid]].values.tolist() == self.asked
        return trials
