"""Replaying every searcher with every seed, on all cores."""

import platform
from contextlib import closing
from dataclasses import asdict
from operator import itemgetter
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from hpsearch.cluster import live_workers
from hpsearch.errors import UserError
from hpsearch.progress import progress, say
from hpsearch.replay.answers import Answers
from hpsearch.replay.batch import Batch, Replayed, isolated
from hpsearch.replay.execute import run_locally, run_on_cluster
from hpsearch.replay.rules import Budget, Rules, check_count, parse_budget
from hpsearch.replay.search import MOST_FREE_REPEATS_IN_A_ROW
from hpsearch.replay.store import Store
from hpsearch.replay.tally import tally
from hpsearch.results import Results
from hpsearch.searchers.registry import REGISTRY
from hpsearch.searchers.spec import Spec
from hpsearch.table.describe import describe
from hpsearch.table.table import Table

_BASELINE_TRIALS_IN_A_BATCH = 50_000
_BATCHES_PER_JOB = 16
# An interrupted replay loses the batches in flight, so a library's are small.
_MOST_SEEDS_IN_A_BATCH = 8
_TIME_HINT = "If a column holds them, name it with --time."


def replay(
    table: Table,
    specs: list[Spec],
    seeds: int,
    budget: int | str | None,
    rules: Rules,
    partial: bool,
    jobs: int | None,
    client: Any,
    out: Path | None,
) -> Results:
    if jobs is None:
        jobs = len(live_workers(client)) if client else joblib.cpu_count()
    check_count("seeds", seeds)
    check_count("jobs", jobs)
    size = len(table.space.recorded)
    limit = parse_budget(budget, size)
    _check_table(table, limit, rules, partial)
    answers = Answers.of(table, rules)
    described = [_try_out(spec, table, answers) for spec in specs]

    store, done, batches = Store(out, answers, rules), [], []
    for spec in specs:
        own = Budget(size) if spec.kind == "grid" and budget is None else limit
        kept = store.load(spec, own, seeds)
        missing = sorted(set(range(seeds)).difference(*(each.batch.seeds for each in kept)))
        done += kept
        batches += _batches(spec, missing, own, jobs)
    # Searchers take turns, so that the first batches predict the time left.
    batches.sort(key=lambda batch: batch.seeds[0])
    to_do = sum(len(batch.seeds) for batch in batches)
    if to_do < seeds * len(specs):
        say(f"{seeds * len(specs) - to_do} of {seeds * len(specs)} searches are kept in {out}")

    results = (
        run_on_cluster(batches, answers, rules, client)
        if client
        else run_locally(batches, answers, rules, jobs)
    )
    by_name = {spec.name: spec for spec in specs}
    with progress("Searches", to_do) as advance, closing(results):
        for replayed in results:
            _check_versions(replayed, by_name[replayed.batch.spec.name])
            store.save(replayed)
            done.append(replayed)
            advance(len(replayed.batch.seeds))

    trials, searches, errors = _gather(done, list(by_name))
    processors = sorted(set(searches["processor"]))
    trials, searches = tally(trials, searches, table, rules)
    versions = {"python": platform.python_version()}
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
        "processor": " and ".join(processors),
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
        return described | {"prunes": False, "startup_trials": None, "accelerated": False}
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
        "accelerated": getattr(searcher, "accelerated", False),
    }


def _batches(spec: Spec, seeds: list[int], budget: Budget, jobs: int) -> list[Batch]:
    if spec.is_baseline:
        step = max(_BASELINE_TRIALS_IN_A_BATCH // budget.trials, 1)
    else:
        batches = jobs * (1 if spec.kind and REGISTRY[spec.kind].quick else _BATCHES_PER_JOB)
        step = min(len(seeds) // batches + 1, _MOST_SEEDS_IN_A_BATCH)
    return [Batch(spec, tuple(seeds[i : i + step]), budget) for i in range(0, len(seeds), step)]


def _check_versions(replayed: Replayed, spec: Spec) -> None:
    for library, there in (replayed.versions or {}).items():
        if there != spec.versions[library]:
            raise UserError(
                f"A worker has {library} {there}, and this machine {spec.versions[library]}, "
                "which may give other trials. Install the same version everywhere."
            )


def _gather(
    done: list[Replayed], names: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame, list[dict[str, Any]]]:
    """The trials, searches and errors, by searcher and seed, however they were batched."""
    trials, searches, errors = [], [], []
    for name in names:
        own = [each for each in done if each.batch.spec.name == name]
        frame = pd.concat(each.trials for each in own).sort_values("seed", kind="stable")
        trials.append(frame.assign(searcher=name))
        by_seed = itemgetter("seed")
        searches += sorted(
            (s | {"searcher": name} for each in own for s in each.searches), key=by_seed
        )
        errors += sorted((error for each in own for error in each.errors), key=by_seed)
    _report_errors(errors)
    if not searches:
        raise UserError("Every search raised an error, as shown above. Mend the searcher.")
    if not any(map(len, trials)):
        raise UserError("No trial ended within the budget. Give a larger --budget.")
    return pd.concat(trials, ignore_index=True), pd.DataFrame(searches), errors


def _report_errors(errors: list[dict[str, object]]) -> None:
    """Print each searcher's first traceback. Results keep none, since they hold paths."""
    shown = set()
    for error in errors:
        trace = error.pop("trace")
        if error["searcher"] not in shown:
            shown.add(error["searcher"])
            say(f"{error['searcher']} raised an error with seed {error['seed']}:\n{trace}")
