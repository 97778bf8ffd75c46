"""Showing a live search's progress, and its best so far."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from hpsearch.live.answering import LiveAnswers
from hpsearch.live.tuned import spelt
from hpsearch.replay.search import Trial, Watcher
from hpsearch.results.costs import Budget
from hpsearch.searchers.protocol import Outcome
from hpsearch.workers.progress import progress, say


@contextmanager
def watching(answers: LiveAnswers, budget: Budget, workers: int) -> Iterator[Watcher]:
    label, total = "Trials", budget.trials
    if budget.seconds:
        label, total = "Seconds of training", math.ceil(budget.seconds * workers)
    limits = answers.space.limits
    spent, best_loss = 0.0, math.inf

    def show(number: int, trial: Trial, outcome: Outcome) -> None:
        nonlocal spent, best_loss
        if not answers.roles:
            return
        before = int(spent)
        spent += trial.cost if budget.seconds else trial.share
        advance(min(int(spent), total) - min(before, total))
        # With a pruner, the last trial can end past the budget, and does not count.
        counts = trial.state == "complete" and (budget.seconds or spent < total + 1e-7)
        broken = any(limit.excess(outcome.metrics[limit.name]) > 0 for limit in limits)
        if counts and not broken and outcome.loss < best_loss:
            best_loss = outcome.loss
            score = f"{answers.roles.score} {outcome.score:.6g}"
            params = spelt(answers.choices.params(trial.run))
            say(f"Best so far, trial {number + 1}: {score} at {params}")

    with progress(label, total) as advance:
        yield show
