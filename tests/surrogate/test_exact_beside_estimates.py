"""On random draws, a searcher that draws only recorded rows needs no model."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import scripted, without_measured_time, words

import hpsearch

EXACT = ["random", "asha", "halving"]
OPTIONS = {"seeds": 10, "budget": 12, "jobs": 1}


def sweep(seed=0, rows=80, noise=0.0):
    """Random draws whose first epoch already tells the good runs."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"lr": rng.random(rows), "dropout": rng.random(rows)})
    frame["val_loss"] = frame.eval("(lr - 0.3) ** 2 + dropout") + noise * rng.random(rows)
    frame = frame.merge(pd.DataFrame({"epoch": range(1, 10)}), how="cross")
    frame["val_loss"] += 1 / frame["epoch"]
    return frame.assign(test_loss=frame["val_loss"] + 0.5, train_seconds=1 + frame["lr"])


@pytest.fixture(scope="module")
def mixed():
    searchers = [*EXACT[:2], "optuna-tpe", EXACT[2]]
    return hpsearch.compare(sweep(), searchers, sampled=True, **OPTIONS)


def test_their_numbers_are_those_of_the_same_runs_as_a_full_grid(mixed):
    frame = sweep()
    grid = frame.assign(x=frame["lr"].rank(method="dense")).drop(columns=["lr", "dropout"])
    expected = hpsearch.compare(grid, EXACT, params=["x"], **OPTIONS).summary.set_index("searcher")
    columns = ["speedup", "speedup_low", "p_value", "test_at_horizon", "trials_to_match"]
    alone = hpsearch.compare(frame, EXACT, sampled=True, **OPTIONS)
    for result in (mixed, alone):
        rows = result.summary.set_index("searcher").loc[EXACT]
        pd.testing.assert_frame_equal(rows[columns], expected[columns])
    assert "asha (exact) is" in alone.document.verdict and "stimate" not in alone.document.verdict
    pd.testing.assert_frame_equal(alone.parameters, mixed.parameters)


def test_an_estimate_is_the_same_beside_them_and_shows_no_score(mixed):
    alone = hpsearch.compare(sweep(), ["optuna-tpe"], sampled=True, **OPTIONS).summary.iloc[0]
    rows = mixed.summary.set_index("searcher")
    assert rows["estimated"].to_dict() == {
        "random": False,
        "asha": False,
        "optuna-tpe": True,
        "halving": False,
    }
    columns = ["speedup", "speedup_low", "p_value"]
    assert rows.loc["optuna-tpe", columns].tolist() == alone[columns].tolist()
    assert rows.loc["optuna-tpe"].filter(regex="score|_at_horizon|gain").isna().all()
    modelled = mixed.trials["searcher"] == "optuna-tpe"
    assert mixed.trials["score"].isna().equals(modelled)
    assert mixed.trials["estimated_score"].notna().equals(modelled)


def test_each_row_says_which_it_is_and_all_tests_are_one_family(mixed):
    labels = {row[0].text for row in mixed.document.table.rows}
    assert labels == {"optuna-tpe (estimated)", *(f"{name} (exact)" for name in EXACT)}
    assert "replayed on those with no model" in words(mixed)
    rows, pairs = mixed.summary, mixed.pairs
    assert rows["p_holm"].min() == pytest.approx(4 * rows["p_value"].min())
    assert len(pairs) == 6 and (pairs["ratio"] >= 1).all()
    assert pairs["p_holm"].min() == pytest.approx(6 * pairs["p_value"].min())


@pytest.mark.parametrize("baseline", ["asha", "optuna-tpe"])
def test_saved_results_open_whole_in_part_and_against_either_kind(mixed, baseline):
    mixed.write("out", report=False)
    pd.testing.assert_frame_equal(hpsearch.read_results("out").summary, mixed.summary)
    speedups = mixed.summary.set_index("searcher")["speedup"]
    against = hpsearch.read_results("out", baseline=baseline)
    assert against.summary["speedup"].tolist() == pytest.approx(list(speedups / speedups[baseline]))
    assert baseline in against.document.verdict

    part = hpsearch.read_results("out", searchers=EXACT).summary
    alone = hpsearch.compare(sweep(), EXACT, sampled=True, **OPTIONS).summary
    pd.testing.assert_frame_equal(without_measured_time(part), without_measured_time(alone))


def test_they_need_neither_many_rows_nor_a_good_fit_and_take_a_limit():
    result = hpsearch.compare(
        sweep(rows=30, noise=100), EXACT, sampled=True, limits=["train_seconds<=15"], **OPTIONS
    )
    assert result.summary["speedup"].notna().all()


def test_without_the_flag_nothing_says_that_the_rows_are_random():
    assert hpsearch.compare(sweep(), EXACT, **OPTIONS).document.verdict.startswith("No verdict")


def test_they_are_still_judged_where_every_modelled_search_crashed():
    result = hpsearch.compare(
        sweep(), {"bad": scripted(0), "asha": "asha"}, sampled=True, **OPTIONS
    )
    assert len(result.errors) == 10 and "asha (exact) is" in result.document.verdict


@pytest.mark.slow
def test_a_suite_goes_on_where_a_table_cannot_be_modelled():
    tables = {"smooth": sweep(), "noisy": sweep(1, noise=100)}
    suite = hpsearch.compare(
        tables, ["asha", "optuna-tpe"], sampled=True, out="out", report=True, **OPTIONS
    )
    rows = suite.per_table[["table", "searcher", "estimated"]].values.tolist()
    assert rows == [
        ["smooth", "asha", False],
        ["smooth", "optuna-tpe", True],
        ["noisy", "asha", False],
    ]
    page = Path("out/report.html").read_text()
    assert "Estimated from a model on 1 table." in page and "Cannot run on noisy" in page
