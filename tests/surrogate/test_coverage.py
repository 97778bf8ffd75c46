"""The mixed models, and their intervals against the truth on functions that are known."""

import importlib

import numpy as np
import pytest
from samples import ROOT, shuffling, words
from sklearn.ensemble import ExtraTreesRegressor

import hpsearch
from hpsearch.surrogate.cliffs import below_cliff
from hpsearch.surrogate.trees import Trees


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts/benchmarks")
    return importlib.import_module("estimates")


def known(benchmark, name):
    return next(function for function in benchmark.TUNING if function.loss.__name__ == name)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cliff", "bowl_with_well", "branin"])
def test_the_intervals_hold_the_speedups_on_the_function_itself(benchmark, name):
    function = known(benchmark, name)
    searchers = {"gp-lcb": benchmark.GpLcb, "local": benchmark.Local}
    truth = benchmark.on_function(function, searchers, seeds=20)
    rows = benchmark.estimated(benchmark.drawn(function, 100, 0), searchers, truth, seeds=20)
    verdict = benchmark.judged(rows)
    assert verdict["held"] == 2 and verdict["wrong sign"] == 0 and verdict["width"] < 4.5


def test_a_cliff_stays_sharp_and_the_methods_say_how(benchmark):
    rows = benchmark.drawn(known(benchmark, "cliff"), 100, 0)
    result = benchmark.compare(rows, "optuna-random", seeds=20, sampled=True, jobs=1)
    trials = result.trials[result.trials["seed"] % 5 > 0]
    place, losses = trials["param_x0"].astype(float), trials["estimated_score"]
    assert (losses[place > 0.73] == 3).all() and (losses[place < 0.67] < 2).all()
    # A process alone slopes down to the edge, where the best points really are.
    assert losses[place.between(0.6, 0.67)].median() < losses[place.between(0.3, 0.5)].median()
    assert "2 times as gradient-boosted trees. In 4 of these refits" in words(result)


def test_the_margin_has_a_floor_except_for_a_searcher_known_to_draw_uniformly(benchmark):
    rows = benchmark.drawn(known(benchmark, "noisy_bowl"), 100, 0)
    searchers = {"optuna-random": "optuna-random", "unknown": shuffling()}
    result = benchmark.compare(rows, searchers, seeds=60, sampled=True, jobs=1)
    summary = result.summary.set_index("searcher")
    widths = summary["speedup_high"] / summary["speedup"]
    assert widths["optuna-random"] < 1.45 and widths["unknown"] > 1.7
    assert not summary["different"].any() and not result.pairs["different"].any()


@pytest.mark.parametrize(
    "merits, below",
    [
        (np.linspace(0, 1, 60), 0),
        (np.r_[np.nan, np.linspace(0, 1, 60)], 1),
        (np.r_[np.nan, np.linspace(0.09, 0.11, 20), np.linspace(0.8, 0.9, 40)], 21),
        (np.r_[np.linspace(0, 0.1, 55), np.ones(5)], 0),
        (np.ones(60), 0),
        (np.r_[np.nan, 1], 1),
    ],
)
def test_a_cliff_lies_above_failures_and_a_gap_but_not_around_a_well(merits, below):
    assert below_cliff(merits).tolist() == (np.arange(len(merits)) < below).tolist()


def test_trees_answer_as_scikit_learns_do():
    x, points = np.random.default_rng(0).random((2, 50, 3))
    forest = ExtraTreesRegressor(5, random_state=0).fit(x, x.sum(axis=1))
    expected = np.column_stack([tree.predict(points) for tree in forest])
    np.testing.assert_array_equal(Trees(forest.estimators_)(points), expected)


def test_an_estimate_of_format_2_is_described_as_a_gaussian_process():
    said = words(hpsearch.read_results(ROOT / "tests/formats/2/estimate"))
    assert "5 times, each as a posterior draw from a Gaussian process" in said
    assert "trees" not in said
