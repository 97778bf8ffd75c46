"""One live search, from an open cache to its result."""

import json
import math
import time
from contextlib import suppress

from hpsearch.errors import UserError
from hpsearch.live.answering import LiveAnswers, ScoreFound
from hpsearch.live.choices import Choices
from hpsearch.live.hosted import as_in_a_replay
from hpsearch.live.journal import Journal
from hpsearch.live.picking import NO_SCORE, front_of, table_of, with_totals
from hpsearch.live.trainings import Trainings
from hpsearch.live.tuned import Tuned
from hpsearch.live.watching import watching
from hpsearch.options import ReplayOptions, TuneOptions
from hpsearch.replay.batch import isolated
from hpsearch.replay.search import Search, Trial
from hpsearch.replay.trial_arrays import arrays_of, trial_frame
from hpsearch.results.costs import Budget
from hpsearch.searchers.pausing import cannot_pause
from hpsearch.searchers.protocol import Abilities, Searcher
from hpsearch.searchers.spec import Spec
from hpsearch.table.cache import JOURNAL
from hpsearch.training.campaign import Campaign
from hpsearch.training.study import Study
from hpsearch.usercode.digests import text_digest
from hpsearch.workers.progress import say


class Tuner:
    def __init__(self, campaign: Campaign, study: Study, spec: Spec, options: TuneOptions) -> None:
        self._started = time.monotonic()
        self._spec = spec
        self._options = options
        self._seeds = study.seeds
        self._folder = campaign.cache.folder
        recorded, manifest = campaign.experiment.recorded, campaign.manifest
        choices = Choices(study.grid, recorded, keeps_types=not study.built_in)
        if spec.entry.fixed_order and not choices.space.listed:
            raise UserError(f"{spec.name} needs a grid that can be listed. Use random instead.")
        # As in a replay, seeds take the training seeds in turn.
        self._trainings = Trainings(campaign, choices, options.seed % study.seeds)
        identity = [spec.name, options.seed, study.seeds, recorded(study.grid)]
        # After an accepted change of code, a run that failed deserves another try.
        identity += [manifest.fingerprint, len(manifest.changes)]
        path = self._folder / JOURNAL.format(text_digest(json.dumps(identity))[:12])
        self._journal = Journal(path, campaign.cache, choices, self._trainings)
        self._answers = LiveAnswers(choices, self._journal, options)

    def run(self, budget: Budget, workers: int) -> Tuned:
        options = self._options
        rules = ReplayOptions(
            workers=workers, epoch=options.epoch, limits=options.limits, trade_off=options.trade_off
        )
        with suppress(ScoreFound):
            self._search(rules, budget)
            raise UserError(NO_SCORE)
        trials = self._search(rules, budget)
        self._journal.flush()
        self._trainings.close()
        if failed := sum(record.state == "failed" for record in self._journal.records.values()):
            say(
                f"Runs that did not finish were told as the worst score so far: {failed} in all. "
                f"To try them again, delete {self._journal.path}"
            )
        return self._result(trials, rules)

    def _search(self, rules: ReplayOptions, budget: Budget) -> list[Trial]:
        with (
            as_in_a_replay(self._spec, self._options.seed) as spec,
            watching(self._answers, budget, rules.workers) as show,
        ):
            search = self._built(spec, rules, budget)
            trials = search.run(show)
        if search.stopped_by in ("exhausted", "cap"):
            say("The search ended before its budget, since it found nothing new to train")
        return trials

    def _built(self, spec: Spec, rules: ReplayOptions, budget: Budget) -> Search:
        answers = self._answers
        try:
            with isolated():
                spec.rehearse(answers.space, answers.effort(budget, rules.workers))
            search = Search(spec, self._options.seed, answers, rules, budget, answers)
        except Exception as error:
            if not spec.kind and not isinstance(error, UserError):
                raise  # The traceback leads into the user's own searcher.
            raise UserError(f"{spec.name} cannot tune this study: {error}") from error
        if not isinstance(search.searcher, Searcher):
            raise UserError(f"{spec.name} must be a class with the methods ask and tell.")
        abilities = Abilities.of(search.searcher)
        if abilities.chooses_epochs:
            raise UserError(cannot_pause(spec.name))
        if abilities.prunes and answers.roles and answers.space.epochs == 1:
            raise UserError(
                f"{spec.name} prunes by each epoch's score, and the task has given only one. "
                "Leave out the pruner, or yield a score for each epoch."
            )
        return search

    def _result(self, trials: list[Trial], rules: ReplayOptions) -> Tuned:
        seed = self._options.seed
        met = trial_frame(arrays_of(seed, trials)).assign(searcher=self._spec.name)
        table = table_of(met, self._answers, rules)
        frame, search = with_totals(met, table, rules)
        frame["run"] = frame["configuration"] * self._seeds + seed % self._seeds
        return Tuned(
            best=self._answers.choices.params(trials[search["pick_iteration"] - 1].run),
            score=float(search["val_score"]),
            test_score=None if math.isnan(search["test_score"]) else float(search["test_score"]),
            trials=frame,
            front=front_of(frame, table, rules),
            train_seconds=float(search["cost_seconds"]),
            wall_seconds=time.monotonic() - self._started,
            trained=self._trainings.trained,
            folder=self._folder,
            legend=table.legend,
        )
