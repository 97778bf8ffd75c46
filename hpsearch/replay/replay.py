"""Replaying every searcher with every seed, on all cores."""

import math
import os
import platform
from collections.abc import Iterable
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import joblib
import pandas as pd

from hpsearch.errors import UserError
from hpsearch.processes import follow_coordinator, processor_name
from hpsearch.progress import progress, say
from hpsearch.replay.answers import Answers
from hpsearch.replay.batch import Batch, Replayed, isolated, replay_batch
from hpsearch.replay.rules import Budget, Rules, check_count, parse_budget
from hpsearch.replay.search import MOST_FREE_REPEATS_IN_A_ROW
from hpsearch.replay.tally import tally
from hpsearch.results import Results
from hpsearch.searchers.registry import REGISTRY
from hpsearch.searchers.spec import Spec
from hpsearch.table.describe import describe
from hpsearch.table.table import Table

_BATCHES_PER_JOB = 16
# The baselines run about this many trials in the time that worker processes take to start.
_TRIALS_WORTH_WORKERS = 300_000


def replay(
    table: Table,
    specs: list[Spec],
    seeds: int,
    budget: int | str | None,
    rules: Rules,
    jobs: int | None,
    partial: bool,
) -> Results:
    jobs = joblib.cpu_count() if jobs is None else jobs
    check_count("seeds", seeds)
    check_count("jobs", jobs)
    size = len(table.space.recorded)
    limit = parse_budget(budget, size)
    _check_table(table, limit, rules, partial)
    answers = Answers.of(table, rules)
    described = [_try_out(spec, table, answers) for spec in specs]

    step = math.ceil(seeds / (jobs * _BATCHES_PER_JOB))
    # Searchers take turns, so that the first batches predict the time left.
    batches = [
        Batch(
            spec,
            range(start, min(start + step, seeds)),
            Budget(size) if spec.kind == "grid" and budget is None else limit,
        )
        for start in range(0, seeds, step)
        for spec in specs
    ]
    done = []
    with progress("Searches", seeds * len(specs)) as advance:
        for replayed in _run(batches, answers, rules, jobs):
            done.append(replayed)
            advance(len(replayed.batch.seeds))
    names = [spec.name for spec in specs]
    done.sort(key=lambda each: (names.index(each.batch.spec.name), each.batch.seeds.start))

    errors = _report_errors([error for each in done for error in each.errors])
    searches = pd.DataFrame(search for each in done for search in each.searches)
    if searches.empty:
        raise UserError("Every search raised an error, as shown above. Mend the searcher.")
    trials = pd.concat([each.trials for each in done], ignore_index=True)
    if trials.empty:
        raise UserError("No trial ended within the budget. Give a larger --budget.")
    trials, searches = tally(trials, searches, table, rules)

    versions = {"python": platform.python_version()}
    versions |= {library: version(library) for library in ("hpsearch", "numpy", "scipy")}
    for spec in specs:
        versions |= spec.versions
    about = {
        "table": describe(table, rules.epoch),
        "table_arguments": table.arguments,
        "searchers": described,
        "seeds": seeds,
        "budget": asdict(limit)
        | {"given": budget, "most_free_repeats": MOST_FREE_REPEATS_IN_A_ROW},
        "rules": asdict(rules),
        "errors": errors,
        "versions": versions,
        "processor": processor_name(),
    }
    runs = table.runs(rules.epoch)
    runs["mean_score"] = table.mean_scores(rules.epoch)[runs["configuration"]]
    runs["best"] = runs["configuration"].isin(table.best(rules.epoch))
    runs = runs.join(table.parameter_frame("param_"), on="configuration")
    return Results(about, runs.reset_index(), trials, searches)


def _check_table(table: Table, budget: Budget, rules: Rules, partial: bool) -> None:
    if table.missing_runs and not partial:
        raise UserError(
            f"{table.name} is unfinished: it lacks {table.missing_runs} of its runs. "
            "Finish it with `hpsearch train`, or replay what it has with --partial."
        )
    if not table.has_times and (budget.seconds or rules.workers > 1):
        asked = "A time budget" if budget.seconds else "--workers"
        raise UserError(f"{asked} needs training times, and {table.name} has none. {_TIME_HINT}")


_TIME_HINT = "If a column holds them, name it with --time."


def _try_out(spec: Spec, table: Table, answers: Answers) -> dict[str, Any]:
    """Build a searcher once, to refuse it before any work starts, and to describe it."""
    described = {"name": spec.name, "kind": spec.kind, "typed": spec.typed}
    try:
        with isolated():
            searcher = spec.build(answers.space, 0)
    except UserError as error:
        raise UserError(f"{spec.name} cannot run on {table.name}: {error}") from error
    except Exception as error:
        if spec.kind:
            raise UserError(f"{spec.name} was refused by its library: {error}") from error
        # A user's own searcher is reported with its traceback, seed by seed.
        return described | {"prunes": False, "startup_trials": None}
    if not all(hasattr(searcher, method) for method in ("ask", "tell")):
        raise UserError(f"{spec.name} must be a class with the methods ask and tell.")
    if getattr(searcher, "needs_seconds", False) and not table.has_times:
        raise UserError(
            f"{spec.name} needs training times, and {table.name} has none. {_TIME_HINT}"
        )
    prunes = bool(getattr(searcher, "prunes", False))
    if prunes and not table.has_epochs:
        raise UserError(
            f"{spec.name} prunes by each epoch's score, and {table.name} has no epochs. "
            "Leave out the pruner, or use a table with one row for each epoch."
        )
    return described | {
        "prunes": prunes,
        "startup_trials": getattr(searcher, "startup_trials", None),
    }


def _run(batches: list[Batch], answers: Answers, rules: Rules, jobs: int) -> Iterable[Replayed]:
    only_baselines = all(b.spec.kind and not REGISTRY[b.spec.kind].libraries for b in batches)
    trials = sum(len(batch.seeds) * batch.budget.trials for batch in batches)
    if jobs == 1 or len(batches) == 1 or (only_baselines and trials < _TRIALS_WORTH_WORKERS):
        return (replay_batch(batch, answers, rules) for batch in batches)
    parallel = joblib.Parallel(
        min(jobs, len(batches)),
        return_as="generator_unordered",
        batch_size=1,
        initializer=follow_coordinator,
        initargs=(os.getpid(),),
    )
    replayed: Iterable[Replayed] = parallel(
        joblib.delayed(replay_batch)(batch, answers, rules) for batch in batches
    )
    return replayed


def _report_errors(errors: list[dict[str, object]]) -> list[dict[str, object]]:
    """Print each searcher's first traceback. Results keep none, since they hold paths."""
    shown = set()
    for error in errors:
        trace = error.pop("trace")
        if error["searcher"] not in shown:
            shown.add(error["searcher"])
            say(f"{error['searcher']} raised an error with seed {error['seed']}:\n{trace}")
    return errors
