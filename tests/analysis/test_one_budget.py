"""All of the main table belongs to one budget, and may be relative to a chosen searcher."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import grid_frame, replay, scripted, shuffling, words

import hpsearch

LINE = pd.DataFrame({"x": range(40), "val_acc": np.linspace(0.5, 0.9, 40), "train_seconds": 10})
TESTED = LINE.assign(test_acc=LINE["x"] / 100)


def compare(searchers, frame=TESTED, **options):
    return hpsearch.compare(frame, searchers, **{"seeds": 30, "jobs": 1} | options)


def test_the_default_is_equal_time_and_grid_still_goes_through_the_table():
    result = compare("grid,grid-shuffled,random", seeds=5)
    seconds = result.summary.set_index("searcher")["train_seconds"]
    assert seconds.to_dict() == {"grid": 400, "grid-shuffled": 200, "random": 200}


def test_the_target_is_the_rank_that_a_grid_holds_with_a_chance_of_three_in_five():
    # Ten draws of 40 hold one of the best three with a chance of 59%, and of four with 70%.
    assert 1 - math.comb(37, 10) / math.comb(40, 10) == pytest.approx(0.589, abs=0.001)
    row = replay(TESTED, scripted(0, 0, 35, 36, 36, 39), budget=10).summary.iloc[0]
    assert (row.trials_to_match, row.test_at_horizon) == (4, 0.39)
    assert 30 < row.seconds_to_match < 30.1
    assert replay(TESTED, scripted(35), budget=10).summary.trials_to_match[0] == math.inf


@pytest.mark.parametrize("budget", [10, "100s"])
def test_searches_that_miss_the_target_are_charged_up_to_the_horizon(budget):
    def every_other(space, seed):
        return scripted(*([seed, 39] if seed % 2 else range(seed, seed + 20)))(space, seed)

    row = replay(TESTED, every_other, seeds=4, budget=budget).summary.iloc[0]
    assert row.trials_to_match == (2 + 10 + 2 + 10) / 2
    assert row.seconds_to_match == pytest.approx(120, abs=0.1)


def test_the_main_table_stops_at_the_horizon_and_the_totals_come_next():
    result = replay(TESTED, scripted(*range(40)), budget=40)
    row, document = result.summary.iloc[0], result.document
    assert (row.horizon, row.test_at_horizon, row.test_score) == (20, 0.19, 0.39)
    assert document.table.headings == [
        *("Searcher", "Speed-up", "Test accuracy", "Iterations", "Wall time (min)")
    ]
    assert [cell.text for cell in document.table.rows[0][2:4]] == ["0.19", "not reached"]
    assert [cell.text for cell in document.tables[0].rows[0][1:3]] == ["0.39", "40"]


def late_bloomer(space, seed):
    rng = np.random.default_rng(seed)
    return scripted(*rng.permutation(5)[:2].tolist(), 39)(space, seed)


def test_the_speedup_by_budget_is_what_a_smaller_budget_gives():
    curves = compare("random", budget=20).curves.query("figure == 'speedup-by-budget'")
    by_budget = curves.set_index("x")["y"]
    for budget in (5, 20):
        assert by_budget[budget] == pytest.approx(
            compare("random", budget=budget).summary.speedup[0]
        )


def test_the_verdict_says_when_the_order_changes_with_the_budget():
    verdict = compare({"late": late_bloomer}, budget=20).document.verdict
    assert "late is" in verdict and "The order changes with the budget" in verdict
    assert "over the first 2 trials, a shuffled grid is clearly ahead of late" in verdict
    steady = compare({"good": shuffling(list(range(30, 40))), "same": shuffling()}, budget=20)
    assert "order changes" not in words(steady)
    suite = compare({"late": late_bloomer}, dict.fromkeys("abcdef", TESTED), budget=20)
    assert "10% of the horizon, a shuffled grid is clearly ahead of late" in words(suite)


SEARCHERS = {
    "plain": shuffling(),
    "good": shuffling(list(range(20, 40))),
    "better": shuffling(list(range(36, 40))),
    "twin": shuffling(list(range(39, 19, -1))),
}


def test_a_baseline_makes_the_verdict_the_table_and_the_tests_relative():
    absolute = compare(SEARCHERS, out="out").summary.set_index("searcher")
    result = hpsearch.read_results("out", baseline="good")
    rows = result.summary.set_index("searcher")
    assert rows["speedup"].tolist() == pytest.approx(absolute.speedup / absolute.speedup["good"])
    assert rows["different"].to_dict() == {
        "plain": True,
        "good": False,
        "better": True,
        "twin": False,
    }
    assert rows.loc["good", ["speedup_low", "p_value"]].isna().all()
    assert rows.speedup_low["twin"] < 1 < rows.speedup_high["twin"]
    assert rows.speedup_high["plain"] < 1 < rows.speedup_low["better"]
    gain = absolute.test_at_horizon["plain"] - absolute.test_at_horizon["good"]
    assert rows.test_gain["plain"] == pytest.approx(gain)
    verdict = result.document.verdict
    assert "as fast as good." in verdict and "plain is slower than good" in verdict
    assert "shuffled grid" not in verdict and "divided by that of good" in words(result)
    alone = hpsearch.read_results("out", baseline="good", searchers="better").summary
    assert alone["searcher"].tolist() == ["good", "better"]


def test_a_baseline_serves_a_suite():
    suite = compare(SEARCHERS, dict.fromkeys("abcdef", TESTED), baseline="good")
    rows = suite.across.set_index("searcher")
    assert rows["different"].to_dict() == {
        "plain": True,
        "good": False,
        "better": True,
        "twin": False,
    }
    assert rows.loc["good", ["speedup", "wins", "ties", "losses"]].tolist() == [1, 0, 0, 0]
    assert rows["wins"]["better"] == 6 and "as fast as good" in suite.document.verdict


def test_a_baseline_that_cannot_serve_is_named(cli):
    with pytest.raises(hpsearch.UserError, match="Did you mean 'good'"):
        compare(SEARCHERS, baseline="god")
    with pytest.raises(hpsearch.UserError, match="use grid-shuffled"):
        compare("grid,random", baseline="grid")
    result = compare({"fixed": scripted(3, 4), "random": "random"}, baseline="fixed")
    assert "No verdict against fixed" in result.document.verdict
    default, named = (compare("random", baseline=name).summary for name in (None, "grid-shuffled"))
    assert default["speedup"].equals(named["speedup"])


def test_a_first_seed_gives_the_later_seeds_searches_and_reuses_kept_ones(cli):
    grid_frame({"x": range(20)}).to_csv("t.csv", index=False)
    command = "replay", "t.csv", "--searchers=random", "--jobs=1", "--out=out"
    cli(*command, "--seeds=6")
    whole = hpsearch.read_results("out").trials
    assert "2 of 4 searches are kept" in cli(*command, "--seeds=4", "--first-seed=4").err
    result = hpsearch.read_results("out")
    assert result.searches["seed"].tolist() == [4, 5, 6, 7]
    assert result.trials.query("seed < 6").equals(whole.query("seed >= 4").reset_index(drop=True))
    assert "--first-seed=4" in result.document.command


@pytest.mark.slow
def test_the_table_for_a_paper_mentions_no_flag():
    def stuck(space, seed):
        return scripted(*[seed] * 400)(space, seed)

    def fragile(space, seed):
        return shuffling()(space, seed) if seed else 1 / 0

    searchers = {"stuck": stuck, "fragile": fragile, "short": shuffling(3), "grid": "grid"}
    result = compare(searchers, seeds=4, out="out", report=True)
    assert len(result.document.table.footnotes) == 4
    shown = " ".join([result.document.table.caption, *result.document.table.footnotes])
    assert "--" not in shown and "repeats charged" not in Path("out/summary.tex").read_text()
