"""Which parameters are ordered, and that no search depends on what the categories are called."""

import fnmatch
import itertools
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from samples import ROOT, grid_frame, replay
from scipy import stats

import hpsearch
from hpsearch.searchers.registry import REGISTRY
from hpsearch.searchers.spec import parse_searchers

LETTERS = list("abcde")
CONDITIONAL = grid_frame(
    {"method": ["adam", "lion"], "lr": [1, 2, 3]},
    {"method": ["sgd"], "momentum": ["heavy", "nesterov", "plain"], "lr": [1, 2, 3]},
    epochs=3,
)


def spaces_given(frame, seeds, needs_order=False, **options):
    """Return the space that a searcher gets with each seed."""
    spaces = {}

    class Looking:
        def __init__(self, space, seed):
            spaces[seed] = space
            self.points = iter(space.points[:1])

        def ask(self):
            return next(self.points, None)

        def tell(self, point, outcome):
            pass

    Looking.needs_order = needs_order
    replay(frame, Looking, seeds=seeds, budget=1, **options)
    return [spaces[seed] for seed in range(seeds)]


def orders_given(values, seeds=40, **options):
    frame = pd.DataFrame({"x": pd.Series(values, dtype=object), "val_loss": range(len(values))})
    spaces = spaces_given(frame, seeds, params=["x"], **options)
    return [space.parameters[0].values for space in spaces]


@pytest.mark.parametrize(
    "values, ordered",
    [
        ([1, 2], True),
        ([1, 2, 4], True),
        ([0.5, 1, 2], True),
        ([None, 1], False),
        ([None, 1, 2, 4], True),
        ([False, True], False),
        (LETTERS, False),
    ],
)
def test_numbers_are_ordered(values, ordered):
    frame = grid_frame({"x": values, "y": [1, 2]})
    for encoding, expected in {"auto": ordered, "categorical": False, "ordered": True}.items():
        [space] = spaces_given(frame, 1, encoding=encoding)
        assert space.parameters[0].ordered == expected


def test_none_stands_at_either_end_of_the_numbers():
    assert set(orders_given([None, 2, 4, 8])) == {(None, 2, 4, 8), (2, 4, 8, None)}


def test_numbers_stay_together_among_text():
    orders = orders_given([1, 2, 3, "auto", "sqrt"], encoding="ordered")
    blocks = itertools.permutations([(1, 2, 3), ("auto",), ("sqrt",)])
    assert set(orders) == {tuple(itertools.chain(*order)) for order in blocks}


@pytest.mark.parametrize(
    "values, options",
    [(LETTERS, {}), ([False, True], {"encoding": "ordered"}), ([1, 2, 3], {"needs_order": True})],
)
def test_values_stay_sorted_where_they_have_an_order_or_none_is_used(values, options):
    assert set(orders_given(values, 10, **options)) == {tuple(values)}


@pytest.mark.parametrize("options", [{"needs_order": True}, {"encoding": "ordered"}])
def test_each_order_of_text_is_as_likely_whatever_the_searcher_draws(options):
    orders = orders_given(LETTERS[:3], 600, **options)
    its_draws = [tuple(np.random.default_rng(seed).permutation(3)) for seed in range(600)]
    pairs = Counter(zip(orders, its_draws, strict=True))
    assert len(pairs) == 36
    assert stats.chisquare(list(pairs.values())).pvalue > 0.01


def test_two_parameters_get_orders_of_their_own():
    spaces = spaces_given(grid_frame({"x": ["a", "b"], "y": ["a", "b"]}), 30, needs_order=True)
    assert len({tuple(p.values for p in space.parameters) for space in spaces}) == 4


def test_a_reordered_space_has_the_same_configurations_in_grid_order():
    def configurations(space):
        return sorted(str(space.values(point)) for point in space.points)

    table = hpsearch.read_table(CONDITIONAL)
    for space in spaces_given(table, 10, needs_order=True):
        assert configurations(space) == configurations(table.space)
        assert space.points == sorted(space.points) == list(map(space.settle, space.points))
        assert space.size == 15


def test_a_hole_is_as_far_from_none_as_from_the_farthest_number():
    frame = grid_frame({"x": [None, 1, 2, 3, 4], "y": [1, 2]})
    space = hpsearch.read_table(frame[(frame["x"] != 1) | (frame["y"] != 1)]).space
    assert space.values(space.points[space.nearest((1, 0))]) == {"x": 2, "y": 1}


