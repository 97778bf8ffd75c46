"""Our own searcher: it proposes the untried point with the most expected gain for its seconds."""

import math

import numpy as np
from scipy import special

from hpsearch.searchers.protocol import Outcome, Proposal
from hpsearch.searchers.thrifty_candidates import Candidates
from hpsearch.searchers.thrifty_caps import Caps
from hpsearch.searchers.thrifty_model import MOST_TRIALS, Embedding, GaussianProcess, places
from hpsearch.space import Floats, Indices, Point, Space

# Candidates are sought around so many of the best trials under each cap.
_CENTRES = 3
# This share of the trials gets half the targets' range. Smooth scores like more, rugged ones less.
_GOOD_SHARE = 0.35
# Every run is charged this share of the time spent so far on top of its own. So thrift fades as
# the search goes on, and runs that are nearly free cannot hold it for ever.
_SURCHARGE = 0.003
# Just enough to fit the seconds with fewer trials than coordinates.
_RIDGE = 0.1
# A Gaussian process is least sure at the edges, but people centre their ranges on good values.
# After n trials, each parameter at an end of its range costs this / n in the gain's logarithm.
_EDGE_PENALTY = 2.0
# Further below the best, in deviations, the expected gain would underflow.
_HOPELESS = -30
# Merits that are equal but for their last bits must tie, since the order of candidates is random.
_DIGITS = 8


class Thrifty:
    reads_limits = True
    reads_trade_off = True
    startup_trials = 3

    def __init__(self, space: Space, seed: int, per_second: bool = True) -> None:
        rng = np.random.default_rng(seed)
        self._space = space
        self._per_second = per_second
        self._candidates = Candidates(space, rng)
        self._embed = Embedding(space)
        self._caps = Caps(space, self._embed, rng)
        self._process = GaussianProcess(self._embed)
        self._pending: list[Point] = []
        self._told = space.recorded[:0]
        self._outcomes: list[Outcome] = []

    def ask(self) -> Point | None:
        if len(self._told) < self.startup_trials:
            candidates = self._candidates.around(self._told[:0])
        else:
            candidates = self._best_first()
        if not len(candidates):
            return None
        self._candidates.take(candidates[0])
        point = tuple(candidates[0].tolist())
        self._pending.append(point)
        return point

    def tell(self, point: Proposal, outcome: Outcome) -> None:
        self._pending.remove(tuple(point))
        self._told = np.vstack([self._told, point])
        self._outcomes.append(outcome)

    def _best_first(self) -> Indices:
        """Return some untried points, in the order of their merit."""
        known = self._embed(self._told)
        in_flight = np.array(self._pending[-MOST_TRIALS:], np.int64)
        pending = self._embed(in_flight.reshape(-1, self._told.shape[1]))
        losses = np.array([math.inf if o.state == "failed" else o.loss for o in self._outcomes])
        overshoots = self._caps.learn(known, self._outcomes, pending)
        standings = _standings(losses, overshoots[:, : len(known)])
        candidates = self._candidates.around(self._told[standings < _CENTRES])
        if not len(candidates):
            return candidates

        kept = _best_and_latest(standings)
        targets = _targets(losses[kept])
        self._process.learn(known[kept], targets, pending, len(known))
        # The bar is a predicted loss, since the best one seen is partly luck.
        fitted, _ = self._process.predict(np.vstack([known[kept], pending]))
        within = np.hstack([overshoots[:, kept], overshoots[:, len(known) :]]) == 0
        bars = np.where(within, fitted, fitted.max()).min(axis=1, keepdims=True)

        inputs = self._embed(candidates)
        gains = _log_gains(bars, *self._process.predict(inputs)) + self._caps.log_chances(inputs)
        merits = np.logaddexp.reduce(gains) - _EDGE_PENALTY * self._edges(candidates) / len(known)
        if self._per_second:
            merits -= self._log_prices(known, inputs)
        return candidates[np.argsort(-merits.round(_DIGITS), kind="stable")]

    def _edges(self, points: Indices) -> Floats:
        """Return how far out each point lies: 1 for each parameter at an end of its range."""
        edges = np.zeros(len(points))
        for parameter, indices in zip(self._space.parameters, points.T, strict=True):
            if parameter.ordered and len(parameter.values) > 2:
                edges += (2 * places(len(parameter.values))[indices]) ** 2
        return edges

    def _log_prices(self, known: Floats, inputs: Floats) -> Floats:
        """Return the logarithm of the predicted seconds and the surcharge; without times, 0."""
        seconds = np.array([outcome.seconds for outcome in self._outcomes])
        # A run that broke off does not show what a whole one costs.
        timed = (seconds > 0) & [outcome.state != "failed" for outcome in self._outcomes]
        if not timed.any():
            return np.zeros(len(inputs))
        logs, centre = np.log(seconds[timed]), known[timed].mean(axis=0)
        centred = known[timed] - centre
        normal = centred.T @ centred + _RIDGE * np.eye(len(centre))
        slopes = np.linalg.solve(normal, centred.T @ (logs - logs.mean()))
        predicted = logs.mean() + (inputs - centre) @ slopes
        prices: Floats = np.logaddexp(predicted, np.log(_SURCHARGE * seconds[timed].sum()))
        return prices


def _standings(losses: Floats, overshoots: Floats) -> Indices:
    """Return each trial's best place under any cap, from 0. Those past a cap go by how far."""
    by_cap = [np.lexsort((losses, overshoot)).argsort() for overshoot in overshoots]
    standings: Indices = np.min(by_cap, axis=0)
    return standings


def _best_and_latest(standings: Indices) -> Indices:
    order, half = standings.argsort(kind="stable"), MOST_TRIALS // 2
    return np.append(order[:half], np.sort(order[half:])[-half:])


def _targets(losses: Floats) -> Floats:
    """Return what is modelled in place of the losses, with mean 0 and variance 1.

    It keeps their shape near the best and then levels off, so that a diverged run is merely bad.
    """
    if losses.min() == losses.max():
        return np.zeros(len(losses))
    gaps = losses - losses.min()
    finite = gaps[(gaps > 0) & (gaps < math.inf)]
    halfway = np.quantile(finite, _GOOD_SHARE) if len(finite) else 1
    levelled = -halfway / (gaps + halfway)
    targets: Floats = (levelled - levelled.mean()) / levelled.std()
    return targets


def _log_gains(bars: Floats, means: Floats, deviations: Floats) -> Floats:
    """Return the logarithm of each point's expected improvement on each bar."""
    leads = ((bars - means) / deviations).clip(min=_HOPELESS)
    densities = np.exp(-(leads**2) / 2) / math.sqrt(2 * math.pi)
    gains: Floats = np.log(deviations * (leads * special.ndtr(leads) + densities))
    return gains
