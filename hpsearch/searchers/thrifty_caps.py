"""Limits and trade-offs for `thrifty`: which trials are within them, and which points may be."""

import numpy as np
from scipy import special

from hpsearch.aims import Limit
from hpsearch.searchers.protocol import Outcome
from hpsearch.searchers.thrifty_model import MOST_TRIALS, Embedding, GaussianProcess
from hpsearch.space import Floats, Space

# A trade-off is judged under each decile of its outcome. The tenth caps nothing.
_DECILES = np.arange(1, 10) / 10
# The table's deciles are unknown, so they are taken from the predictions at so many points.
_POINTS_FOR_DECILES = 200


class _Forecast:
    """Predicts one outcome, by its logarithm where it can: sizes and times are products."""

    def __init__(self, embedding: Embedding, bounds: list[float]) -> None:
        self._process = GaussianProcess(embedding)
        self._bounds = bounds

    def learn(self, known: Floats, values: Floats) -> None:
        self._in_logs = min([values.min(), *self._bounds]) > 0
        scaled = np.log(values) if self._in_logs else values
        self._centre, self._unit = scaled.mean(), scaled.std() if np.ptp(scaled) else 1
        targets = (scaled - self._centre) / self._unit
        self._process.learn(known[-MOST_TRIALS:], targets[-MOST_TRIALS:], known[:0], len(known))

    def typical(self, inputs: Floats) -> Floats:
        means: Floats = self._centre + self._unit * self._process.predict(inputs)[0]
        return np.exp(means) if self._in_logs else means

    def log_chances(self, inputs: Floats, limits: set[Limit]) -> dict[Limit, Floats]:
        means, deviations = self._process.predict(inputs)
        chances = {}
        for limit in limits:
            bound = np.log(limit.bound) if self._in_logs else limit.bound
            room = ((bound - self._centre) / self._unit - means) / deviations
            chances[limit] = special.log_ndtr(room if limit.upper else -room)
        return chances


class Caps:
    """The sets of limits under each of which the best score is wanted: ten for a trade-off.

    Any other search has one, which may be empty.
    """

    def __init__(self, space: Space, embedding: Embedding, rng: np.random.Generator) -> None:
        self._space = space
        self._forecasts = {
            name: _Forecast(embedding, [each.bound for each in space.limits if each.name == name])
            for name in space.outcomes
        }
        self._learnt: dict[str, _Forecast] = {}
        self._sample = embedding(rng.choice(space.recorded, _POINTS_FOR_DECILES))
        self._caps = [space.limits]

    def learn(self, known: Floats, outcomes: list[Outcome], pending: Floats) -> Floats:
        """Return for each cap how far each known and then each pending point lies past it."""
        values = {}
        for name, forecast in self._forecasts.items():
            told = np.array([outcome.metrics[name] for outcome in outcomes], float)
            believed = np.full(len(pending), np.nan)
            if (finite := np.isfinite(told)).any():
                forecast.learn(known[finite], told[finite])
                self._learnt[name] = forecast
                believed = forecast.typical(pending)
            values[name] = np.append(told, believed)

        limits, trade_off = self._space.limits, self._space.trade_off
        if trade_off and trade_off.name in self._learnt:
            bounds = np.quantile(self._learnt[trade_off.name].typical(self._sample), _DECILES)
            deciles = [Limit(trade_off.name, bound, not trade_off.maximize) for bound in bounds]
            self._caps = [limits, *((*limits, decile) for decile in deciles)]

        overshoots = np.zeros((len(self._caps), len(known) + len(pending)))
        for overshoot, cap in zip(overshoots, self._caps, strict=True):
            for limit in cap:
                excesses = [limit.excess(value) for value in values[limit.name].tolist()]
                overshoot += np.maximum(excesses, 0) / (abs(limit.bound) or 1)
        return np.nan_to_num(overshoots, nan=np.inf, posinf=np.inf)

    def log_chances(self, inputs: Floats) -> Floats:
        """Return for each cap the logarithm of each point's chance to be within it."""
        by_limit: dict[Limit, Floats] = {}
        for name, forecast in self._learnt.items():
            limits = {limit for cap in self._caps for limit in cap if limit.name == name}
            by_limit |= forecast.log_chances(inputs, limits)
        certain = np.zeros(len(inputs))
        return np.array(
            [sum((by_limit.get(limit, certain) for limit in cap), certain) for cap in self._caps]
        )
