"""One table's part of a replay: what is kept, what is still to run, and the results."""

import platform
from collections.abc import Callable
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd

from hpsearch.errors import UserError
from hpsearch.options import ReplayOptions, ReportOptions
from hpsearch.readers.members import Member
from hpsearch.replay.batch import Batch, Replayed, isolated, replay_batch
from hpsearch.replay.budgets import TIME_HINT, default_time_budget, parse_budget
from hpsearch.replay.kept import Store
from hpsearch.replay.modelled import ModelObjective, fit_models, is_estimated, replay_on_models
from hpsearch.replay.objective import Objective
from hpsearch.replay.totals import add_estimated_totals, add_totals, run_frame
from hpsearch.results.costs import Budget
from hpsearch.results.metadata import Metadata, SearcherRecord, SearchError
from hpsearch.results.picks import period_of_seeds
from hpsearch.results.results import Results
from hpsearch.searchers.protocol import Abilities, Effort, Searcher
from hpsearch.searchers.spec import Spec
from hpsearch.surrogate.draws import check_random_draws
from hpsearch.table.description import describe
from hpsearch.table.table import Table
from hpsearch.workers.progress import say

_QUICK_SEEDS, _SLOW_SEEDS = 100, 30
_MOST_TRIALS_IN_ALL = 100_000_000
_BASELINE_TRIALS_IN_A_BATCH = 50_000
_BATCHES_PER_JOB = 16
# An interrupted replay loses the batches in flight, so a library's are small.
_MOST_SEEDS_IN_A_BATCH = 8


def seed_count(spec: Spec, rules: ReplayOptions) -> int:
    return rules.seeds or (_QUICK_SEEDS if spec.entry.quick else _SLOW_SEEDS)


def checked_budget(table: Table, specs: list[Spec], rules: ReplayOptions) -> Budget:
    """Refuses a table that cannot be replayed under these rules."""
    if table.missing_runs and not rules.partial:
        raise UserError(
            f"{table.name} is unfinished: it lacks {table.missing_runs} of its runs. "
            "Finish it with `hpsearch train`, or replay what it has with --partial."
        )
    if not table.has_times and rules.workers > 1:
        raise UserError(f"--workers needs training times, and {table.name} has none. {TIME_HINT}")
    if is_estimated(table, rules):
        check_random_draws(table)
    budget = parse_budget(rules.budget, table)
    trials = budget.trials * sum(seed_count(spec, rules) for spec in specs)
    if not budget.seconds and trials > _MOST_TRIALS_IN_ALL:
        raise UserError(
            f"That is {trials:,} trials, and the limit is {_MOST_TRIALS_IN_ALL:,} for a table. "
            "Lower --seeds or --budget."
        )
    return budget


