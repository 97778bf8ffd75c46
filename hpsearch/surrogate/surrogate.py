"""What stands in for a sampled table: its models, and a large random draw of runs from them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hpsearch.options import Epoch
from hpsearch.results.metadata import ModelRecord
from hpsearch.space import Floats, Indices
from hpsearch.surrogate.effects import parameter_effects
from hpsearch.surrogate.models import REFITS, Models, fit_models
from hpsearch.surrogate.points import settled, uniform_points
from hpsearch.table.table import Table

_DRAWN = 10_000


@dataclass(frozen=True, eq=False)
class Surrogate:
    models: Models
    record: ModelRecord
    points: Indices
    scores: Floats
    """Of the runs, point by point. Each point has a run for each refit."""
    seconds: Floats

    def frame(self) -> pd.DataFrame:
        configurations = np.arange(len(self.scores)) // REFITS
        return pd.DataFrame(
            {"configuration": configurations, "score": self.scores, "train_seconds": self.seconds}
        )


def fit_surrogate(table: Table, epoch: Epoch) -> Surrogate:
    space = table.space
    rng = np.random.default_rng(0)
    # With one thread, the same rows give the same bits, and so the same searches.
    with threadpool_limits(1):
        models = fit_models(table, epoch, rng)
        points = np.unique(settled(space, uniform_points(space, _DRAWN, rng)), axis=0)
        scores = np.column_stack([models.scores(points, refit) for refit in range(REFITS)])
        seconds = models.seconds(points)
        importance, best_ends = parameter_effects(space, models, rng)
    record = ModelRecord(
        rows=models.rows,
        refits=REFITS,
        r2=models.r2,
        importance=importance,
        best_ends=best_ends,
        tree_refits=sum(refit.kind == "trees" for refit in models.refits),
        cliff_refits=sum(refit.cliff is not None for refit in models.refits),
    )
    return Surrogate(models, record, points, scores.ravel(), seconds.repeat(REFITS))
