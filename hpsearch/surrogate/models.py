"""Fitting models of a sampled table's scores and seconds, and testing them on held-out rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hpsearch.errors import UserError
from hpsearch.options import Epoch
from hpsearch.space import Floats, Indices
from hpsearch.surrogate.gaussian import DrawnFunction, Features, Quantiles, choose_kernel, expected
from hpsearch.table.table import Table

REFITS = 5
_MOST_ROWS = 2000
_LEAST_R2 = 0.3


class _LogSeconds(NamedTuple):
    standardised: DrawnFunction
    mean: float
    deviation: float


@dataclass(frozen=True, eq=False)
class Models:
    features: Features
    quantiles: Quantiles
    sign: int
    refits: list[DrawnFunction]
    log_seconds: _LogSeconds | None
    rows: int
    """How many of the table's rows they were fitted to."""
    r2: float

    def scores(self, points: Indices, refit: int) -> Floats:
        return self.sign * self.quantiles.merits(self.refits[refit](points, self.features(points)))

    def seconds(self, points: Indices) -> Floats:
        if not self.log_seconds:
            return np.full(len(points), np.nan)
        standardised, mean, deviation = self.log_seconds
        return np.exp(mean + deviation * standardised(points, self.features(points)))


def fit_models(table: Table, epoch: Epoch, rng: np.random.Generator) -> Models:
    """Fit the models, and refuse a table on which they predict held-out rows poorly."""
    # One run of each configuration, or a held-out row's twin would give its score away.
    runs = table.runs(epoch).drop_duplicates("configuration")
    runs = runs.iloc[rng.permutation(len(runs))[:_MOST_ROWS]]
    features = Features(table.space)
    quantiles = Quantiles((runs["score"] * table.sign).to_numpy())
    x = features(table.space.recorded[runs["configuration"]])
    y = quantiles.of_rows

    kernels, r2 = _cross_validate(x, y)
    if not r2 >= _LEAST_R2:  # NaN is refused too.
        raise UserError(
            f"A model of {table.name} predicts held-out rows poorly: its cross-validated R² is "
            f"{r2:.2f}, and an estimate needs {_LEAST_R2}. More rows may help."
        )
    log_seconds = _fit_seconds(table, runs, x, rng) if table.has_times else None
    width = len(table.space.parameters)
    refits = [DrawnFunction.draw(kernel, x, y, rng, width) for kernel in kernels]
    return Models(features, quantiles, table.sign, refits, log_seconds, len(y), r2)


def _cross_validate(x: Floats, y: Floats) -> tuple[list[Any], float]:
    """Return each refit's kernel, chosen without a fifth of the rows, and the R² on those rows."""
    kernels = []
    predicted = np.empty(len(y))
    for refit in range(REFITS):
        known = np.arange(len(y)) % REFITS != refit
        kernels.append(choose_kernel(x[known], y[known]))
        predicted[~known] = expected(kernels[-1], x[known], y[known], x[~known])
    r2 = 1 - np.mean((y - predicted) ** 2) / y.var() if y.any() else 0
    return kernels, r2


def _fit_seconds(
    table: Table, runs: pd.DataFrame, x: Floats, rng: np.random.Generator
) -> _LogSeconds:
    seconds = runs["train_seconds"].to_numpy()
    if not seconds.any():
        raise UserError(f"Every run of {table.name} took no time. Add --time none to count runs.")
    logs = np.log(seconds.clip(min=seconds[seconds > 0].min()))
    y = (logs - logs.mean()) / (logs.std() or 1)
    function = DrawnFunction.draw(choose_kernel(x, y), x, y, rng, len(table.space.parameters))
    return _LogSeconds(function, logs.mean(), logs.std())
