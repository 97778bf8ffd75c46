"""The quick path gives the stock path's numbers, and is left where it would not."""

import random
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
import skopt
from hypothesis import example, given
from hypothesis import strategies as st
from own_script import CATEGORIES
from samples import MIXED, grid_frame, replay
from skopt.learning import ExtraTreesRegressor, GaussianProcessRegressor, RandomForestRegressor
from skopt.learning.gaussian_process import kernels
from skopt.space import Categorical, Integer, Space
from skopt.utils import cook_estimator, normalize_dimensions

from hpsearch.searchers.skopt_check import PROBLEMS, numbers, quickest_optimizer
from hpsearch.searchers.skopt_gbrt import QuantileRegressor
from hpsearch.searchers.skopt_quick import IndexSpace, QuickOptimizer, quickened

GRIDS = {
    "categorical": CATEGORIES | {"depth": ["a", "b", "c", "d"]},
    "ordered": {"rate": range(8), "width": range(6)},
    "mixed": MIXED,
}


def sloping_frame(grid):
    """Scores with a trend, so that the model has something to fit, and two failed runs."""
    frame = grid_frame(grid, failed=2)
    trend = sum(np.sin(frame[name].rank(method="dense")) for name in grid)
    return frame.assign(val_accuracy=0.5 + trend / 20 + frame["val_accuracy"] / 10)


def assert_same_search(frame, searcher, accelerated=True, **options):
    options.setdefault("budget", len(frame))
    quick, stock = (replay(frame, searcher + end, **options) for end in ("", ":stock=true"))
    assert quick.metadata.searchers[0].accelerated == accelerated
    assert not stock.metadata.searchers[0].accelerated
    assert len(quick.trials) == options["budget"]
    pd.testing.assert_frame_equal(
        *(result.trials.filter(regex="^param_|^score$") for result in (quick, stock)),
        check_exact=True,
    )
    assert quick.searches["swaps"].tolist() == stock.searches["swaps"].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("kind", GRIDS)
def test_a_whole_search_makes_the_stock_trials(kind):
    assert_same_search(sloping_frame(GRIDS[kind]), "skopt-gp-lcb")


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind, searcher, options",
    [
        ("categorical", "skopt-gp-hedge", {}),
        ("mixed", "skopt-gp-hedge:n_restarts_optimizer=3", {}),
        ("ordered", "skopt-gp-ei:noise=0.01", {}),
        ("categorical", "skopt-gp-pi:noise=0", {}),
        ("mixed", "skopt-gp-eips", {}),
        ("mixed", "skopt-gp-lcb:initial_point_generator=lhs", {}),
        ("mixed", "skopt-gp-lcb", {"workers": 3, "budget": 16}),
        ("ordered", "skopt-forest", {}),
        ("categorical", "skopt-extra-trees", {}),
        ("mixed", "skopt-gbrt", {}),
    ],
)
def test_so_do_the_other_searchers_and_options(kind, searcher, options):
    frame = sloping_frame(GRIDS[kind])
    assert_same_search(frame, f"{searcher}:n_points=512", **{"budget": 18} | options)


def bits(arrays):
    return [np.asarray(array).tobytes() for array in arrays]


@given(
    sizes=st.lists(st.integers(1, 7), min_size=1, max_size=9),
    ordered_from=st.sampled_from([2, 5, 8]),
    noise=st.sampled_from(["gaussian", 0.01]),
    trials=st.integers(1, 100),
)
# On both sides of the width at which NumPy changes its order of summing.
@example(sizes=[6] * 7, ordered_from=2, noise="gaussian", trials=60)
@example(sizes=[6] * 8, ordered_from=2, noise="gaussian", trials=60)
def test_a_model_has_the_stock_numbers_to_the_last_bit(sizes, ordered_from, noise, trials):
    """A search can hide a rounding difference for hundreds of trials."""
    dimensions = normalize_dimensions(
        [Integer(0, n - 1) if n >= ordered_from else Categorical(range(n)) for n in sizes]
    ).dimensions

    def model_bits(space, wrap):
        rng = np.random.RandomState(0)
        tried, candidates = (space.transform(space.rvs(n, rng)) for n in (trials, 1024))
        model = wrap(cook_estimator("GP", dimensions, noise=noise, optimizer=None))
        model.fit(tried, rng.normal(size=trials))
        arrays = [tried, candidates, *model.predict(candidates, return_std=True)]
        # A fitted model has had its noise taken out.
        model.kernel_ = model.kernel
        for theta in rng.uniform(-3, 3, (3, model.kernel.n_dims)):
            arrays += model.log_marginal_likelihood(theta, eval_gradient=True)
        return bits(arrays)

    stock = model_bits(Space(dimensions), lambda model: model)
    assert model_bits(IndexSpace(dimensions), quickened) == stock


