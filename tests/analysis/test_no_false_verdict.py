"""Searchers that are a shuffled grid in all but name must not be called different from one."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import ROOT, grid_frame, replay, scripted, shuffling, words

import hpsearch
from hpsearch.analysis import differences, pooling

SHAPE = {"x": range(8), "y": range(8)}


@pytest.mark.slow
@pytest.mark.parametrize(
    "setting",
    [("ties", "24runs", 4), ("uneven costs", 24, 1), ("limit", 24, 1), ("trade-off", "24runs", 4)],
    ids=str,
)
def test_a_disguised_grid_is_called_different_at_most_one_time_in_twenty(monkeypatch, setting):
    monkeypatch.syspath_prepend(ROOT / "scripts/benchmarks")
    import calibration

    counts = calibration.errors(*setting, searches=900, seed_counts=(5, 30), most=60)
    assert calibration.too_often(counts).empty
    # The tests are not blind either.
    assert counts.query("scope == 'table' and error == 'different'")["made"].sum() > 3


@pytest.mark.parametrize("workers", [1, 4])
def test_under_a_budget_in_trials_uneven_costs_change_no_speedup(workers):
    frame = grid_frame(SHAPE)
    uneven = frame.assign(train_seconds=np.exp(20 * frame["val_accuracy"]))
    even, dear = (
        replay(table, "random", seeds=20, budget=15, workers=count).summary.filter(regex="^speedup")
        for table, count in ((frame.assign(train_seconds=1), 1), (uneven, workers))
    )
    pd.testing.assert_frame_equal(even, dear)


def test_seeds_that_all_meet_a_tie_prove_nothing():
    frame = pd.DataFrame({"x": range(30), "val_acc": [0.5] * 3 + [0.9] * 27})
    result = hpsearch.compare(
        frame, {"lucky": shuffling(list(range(3, 30)))}, seeds=10, budget=15, jobs=1
    )
    row = result.summary.iloc[0]
    assert row.speedup == pytest.approx(1.1, abs=0.03)
    assert row.p_value > 0.2 and row.speedup_low < 1 < row.speedup < row.speedup_high
    assert "no searcher is clearly faster" in result.document.verdict
    # Enough seeds do show that it never meets the three.
    assert replay(frame, shuffling(list(range(3, 30))), seeds=100, budget=15).summary.different[0]


def test_a_few_seeds_that_happen_to_agree_do_not_part_two_searchers():
    same = differences.between(np.full(5, 0.3), np.zeros(5), paired=True)
    assert same.p_value == 1 / 16 and same.gap - same.margin <= 0
    rarely_bad = np.append(np.zeros(90), np.ones(10))
    assert differences.between(np.zeros(10), rarely_bad, paired=False).p_value > 0.2


def seeds_by_table(suite, names):
    return {name: set(suite[name].searches["seed"]) for name in names}


def test_a_table_of_a_suite_has_seeds_of_its_own_wherever_it_stands():
    tables = {"a": grid_frame(SHAPE), "b": grid_frame(SHAPE), "c": grid_frame(SHAPE, seed=1)}
    seeds = seeds_by_table(replay(tables, "random", seeds=4), tables)
    assert len(set.union(*seeds.values())) == 12
    others = {"d": grid_frame(SHAPE, seed=2), "c": tables["c"], "a": tables["a"][::-1]}
    again = seeds_by_table(replay(others, "random", seeds=4), "ac")
    assert again == {name: seeds[name] for name in "ac"}
    later = seeds_by_table(replay(tables, "random", seeds=4, first_seed=4), tables)
    assert later == {name: {seed + 4 for seed in seeds[name]} for name in tables}


def test_the_command_on_a_tables_page_gives_the_seeds_that_it_had_in_its_suite(cli):
    for name in "ab":
        grid_frame(SHAPE).to_csv(f"{name}.csv", index=False)
    suite = replay({"first": "a.csv", "b": "b.csv"}, "random", seeds=3)
    cli("replay", *suite["first"].document.command.split()[2:], "--out=alone")
    assert hpsearch.read_results("alone").trials.equals(suite["first"].trials)
    cli("replay", *suite.document.command.split()[2:], "--out=both")
    assert hpsearch.read_results("both")["a"].trials.equals(suite["first"].trials)


def test_separate_replays_with_the_same_seeds_are_not_counted_as_independent():
    def replayed(first_seeds):
        for number, first_seed in enumerate(first_seeds):
            options = {"seeds": 10, "budget": 12, "first_seed": first_seed}
            replay(grid_frame(SHAPE), "grid-shuffled", **options, out=f"{number}")
        return hpsearch.read_results(*map(str, range(len(first_seeds))))

    copies, apart = replayed([0] * 6), replayed(range(0, 60, 10))
    assert "share their luck" in words(copies) and "share their luck" not in words(apart)
    # Six copies of one table know no more than that table does.
    one, row = copies.per_table.iloc[0], copies.across.iloc[0]
    assert row.speedup_high / row.speedup_low > one.speedup_high / one.speedup_low
    assert not row.different and copies.document.command is None
    width = apart.across["speedup_high"] / apart.across["speedup_low"]
    assert width[0] < one.speedup_high / one.speedup_low


def test_tables_that_agree_are_still_as_uncertain_as_their_seeds():
    rows = pd.DataFrame({"log": 0.1, "log_error": 0.2, "seeds": 5, "first_seed": range(0, 40, 5)})
    assert pooling.over_tables(rows).error == pytest.approx(0.2 / 8**0.5)


def test_a_diverged_run_does_not_flatten_the_regret():
    frame = pd.DataFrame({"x": range(21), "val_loss": [*range(1, 21), 1e9]})
    suite = replay({"a": frame, "b": frame}, scripted(3))
    assert suite.per_table["normalized_regret"].tolist() == pytest.approx([3 / 10.5] * 2)


@pytest.mark.slow
def test_every_page_on_a_leaked_table_says_so(cli):
    flags = "--searchers=random", "--seeds=2", "--budget=5", "--jobs=1", "--out=out"
    printed = cli("compare", "hpobench-mlp/car", "mlp-curves/iris", *flags).out
    assert "leaked" in printed
    for folder in ("out", "out/per-table/hpobench-mlp--car"):
        for name in ("summary.tex", "methods.tex"):
            assert Path(folder, name).read_text().count("leaked") == 1
    assert "leaked" not in Path("out/per-table/mlp-curves--iris", "report.md").read_text()
