"""The quick TPE gives hyperopt's own numbers, and is left where it would not."""

import numpy as np
import pytest
from hyperopt import tpe
from hypothesis import given
from hypothesis import strategies as st
from test_skopt_quick import GRIDS, assert_same_search, sloping_frame

from hpsearch.searchers.hyperopt_quick import agrees_with_stock, rounded_log_density


@pytest.mark.parametrize("kind", GRIDS)
@pytest.mark.parametrize("workers", [1, 4])
def test_a_whole_search_makes_the_stock_trials(kind, workers):
    frame = sloping_frame(GRIDS[kind])
    assert_same_search(frame, "hyperopt-tpe:gamma=0.4", budget=70, workers=workers)


@given(st.integers(0, 24), st.integers(1, 300), st.integers(1, 1000), st.integers(0, 99))
def test_the_density_has_the_stock_bits(samples, trials, high, seed):
    rng = np.random.default_rng(seed)
    weights = rng.dirichlet(np.ones(trials))
    mus, sigmas = rng.uniform(0, high, trials), rng.uniform(high / 100, high, trials)
    arguments = rng.uniform(0, high, samples).round(), weights, mus, sigmas, 0, high, 1
    with np.errstate(divide="ignore"):
        assert rounded_log_density(*arguments).tobytes() == tpe.GMM1_lpdf(*arguments).tobytes()


def test_the_check_notices_a_hyperopt_that_computes_otherwise(monkeypatch):
    assert agrees_with_stock()
    stock = tpe.GMM1_lpdf
    monkeypatch.setattr(tpe, "GMM1_lpdf", lambda *arguments: stock(*arguments) + 1e-12)
    assert not agrees_with_stock.__wrapped__()
