"""One table's part of a replay: what is kept, what is still to run, and the results."""

import platform
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from hpsearch.errors import UserError
from hpsearch.options import ReplayOptions, ReportOptions
from hpsearch.readers.members import Member
from hpsearch.replay.batch import Batch, Replayed, replay_batch, seeds_per_batch
from hpsearch.replay.budgets import seed_count, seed_offset
from hpsearch.replay.gather import gather
from hpsearch.replay.kept import Store
from hpsearch.replay.modelled import ModelObjective, replay_on_models
from hpsearch.replay.objective import Objective
from hpsearch.replay.refusals import check_replayable, try_out
from hpsearch.replay.totals import add_mixed_totals, add_totals, run_frame
from hpsearch.results.costs import Budget
from hpsearch.results.metadata import Metadata, SearcherRecord
from hpsearch.results.picks import period_of_seeds
from hpsearch.results.results import Results
from hpsearch.searchers.spec import Spec
from hpsearch.surrogate.draws import has_enough_rows, with_guidance_tested
from hpsearch.table.description import describe


class Plan:
    replay_batch: Callable[[Any, Batch], Replayed]

    def __init__(
        self,
        member: Member,
        specs: list[Spec],
        rules: ReplayOptions,
        out: Path | None,
        in_suite: bool,
    ) -> None:
        self.member = member
        self._rules = rules
        table, self._budget, sampled = check_replayable(member.load(), specs, rules)
        self._table = table
        self._refused: dict[str, str] = {}
        self.objective = self._measured = Objective.of(table, rules)
        self.replay_batch = replay_batch
        modelled = [spec.name for spec in specs if sampled and not spec.entry.baseline]
        # Where no searcher needs the model, it can still say where to search next.
        if modelled or (sampled and has_enough_rows(table) and not table.space.outcomes):
            try:
                self.objective = ModelObjective.of(table, rules)
                self.replay_batch = replay_on_models
            except UserError as error:
                self._refused = dict.fromkeys(modelled, str(error))
                if modelled and (not in_suite or len(modelled) == len(specs)):
                    raise

        self._records: list[SearcherRecord] = []
        for spec in specs:
            if spec.name in self._refused:
                continue
            objective = self._measured if spec.entry.baseline else self.objective
            try:
                record = try_out(
                    spec, table, objective, objective.effort(self._budget, rules.workers)
                )
            except UserError as error:
                self._refused[spec.name] = str(error)
                if not in_suite or len(self._refused) == len(specs):
                    raise
            else:
                exact = sampled and spec.entry.baseline
                self._records.append(record.model_copy(update={"exact": exact}))
        self._specs = [spec for spec in specs if spec.name not in self._refused]

        self._store = Store(out, self.objective, rules)
        self._first_seed = rules.first_seed + seed_offset(member, table)
        self._done: dict[str, list[Replayed]] = {}
        self._missing: dict[str, list[int]] = {}
        self.kept = 0
        for spec in self._specs:
            seeds = self._seeds_of(spec)
            again = partial(self._replay_seed, spec)
            loaded = self._store.load(spec, self._budget_of(spec), seeds, again)
            self._done[spec.name] = loaded
            kept = {search["seed"] for replayed in loaded for search in replayed.searches}
            self._missing[spec.name] = [seed for seed in seeds if seed not in kept]
            self.kept += len(kept)
        self.left = sum(map(len, self._missing.values()))

    def _replay_seed(self, spec: Spec, seed: int) -> Replayed:
        batch = Batch(spec, [seed], self._budget_of(spec), self._rules)
        return self.replay_batch(self.objective, batch)

    def _seeds_of(self, spec: Spec) -> range:
        count = seed_count(spec, self._rules)
        if spec.entry.fixed_order:
            # It differs between seeds only by the training seed that it meets.
            count = min(count, period_of_seeds(self._measured.first_runs))
        return range(self._first_seed, self._first_seed + count)

    def _budget_of(self, spec: Spec) -> Budget:
        in_full = spec.entry.fixed_order and self._rules.budget is None
        return Budget(len(self._table.space.recorded)) if in_full else self._budget

    def batches(self, jobs: int) -> list[Batch]:
        batches = []
        for spec in self._specs:
            seeds = self._missing[spec.name]
            budget = self._budget_of(spec)
            size = seeds_per_batch(spec, len(seeds), budget, jobs)
            for start in range(0, len(seeds), size):
                batches.append(Batch(spec, seeds[start : start + size], budget, self._rules))
        return sorted(batches, key=self._turn)

    def _turn(self, batch: Batch) -> float:
        """Searchers take turns, so that the first batches predict the time left."""
        share = (batch.seeds[0] - self._first_seed) / len(self._missing[batch.spec.name])
        # Quick searches come last, to keep the other processes busy while the last slow one ends.
        return share if batch.spec.entry.quick else min(share, 0.7)

    def add(self, batch: Batch, replayed: Replayed) -> None:
        _check_versions(replayed, batch.spec)
        self._store.save(batch, replayed)
        self._done[batch.spec.name].append(replayed)
        self.left -= len(batch.seeds)

    def results(self, report: ReportOptions) -> Results:
        table, rules = self._table, self._rules
        trials, searches, errors = gather(self._done)
        versions = {"python": platform.python_version()}
        for spec in self._specs:
            versions |= spec.versions
        chose_epochs = searches.groupby("searcher")["chose_epochs"].any()
        records = []
        for record in self._records:
            if chose_epochs.get(record.name):
                record = record.model_copy(update={"chooses_epochs": True})
            records.append(record)
        metadata = Metadata(
            table=with_guidance_tested(table, describe(table, rules.epoch)),
            table_arguments=table.arguments,
            origin=self.member.origin,
            searchers=records,
            refused=self._refused,
            budget=self._budget,
            rules=rules,
            report=report,
            errors=errors,
            versions=versions,
            processor=" and ".join(sorted(set(searches["processor"]))),
            seed_offset=self._first_seed - rules.first_seed,
            unfinished_picks=rules.epoch == "best",
            limits=table.space.limits,
            trade_off=table.space.trade_off,
        )
        runs = run_frame(table, rules.epoch)
        epochs = table.epochs[["run", "epoch", "score", "test_score"]]
        if not table.has_epochs:
            epochs = epochs[:0]
        draw = pd.DataFrame()
        if isinstance(self.objective, ModelObjective):
            draw = self.objective.surrogate.frame()
            metadata = metadata.model_copy(update={"model": self.objective.surrogate.record})
        if metadata.model and not searches["searcher"].isin(metadata.exact).all():
            trials, searches = add_mixed_totals(trials, searches, table, rules, metadata.exact)
        else:
            trials, searches = add_totals(trials, searches, table, rules)
        return Results(metadata, runs, epochs, trials, searches, draw)


def _check_versions(replayed: Replayed, spec: Spec) -> None:
    for library, there in replayed.versions.items():
        if there != spec.versions[library]:
            raise UserError(
                f"A worker has {library} {there}, and this machine {spec.versions[library]}, "
                "which may give other trials. Install the same version everywhere."
            )
