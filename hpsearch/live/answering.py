"""What a live search can learn from the runs so far. It is told no test score."""

import math
from dataclasses import replace

import numpy as np

from hpsearch.aims import TIME
from hpsearch.errors import UserError
from hpsearch.live.choices import Choices
from hpsearch.live.journal import Journal
from hpsearch.live.records import Curve, Record, roles_in
from hpsearch.live.trainings import Wanted
from hpsearch.options import ReadOptions, TuneOptions
from hpsearch.readers import names
from hpsearch.readers.roles.scores import Roles
from hpsearch.replay.answers import Stretch
from hpsearch.results.aiming import parse_aims
from hpsearch.results.costs import Budget
from hpsearch.searchers.protocol import Effort, Outcome, Proposal

_TRIALS_PLANNED_AT_FIRST = 100
_RUNS_TO_GIVE_A_METRIC = 5
# Above the rounding that the search allows a time budget.
_CLEARLY_LATE = 1 + 1e-9


class ScoreFound(Exception):
    """A first run has shown what the score is, so the search must start again."""


class LiveAnswers:
    """Both the `Answers` and the `Training` of a search. A run has its configuration's number.

    Only a run can show the score's name, and so its direction, and how many epochs there are.
    Until one has, runs are trained whole, for a search that serves only to propose them.
    """

    def __init__(self, choices: Choices, journal: Journal, options: TuneOptions) -> None:
        limits, trade_off = parse_aims(options.limits, options.trade_off, None, [])
        self.space = replace(choices.space, limits=limits, trade_off=trade_off)
        if options.encoding != "auto":
            self.space = self.space.encoded(ordered=options.encoding == "ordered")
        self.roles: Roles | None = None
        self.curves: dict[int, Curve] = {}
        self.choices = choices
        self._journal = journal
        self._records = journal.records
        self._options = options
        self._worst = 0.0
        self._first_seconds = 0.0
        self._longest = 1
        self._epochs_parameter: str | None = None

    def has(self, stretch: Stretch) -> bool:
        if (record := self._records.get(stretch.run)) is None:
            return False
        epochs, seconds = self._pause_after(stretch)
        enough = len(record.epochs) >= epochs or record.seconds(0, len(record.epochs)) > seconds
        return record.state != "paused" or enough

    def _pause_after(self, stretch: Stretch) -> tuple[float, float]:
        spent = self.cost(stretch.run, 0, stretch.first) if stretch.first else 0
        epochs = stretch.last if self.roles else math.inf
        return epochs, (spent + max(stretch.seconds, 0)) * _CLEARLY_LATE

    def wait(self, stretches: list[Stretch]) -> None:
        wanted: Wanted = {}
        for stretch in stretches:
            wanted.setdefault(stretch.run, self._pause_after(stretch))
        run = self._journal.next(wanted)
        record = self._records[run]
        if record.state == "finished":
            self._longest = max(self._longest, len(record.epochs))
        if self.roles:
            self.curves[run] = Curve.of(record, self.roles.score)
        elif record.state == "finished":
            self._look_for_score(run, record)

    def _look_for_score(self, run: int, record: Record) -> None:
        options = self._options
        reading = ReadOptions(score=options.score, test=options.test, maximize=options.maximize)
        patient = len(self._records) < _RUNS_TO_GIVE_A_METRIC
        self.roles = roles_in(record, self.choices.names, reading, patient)
        if not self.roles:
            return
        outcomes, tests = [*self.roles.outcomes, TIME], self.roles.on_test
        parse_aims(options.limits, options.trade_off, outcomes, tests, self.roles.score)
        self.curves = {n: Curve.of(known, self.roles.score) for n, known in self._records.items()}
        epochs = self._longest
        for name, value in self.choices.params(run).items():
            if "epochs" in names.words(name) and value == len(record.epochs):
                self._epochs_parameter = name
                [parameter] = (p for p in self.space.parameters if p.name == name)
                epochs = max((v for v in parameter.values if type(v) is int), default=epochs)
        self.space = replace(self.space, maximize=self.roles.maximize, epochs=epochs)
        self._worst, self._first_seconds = self.score(run), self.curves[run].seconds
        raise ScoreFound

    def effort(self, budget: Budget, workers: int) -> Effort:
        if not budget.seconds:
            return Effort(budget.trials, workers)
        runs = _TRIALS_PLANNED_AT_FIRST
        if self._first_seconds:
            runs = max(round(budget.seconds * workers / self._first_seconds), 1)
        return Effort(min(runs, budget.trials), workers)

    def locate(self, proposal: Proposal) -> tuple[int, bool]:
        return self.choices.locate(proposal)

    def run_of(self, configuration: int, seed: int) -> int:
        return configuration

    def length(self, run: int) -> int:
        """Return the run's last epoch, which for a paused one lies ahead."""
        record = self._records[run]
        return len(record.epochs) + (record.state == "paused")

    def next_recorded(self, run: int, epoch: int) -> int:
        return epoch

    def cost(self, run: int, first: int, last: int) -> float:
        record = self._records[run]
        if not first and last >= len(record.epochs) and run in self.curves:
            return self.curves[run].seconds
        return record.seconds(first, last)

    def share(self, run: int, first: int, last: int) -> float:
        if not first:
            return 1
        record = self._records[run]
        length = len(record.epochs)
        if record.state == "paused":
            planned = self.choices.params(run).get(self._epochs_parameter or "")
            length = max(length, planned if type(planned) is int else self._longest)
        return (min(last, length) - min(first, length)) / length

    def score(self, run: int) -> float:
        return self.score_at(run, self._scored_epoch(run))

    def _scored_epoch(self, run: int) -> int:
        if self._options.epoch == "last" or not self.roles:
            return len(self._records[run].epochs)
        losses = self._loss(1) * np.array(self.curves[run].scores)
        return int(np.nan_to_num(losses, nan=np.inf).argmin()) + 1

    def score_at(self, run: int, epoch: int) -> float:
        return self.curves[run].scores[epoch - 1] if self.roles else math.nan

    def finished(self, run: int) -> Outcome:
        score, length = self.score(run), len(self._records[run].epochs)
        scored = self._metrics(run, self._scored_epoch(run))
        metrics = self._metrics(run, length)
        metrics |= {k: value for k, value in scored.items() if k != TIME and not math.isnan(value)}
        if math.isnan(score):
            score = self._worst
        elif lacking := [name for name, value in metrics.items() if math.isnan(value)]:
            params = self.choices.params(run)
            raise UserError(f"The run {params} gave no {lacking[0]}. Use an outcome that all give.")
        self._worst = max(self._worst, score, key=self._loss)
        return Outcome(score, self._loss(score), self.cost(run, 0, length), "complete", metrics)

    def pruned(self, run: int, epochs: int) -> Outcome:
        epochs = min(epochs, len(self._records[run].epochs))
        score, seconds = self.score_at(run, epochs), self.cost(run, 0, epochs)
        return Outcome(score, self._loss(score), seconds, "pruned", self._metrics(run, epochs))

    def _metrics(self, run: int, epochs: int) -> frozendict[str, float]:
        metrics = dict.fromkeys(self.space.outcomes, math.nan)
        if self.roles:
            metrics = {name: self.curves[run].latest(name, epochs) for name in metrics}
        if TIME in metrics:
            metrics[TIME] = self.cost(run, 0, epochs)
        return frozendict(metrics)

    def _loss(self, score: float) -> float:
        return -score if self.space.maximize else score