@pytest.mark.parametrize("searcher", ["grid", "grid-shuffled", "random", "halving"])
def test_a_baseline_ignores_the_encoding(searcher):
    by_default, ordered = (
        replay(CONDITIONAL, searcher, seeds=3, budget=6, encoding=encoding).trials
        for encoding in ("auto", "ordered")
    )
    pd.testing.assert_frame_equal(by_default, ordered)


@pytest.mark.parametrize("in_parts", [False, True])
def test_a_searcher_hears_of_the_very_trials_that_it_asked_for(in_parts):
    """Each point is in flight twice, once to be pruned or to stop at its first epoch."""
    heard = {}

    class Twice:
        needs_order = True
        prunes = not in_parts
        startup_trials = 7

        def __init__(self, space, seed):
            self.space = space
            self.points = [point for point in space.points for _ in range(2)]
            self.asked = []
            self.heard = heard[seed] = {}

        def ask(self):
            if len(self.asked) == len(self.points):
                return None
            point = list(self.points[len(self.asked)])
            epochs = 3 if len(self.asked) % 2 else 1
            self.asked.append(hpsearch.Train(point, epochs) if in_parts else point)
            return self.asked[-1]

        def number(self, request):
            return [asked is request for asked in self.asked].index(True)

        def should_prune(self, request, epoch, score):
            return self.number(request) % 2 == 0

        def tell(self, request, outcome):
            number = self.number(request)
            self.heard[number] = self.space.values(self.points[number]), outcome.score

    result = replay(CONDITIONAL, Twice, seeds=5, workers=4, budget=40)
    assert result.errors.empty and result.metadata.searchers[0].startup_trials == 7
    assert result.trials["epochs"].tolist() == [1, 3] * 15 * 5
    assert not result.trials["neighbour"].any()
    for trial in result.trials.itertuples():
        values, score = heard[trial.seed][trial.iteration - 1]
        assert (values["method"], values["lr"]) == (trial.param_method, trial.param_lr)
        assert values.get("momentum") == (trial.param_momentum if len(values) == 3 else None)
        assert score == trial.score


@pytest.mark.parametrize("point", [(3, 0, 0), (-1, 0, 0), (-2, 0, 0), (0, 0), (0, 0, 0, 0)])
def test_an_invalid_point_is_still_an_error(point):
    class Wrong:
        needs_order = True

        def __init__(self, space, seed):
            pass

        def ask(self):
            return point

        def tell(self, point, outcome):
            pass

    result = hpsearch.compare(CONDITIONAL, [Wrong, "grid"], seeds=1, jobs=1)
    assert result.errors["error"].tolist() == ["ValueError"]


def test_a_class_without_tell_is_still_refused():
    class Deaf:
        def __init__(self, space, seed):
            pass

        def ask(self):
            return None

    with pytest.raises(hpsearch.UserError, match="methods ask and tell"):
        replay(CONDITIONAL, Deaf, encoding="ordered")


@pytest.mark.parametrize(
    "searcher, encoding",
    [
        ("optuna-cmaes", "auto"),
        ("nevergrad", "auto"),
        ("hyperopt-anneal", "ordered"),
    ],
)
@pytest.mark.slow
def test_renaming_text_does_not_change_the_distribution_of_results(searcher, encoding):
    def scores(names, first_seed):
        # The names in order lie on a bowl, whose best is in the middle.
        frame = pd.DataFrame(
            (x, y, abs(names.index(x) - 2) + abs(names.index(y) - 2))
            for x, y in itertools.product(names, names)
        ).set_axis(["x", "y", "val_loss"], axis=1)
        result = replay(
            frame, searcher, seeds=40, first_seed=first_seed, budget=8, encoding=encoding
        )
        return result.trials.groupby("seed")["score"].mean()

    # The test is for independent samples, so the two share no seed.
    assert stats.mannwhitneyu(scores("abcde", 0), scores("cdaeb", 40)).pvalue > 0.01


@pytest.mark.slow
def test_the_docs_name_the_searchers_that_need_an_order():
    text = (ROOT / "docs/searchers.md").read_text()
    table = text.partition("how it uses the order of categories")[2].partition("\n\n")[0]
    named = [name for cell in re.findall(r"(?m)^\| (.+?) \|", table) for name in cell.split(", ")]
    documented = {
        name for pattern in named for name in fnmatch.filter(REGISTRY, pattern.strip("`"))
    }
    assert documented == {spec.name for spec in parse_searchers(list(REGISTRY)) if spec.needs_order}
