"""Our own searchers that choose epochs, against schedules worked out by hand."""

import itertools
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import ROOT, grid_frame, replay

from hpsearch import UserError
from hpsearch.searchers.halving import Asha


def rungs(trials):
    return [(len(list(same)), epochs) for epochs, same in itertools.groupby(trials["epochs"])]


def test_halving_with_four_workers():
    # The configurations in the order in which seed 0 draws them: seconds an epoch, and scores.
    seconds = [4, 1, 2, 3, 5, 1, 2, 1, 3]
    first = [0.3, 0.7, 0.1, 0.2, 0.9, 0.4, 0.8, 0.5, 0.6]
    third = {1: 0.85, 4: 0.8, 6: 0.95}
    order = np.random.default_rng(0).permutation(9)
    frame = pd.DataFrame(
        [
            (order[i], epoch, first[i] if epoch < 3 else third.get(i, 0.99), seconds[i])
            for i in range(9)
            for epoch in range(1, 10)
        ],
        columns=["x", "epoch", "val_accuracy", "train_seconds"],
    )
    trials = replay(frame, "halving", workers=4, budget=3).trials[:13].copy()
    trials["drawn"] = order.argsort()[trials["param_x"]]
    assert trials[["drawn", "epochs", "started_seconds", "elapsed_seconds"]].values.tolist() == [
        *([0, 1, 0, 4], [1, 1, 0, 1], [2, 1, 0, 2], [3, 1, 0, 3]),
        *([4, 1, 1, 6], [5, 1, 2, 3], [6, 1, 3, 5], [7, 1, 3, 4], [8, 1, 4, 7]),
        # All wait for the rung's last result. The best three then pay for two more epochs.
        *([4, 3, 7, 17], [6, 3, 7, 11], [1, 3, 7, 9]),
        [6, 9, 17, 29],
    ]
    assert not trials["repeat"].any()


@pytest.mark.parametrize(
    "searcher, epochs, expected",
    [
        ("halving", 27, [(27, 1), (9, 3), (3, 9), (1, 27), (27, 1)]),
        ("halving:eta=2:min_epochs=2", 10, [(4, 2), (2, 5), (1, 10), (4, 2)]),
        (
            "hyperband",
            27,
            [(27, 1), (9, 3), (3, 9), (1, 27), (12, 3), (4, 9), (1, 27), (6, 9), (2 + 4, 27)],
        ),
        ("one-epoch", 27, [(81, 1), (3, 27), (19, 1), (3, 27)]),
        ("one-epoch:tried=5:kept=2", 4, [(5, 1), (2, 4), (5, 1)]),
    ],
)
def test_the_rungs(searcher, epochs, expected):
    frame = grid_frame({"x": range(100)}, epochs=epochs)
    trials = replay(frame, searcher, budget=20).trials
    assert rungs(trials[: sum(count for count, _ in expected)]) == expected


def test_one_epoch_finishes_the_best_three():
    trials = replay(grid_frame({"x": range(30)}, epochs=5), "one-epoch", budget=6).trials
    assert trials["param_x"][15:18].tolist() == trials[:15].nlargest(3, "score")["param_x"].tolist()


def test_the_example_in_the_docs_is_a_round_of_one_epoch():
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/own-searcher.md").read_text(), re.DOTALL
    )
    Path("example.py").write_text(next(block for block in blocks if "class OneEpoch" in block))
    frame = grid_frame({"x": range(48)}, epochs=5)
    example, ours = (
        replay(frame, searcher, workers=4, budget=9).trials.drop(columns="searcher")
        for searcher in ("example.py:OneEpoch", "one-epoch:tried=30")
    )
    pd.testing.assert_frame_equal(example, ours[:33])


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize("searcher", ["halving", "hyperband", "one-epoch"])
def test_given_the_time_each_finishes_every_run_once(searcher, workers):
    frame = grid_frame({"x": range(48)}, epochs=9, failed=3)
    result = replay(frame, searcher, budget="99runs", workers=workers)
    assert result.trials["epochs"].eq(9).sum() == 48
    assert result.searches.cost_seconds[0] == frame["train_seconds"].sum()


@pytest.mark.parametrize(
    "searcher", ["halving:eta=1", "hyperband:min_epochs=5", "one-epoch:kept=0"]
)
def test_a_schedule_that_cannot_be_is_refused(searcher):
    with pytest.raises(UserError, match=r"cannot run on .* must be"):
        replay(grid_frame({"x": range(9)}, epochs=4), searcher)


@pytest.mark.parametrize("workers", [1, 4])
def test_asha_goes_on_with_a_run_exactly_when_its_paper_would(workers):
    events = []

    class Watched(Asha):
        def ask(self):
            events.append((super().ask(), None))
            return events[-1][0]

        def tell(self, request, outcome):
            events.append((request, outcome.loss))
            super().tell(request, outcome)

    frame = grid_frame({"x": range(20), "y": range(20)}, epochs=9, failed=5)
    result = replay(frame, Watched, budget=30, workers=workers)
    told, asked = {1: [], 3: [], 9: []}, set()
    for request, loss in events:
        if loss is not None:
            told[request.epochs].append((loss, request.point))
            continue
        due = [
            (point, 3 * epochs)
            for epochs in (3, 1)
            for _, point in sorted(told[epochs], key=lambda run: run[0])[: len(told[epochs]) // 3]
            if (point, 3 * epochs) not in asked
        ]
        step = request.point, request.epochs
        assert step == due[0] if due else (request.epochs == 1 and step not in asked)
        asked.add(step)
    assert len(told[9]) > 5 and not result.trials["repeat"].any()


def test_asha_finishes_a_small_table_and_pays_for_each_epoch_once():
    frame = grid_frame({"x": range(10)}, epochs=9)
    result = replay(frame, "asha", budget="20runs", workers=3)
    assert (result.trials["state"] == "complete").sum() == 10
    assert result.searches["cost_seconds"][0] == frame["train_seconds"].sum()
