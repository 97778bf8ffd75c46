"""Known answers on tables that others recorded."""

import json

import pytest
from samples import outside_table

import hpsearch


def test_the_grid_on_the_2020_lstm_table():
    for name in ("imdb-lstm-2020.csv", "imdb-lstm-2020-epochs.csv"):
        result = hpsearch.compare(outside_table(name), ["grid"], seeds=1)
        search = result.searches.iloc[0]
        assert search.filter(like="param_").tolist() == [256, 2, 0.5, True, 256, 0.01]
        assert (search.val_score, search.test_score) == (0.90576, 0.89716)
        assert round(search.train_seconds, 1) == 130_290.6
        assert round(search.train_seconds + search.test_seconds, 1) == 130_357.8
        assert round(result.summary.expected_seconds_to_best[0]) == 99_249
    best_epoch = hpsearch.compare(outside_table(name), ["grid"], seeds=1, epoch="best")
    assert best_epoch.summary.val_score[0] == 0.91008


@pytest.mark.slow
def test_the_baselines_on_the_2020_lstm_table():
    table = outside_table("imdb-lstm-2020.csv")
    shuffled, random = hpsearch.compare(
        table, "grid-shuffled,random", seeds=1500
    ).summary.itertuples()
    assert shuffled.expected_seconds_to_best == pytest.approx(65_792, rel=0.05)
    assert random.expected_seconds_to_best == pytest.approx(89_139, rel=0.1)
    assert (random.distinct, random.train_seconds) == pytest.approx((60.9, 82_612), rel=0.01)
    assert random.seconds_repeats_charged == pytest.approx(130_280, rel=0.01)


NMT = ["bpe_symbols", "num_layers", "num_embed", "feed_forward", "attention_heads", "lr"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, options, horizon, optuna, random",
    [
        (None, {}, 3448.7, (1.43, 1.25, 1.64), (0.90, 0.77, 1.05)),
        ("imdb-lstm-2020.csv", {}, 65_145.3, (1.11, 0.96, 1.29), (1.09, 0.94, 1.25)),
        ("online-lda.csv", {}, 2_044_274, (3.68, 3.43, 3.97), (0.91, 0.79, 1.05)),
        (
            "nmt-sw-en.csv",
            {"score": "dev_bleu", "params": NMT},
            100,
            (4.98, 4.35, 5.72),
            (1.05, 0.89, 1.25),
        ),
    ],
)
def test_known_speedups(name, options, horizon, optuna, random):
    table = outside_table(name) if name else "imdb-lstm-small"
    result = hpsearch.compare(table, "optuna-tpe,random", jobs=1, **options)
    speedups = result.summary[["speedup", "speedup_low", "speedup_high"]].to_numpy()
    assert speedups.ravel() == pytest.approx([*optuna, *random], rel=0.02)
    assert result.summary["horizon"][0] == pytest.approx(horizon, rel=1e-4)
    assert ("no searcher is clearly faster" in result.document.verdict) == (optuna[1] < 1)


@pytest.mark.slow
def test_the_older_tpe_does_not_win_by_spending_less():
    searchers = ["grid-shuffled", "optuna-tpe:multivariate=false"]
    result = hpsearch.compare(outside_table("imdb-lstm-2020.csv"), searchers, seeds=20, jobs=1)
    assert result.summary.wall_seconds[1] < result.summary.wall_seconds[0] / 2
    assert "no searcher is clearly faster" in result.document.verdict


def test_other_tables(cli):
    lda = json.loads(cli("check", outside_table("online-lda.csv"), "--json").out)
    assert (lda["configurations"], lda["score"], lda["direction"]) == (
        288,
        "perplexity",
        "minimize",
    )
    nmt = outside_table("nmt-sw-en.csv")
    params = "bpe_symbols,num_layers,num_embed,feed_forward,attention_heads,lr"
    assert f"--params {params}" in cli("check", nmt, "--score=dev_bleu", code=2).err
    facts = json.loads(cli("check", nmt, "--score=dev_bleu", "--params", params, "--json").out)
    assert (facts["configurations"], facts["holes"], facts["train_seconds"]) == (767, 97, None)
