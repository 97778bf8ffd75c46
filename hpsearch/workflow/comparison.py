"""What the API hands back for one table."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from hpsearch.analysis.analysis import Analysis
from hpsearch.options import ReportOptions
from hpsearch.report.compose import compose
from hpsearch.report.document import Document
from hpsearch.report.render import files
from hpsearch.report.render.images import images
from hpsearch.report.render.painters import Painter
from hpsearch.results import outfolder, owners, saved
from hpsearch.results.results import Results
from hpsearch.workflow.folders import Output, check_outside_suite
from hpsearch.workflow.reportable import Reportable


class View(NamedTuple):
    """How results are shown."""

    options: ReportOptions
    searchers: Collection[str] = ()
    """If any are named, only these."""


class Comparison(Reportable):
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
    front: with `trade_off`, the configurations of the table's Pareto front.
    by, by_curves, by_ranges: with `by`, how that parameter's values respond to tuning.

    An estimate on a sampled table shows no predicted score as measured. So its rows in `summary`
    are marked `estimated` and have no scores, its `trials` have `estimated_score`, and
    `checkpoints` and `baseline` are empty. `metadata.model.r2` is the model's cross-validated
    quality. Only an estimate fills `parameters`: a row for each, with its `importance`, the good
    rows' `low`, `high` and other `values`, and the `end` at which its range may be cut too short.
    """

    def __init__(
        self, results: Results, options: ReportOptions, searchers: Collection[str] = ()
    ) -> None:
        self._all_results = results
        if searchers:
            results = results.only([*searchers, options.rival] if options.rival else searchers)
        self.analysis = Analysis(results, options)
        self.metadata = results.metadata
        self.trials, self.searches = results.trials, results.searches
        tuning = self.analysis.tuning
        self.by = tuning and tuning.values
        self.by_curves = tuning and tuning.curves
        self.by_ranges = tuning and tuning.ranges
        errors = map(vars, results.metadata.errors)
        self.errors = pd.DataFrame(errors, columns=["searcher", "seed", "error"])

    @property
    def summary(self) -> pd.DataFrame:
        return self.analysis.summary

    @property
    def pairs(self) -> pd.DataFrame:
        return self.analysis.ranking.pairs

    @property
    def checkpoints(self) -> pd.DataFrame:
        return self.analysis.checkpoints

    @property
    def baseline(self) -> pd.DataFrame:
        return self.analysis.baseline

    @property
    def curves(self) -> pd.DataFrame:
        return self.analysis.curves

    @property
    def front(self) -> pd.DataFrame:
        return self.analysis.front

    @property
    def parameters(self) -> pd.DataFrame:
        advice = self.analysis.advice
        return advice.parameters if advice else pd.DataFrame()

    def _compose(self) -> Document:
        return compose(self.analysis)

    def write(
        self, out: str | os.PathLike[str], report: bool = True, overwrite: bool = False
    ) -> Path:
        return self.write_folder(Path(out).expanduser(), Output(report, overwrite))

    def write_folder(self, folder: Path, output: Output, paint: Painter = images) -> Path:
        """Save every searcher's results, and the report on those that are shown."""
        names = ["searches", "summary", "pairs"]
        if self.metadata.model:
            names.append("parameters")
        if not self.analysis.estimated:
            names += ["checkpoints", "baseline"]
        if output.report:
            names.append("curves")
        if self.metadata.trade_off:
            names.append("front")
        if self.analysis.tuning:
            names += ["by", "by_curves", "by_ranges"]
        results = self._all_results
        identity = results.metadata.origin, results.metadata.table_arguments, results.runs
        with outfolder.replacing(folder) as draft:
            if outfolder.suite_around(folder) and not self._is_saved_in(folder):
                check_outside_suite(folder)
            epoch = results.rules.epoch
            if not output.overwrite and owners.holds_other_table(folder, *identity, epoch):
                raise owners.taken(folder)
            saved.save(results, draft)
            files.write_frames({name: getattr(self, name) for name in names}, draft)
            if output.report:
                files.write_document(self.document, draft, paint)
        self.folder = folder
        return folder

    def _is_saved_in(self, folder: Path) -> bool:
        if not outfolder.written_files(folder):
            return False
        return saved.load_frame(folder, "searches").equals(self._all_results.searches)
