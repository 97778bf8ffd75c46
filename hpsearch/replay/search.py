"""One search: the loop that owns the clock, the budget and the repeat rule."""

import bisect
import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter, process_time
from typing import Any

from hpsearch.errors import UserError
from hpsearch.options import ReplayOptions
from hpsearch.replay.answers import ENDLESS, Answers, Stretch, Training
from hpsearch.replay.objective import Objective
from hpsearch.results.costs import Budget
from hpsearch.searchers.pausing import cannot_pause
from hpsearch.searchers.protocol import WAIT, Abilities, Outcome, Proposal, Train
from hpsearch.searchers.spec import Spec

# Sums of shares are off in their last bits.
_ROUNDING = 1e-7


@dataclass(slots=True)
class Trial:
    request: Proposal | Train
    configuration: int
    neighbour: bool
    run: int
    repeat: bool
    goal: int
    """The epoch to reach. A run that has fewer ends sooner."""
    epochs: int
    """Where it stands once its current step has ended."""
    share: float
    """What it costs in trials: 1, or for a part of a run its share of the epochs."""
    started: float
    spent: float = 0
    """The shares of the trials up to this one, in the order proposed."""
    ended: float = 0
    cost: float = 0
    recorded: float = 0
    score: float = math.nan
    state: str = "running"
    heard: int = 0
    """The latest epoch whose score the pruner has heard."""


type Watcher = Callable[[int, Trial, Outcome], None]
"""Hears of each trial that has ended, with its number from 0."""


