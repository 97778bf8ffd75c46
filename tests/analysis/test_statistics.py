"""The report's statistics, against independent calculations."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import CATEGORICAL, grid_frame, replay, scripted, words
from scipy import stats

import hpsearch
from hpsearch.analysis import statistics
from hpsearch.analysis.differences import between, from_zero
from hpsearch.analysis.statistics import Estimate
from hpsearch.report.text import wording


def test_a_mean_has_students_interval():
    values = [3, 1, 4, 1, 5, 9, 2, 6]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert statistics.mean(values) == pytest.approx((3.875, *expected))
    assert statistics.mean([0.1] * 30) == (0.1, 0.1, 0.1)
    assert math.isnan(statistics.mean([5]).low)


@pytest.mark.parametrize("successes", [0, 7, 30])
def test_a_share_has_wilsons_interval(successes):
    p, n, z = successes / 30, 30, 1.959964
    centre, half = p + z**2 / (2 * n), z * math.sqrt(p * (1 - p) / n + z**2 / (4 * n**2))
    expected = p, (centre - half) / (1 + z**2 / n), (centre + half) / (1 + z**2 / n)
    assert statistics.share(np.arange(30) < successes) == pytest.approx(expected, abs=1e-6)


def test_cost_per_success_counts_failures_and_agrees_with_scipys_bootstrap():
    rng = np.random.default_rng(1)
    costs, successes = rng.exponential(10, 80), rng.random(80) < 0.6
    reference = stats.bootstrap(
        (costs, successes),
        lambda c, f, axis: c.sum(axis) / f.sum(axis),
        paired=True,
        method="percentile",
        rng=rng,
    )
    estimate = statistics.cost_per_success(costs, successes)
    assert estimate.value == costs.sum() / successes.sum()
    assert estimate[1:] == pytest.approx(tuple(reference.confidence_interval), rel=0.03)
    assert statistics.cost_per_success(costs, np.arange(80) == 0).high == math.inf
    assert statistics.cost_per_success(costs, np.zeros(80, bool)).value == math.inf


def test_holm():
    assert statistics.holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_differences_are_scipys_t_tests():
    a, b = np.random.default_rng(0).normal(size=(2, 12))
    assert from_zero(a - 0.3).p_value == pytest.approx(stats.ttest_1samp(a, 0.3).pvalue)
    paired = between(a, b, paired=True)
    assert paired.p_value == pytest.approx(stats.ttest_rel(a, b).pvalue)
    assert paired.gap + paired.margin == pytest.approx(
        stats.ttest_rel(a, b).confidence_interval().high
    )
    # The smaller sample scatters more, so only the degrees of freedom are not Welch's own.
    welch = stats.ttest_ind(a, 3 * b[:5], equal_var=False)
    expected = 2 * stats.t.sf(abs(welch.statistic), 4)
    assert between(a, 3 * b[:5], paired=False).p_value == pytest.approx(expected)
    assert (between(a, a, True).p_value, between(a, a + 1, True).p_value) == (1, 2**-11)


def test_the_seeds_to_settle_show_a_difference_four_times_in_five():
    seeds = int(statistics.seeds_to_settle(0.25, tests=1))
    samples = np.random.default_rng(0).normal(0.25, 1, (2000, seeds))
    assert (stats.ttest_1samp(samples, 0, axis=1).pvalue < 0.05).mean() == pytest.approx(
        0.8, abs=0.03
    )


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=5))
def test_the_exact_baseline_equals_enumeration(values):
    for replace in (True, False):
        draws = [
            itertools.product(values, repeat=k)
            if replace
            else itertools.permutations(values, min(k, len(values)))
            for k in range(1, 6)
        ]
        expected = [np.mean([max(draw) for draw in possible]) for possible in draws]
        assert statistics.expected_maximum(np.array(values, float), 5, replace) == pytest.approx(
            expected
        )


def test_the_baseline_of_a_minimised_table_with_a_failure_and_training_seeds():
    frame = pd.DataFrame({"x": [0, 0, 1, 1], "seed": [0, 1, 0, 1], "val_loss": [1, 3, None, 5]})
    baseline = replay(frame, "random", seeds=4, budget=2).baseline
    # The two training seeds give the losses (1, 5) and (3, 5).
    assert baseline["with_replacement"].tolist() == pytest.approx([3.5, (2 + 3.5) / 2])
    assert baseline["without_replacement"].tolist() == pytest.approx([3.5, 2])


def test_the_summary_equals_a_calculation_from_the_trials():
    frame = grid_frame({"a": range(7), "b": range(6)}, failed=4)
    result = hpsearch.compare(frame, ["random", "grid-shuffled"], seeds=40, budget=20)
    good = frame["val_accuracy"].nlargest(3).min()
    for name, trials in result.trials.groupby("searcher"):
        summary = result.summary.set_index("searcher").loc[name]
        for goal, threshold in (("best", frame["val_accuracy"].max()), ("good", good)):
            first = trials[trials["score"] >= threshold].groupby("seed").first()
            spent = first.combine_first(trials.groupby("seed").last())
            assert summary[f"found_{goal}"] == len(first) / 40
            assert summary[f"expected_seconds_to_{goal}"] == pytest.approx(
                spent["elapsed_seconds"].sum() / len(first)
            )
            assert summary[f"expected_trials_to_{goal}"] == pytest.approx(
                spent["iteration"].sum() / len(first)
            )
        for key, column in (("trials", "iteration"), ("seconds", "elapsed_seconds")):
            arrivals = sorted(first[column].astype(float).reindex(range(40), fill_value=np.inf))
            assert summary[f"{key}_to_good_90"] == arrivals[35]

        marks = result.checkpoints[result.checkpoints["searcher"] == name]
        assert marks["at"][:4].tolist() == [2, 5, 10, 20]
        for mark in marks.itertuples():
            known = trials[
                trials["iteration" if mark.unit == "iteration" else "elapsed_seconds"] <= mark.at
            ]
            best = known.groupby("seed")["score"].max().reindex(range(40))
            assert mark.regret == pytest.approx(
                frame["val_accuracy"].max() - best.fillna(frame["val_accuracy"].min()).mean()
            )
            tests = best.map(frame.dropna().set_index("val_accuracy")["test_accuracy"])
            assert mark.test_score == pytest.approx(tests.mean(skipna=False), nan_ok=True)


def test_a_search_that_the_time_budget_cut_off_counts_with_all_of_it():
    frame = pd.DataFrame({"x": [0, 1, 2], "val_loss": [1, 2, 3], "train_seconds": [10, 4, 99]})

    def searcher(space, seed):
        return (scripted(1, 2) if seed else scripted(0))(space, seed)

    assert replay(frame, searcher, seeds=2, budget="50s").summary.expected_seconds_to_best[0] == 60


@pytest.mark.parametrize("tolerance, share", [(None, 0), (0.1, 1), (0.099, 0)])
def test_the_tolerance_says_what_is_good(tolerance, share):
    frame = pd.DataFrame({"x": [0, 1, 2], "val_acc": [0.8, 0.7, 0.1]})
    assert replay(frame, scripted(1), tolerance=tolerance).summary.found_good[0] == share


def test_shares_of_the_variance_are_exact_on_a_full_grid():
    frame = pd.DataFrame(itertools.product([-1, 1], repeat=3), columns=["a", "b", "c"])
    frame["val_loss"] = (
        4 * frame.a + 2 * frame.b + 2 * frame.a * frame.c + frame.a * frame.b * frame.c
    )
    sheet = next(s for s in replay(frame, "grid").document.tables if s.name == "variance")
    shares = {
        name.text.replace("\N{MULTIPLICATION SIGN}", "x"): share.text
        for name, share in sheet.rows
        if share.text != "0.0%"
    }
    assert shares == {"a": "64.0%", "b": "16.0%", "a x c": "16.0%", "The rest": "4.0%"}


def test_configurations_within_the_sampling_error():
    frame = grid_frame(CATEGORICAL).assign(val_accuracy=np.linspace(0.9, 0.79, 12))
    text = words(replay(frame, "grid", val_size=625))
    # 1.96 * sqrt(0.9 * 0.1 / 625) is 0.0235, and the scores fall by 0.01.
    assert "0.024" in text and "2 others lie within" in text


@pytest.mark.parametrize(
    "estimate, text",
    [
        (Estimate(82612.3, 80600.1, 84630.9), "82,600 [80,600, 84,600]"),
        (Estimate(0.898512, 0.897011, 0.900013), "0.8985 [0.8970, 0.9000]"),
        (Estimate(130290.6, 130290.6, 130290.6), "130,291"),
        (Estimate(96), "96"),
        (Estimate(-0.90576), "-0.90576"),
        (Estimate(1.234567e17), "1.2346e17"),
        (Estimate(2.5e-9, 2.1e-9, 2.9e-9), "2.50e-9 [2.10e-9, 2.90e-9]"),
        (Estimate(math.inf), "not reached"),
    ],
)
def test_precision_fits_the_interval(estimate, text):
    assert wording.number(estimate) == text


def test_an_exact_figure_keeps_its_digits_among_uncertain_ones():
    uncertain = [Estimate(60400.2, 57100, 63700)] * 3
    cells = wording.column([*uncertain, Estimate(130357.8, 130357.7999, 130357.8001)])
    assert cells[2:] == ["60,400 [57,100, 63,700]", "130,358"]


def test_only_none_and_all_read_as_0_and_100_percent():
    assert [wording.percent(s) for s in (0, 0.001, 0.5, 0.999, 1)] == [
        "0%",
        "<1%",
        "50%",
        ">99%",
        "100%",
    ]
