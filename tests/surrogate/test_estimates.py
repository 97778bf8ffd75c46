"""Estimates on sampled tables."""

import re
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from samples import ROOT, outside_table, replay, words

import hpsearch
from hpsearch import UserError


def loss(lr, width, dropout):
    return 0.1 + (np.log10(lr) + 3) ** 2 / 10 + 0.4 * np.log(512 / width) / 3 + 0 * dropout


def draws(count, seed=0):
    rng = np.random.default_rng(seed)
    lr = 10 ** rng.uniform(-5, -1, count)
    width = np.exp(rng.uniform(2.8, 6.2, count)).round()
    frame = pd.DataFrame({"lr": lr, "width": width, "dropout": rng.uniform(0, 0.6, count)})
    frame["val_loss"] = loss(**frame) + rng.normal(0, 0.003, count)
    return frame.assign(
        val_loss=frame["val_loss"].mask(lr > 0.05),
        test_loss=frame["val_loss"] + 1,
        train_seconds=width,
    )


@pytest.fixture(scope="module")
def result():
    searchers = "optuna-random,optuna-tpe"
    return hpsearch.compare(draws(120), searchers, sampled=True, seeds=40, budget=40, jobs=1)


@pytest.mark.slow
def test_the_estimate_tells_a_guided_search_from_a_random_one(result):
    summary = result.summary.set_index("searcher")
    assert list(summary.index) == ["optuna-random", "optuna-tpe"]
    assert summary["different"].tolist() == [False, True]
    assert summary["speedup"][:1].between(0.7, 1.3).all()
    assert summary["rank"]["optuna-tpe"] == 1 and "settled" not in result._repr_html_()
    assert (summary["rank"] == 1).sum() == 2 - result.pairs["different"].groupby(
        result.pairs["later"]
    ).any().sum()
    assert summary["speedup"]["optuna-tpe"] > 1.3 and summary["estimated"].all()


def test_scores_seconds_and_failures_are_modelled_at_the_points_proposed(result):
    trials = result.trials.query("searcher == 'optuna-random'")
    failed = trials["state"] == "failed"
    assert (
        failed[trials["param_lr"] > 0.06].mean() > 0.7
        and failed[trials["param_lr"] < 0.01].mean() < 0.03
    )
    true = loss(*(trials[f"param_{name}"].astype(float) for name in ("lr", "width", "dropout")))
    assert trials["estimated_score"].corr(true, "spearman") > 0.9
    assert (
        np.median(abs(np.log(trials["cost_seconds"] / trials["param_width"].astype(float)))) < 0.1
    )
    assert not trials["neighbour"].any()


def test_no_predicted_score_is_shown_as_measured_and_the_advice_is_right(result):
    best = draws(120).nsmallest(1, "val_loss").iloc[0]
    assert result.document.verdict.startswith("Estimated from a model of 120 random rows")
    assert f"lr={best.lr:.6g}" in words(result) and f"test loss {best.test_loss:.4f}" in words(
        result
    )
    for frame in (result.summary, result.searches, result.trials):
        assert not {"score", "val_score", "test_score", "found_best"} & set(frame)
    parameters = result.parameters.set_index("parameter")
    assert list(parameters.index) == ["lr", "width", "dropout"]
    assert parameters["importance"]["dropout"] < 0.02
    assert 1e-4 < parameters["low"]["lr"] < 1e-3 < parameters["high"]["lr"] < 1e-2
    assert parameters["end"].to_dict() == {"lr": "", "width": "highest", "dropout": ""}
    assert "Another 120 random trials" in words(result)


@pytest.mark.slow
def test_an_estimate_is_saved_reopened_and_called_one_in_a_suite(result):
    result.write("out")
    pd.testing.assert_frame_equal(hpsearch.read_results("out").summary, result.summary)
    assert "score" not in pd.read_parquet("out/trials.parquet")
    assert "Estimated" in Path("out/summary.tex").read_text()
    grid = pd.DataFrame({"x": range(99), "val_loss": range(99)})
    replay(grid, "grid-shuffled", seeds=4, budget=40, out="grid")
    suite = hpsearch.read_results("out", "grid")
    assert suite.per_table["estimated"].tolist() == [True, True, False]
    assert "estimated" in suite.document.verdict and "estimate" in suite.document.table.caption


