"""Our own searcher: what it never does, and that each of its parts pulls the right way."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from samples import MIXED, grid_frame, replay, words
from scipy import optimize

import hpsearch
from hpsearch.aims import Limit, TradeOff
from hpsearch.searchers.protocol import Outcome
from hpsearch.searchers.thrifty import Thrifty
from hpsearch.searchers.thrifty_model import MOST_TRIALS, Embedding, GaussianProcess
from hpsearch.space import Condition, Parameter, Space

SEEDS = range(4)


def ranges(*sizes):
    return tuple(Parameter(f"x{n}", tuple(range(size)), True) for n, size in enumerate(sizes))


def grid(*sizes, **fields):
    points = np.array(list(itertools.product(*map(range, sizes))))
    return Space(ranges(*sizes), points, maximize=False, **fields)


def sampled(parameters, count, **fields):
    space = Space(parameters, np.empty((0, len(parameters)), int), maximize=False, **fields)
    sizes = [len(parameter.values) for parameter in parameters]
    drawn = np.random.default_rng(0).integers(sizes, size=(count, len(sizes)))
    return replace(space, recorded=np.unique([space.settle(row) for row in drawn.tolist()], axis=0))


def told(loss, seconds=math.nan, state="complete", **metrics):
    return Outcome(loss, loss, seconds, state, metrics)


def search(space, seed, answer, trials, workers=1, **options):
    searcher = Thrifty(space, seed, **options)
    points = []
    while len(points) < trials and (point := searcher.ask()) is not None:
        points.append(point)
        if len(points) >= workers:
            searcher.tell(points[-workers], answer(points[-workers]))
    return points


def bowl(point, centre=(7, 2, 6)):
    return math.dist(point, centre)


def mixed_parameters(size):
    """Every kind of parameter, with a condition on a conditional parent that comes after it."""
    return (
        Parameter("depth", (None, 1, 2, 3), True),
        Parameter("decay", tuple(range(size)), True, Condition((2,), frozenset({(1,)}))),
        Parameter("nesterov", (False, True), False, Condition((3,), frozenset({(0,), (2,)}))),
        Parameter("method", ("a", "b", "c"), False),
        Parameter("fixed", (1,), False),
        Parameter("rate", tuple(range(size)), True),
    )


@pytest.mark.parametrize("workers", [1, 5, 1000])
def test_it_tries_each_recorded_point_once_and_then_stops(workers):
    space = sampled(mixed_parameters(3), 60)
    rng = np.random.default_rng(workers)
    points = search(space, 0, lambda point: told(*rng.random(2)), math.inf, workers)
    assert sorted(points) == space.points and len(points) < space.size


@pytest.mark.parametrize("listed", [True, False])
def test_on_a_large_space_it_leaves_the_record_only_if_that_is_a_sample(listed):
    space = sampled(mixed_parameters(32), 2000, listed=listed)
    points = search(space, 0, lambda point: told(sum(point), 1), MOST_TRIALS + 20, workers=2)
    assert len(set(points)) == MOST_TRIALS + 20
    assert points == [space.settle(point) for point in points]
    assert (set(points) <= set(space.points)) == listed


def test_it_goes_on_when_the_sample_is_used_up():
    space = sampled(ranges(*[256] * 12), 5, listed=False)
    assert len(set(search(space, 0, lambda point: told(sum(point)), 20))) == 20


@pytest.mark.parametrize("seed", SEEDS)
def test_it_finds_the_bottom_of_a_bowl(seed):
    assert (7, 2, 6) in search(grid(10, 10, 10), seed, lambda point: told(bowl(point)), 30)


@pytest.mark.parametrize("workers", [1, 4])
def test_it_does_better_than_the_whole_sample_of_a_fine_space(workers):
    space = sampled(ranges(*[256] * 4), 2000, listed=False)

    def loss(point):
        return bowl(point, (200, 40, 90, 150))

    points = search(space, 0, lambda point: told(loss(point)), 60, workers)
    assert min(map(loss, points)) < min(map(loss, space.points))


def test_trials_follow_from_the_seed_whatever_the_unit_of_the_score():
    def trials(seed, warp):
        return search(grid(10, 10, 10), seed, lambda p: told(warp(bowl(p)), 1 + p[0]), 20)

    assert trials(0, float) == trials(0, lambda loss: 1e200 * (loss - 3)) != trials(1, float)


@pytest.mark.parametrize("seconds", [math.nan, 0, 7])
def test_times_that_tell_nothing_change_nothing(seconds):
    def answer(point):
        return told(bowl(point), seconds)

    space = grid(10, 10, 10)
    assert search(space, 0, answer, 20) == search(space, 0, answer, 20, per_second=False)


def test_it_spends_less_where_the_price_buys_nothing():
    def spent(**options):
        def answer(point):
            return told(bowl(point[:3]), 3.0 ** point[3])

        searches = [search(grid(10, 10, 10, 5), seed, answer, 20, **options) for seed in SEEDS]
        return sum(answer(point).seconds for points in searches for point in points[3:])

    assert spent() < spent(per_second=False) / 2


@pytest.mark.parametrize("seed", SEEDS)
def test_it_avoids_failures_although_they_are_quick_and_carry_a_good_score(seed):
    def answer(point):
        return told(-1, 0.001, "failed") if point[0] < 5 else told(bowl(point), 100)

    points = search(grid(10, 10, 10), seed, answer, 40)
    assert sum(point[0] < 5 for point in points) < 12 and (7, 2, 6) in points


@pytest.mark.parametrize("seed", SEEDS)
def test_huge_losses_do_not_hide_the_differences_among_good_ones(seed):
    def answer(point):
        return told(1e30 if point[0] == 9 or point[1] > 7 else bowl(point))

    assert (7, 2, 6) in search(grid(10, 10, 10), seed, answer, 40)


def test_it_goes_on_while_every_run_fails_and_reports_nothing():
    space = grid(4, 4, limits=(Limit("size", 1),), trade_off=TradeOff("size"))
    points = search(space, 0, lambda point: told(0, state="failed", size=math.nan), math.inf, 2)
    assert sorted(points) == space.points


def test_trials_in_flight_keep_the_next_ones_away():
    def reach(seed):
        searcher = Thrifty(grid(256), seed)
        for _ in range(3):
            point = searcher.ask()
            searcher.tell(point, told(abs(point[0] - 100)))
        return np.ptp([searcher.ask() for _ in range(4)])

    # A searcher that ignored them would take four neighbours.
    assert min(map(reach, SEEDS)) > 20


def test_no_category_wins_a_tie_by_its_place():
    space = Space((Parameter("name", tuple("abcdefgh"), False),), np.arange(8)[:, None], False)
    fourth = [search(space, seed, lambda point: told(0), 4)[3][0] for seed in range(120)]
    assert np.bincount(fourth, minlength=8).min() >= 6


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "limit, size",
    [
        (Limit("size", 2**8), lambda total: 2**total),
        (Limit("size", 0, upper=False), lambda total: 8 - total),
    ],
)
def test_it_finds_the_best_within_a_limit(seed, limit, size):
    def answer(point):
        return told(bowl(point, (8, 3, 6)), size=size(sum(point)))

    assert (5, 0, 3) in search(grid(10, 10, 10, limits=(limit,)), seed, answer, 50)


@pytest.mark.parametrize("maximize", [False, True])
def test_it_finds_the_front_of_a_trade_off(maximize):
    def answer(point):
        return told(bowl(point[1:], (2, 6)) - point[0], size=2.0 ** (point[0] * (1 - 2 * maximize)))

    def on_front(**aims):
        searches = [search(grid(10, 10, 10, **aims), seed, answer, 50) for seed in SEEDS]
        return np.mean([sum(point[1:] == (2, 6) for point in points) for points in searches])

    assert on_front(trade_off=TradeOff("size", maximize)) > max(6, on_front())


def test_the_fit_has_the_right_gradient():
    space, rng = sampled(mixed_parameters(5), 30), np.random.default_rng(0)
    embed = Embedding(space)
    known, process = embed(space.recorded), GaussianProcess(embed)
    targets, logs = rng.normal(size=len(known)), rng.normal(size=len(process._prior))
    numeric = optimize.approx_fprime(logs, lambda x: process._surprise(x, known, targets)[0], 1e-6)
    assert process._surprise(logs, known, targets)[1] == pytest.approx(numeric, abs=1e-3)


def test_reports_say_that_it_is_ours():
    frame = grid_frame(MIXED)
    tables = {"first": frame, "second": grid_frame(MIXED, seed=1)}
    ours = "thrifty is hpsearch's own searcher"
    for source in (frame, tables):
        document = hpsearch.compare(source, "thrifty", seeds=3, budget=6, jobs=1).document
        assert ours in document.verdict
        assert any(ours in str(sentence) for sentence in document.methods)
    assert "own searcher" not in words(replay(frame, "random", seeds=3))