class Search:
    """An event simulation. A trial is one step, or one for each record if it may be pruned.

    With live `training`, a step waits for its answer before it joins the simulation. Steps then
    end in the order of their answers, so each worker has a clock of its own.
    """

    def __init__(
        self,
        spec: Spec,
        seed: int,
        objective: Answers,
        rules: ReplayOptions,
        budget: Budget,
        training: Training | None = None,
    ) -> None:
        self._seed = seed
        self._objective = objective
        self._workers = rules.workers
        self._budget = budget
        self._limit = budget.seconds or math.inf
        self._training = training
        space = objective.space
        self._all_epochs = ENDLESS if training else space.epochs
        self._size = len(space.recorded) if space.listed else math.inf
        self._charged = rules.repeats == "charged"
        self._most_trials: float = budget.trials
        self._trials: list[Trial] = []
        self._clock = 0.0
        self._step_ends: list[tuple[float, int]] = []
        """A heap of the steps in flight: when each ends, and its trial's number."""
        self._awaited: dict[int, tuple[float, Stretch]] = {}
        """The steps that wait for a training, by their trial's number, and when each began."""
        self._paid: dict[int, list[tuple[int, float]]] = {}
        """For each configuration met, the epoch and the time at which each paid step ends."""
        self._finished: set[int] = set()
        self._shares = 0.0
        """Of all trials so far, with those in flight as if none will be pruned."""
        self._free_in_all = 0.0
        self._free_in_a_row = 0
        self._waiting = False
        self.chose_epochs = False
        self.stopped_by = ""
        effort = objective.effort(budget, rules.workers)
        # A baseline never waits, and its steps take less than the system call for CPU time.
        self._now = perf_counter if spec.entry.baseline else process_time
        started = self._now()
        self.searcher: Any = spec.build(space, seed, effort)
        self.search_seconds = self._now() - started
        self._prunes = Abilities.of(self.searcher).prunes

    def run(self, watcher: Watcher | None = None) -> list[Trial]:
        """Return the trials that ended within the budget, in the order they were proposed."""
        self._watcher = watcher
        ends, awaited, limit = self._step_ends, self._awaited, self._limit
        while True:
            # Results that arrive together are all told before the next proposal.
            if not ends or ends[0][0] > self._clock:
                while not (self.stopped_by or self._waiting) and (
                    len(ends) + len(awaited) < self._workers
                ):
                    self._propose()
            if ends and (ends[0][0] <= limit or math.isclose(ends[0][0], limit, rel_tol=1e-12)):
                self._clock, number = heapq.heappop(ends)
                self._end_step(number)
            elif awaited:
                self._await_training()
            else:
                break
        if ends:
            self.stopped_by = "time"
        return self._within_budget()

    def _await_training(self) -> None:
        assert self._training
        self._training.wait([stretch for _, stretch in self._awaited.values()])
        for number in sorted(self._awaited):
            began, _ = self._awaited.pop(number)
            self._start_step(number, began)

    def _within_budget(self) -> list[Trial]:
        ended = [trial for trial in self._trials if trial.state != "running"]
        spent = 0.0
        for trial in ended:
            spent += trial.share
            # Parts of runs can add up to whole ones, which must end exactly at a horizon.
            trial.spent = round(spent) if abs(spent - round(spent)) < _ROUNDING else spent
        if self._budget.seconds or spent <= self._budget.trials:
            return ended
        return [trial for trial in ended if trial.spent <= self._budget.trials]

    def _may_propose(self) -> bool:
        """Return whether the budget has room. If it has none for good, note why."""
        budget = self._budget
        if not budget.seconds:
            if self._shares < budget.trials - _ROUNDING:
                return True
            if self._prunes and (self._step_ends or self._awaited):
                self._waiting = True  # A trial in flight may yet be pruned, and leave room.
            else:
                self.stopped_by = "trials"
            return False
        if len(self._finished) == self._size:
            self.stopped_by = "exhausted"
        elif (
            self._free_in_a_row >= budget.most_free_repeats
            or self._free_in_all >= (budget.free_repeats or math.inf)
            or len(self._trials) >= self._most_trials
        ):
            self.stopped_by = "cap"
        return not self.stopped_by

    def _propose(self) -> None:
        if not self._may_propose():
            return
        started = self._now()
        request = self.searcher.ask()
        self.search_seconds += self._now() - started
        if request is None:
            self.stopped_by = "exhausted"
        elif request is WAIT:
            if not self._step_ends and not self._awaited:
                raise RuntimeError(
                    "ask returned WAIT with no trial in flight. To end, return None."
                )
            self._waiting = True
        elif isinstance(request, Train):
            self._start_trial(request, request.point, self._chosen(request.epochs))
        else:
            self._start_trial(request, request, self._all_epochs)

    def _chosen(self, epochs: int) -> int:
        if self._training:
            if epochs != self._objective.space.epochs:
                raise UserError(cannot_pause("This searcher"))
            return ENDLESS
        if epochs not in range(1, self._all_epochs + 1):
            raise ValueError(
                f"Train's epochs must be a whole number from 1 to space.epochs, which is "
                f"{self._all_epochs}, and not {epochs!r}."
            )
        if epochs < self._all_epochs:
            self.chose_epochs = True
        return int(epochs)

    def _start_trial(self, request: Proposal | Train, point: Proposal, goal: int) -> None:
        configuration, neighbour = self._objective.locate(point)
        run = self._objective.run_of(configuration, self._seed)
        if goal < self._all_epochs:
            goal = self._objective.next_recorded(run, goal)
        repeat = configuration in self._paid
        epochs = 0
        if repeat and self.chose_epochs:
            reached, _ = self._paid[configuration][-1]
            if reached < goal:  # Going on with a stopped run is no repeat.
                repeat = False
                epochs = reached
        share = self._objective.share(run, epochs, goal)
        self._shares += share
        self._trials.append(
            Trial(request, configuration, neighbour, run, repeat, goal, epochs, share, self._clock)
        )
        self._start_step(len(self._trials) - 1, self._clock)

    def _start_step(self, number: int, began: float) -> None:
        trial = self._trials[number]
        objective = self._objective
        end = began
        first, last = trial.epochs, trial.goal
        if self._training:
            stretch = Stretch(
                trial.run, first, first + 1 if self._prunes else last, self._limit - began
            )
            if not self._training.has(stretch):
                self._paid.setdefault(trial.configuration, [])
                self._awaited[number] = began, stretch
                return
        if self._prunes:
            following = objective.next_recorded(trial.run, first + 1)
            if following < objective.length(trial.run):
                last = following
        trial.epochs = last
        if not (paid := self._paid.get(trial.configuration)):
            paid = self._paid[trial.configuration] = []
        elif not (trial.repeat and self._charged):
            # If another worker is still training these epochs, or those before them, wait for it.
            paid_epochs, paid_until = paid[-1]
            if last <= paid_epochs:
                _, ready = paid[bisect.bisect_left(paid, (last,))]
                heapq.heappush(self._step_ends, (ready if ready > end else end, number))
                return
            first = paid_epochs
            end = max(end, paid_until)
        seconds = objective.cost(trial.run, first, last)
        trial.cost += seconds
        end += objective.share(trial.run, first, last) if math.isnan(seconds) else seconds
        if not paid or last > paid[-1][0]:
            paid.append((last, end))
        heapq.heappush(self._step_ends, (end, number))

    def _end_step(self, number: int) -> None:
        trial = self._trials[number]
        objective = self._objective
        if self._prunes and self._should_prune(trial):
            outcome = objective.pruned(trial.run, trial.epochs)
            trial.score = outcome.score
            trial.state = "pruned"
            spared = objective.share(trial.run, trial.epochs, trial.goal)
            trial.share -= spared
            self._shares -= spared
        elif trial.epochs < trial.goal:
            self._start_step(number, self._clock)
            return
        elif trial.goal < self._all_epochs:
            outcome = self._stop(trial)
        else:
            outcome = objective.finished(trial.run)
            trial.score = objective.score(trial.run)
            trial.state = "failed" if math.isnan(trial.score) else "complete"
            self._finished.add(trial.configuration)
        trial.ended = self._clock
        trial.recorded = outcome.seconds
        if trial.repeat and not trial.cost:
            self._free_in_all += trial.share
            self._free_in_a_row += 1
        else:
            self._free_in_a_row = 0
            if trial.epochs < self._all_epochs:
                # The cap is against trials that cost nothing, so a short one counts as one epoch.
                self._most_trials += 1 - objective.space.first_epoch / objective.space.epochs
        self._waiting = False
        if self._watcher:
            self._watcher(number, trial, outcome)
        started = self._now()
        self.searcher.tell(trial.request, outcome)
        self.search_seconds += self._now() - started

    def _stop(self, trial: Trial) -> Outcome:
        objective = self._objective
        assert isinstance(objective, Objective)
        if trial.goal < objective.length(trial.run):
            trial.score = objective.latest_score(trial.run, trial.goal)
            state = "stopped"
        else:
            trial.score = objective.score(trial.run)
            state = "complete"
            self._finished.add(trial.configuration)
        trial.state = "failed" if math.isnan(trial.score) else state
        return objective.stopped(trial.run, trial.goal, trial.score)

    def _should_prune(self, trial: Trial) -> bool:
        epoch = min(trial.epochs, self._objective.length(trial.run))
        score = self._objective.score_at(trial.run, epoch)
        # A live run shows that an epoch was its last only in the step after it.
        if math.isnan(score) or epoch == trial.heard:
            return False
        trial.heard = epoch
        started = self._now()
        prune = bool(self.searcher.should_prune(trial.request, epoch, score))
        self.search_seconds += self._now() - started
        return prune
