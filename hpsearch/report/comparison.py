"""What the API hands back: DataFrames, figures, a display for notebooks, and a way to write it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

import pandas as pd
lazy from matplotlib import pyplot
lazy from matplotlib.axes import Axes

from hpsearch.analysis import curves
from hpsearch.analysis.baseline import expected_best
from hpsearch.analysis.curves import Line
from hpsearch.analysis.diagnostics import diagnose
from hpsearch.analysis.landscape import Landscape, survey
from hpsearch.analysis.ranking import Ranking, rank
from hpsearch.analysis.suite import TableShare, share_of
from hpsearch.analysis.summary import checkpoints, summarize
from hpsearch.analysis.trajectories import Trajectories
from hpsearch.analysis.tuning import tune
from hpsearch.errors import unknown
from hpsearch.options import ReportOptions
from hpsearch.replay import saved
from hpsearch.replay.results import Results
from hpsearch.report.compose import compose
from hpsearch.report.document import Document
from hpsearch.report.figures.plots import plots
from hpsearch.report.render import files
from hpsearch.report.render.figures import images
from hpsearch.report.render.painters import Painter
from hpsearch.report.text.terms import Terms
from hpsearch.runtime import outfolder


class Report(ABC):
    errors: pd.DataFrame
    folder: Path | None = None
    """Where it was last written."""

    @cached_property
    def document(self) -> Document:
        return self._compose()

    @abstractmethod
    def _compose(self) -> Document: ...

    @abstractmethod
    def write(
        self, out: str | os.PathLike[str], report: bool = True, overwrite: bool = False
    ) -> Path:
        """Write the data and, unless `report` is false, the report. Returns the folder.

        Another table's results in `out` are replaced only with `overwrite`.
        """

    def plot(self, name: str = "speedup", ax: Axes | None = None) -> Axes:
        """Draw one of the report's figures in your own matplotlib style, on `ax` or a new figure.

        `name` is that of its file in figures/, such as "speedup" or "rank-by-time".
        """
        known = {plot.name: plot for plot in self.document.plots}
        if name not in known:
            raise unknown("figure", name, known)
        if ax is None:
            ax = pyplot.figure(layout="constrained").subplots()
        known[name].draw(ax)
        return ax

    def __repr__(self) -> str:
        return f"{self.document.title}\n{self.document.verdict}"

    def _repr_html_(self) -> str:
        return files.html(self.document, page=False)


class Comparison(Report):
    """Searchers compared on one table. It displays in a notebook, and has these DataFrames:

    summary: a row for each searcher, with `rank`, `speedup`, its test against a shuffled grid,
        `horizon`, `test_gain`, and the means of `searches`. Intervals are in *_low and *_high.
    searches: a row for each searcher and seed: `iterations`, `val_score`, `test_score`,
        `wall_seconds`, and the pick as param_*.
    trials: a row for each trial: param_*, `score`, `state`, `epochs`, `cost_seconds` and
        `elapsed_seconds`. One that can be a pick has `pick_score`, from its epoch `pick_epoch`.
    pairs: the test of each pair of ranked searchers.
    curves: the points of each figure that `plot` draws: figure, line, x, y, low and high.
    checkpoints: regret and test score at equal trials and at equal time.
    baseline: random search's exact expected best at each trial.
    errors: the searches that raised.
    by, by_curves, by_ranges: with `by`, how that parameter's values respond to tuning.
    """

    _FILES: tuple[str, ...] = ("searches", "summary", "pairs", "checkpoints", "baseline")

    def __init__(
        self, results: Results, options: ReportOptions, searchers: Collection[str] | None = None
    ) -> None:
        self._saved, self._options = results, options
        self._results = results = results.only(searchers) if searchers else results
        self.metadata, self.trials = results.metadata, results.trials
        self.searches = results.searches
        self._tuning = None
        if options.by:
            error = self._landscape.sampling_error
            self._tuning = tune(results, options.by, options.tolerance, error)
        self.by = self._tuning and self._tuning.values
        self.by_curves = self._tuning and self._tuning.curves
        self.by_ranges = self._tuning and self._tuning.ranges
        errors = map(vars, results.metadata.errors)
        self.errors = pd.DataFrame(errors, columns=["searcher", "seed", "error"])

    @cached_property
    def _compared(self) -> Results:
        """What the searchers are ranked on."""
        return self._results

    @cached_property
    def _searches(self) -> dict[str, Trajectories]:
        return Trajectories.of(self._compared)

    @cached_property
    def _status(self) -> pd.DataFrame:
        return diagnose(self._compared, self._searches)

    @cached_property
    def _ranking(self) -> Ranking:
        return rank(self._compared, self._searches, self._status)

    @cached_property
    def summary(self) -> pd.DataFrame:
        rows = summarize(self._results, self._searches, self._ranking, self._options.tolerance)
        return rows.assign(unspent=self._status["unspent"].to_numpy())

    @property
    def pairs(self) -> pd.DataFrame:
        return self._ranking.pairs

    @cached_property
    def _landscape(self) -> Landscape:
        return survey(self._results, self._options.tolerance, self._options.val_size)

    @cached_property
    def checkpoints(self) -> pd.DataFrame:
        return checkpoints(self._results, self._searches)

    @cached_property
    def baseline(self) -> pd.DataFrame:
        return expected_best(self._results)

    @cached_property
    def curves(self) -> pd.DataFrame:
        lines = [*self._searcher_curves(), *curves.of_table(self._results)]
        return curves.as_frame([*lines, *(curves.of_tuning(self._tuning) if self._tuning else [])])

    def _searcher_curves(self) -> Iterable[Line]:
        if self._ranking.withheld == "sparse":
            return []
        progress = curves.of_searchers(self._results, self._searches, self.baseline)
        return [*curves.of_ranking(self._ranking), *progress]

    def _share(self) -> TableShare:
        return share_of(self._results, self._searches, self._ranking, self._status)

    def _compose(self) -> Document:
        results, options = self._results, self._options
        figures = plots(self.curves, Terms.of(results, options))
        parts = self._landscape, self._ranking, self.summary, self._status, self._tuning
        return compose(results, options, *parts, figures)

    def write(
        self, out: str | os.PathLike[str], report: bool = True, overwrite: bool = False
    ) -> Path:
        return self._write(Path(out).expanduser(), report, overwrite, images)

    def _write(self, folder: Path, report: bool, overwrite: bool, paint: Painter) -> Path:
        whole = self._saved
        names = [*self._FILES, *["curves"] * report]
        names += ["by", "by_curves", "by_ranges"] if self._tuning else []
        identity = whole.metadata.origin, whole.metadata.table_arguments, whole.runs
        with outfolder.replacing(folder) as draft:
            if not overwrite and saved.holds_other_table(folder, *identity, whole.rules.epoch):
                raise saved.taken(folder)
            saved.save(whole, draft)
            files.write_frames({name: getattr(self, name) for name in names}, draft)
            if report:
                files.write_document(self.document, draft, paint)
        self.folder = folder
        return folder
