"""A tuning makes the trials of its seed's replay on the finished table."""

import contextlib
import importlib.util
from pathlib import Path

import pytest
from toy_tuning import assert_as_replayed, logged, tune, write_toy

import hpsearch
from hpsearch.searchers.registry import REGISTRY
from hpsearch.table import cache


@pytest.fixture(autouse=True)
def study(in_empty_folder):
    write_toy()


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    write_toy(folder)
    with contextlib.chdir(folder):
        return hpsearch.train("study.toml", out="cache", device="cpu")


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    "searcher",
    [
        "random",
        "optuna-tpe:n_startup_trials=4",
        "hyperopt-tpe:n_startup_jobs=4",
        slow("hyperopt-atpe"),
        slow("skopt-gp-eips:n_points=200"),
        slow("optuna-cmaes"),
        slow("smac:retrain_after=4"),
        slow("nevergrad"),
        slow("flaml-cfo"),
        slow("rustuna-tpe:n_startup_trials=4"),
        slow("ax:initialization_budget=12"),
    ],
)
def test_each_library_makes_its_replays_trials(table, searcher):
    entry = REGISTRY[searcher.partition(":")[0]]
    needed = entry.libraries[-1:] if entry.extra else []
    if not all(importlib.util.find_spec(lib.module or lib.name) for lib in needed):
        pytest.skip(f"needs the extra {entry.extra}")
    tuned = tune(searcher, seed=3)
    assert_as_replayed(tuned, table, searcher, seed=3)
    assert tuned.trained == tuned.trials["configuration"].nunique()


@pytest.mark.parametrize(
    "searcher, options",
    [
        ("optuna-tpe:pruner=median", {}),
        ("optuna-random:pruner=halving", {"budget": "70s", "epoch": "best"}),
        slow("optuna-tpe:pruner=hyperband", {"encoding": "categorical"}),
        slow("grid-shuffled", {"budget": "1min"}),
    ],
)
def test_pruners_and_time_budgets_do_as_in_the_replay(table, searcher, options):
    tuned = tune(searcher, **options)
    assert_as_replayed(tuned, table, searcher, **options)
    assert ("pruned" in set(tuned.trials["state"])) == ("pruner" in searcher)


@pytest.mark.parametrize(
    "searcher, options",
    [
        ("hyperopt-tpe:n_startup_jobs=4", {"limits": ["n_params<=40"]}),
        slow("optuna-tpe:n_startup_trials=4", {"limits": ["train_seconds<=4.5"], "epoch": "best"}),
    ],
)
def test_under_a_limit_the_pick_and_the_best_so_far_are_within_it(table, searcher, options, capsys):
    tuned = tune(searcher, **options)
    assert tuned.score < tuned.trials["score"].max()
    assert f"{tuned.score:.6g}" in capsys.readouterr().err.splitlines()[-1]
    assert_as_replayed(tuned, table, searcher, **options)


def test_a_trade_off_gives_the_front_of_the_runs_made(table):
    searcher = "optuna-tpe:n_startup_trials=4"
    tuned = tune(searcher, trade_off="n_params")
    assert_as_replayed(tuned, table, searcher, trade_off="n_params")
    best = tuned.trials.groupby("outcome_n_params")["score"].max()
    front = best[best == best.cummax()]
    assert tuned.front["n_params"].tolist() == front.index.tolist()
    assert tuned.front["val_accuracy"].tolist() == front.tolist()
    assert (tuned.front["test_accuracy"] == 0.5 + tuned.front["x"] / 100).all()
    assert len(front) > 1 and "Pareto front" in str(tuned)


@pytest.mark.parametrize("unscored", [slow(2), 4])
def test_a_stopped_run_really_stops_and_train_later_trains_it_whole(unscored):
    searcher, settings = (
        "optuna-tpe:pruner=median:pruner.n_startup_trials=2",
        {"unscored": unscored},
    )
    tuned = tune(searcher, settings=settings)
    furthest = tuned.trials.groupby("configuration")["epochs"].max()
    assert furthest.min() == 1
    # The worker's first run is timed again, and a repeat may have taken a stopped run further.
    stopped = tuned.trials.loc[tuned.trials["state"] == "pruned"].query("epochs == 1").iloc[-1]
    if furthest[stopped["configuration"]] == 1 and stopped["param_kind"] != "ccc":
        assert f"{stopped['param_x']} {stopped['param_kind']} 2" not in logged()
    assert len(logged()) < 4 * len(furthest)
    runs = cache.read_runs(Path("cache"))[0]
    assert len(runs) == tuned.trained < len(furthest)

    table = hpsearch.train("study.toml", out="cache", device="cpu", settings=settings)
    assert (table.epochs.groupby("run").size() == 4).all() and not table.missing_runs
    assert_as_replayed(tuned, table, searcher)


def test_measured_seconds_reach_the_searcher_as_the_table_has_them():
    heard = []

    class Listener:
        def __init__(self, space, seed):
            self.points = iter(space.points)

        def ask(self):
            return next(self.points)

        def tell(self, point, outcome):
            heard.append(outcome)

    def fit(params, seed):
        for epoch in range(9):
            yield {"val_loss": params["x"] + 1 / (epoch + 1)}

    grid = {"x": [1, 2, 3, 4]}
    hpsearch.tune(fit, grid, searcher=Listener, budget=3, out="cache", device="cpu")
    table = hpsearch.train(fit, grid, out="cache", device="cpu")
    hpsearch.compare(table, [Listener], budget=3, seeds=1, jobs=1)
    assert len(heard) == 6 and heard[:3] == heard[3:]
