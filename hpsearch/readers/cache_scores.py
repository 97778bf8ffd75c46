"""Judging a cache's runs as they are read: which diverged, and which merely did not validate."""

import numpy as np
import pandas as pd

from hpsearch.readers import names

_SPLITS = {"train", "training", "test"}


def to_outcomes(epochs: list[dict[str, object]]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each epoch's finite numbers, and which were lost to NaN or infinity.

    A model that has diverged still has an accuracy, that of always giving the first class. So a
    NaN in the main loss blanks its epoch, or on the test set its test. One in aux_loss does not.
    """
    marked = (
        {name: np.inf if value is None else value for name, value in epoch.items()}
        if None in epoch.values()
        else epoch
        for epoch in epochs
    )
    frame = pd.DataFrame(marked).astype(float)
    lost = frame.isin([np.inf, -np.inf])
    metrics = [name for name in frame.columns if name not in names.RESERVED]
    for loss in metrics:
        if set(names.metric_of(loss)) - _SPLITS != {"loss"} or not lost[loss].any():
            continue
        blanked = metrics
        if names.is_test(loss):
            blanked = [name for name in metrics if names.is_test(name)]
        elif names.is_validation(loss):
            blanked = [name for name in metrics if not (_is_training(name) or names.is_test(name))]
        is_nan = np.array([epoch.get(loss, 0) is None for epoch in epochs])
        lost.loc[is_nan, blanked] = True
    return frame.mask(lost), lost


def _is_training(name: str) -> bool:
    return bool({"train", "training"} & set(names.words(name))) or name == "loss"


def score_last_epochs(
    frame: pd.DataFrame, lost: pd.DataFrame, score: str
) -> tuple[pd.DataFrame, int]:
    """Give each run that did not validate in its last epoch its latest score, and count those."""
    if score not in lost.columns:
        return frame, 0
    scores = frame[score].to_numpy(dtype=float, copy=True)
    carried = 0
    starts = np.flatnonzero(np.diff(frame["epoch"], prepend=np.inf) <= 0)
    ends = np.append(starts[1:], len(frame))
    lost = lost.loc[frame.index]
    losses = [
        n for n in lost.columns if _is_training(n) and set(names.words(n)) - _SPLITS == {"loss"}
    ]
    diverged = lost[losses].any(axis=1).to_numpy()
    not_finite = lost[score].to_numpy()
    unscored = np.isnan(scores[ends - 1])
    for start, end in zip(starts[unscored], ends[unscored], strict=True):
        scored = start + np.flatnonzero(~np.isnan(scores[start:end]))
        if not len(scored):
            continue
        after = slice(scored[-1] + 1, end)
        # NaN is a mere placeholder where the run gave it between its validations too.
        gap = np.diff(scored, prepend=start - 1).max()
        placeholder = not_finite[start : scored[-1]].any() and end - 1 - scored[-1] < gap
        if not diverged[after].any() and (placeholder or not not_finite[after].any()):
            scores[end - 1] = scores[scored[-1]]
            carried += 1
    return frame.assign(**{score: scores}), carried
