"""Every number of a report on one table, each computed when it is first needed."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial

import pandas as pd

from hpsearch.analysis import curves, estimates, fronts, mixed, shorter
from hpsearch.analysis.baseline import expected_best
from hpsearch.analysis.contest import Contest
from hpsearch.analysis.curves import Line
from hpsearch.analysis.diagnostics import diagnose
from hpsearch.analysis.landscape import Landscape, survey
from hpsearch.analysis.ranking import Ranking, rank
from hpsearch.analysis.relative import over_rival
from hpsearch.analysis.summary import beside, checkpoints, summarize, summarize_estimate
from hpsearch.analysis.trajectories import Trajectories
from hpsearch.analysis.tuning import Tuning, tune
from hpsearch.options import ReportOptions
from hpsearch.results.results import Results


class Analysis:
    """Of measured or estimated results. An estimate shows no predicted score as if measured."""

    def __init__(self, results: Results, options: ReportOptions) -> None:
        self.results, self.options = results, options
        self.estimated = results.estimated

    @cached_property
    def compared(self) -> Results:
        """The results that the searchers are ranked on."""
        return self.results.as_modelled() if self.estimated else self.results

    @cached_property
    def trajectories(self) -> dict[str, Trajectories]:
        return Trajectories.by_searcher(self.compared)

    @cached_property
    def exact(self) -> Analysis | None:
        """Beside estimates: the analysis of the searchers that were replayed on recorded rows."""
        names = self.results.metadata.exact
        if not (self.estimated and names):
            return None
        return Analysis(self.results.only(names), replace(self.options, baseline=None))

    @cached_property
    def seeds(self) -> pd.Series[int]:
        """By searcher, in the order that was given."""
        return self.results.searches.groupby("searcher", sort=False).size()

    def part_with(self, searcher: str) -> Analysis:
        """Return the analysis whose `trajectories` and `contest` have this searcher."""
        return self.exact if self.exact and searcher in self.exact.trajectories else self

    @cached_property
    def status(self) -> pd.DataFrame:
        status = diagnose(self.compared, self.trajectories)
        if not self.exact:
            return status
        return pd.concat([status, self.exact.status]).loc[self.seeds.index.tolist()]

    @cached_property
    def contest(self) -> Contest:
        rival = self.options.rival
        if rival and self.part_with(rival) is not self:
            rival = None
        status = self.status.loc[list(self.trajectories)]
        return Contest(self.compared, self.trajectories, status, rival)

    @cached_property
    def ranking(self) -> Ranking:
        if not self.estimated:
            return rank(self.contest, self.contest.rival)
        ranking = estimates.widened(rank(self.contest, None), self.results.metadata.searchers)
        if self.exact:
            ranking = mixed.merged(ranking, self.exact.ranking, self.seeds)
        if self.options.rival and not ranking.withheld:
            return over_rival(ranking, self.options.rival)
        return ranking

    def log_error(self, searcher: str) -> float:
        """Return the standard error of a ranked searcher's log speed-up, from its seeds."""
        rival = self.options.rival
        if searcher == rival:
            return 0
        if not self.exact:
            return self.contest.ranked[searcher].log_error(self.contest.rival, self.contest.horizon)
        contests = {name: self.part_with(name).contest for name in (searcher, rival) if name}
        return math.hypot(*(c.ranked[n].log_error(None, c.horizon) for n, c in contests.items()))

    @cached_property
    def by_budget(self) -> pd.DataFrame:
        """Each searcher's speed-up, by share of the horizon."""
        if not self.exact:
            return shorter.speedups(self.contest, self.contest.rival)
        parts = [shorter.speedups(part.contest, None) for part in (self, self.exact)]
        speedups = pd.concat(parts, axis=1).sort_index()
        rival = self.options.rival
        return speedups.div(speedups[rival], axis=0) if rival in speedups else speedups

    @cached_property
    def reversals(self) -> list[shorter.Reversal]:
        if self.estimated:  # The model's error is known only at the horizon.
            return []
        orders = shorter.clear_orders(self.ranking.rows, self.ranking.pairs, self.options.rival)
        lead = partial(shorter.lead_on_table, self.contest)
        return shorter.reversals(list(orders), self.by_budget.index, lead)

    @cached_property
    def summary(self) -> pd.DataFrame:
        if self.estimated:
            rows = summarize_estimate(self.contest, self.ranking)
            return beside(rows, self.exact.summary, self.ranking) if self.exact else rows
        rows = summarize(self.contest, self.ranking, self.options.tolerance)
        if self.results.metadata.exact:
            rows.insert(2, "estimated", False)
        return rows.assign(unspent=self.status["unspent"].to_numpy())

    @cached_property
    def checkpoints(self) -> pd.DataFrame:
        return pd.DataFrame() if self.estimated else checkpoints(self.results, self.trajectories)

    @cached_property
    def baseline(self) -> pd.DataFrame:
        return pd.DataFrame() if self.estimated else expected_best(self.results)

    @cached_property
    def advice(self) -> estimates.Advice | None:
        """Where to search next, which only a model can say."""
        return estimates.advise(self.results) if self.results.metadata.model else None

    @cached_property
    def landscape(self) -> Landscape:
        return survey(self.results, self.options.tolerance, self.options.val_size)

    @cached_property
    def front(self) -> pd.DataFrame:
        """The table's Pareto front. Empty without a trade-off."""
        trade_off = self.results.metadata.trade_off
        return fronts.of_table(self.results, trade_off) if trade_off else pd.DataFrame()

    @cached_property
    def tuning(self) -> Tuning | None:
        if not self.options.by:
            return None
        error = self.landscape.sampling_error
        return tune(self.results, self.options.by, self.options.tolerance, error)

    @cached_property
    def curves(self) -> pd.DataFrame:
        return curves.as_frame(list(self._lines()))

    def _lines(self) -> Iterator[Line]:
        if self.ranking.withheld != "sparse":
            yield from curves.of_ranking(self.ranking)
            yield from curves.by_budget(self.by_budget, self.contest.horizon)
            if not self.estimated:
                yield from curves.of_searchers(self.results, self.trajectories, self.baseline)
        if trade_off := self.results.metadata.trade_off:
            searchers = {name: self.trajectories[name] for name in self.contest.measured}
            yield from fronts.lines(self.results, trade_off, self.front, searchers)
        yield from curves.of_table(self.results)
        if self.tuning:
            yield from curves.of_tuning(self.tuning)
