"""Where a sampled table's report says to search, beside None and beside runs that fail."""

import numpy as np
import pandas as pd
import pytest
from samples import replay, words


def uniform(count=150, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).random((count, 3)), columns=["a", "b", "idle"])


def estimate(frame, losses):
    frame = frame.assign(val_loss=losses)
    return replay(frame, "random", sampled=True, params=["a", "b", "idle"], budget=5)


def advice(frame, losses):
    return estimate(frame, losses).parameters.set_index("parameter")


def with_word(frame, word):
    """Put the word in place of every third `a`."""
    has_word = frame.index % 3 == 0
    return frame.assign(a=frame["a"].astype(object).mask(has_word, word)), has_word


@pytest.mark.parametrize("word", [None, "auto"])
def test_numbers_beside_a_word_keep_their_order(word):
    numbers = uniform()
    frame, has_word = with_word(numbers, word)
    result = estimate(frame, np.where(has_word, 0.7, 1 - numbers["a"]) + 0.1 * frame["b"])
    assert result.metadata.model.r2 > 0.9
    parameters = result.parameters.set_index("parameter")
    assert parameters["importance"]["a"] > 0.9 and parameters["importance"]["idle"] < 0.02
    assert 0.75 < parameters["low"]["a"] < parameters["high"]["a"] < 1
    assert pd.isna(parameters["values"]["a"]) and parameters["end"]["a"] == "highest"


def test_none_that_is_best_matters_by_its_share_of_the_rows_and_is_no_sign_of_guidance():
    frame, has_none = with_word(uniform(), None)
    parameters = advice(frame, np.where(has_none, 0, 1) + 0.3 * frame["b"])
    assert parameters["importance"]["a"] > 0.5
    assert parameters["values"]["a"] == "None" and pd.isna(parameters["low"]["a"])
    assert parameters["end"]["a"] == ""


def test_good_values_can_be_none_and_a_range():
    numbers = uniform()
    frame, has_none = with_word(numbers, None)
    parameters = advice(frame, np.where(has_none, 0.15, numbers["a"]) + frame["b"])
    assert parameters["values"]["a"] == "None" and parameters["high"]["a"] < 0.4


@pytest.mark.parametrize("diverged", [np.nan, 5])
@pytest.mark.parametrize("rows", [1, 6])
def test_an_end_that_diverges_is_not_called_cut_short(diverged, rows):
    frame = uniform()
    beyond = frame["a"].rank(ascending=False) <= rows
    parameters = advice(frame, np.where(beyond, diverged, 2 - frame["a"] - frame["b"]))
    assert parameters["end"].to_dict() == {"a": "", "b": "highest", "idle": ""}
    assert parameters["high"]["a"] < frame["a"][beyond].min()


@pytest.mark.parametrize("diverged", [np.nan, 5])
def test_good_values_do_not_span_a_stretch_that_fails(diverged):
    frame = uniform(200)
    distance = abs(frame["a"] - 0.5)
    row = advice(frame, np.where(distance < 0.06, diverged, distance + 0.1 * frame["b"])).loc["a"]
    ranges = [[row["low"], row["high"]], [float(end) for end in row["values"].split(" to ")]]
    lower, upper = sorted(ranges)
    assert 0.3 < lower[0] < lower[1] < 0.44 and 0.56 < upper[0] < upper[1] < 0.7


def test_a_failing_corner_of_the_good_values_is_named():
    frame = uniform()
    total = frame["a"] + frame["b"]
    result = estimate(frame, np.where(total > 1.3, np.nan, -total))
    corner = result.analysis.advice.corner
    a, b = sorted(corner.limits)
    beyond = (frame["a"] >= a.value) & (frame["b"] >= b.value)
    assert a.upwards and b.upwards and a.value + b.value > 1.3
    assert f"All {beyond.sum()} rows with a at least {a.value:.6g} and b at least" in words(result)


def test_scattered_failures_are_no_region():
    frame = uniform()
    losses = (frame["a"] - 0.5) ** 2 + (frame["b"] - 0.5) ** 2
    result = estimate(frame, losses.mask(frame.index % 25 == 0))
    parameters = result.parameters.set_index("parameter")
    assert parameters["values"].isna().all() and "do not combine" not in words(result)
    assert parameters["low"]["a"] < 0.5 < parameters["high"]["a"]


def test_failed_rows_are_not_good_even_where_few_others_are_left():
    frame = uniform(200)
    parameters = advice(frame, frame["b"].mask(frame["a"] > 0.07))
    assert parameters["high"]["a"] < 0.07


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_category_that_fails_is_not_good_and_an_inactive_one_is_not_none():
    frame = uniform().assign(b=["adam", "lion", "sgd"] * 50)
    frame["idle"] = np.where(frame["b"] == "adam", np.where(frame["idle"] < 0.5, "x", "y"), None)
    parameters = advice(frame, frame["a"].mask(frame["b"] == "lion"))
    assert set(parameters["values"]["b"].split(", ")) == {"adam", "sgd"}
    assert set(parameters["values"]["idle"].split(", ")) <= {"x", "y"}