class Plan:
    round = 0
    """It starts over if a searcher turns out to choose epochs. Older batches are then void."""

    def __init__(
        self,
        member: Member,
        specs: list[Spec],
        rules: ReplayOptions,
        out: Path | None,
        in_suite: bool,
    ) -> None:
        self.member, self._rules = member, rules
        self._table = table = member.load()
        self._budget = checked_budget(table, specs, rules)
        estimated = is_estimated(table, rules)
        self.objective = fit_models(table, rules) if estimated else Objective.of(table, rules)
        self.replay_batch: Callable[[Any, Batch], Replayed] = (
            replay_on_models if estimated else replay_batch
        )
        if estimated and not all(spec.entry.fixed_order for spec in specs):
            specs = [spec for spec in specs if not spec.entry.fixed_order]
        self._records, self._refused = list[SearcherRecord](), dict[str, str]()
        effort = self.objective.effort(self._budget, rules.workers)
        for spec in specs:
            try:
                self._records.append(_try_out(spec, table, self.objective, effort))
            except UserError as error:
                self._refused[spec.name] = str(error)
                if not in_suite or len(self._refused) == len(specs):
                    raise
        self._specs = [spec for spec in specs if spec.name not in self._refused]

        self._store = Store(out, self.objective, rules)
        self._start(by_time=any(record.stops_early for record in self._records))

    def _start(self, by_time: bool) -> None:
        """Trials of different lengths are no common budget, so the default is then a time."""
        rules, period = self._rules, period_of_seeds(self.objective.first_runs)
        if by_time and rules.budget is None:
            self._budget = default_time_budget(self._table, rules.workers)
        self.round += 1
        self._done: dict[str, list[Replayed]] = {}
        self._missing: dict[str, list[int]] = {}
        self.kept = 0
        for spec in self._specs:
            # A fixed order differs between seeds only by the training seed that it meets.
            seeds = seed_count(spec, rules)
            seeds = min(seeds, period) if spec.entry.fixed_order else seeds
            self._done[spec.name] = self._store.load(spec, self._budget_of(spec), seeds)
            kept = {search["seed"] for each in self._done[spec.name] for search in each.searches}
            self._missing[spec.name] = [seed for seed in range(seeds) if seed not in kept]
            self.kept += len(kept)
        self.left = sum(map(len, self._missing.values()))
        if any(self._needs_time(each) for own in self._done.values() for each in own):
            self._start(by_time=True)

    def _needs_time(self, replayed: Replayed) -> bool:
        by_default_trials = self._rules.budget is None and not self._budget.seconds
        return by_default_trials and any(search["chose_epochs"] for search in replayed.searches)

    def _budget_of(self, spec: Spec) -> Budget:
        in_full = spec.entry.fixed_order and self._rules.budget is None
        return Budget(len(self._table.space.recorded)) if in_full else self._budget

    def batches(self, jobs: int) -> list[Batch]:
        batches = []
        for spec in self._specs:
            seeds, budget = self._missing[spec.name], self._budget_of(spec)
            step = max(_BASELINE_TRIALS_IN_A_BATCH // budget.trials, 1)
            if not spec.entry.baseline:
                count = jobs * (1 if spec.entry.quick else _BATCHES_PER_JOB)
                step = min(len(seeds) // count + 1, _MOST_SEEDS_IN_A_BATCH)
            starts = range(0, len(seeds), step)
            batches += [Batch(spec, seeds[i : i + step], budget, self._rules) for i in starts]
        # Searchers take turns, so that the first batches predict the time left.
        return sorted(
            batches, key=lambda batch: batch.seeds[0] / len(self._missing[batch.spec.name])
        )

    def add(self, batch: Batch, replayed: Replayed) -> None:
        _check_versions(replayed, batch.spec)
        if self._needs_time(replayed):
            self._start(by_time=True)
            return
        self._store.save(batch, replayed)
        self._done[batch.spec.name].append(replayed)
        self.left -= len(batch.seeds)

    def results(self, report: ReportOptions) -> Results:
        table, rules = self._table, self._rules
        trials, searches, errors = _gather(self._done)
        versions = {name: each for spec in self._specs for name, each in spec.versions.items()}
        chose = searches.groupby("searcher")["chose_epochs"].any()
        metadata = Metadata(
            table=describe(table, rules.epoch),
            table_arguments=table.arguments,
            origin=self.member.origin,
            searchers=[
                each.model_copy(update={"chooses_epochs": True}) if chose.get(each.name) else each
                for each in self._records
            ],
            refused=self._refused,
            budget=self._budget,
            rules=rules,
            report=report,
            errors=errors,
            versions={"python": platform.python_version()} | versions,
            processor=" and ".join(sorted(set(searches["processor"]))),
            unfinished_picks=rules.epoch == "best",
        )
        scores = ["run", "epoch", "score", "test_score"]
        epochs = table.epochs[scores][: None if table.has_epochs else 0]
        runs = run_frame(table, rules.epoch)
        if isinstance(models := self.objective, ModelObjective):
            metadata = metadata.model_copy(update={"model": models.record})
            trials, searches = add_estimated_totals(trials, searches, table)
            return Results(metadata, runs, epochs, trials, searches, models.frame())
        return Results(metadata, runs, epochs, *add_totals(trials, searches, table, rules))


def _try_out(spec: Spec, table: Table, objective: Objective, effort: Effort) -> SearcherRecord:
    """Build a searcher once, to refuse it before any work starts, and to describe it."""
    abilities, on_models = Abilities(), isinstance(objective, ModelObjective)
    if on_models and spec.entry.fixed_order:
        raise UserError(f"{spec.name} needs a grid, and {table.name} is a sample of its space.")
    try:
        with isolated():
            searcher = spec.build(objective.space, 0, effort)
    except UserError as error:
        raise UserError(f"{spec.name} cannot run on {table.name}: {error}") from error
    except Exception as error:
        # A user's own searcher is reported with its traceback, seed by seed.
        if spec.kind:
            raise UserError(f"{spec.name} was refused by its library: {error}") from error
    else:
        if not isinstance(searcher, Searcher):
            raise UserError(f"{spec.name} must be a class with the methods ask and tell.")
        abilities = Abilities.of(searcher)
    if abilities.needs_seconds and not table.has_times:
        raise UserError(f"{spec.name} needs training times, and {table.name} has none. {TIME_HINT}")
    if on_models and (abilities.prunes or abilities.chooses_epochs):
        raise UserError(
            f"{spec.name} uses epochs, and the model of the sampled table {table.name} has none. "
            "Leave it out, or use a full grid."
        )
    if abilities.prunes and not table.has_epochs:
        raise UserError(
            f"{spec.name} prunes by each epoch's score, and {table.name} has no epochs. "
            "Leave out the pruner, or use a table with one row for each epoch."
        )
    if abilities.chooses_epochs and not table.has_epochs:
        raise UserError(
            f"{spec.name} chooses how many epochs to train, and {table.name} has no epochs. "
            "Leave it out, or use a table with one row for each epoch."
        )
    return SearcherRecord(name=spec.name, kind=spec.kind, typed=spec.typed, **vars(abilities))


def _check_versions(replayed: Replayed, spec: Spec) -> None:
    for library, there in replayed.versions.items():
        if there != spec.versions[library]:
            raise UserError(
                f"A worker has {library} {there}, and this machine {spec.versions[library]}, "
                "which may give other trials. Install the same version everywhere."
            )


def _gather(
    done: dict[str, list[Replayed]],
) -> tuple[pd.DataFrame, pd.DataFrame, list[SearchError]]:
    """The trials, searches and errors, by searcher and seed, however they were batched."""
    trials, searches, errors = [], [], []
    for name, own in done.items():
        frame = pd.concat(each.trials for each in own).sort_values("seed", kind="stable")
        trials.append(frame.assign(searcher=name))
        searches += sorted(
            (s | {"searcher": name} for each in own for s in each.searches), key=itemgetter("seed")
        )
        # Results keep no traceback, since one holds paths.
        if raised := sorted(error for each in own for error in each.errors):
            say(f"{name} raised an error with seed {raised[0].seed}:\n{raised[0].trace}")
        errors += [SearchError(searcher=name, seed=each.seed, error=each.kind) for each in raised]
    if not searches:
        raise UserError("Every search raised an error, as shown above. Mend the searcher.")
    if not any(map(len, trials)):
        raise UserError("No trial ended within the budget. Give a larger --budget.")
    return pd.concat(trials, ignore_index=True), pd.DataFrame(searches), errors