def test_a_covariance_without_a_factor_has_the_stock_likelihood():
    def likelihood(wrap):
        model = wrap(cook_estimator("GP", [Categorical(range(2))] * 2, optimizer=None))
        model.fit(np.zeros((2, 2)), [0.0, 1.0])
        model.kernel_, model.alpha = model.kernel, -100
        return model.log_marginal_likelihood(np.zeros(4), eval_gradient=True)

    assert likelihood(quickened)[0] == -np.inf
    assert bits(likelihood(quickened)) == bits(likelihood(lambda model: model))


@pytest.fixture
def unchecked():
    """The check is made anew in the test, and again after it."""
    quickest_optimizer.cache_clear()
    yield
    quickest_optimizer.cache_clear()


@pytest.mark.filterwarnings("ignore:The objective has been evaluated")
@pytest.mark.parametrize("problem", PROBLEMS, ids=lambda p: f"{p.model}-{p.acq_func}")
def test_the_installed_libraries_take_the_quick_path(problem):
    assert numbers(QuickOptimizer, problem) == numbers(skopt.Optimizer, problem)
    assert quickest_optimizer() is QuickOptimizer


def test_the_check_leaves_the_global_random_states_alone(unchecked):
    def first_draws(meanwhile):
        random.seed(0)
        np.random.seed(0)
        meanwhile()
        return random.random(), np.random.random()

    assert first_draws(quickest_optimizer) == first_draws(lambda: None)


def with_another_gradient(call):
    def changed(self, X, Y=None, eval_gradient=False):
        result = call(self, X, Y, eval_gradient)
        return (result[0], result[1] * (1 + 1e-9)) if eval_gradient else result

    return changed


def with_a_prior(likelihood):
    def changed(self, theta, **options):
        value, gradient = likelihood(self, theta, **options)
        return value - 1e-9 * theta.sum(), gradient - 1e-9

    return changed


def depending_on_the_row(predict):
    def changed(self, X, return_std=False, **wanted):
        result = predict(self, X, return_std=return_std, **wanted)
        if return_std:
            return result[0] + 1e-12 * np.arange(len(X)), *result[1:]
        return result

    return changed


def with_a_memory(predict):
    def changed(self, X, **wanted):
        result = predict(self, X, **wanted)
        if wanted.get("return_mean_grad"):
            self.gradient_calls = getattr(self, "gradient_calls", 0) + 1
            return *result[:2], result[2] + 1e-3 * self.gradient_calls, *result[3:]
        return result

    return changed


def in_reverse(rvs):
    return lambda *arguments, **options: rvs(*arguments, **options)[::-1]


@pytest.mark.parametrize(
    "stock_class, method, change",
    [
        (Space, "rvs", in_reverse),
        (Space, "transform", lambda transform: lambda self, X: transform(self, X) / 2),
        (kernels.HammingKernel, "__call__", with_another_gradient),
        (kernels.Matern, "__call__", with_another_gradient),
        (kernels.WhiteKernel, "__call__", with_another_gradient),
        (kernels.Product, "__call__", with_another_gradient),
        (GaussianProcessRegressor, "predict", depending_on_the_row),
        (GaussianProcessRegressor, "predict", with_a_memory),
        (GaussianProcessRegressor, "log_marginal_likelihood", with_a_prior),
        (RandomForestRegressor, "predict", depending_on_the_row),
        (ExtraTreesRegressor, "predict", depending_on_the_row),
        (QuantileRegressor, "predict", depending_on_the_row),
    ],
)
def test_the_check_notices_a_library_that_behaves_differently(
    stock_class, method, change, unchecked, monkeypatch
):
    monkeypatch.setattr(stock_class, method, change(getattr(stock_class, method)))
    with warnings.catch_warnings(action="ignore"):
        assert any(numbers(QuickOptimizer, p) != numbers(skopt.Optimizer, p) for p in PROBLEMS)
    assert quickest_optimizer() is skopt.Optimizer


@pytest.mark.parametrize(
    "target, changed",
    [
        ("skopt.space.Space.rvs", in_reverse(Space.rvs)),
        ("hpsearch.searchers.skopt_quick.IndexSpace.transform", lambda self, X: self._gone),
    ],
    ids=["differs", "raises"],
)
def test_a_failed_check_gives_the_stock_trials(target, changed, unchecked, monkeypatch):
    monkeypatch.setattr(target, changed)
    frame = sloping_frame(MIXED)
    assert_same_search(frame, "skopt-gp-lcb:n_points=64", accelerated=False, budget=11)


WITHOUT_THE_KERNEL = """
import sys
sys.modules["hpsearch.searchers.skopt_kernel"] = None
from hpsearch.searchers import skopt as adapter
print(adapter.quickest_optimizer.cache_info().misses, adapter.quickest_optimizer().__name__)
"""


@pytest.mark.slow
def test_the_check_is_made_on_loading_and_survives_a_failed_import():
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_THE_KERNEL], text=True)
    assert printed.split() == ["1", "Optimizer"]
