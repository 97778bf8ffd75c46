"""Whether a recorded run agrees with new trainings of it, which may be noisy."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal

import numpy as np
lazy from scipy import special

from hpsearch.readers import names
from hpsearch.table.cache import Json

_CHANCE_OF_A_FALSE_REFUSAL = 0.002
# Five runs of an accuracy can tie, but then the record is hardly three examples away.
_LEAST_SPREAD_IN_STEPS = 1 / 3
# A few runs' scores lie far apart, whatever the size of the validation set.
_LARGEST_STEP_AS_SHARE = 0.02
_ROUNDING_AS_SHARE = 1e-6

type Epochs = list[Json]


def compared_metrics(epochs: Epochs) -> list[str]:
    """Return a run's metrics, the likeliest score first, without times and use of resources."""
    metrics = dict.fromkeys(name for epoch in epochs for name in epoch)
    untimed = [name for name in metrics if name not in names.RESERVED and not names.is_time(name)]
    measures = [name for name in untimed if names.is_measure(name)] or untimed
    return sorted(measures, key=lambda name: (not names.is_validation(name), _is_loss(name)))


def _is_loss(metric: str) -> bool:
    return "loss" in names.words(metric)


def values(epochs: Epochs, metric: str) -> list[float]:
    return [math.nan if e[metric] is None else float(e[metric]) for e in epochs if metric in e]


def final(epochs: Epochs, metric: str) -> float:
    return [math.nan, *values(epochs, metric)][-1]


def are_equal(one: Epochs, other: Epochs, metrics: list[str]) -> bool:
    return all(
        np.array_equal(values(one, metric), values(other, metric), equal_nan=True)
        for metric in metrics
    )


def smallest_step(metric: str, runs: Iterable[Epochs], around: float) -> float:
    """Return how little a metric can change: by one example, or for a loss by its last digit."""
    seen = np.unique([value for epochs in runs for value in values(epochs, metric)])
    seen = seen[np.isfinite(seen)]
    if _is_loss(metric):
        step = 10.0 ** min((int(Decimal(str(v)).as_tuple().exponent) for v in seen), default=0)
    else:
        step = np.diff(seen).min(initial=math.inf)
    # An error rate near 0 has the steps of an accuracy near 1.
    scale = max(abs(around), 1 - abs(around) if not _is_loss(metric) else 0)
    return float(np.clip(step, _ROUNDING_AS_SHARE * scale, _LARGEST_STEP_AS_SHARE * scale))


def lies_far(recorded: float, new: Sequence[float], step: float) -> bool:
    """Tell whether a value lies outside Student's interval for one more of the new ones."""
    finite = [value for value in new if math.isfinite(value)]
    if not math.isfinite(recorded) or len(finite) < 2:
        return math.isfinite(recorded) and not finite and len(new) > 1
    count = len(finite)
    spread = max(float(np.std(finite, ddof=1)), _LEAST_SPREAD_IN_STEPS * step)
    quantile = special.stdtrit(count - 1, 1 - _CHANCE_OF_A_FALSE_REFUSAL / 2)
    return bool(abs(recorded - np.mean(finite)) > quantile * spread * math.sqrt(1 + 1 / count))


def disagreement(record: Epochs, new: list[Epochs], others: list[Epochs]) -> str:
    """Return how the record differs from the new runs by more than noise, if it does."""
    metrics = compared_metrics(record)
    # Many noisy numbers would hold an outlier by chance, so then only the score counts.
    is_steady = all(are_equal(new[0], run, metrics) for run in new)
    for metric in metrics if is_steady else metrics[:1]:
        was = values(record, metric)
        step = smallest_step(metric, [*others, *new], was[-1])
        pairs = [(was[-1], [final(run, metric) for run in new])]
        if is_steady:
            pairs += [
                (a, [b] * len(new)) for a, b in zip(was, values(new[0], metric), strict=False)
            ]
        for recorded, now in pairs:
            if lies_far(recorded, now, step):
                shown = ", ".join(dict.fromkeys(f"{value:.6g}" for value in now))
                return f"{metric} was {recorded:.6g}, and is now {shown}"
    return ""
