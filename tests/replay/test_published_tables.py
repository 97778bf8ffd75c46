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
        table, "grid-shuffled,random", seeds=1500, budget=96
    ).summary.itertuples()
    assert shuffled.expected_seconds_to_best == pytest.approx(65_792, rel=0.05)
    assert random.expected_seconds_to_best == pytest.approx(89_139, rel=0.1)
    assert (random.distinct, random.train_seconds) == pytest.approx((60.9, 82_612), rel=0.01)
    assert random.seconds_repeats_charged == pytest.approx(130_280, rel=0.01)


NMT = ["bpe_symbols", "num_layers", "num_embed", "feed_forward", "attention_heads", "lr"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, options, horizon, low, high",
    [
        (None, {"encoding": "categorical"}, 3448.7, 1.25, 1.64),
        ("imdb-lstm-2020.csv", {"encoding": "categorical"}, 65_145.3, 0.96, 1.29),
        ("online-lda.csv", {}, 2_044_274, 3.43, 3.97),
        ("nmt-sw-en.csv", {"score": "dev_bleu", "params": NMT}, 100, 4.35, 5.72),
    ],
)
def test_known_speedups(name, options, horizon, low, high):
    table = outside_table(name) if name else "imdb-lstm-small"
    result = hpsearch.compare(table, "optuna-tpe,random", **options)
    optuna, random = result.summary.itertuples()
    assert low < optuna.speedup < high and optuna.different == (low > 1)
    assert random.speedup_low < 1 < random.speedup_high
    assert optuna.horizon == pytest.approx(horizon, rel=1e-4)


@pytest.mark.slow
def test_optunas_lead_is_found_under_the_defaults():
    result = hpsearch.compare("imdb-lstm-small", "grid-shuffled,random,optuna-tpe")
    assert result.summary["different"].tolist() == [False, False, True]
    # It would also pass Holm's correction over all the default searchers.
    assert result.summary.p_value[2] < 0.05 / 5 and result.summary.speedup[2] > 1


@pytest.mark.slow
def test_the_older_tpe_does_not_win_by_spending_less():
    searchers = ["grid-shuffled", "optuna-tpe:multivariate=false"]
    published = {"budget": 96, "encoding": "categorical"}
    table = outside_table("imdb-lstm-2020.csv")
    result = hpsearch.compare(table, searchers, seeds=20, jobs=1, **published)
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