@pytest.mark.slow
def test_processes_and_kept_searches_give_the_same_trials():
    options = {"sampled": True, "seeds": 6, "budget": 12}
    here = hpsearch.compare(draws(60), "optuna-tpe", jobs=1, **options).trials
    for _ in range(2):
        there = hpsearch.compare(draws(60), "optuna-tpe", jobs=2, out="out", **options).trials
        pd.testing.assert_frame_equal(here, there)


def test_a_conditional_space():
    frame = draws(100).assign(optimizer=["sgd", "adam"] * 50)
    frame["momentum"] = np.where(frame["optimizer"] == "sgd", np.linspace(0, 1, 100), np.nan)
    params = ["lr", "width", "dropout", "optimizer", "momentum"]
    trials = replay(frame, "optuna-tpe", sampled=True, params=params, budget=30).trials
    assert (trials["param_momentum"].isna() == (trials["param_optimizer"] == "adam")).all()


def guided_log(sampler):
    def objective(trial):
        lr = trial.suggest_float("lr", 1e-5, 0.1, log=True)
        width = trial.suggest_int("width", 16, 512)
        return loss(lr, width, trial.suggest_float("dropout", 0, 0.6))

    study = optuna.create_study(sampler=sampler)
    study.optimize(objective, 100)
    return study.trials_dataframe()


@pytest.mark.parametrize("multivariate", [True, False])
def test_a_guided_searchs_log_is_refused_by_its_tool_or_by_its_rows(multivariate):
    log = guided_log(optuna.samplers.TPESampler(seed=0, multivariate=multivariate))
    with pytest.raises(UserError, match="is from Optuna"):
        replay(log, "random", sampled=True, maximize=False)
    plain = log.filter(like="params_").rename(columns=lambda name: name.removeprefix("params_"))
    plain = plain.assign(val_loss=log["value"]).sample(frac=1, random_state=0)
    with pytest.raises(UserError, match="crowd where the scores are good"):
        replay(plain, "random", sampled=True, params=["dropout", "lr", "width"])
    verdict = replay(plain, "random", params=["dropout", "lr", "width"]).document.verdict
    assert "No verdict" in verdict and "--sampled" not in verdict


@pytest.mark.parametrize(
    "frame, searcher, message",
    [
        (draws(30), "optuna-tpe", "needs at least 50"),
        (
            draws(90).assign(val_loss=np.random.default_rng(1).random(90)),
            "optuna-tpe",
            r"R² is .* More rows",
        ),
        (
            pd.concat(draws(60).assign(epoch=e) for e in (1, 2)),
            "optuna-tpe:pruner=median",
            "uses epochs",
        ),
    ],
)
def test_what_cannot_be_estimated_is_refused(frame, searcher, message):
    with pytest.raises(UserError, match=message):
        replay(frame, searcher, sampled=True)


def test_without_the_flag_a_file_gets_the_way_on_and_a_full_grid_ignores_it():
    assert "add --sampled" in replay(draws(60), "random").document.verdict
    assert "--sampled" not in replay(draws(20), "random").document.verdict
    guided = draws(60).add_prefix("params_").rename(columns={"params_val_loss": "value"})
    assert "--sampled" not in replay(guided, "random", maximize=False).document.verdict
    grid = pd.DataFrame({"x": range(9), "val_loss": range(9)})
    assert "estimated" not in replay(grid, "random", sampled=True).summary


@pytest.mark.slow
def test_the_sampled_example_trains_and_gets_its_estimate(cli):
    cli("train", ROOT / "examples/boosting.toml", "--samples=96", "--device=cpu")
    shown = cli(
        "compare", "caches/boosting", "--searchers=random,optuna-tpe", "--seeds=5", "--budget=15"
    ).out
    assert (
        re.search(r"Estimates come from a model of 96 random rows", shown)
        and "learning_rate" in shown
    )


@pytest.mark.slow
def test_lcbench():
    result = replay(outside_table("lcbench-fashion-mnist.csv"), "random", sampled=True, budget=10)
    assert result.metadata.model.r2 > 0.6 and "89.398" in words(result)
