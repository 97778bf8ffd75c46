"""How often a shuffled grid under another name is called different from a shuffled grid.

Each table is replayed once with many seeds, which are then dealt out into experiments and judged
by the report's own tests. Every rate should be 5% or less, up to the simulation's error.
"""

import argparse
import itertools

import numpy as np
import pandas as pd
from scipy import stats

import hpsearch
from hpsearch.analysis import differences, pooling
from hpsearch.analysis.contest import Contestant
from hpsearch.analysis.statistics import LEVEL
from hpsearch.analysis.trajectories import Trajectories

KINDS = ("plain", "ties", "uneven costs", "training seeds", "limit", "trade-off")
AIMS = {"limit": {"limits": ["model_size<=48"]}, "trade-off": {"trade_off": "model_size"}}
BUDGETS = (24, "24runs")
WORKERS = (1, 4)
SEEDS = (5, 10, 30, 100)
TABLES = 8


class Disguised:
    """A shuffled grid on a random stream of its own."""

    def __init__(self, space, seed):
        order = np.random.default_rng([seed, 1]).permutation(len(space.points))
        self._points = (space.points[row] for row in order)

    def ask(self):
        return next(self._points, None)

    def tell(self, point, outcome):
        pass


def made_up_table(kind, number):
    """Return 240 configurations. Tables of one kind have nearly the same scores in each place."""
    common, its = np.random.default_rng(0), np.random.default_rng([1, number])
    table = pd.DataFrame(itertools.product(range(16), range(15)), columns=["width", "depth"])
    scores = common.normal(size=len(table)) + its.normal(0, 0.05, len(table))
    seconds = common.uniform(8, 12, len(table))
    if kind == "ties":
        # From a tenth of the table to nine tenths tie for the best.
        scores = scores.clip(max=np.quantile(scores, np.linspace(0.9, 0.1, TABLES)[number]))
    elif kind == "uneven costs":
        # Costs span three orders of magnitude, and the best runs are the dearest.
        seconds = np.exp(scores + common.normal(size=len(table)))
    table = table.assign(val_accuracy=scores, train_seconds=seconds)
    if kind in AIMS:
        # Good models tend to be large and slow. The limit leaves a fifth of the table.
        sizes = stats.rankdata(scores + common.normal(size=len(table)))
        return table.assign(model_size=sizes, train_seconds=seconds + sizes / 10)
    if kind != "training seeds":
        return table
    # The last seed has ties, so that the seeds expect different areas.
    by_seed = [scores, scores + its.normal(0, 0.5, len(table)), scores.round()]
    return pd.concat(table.assign(seed=s, val_accuracy=by_seed[s]) for s in range(3))


def experiments(table, aims, budget, workers, searches, seed_counts, most):
    """Return a row for each experiment, by its number of seeds."""
    if workers > 1 and isinstance(budget, str):
        budget = f"{int(budget.removesuffix('runs')) / workers}runs"
    options = {"budget": budget, "workers": workers, "seeds": searches, "jobs": 1} | aims
    contest = hpsearch.compare(table, [Disguised], **options).analysis.contest
    (searcher,), horizon = contest.trajectories.values(), contest.horizon

    def with_seeds(first, count):
        part = slice(first, first + count)
        matrices = ("merit", "runs", "clock", "trials_spent", "budget_clock")
        cut = {name: getattr(searcher, name)[part] for name in matrices}
        chosen = Trajectories(searcher.searches[part], searcher.trials, sign=searcher.sign, **cut)
        return Contestant(chosen, contest.baseline)

    by_count = {}
    for count in seed_counts:
        firsts = range(0, count * min(most, searches // count), count)
        dealt, rows = [with_seeds(first, count) for first in firsts], []
        for first, contestant, other in zip(firsts, dealt, np.roll(dealt, 1), strict=True):
            speedup = contestant.interval(None, horizon)
            leads = (one.leads_over_grid(horizon) for one in (contestant, other))
            rows.append(
                {
                    "different": contestant.lead(None, horizon).p_value < LEVEL,
                    "misses": not speedup.low <= 1 <= speedup.high,
                    "pair": differences.between(*leads, paired=True).p_value < LEVEL,
                    "log": np.log(speedup.value),
                    "log_error": contestant.log_error(None, horizon),
                    "first_seed": first,
                    "seeds": count,
                }
            )
        by_count[count] = pd.DataFrame(rows)
    return by_count


def suite_errors(by_table, same_seeds):
    """Yield for each experiment whether the suite calls it different, and whether it misses 1."""
    count = len(by_table[0])
    step = 0 if same_seeds else count // len(by_table)
    rows = [table.to_dict("records") for table in by_table]
    for number in range(count):
        suite = [of_table[(number + step * place) % count] for place, of_table in enumerate(rows)]
        test = pooling.over_tables(pd.DataFrame(suite))
        yield test.p_value < LEVEL, abs(test.gap) > test.margin


def errors(kind, budget, workers, searches, seed_counts=SEEDS, most=300):
    """Return how many experiments made each error, and how many there were."""
    aims = AIMS.get(kind, {})
    replayed = [
        experiments(made_up_table(kind, number), aims, budget, workers, searches, seed_counts, most)
        for number in range(TABLES)
    ]
    rows = []
    for count in seed_counts:
        by_table = [by_count[count] for by_count in replayed]
        pooled = pd.concat(by_table)
        outcomes = {("table", name): pooled[name] for name in ("different", "misses", "pair")}
        for scope, same_seeds in (("suite", False), ("suite, same seeds", True)):
            different, misses = np.transpose(list(suite_errors(by_table, same_seeds)))
            outcomes |= {(scope, "different"): different, (scope, "misses"): misses}
        for (scope, error), made in outcomes.items():
            rows.append((kind, budget, workers, count, scope, error, int(sum(made)), len(made)))
    setting = ["kind", "budget", "workers", "seeds"]
    return pd.DataFrame(rows, columns=[*setting, "scope", "error", "made", "of"])


def too_often(counts):
    """Return the rows whose rate is above 5% by more than chance allows among so many."""
    # The tables look alike and meet the same seeds, so together they are hardly more than one.
    copies = np.where(counts["scope"] == "table", TABLES, 1)
    chances = stats.binom.sf(counts["made"] // copies - 1, counts["of"] // copies, LEVEL)
    return counts[chances < LEVEL / len(counts)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=9000, help="on each table")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS, help="of table")
    arguments, parts = parser.parse_args(), []
    for setting in itertools.product(arguments.kinds, BUDGETS, WORKERS):
        parts.append(errors(*setting, arguments.searches))
        rates = parts[-1].eval("100 * made / of").groupby([parts[-1]["scope"]]).max()
        print(setting, "highest %:", rates.round(1).to_dict(), flush=True)
    counts = pd.concat(parts, ignore_index=True)
    for by in ("seeds", "kind", "budget", "workers"):
        sums = counts.groupby(["scope", "error", by], sort=False)[["made", "of"]].sum()
        print((100 * sums["made"] / sums["of"]).unstack().round(1), end="\n\n")
    print(f"Of {len(counts)} rates, these are too high:\n{too_often(counts)}")


if __name__ == "__main__":
    main()
