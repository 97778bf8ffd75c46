"""Fitting models of a sampled table's scores and seconds, and testing them on held-out rows."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hpsearch.errors import UserError
from hpsearch.options import Epoch
from hpsearch.space import Floats, Indices
from hpsearch.surrogate.cliffs import Cliff, below_cliff
from hpsearch.surrogate.features import Features
from hpsearch.surrogate.gaussian import choose_kernels, expected
from hpsearch.surrogate.quantiles import Quantiles
from hpsearch.surrogate.refits import ModelKind, Refit
from hpsearch.table.table import Table

# A model flatters the searchers of its own kind, so the kinds are mixed.
_KINDS: tuple[ModelKind, ...] = ("process", "process", "trees", "process", "trees")
REFITS = len(_KINDS)
_MOST_ROWS = 2000
_LEAST_R2 = 0.3
_FEWEST_ROWS_ABOVE_A_CLIFF = 10


class _LogSeconds(NamedTuple):
    standardised: Refit
    mean: float
    deviation: float


@dataclass(frozen=True, eq=False)
class Models:
    features: Features
    quantiles: Quantiles
    sign: int
    refits: list[Refit]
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
    merits = (runs["score"] * table.sign).to_numpy()
    quantiles = Quantiles(merits)
    x = features(table.space.recorded[runs["configuration"]])
    y = quantiles.of_rows

    kernels, r2 = _cross_validate(x, y)
    if not r2 >= _LEAST_R2:  # NaN is refused too.
        raise UserError(
            f"A model of {table.name} predicts held-out rows poorly: its cross-validated R² is "
            f"{r2:.2f}, and an estimate needs {_LEAST_R2}. More rows may help."
        )
    log_seconds = _fit_seconds(table, runs, x, rng) if table.has_times else None
    refits = _fit_scores(x, merits, kernels, rng)
    return Models(features, quantiles, table.sign, refits, log_seconds, len(y), r2)


def _fit_scores(
    x: Floats, merits: Floats, kernels: list[Any], rng: np.random.Generator
) -> list[Refit]:
    """Return the refits. Where the rows show a cliff, all but the first keep it."""
    y = Quantiles(merits).of_rows
    below = below_cliff(merits)
    has_cliff = below.any() and (~below).sum() >= _FEWEST_ROWS_ABOVE_A_CLIFF
    sound_x, sound_y = x[~below], Quantiles(merits[~below]).of_rows
    if has_cliff:
        parts = [_known_to(number, len(sound_y)) for number in range(1, REFITS)]
        kernels = [kernels[0], *choose_kernels(sound_x, sound_y, parts)]
    refits = []
    for number, (kind, kernel) in enumerate(zip(_KINDS, kernels, strict=True)):
        # What looks like a cliff may be a steep slope, which the first refit stands for.
        if number == 0 or not has_cliff:
            refits.append(Refit.fit(kind, kernel, x, y, rng))
            continue
        refit = Refit.fit(kind, kernel, sound_x, sound_y, rng)
        refits.append(replace(refit, cliff=Cliff.fit(x, y, below, rng)))
    return refits


def _known_to(refit: int, rows: int) -> Indices:
    """Return the rows that choose a refit's kernel: all but a fifth."""
    return np.flatnonzero(np.arange(rows) % REFITS != refit)


def _cross_validate(x: Floats, y: Floats) -> tuple[list[Any], float]:
    """Return each refit's kernel, chosen without a fifth of the rows, and the R² on those rows."""
    parts = [_known_to(refit, len(y)) for refit in range(REFITS)]
    kernels = choose_kernels(x, y, parts)
    predicted = np.empty(len(y))
    for refit, (kernel, known) in enumerate(zip(kernels, parts, strict=True)):
        predicted[refit::REFITS] = expected(kernel, x[known], y[known], x[refit::REFITS])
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
    (kernel,) = choose_kernels(x, y, [np.arange(len(y))])
    refit = Refit.fit("process", kernel, x, y, rng)
    return _LogSeconds(refit, logs.mean(), logs.std())
