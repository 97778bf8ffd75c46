"""Refusing a table or a searcher that cannot be replayed, before any work starts."""

from typing import NamedTuple

from hpsearch.errors import UserError
from hpsearch.options import ReplayOptions
from hpsearch.replay.aimed_table import with_aims
from hpsearch.replay.batch import isolated
from hpsearch.replay.budgets import TIME_HINT, parse_budget, seed_count
from hpsearch.replay.modelled import ModelObjective
from hpsearch.replay.objective import Objective
from hpsearch.results.costs import Budget
from hpsearch.results.metadata import SearcherRecord
from hpsearch.searchers.protocol import Abilities, Effort, Searcher
from hpsearch.searchers.spec import Spec
from hpsearch.surrogate.draws import check_random_draws, is_estimated
from hpsearch.table.table import Table

_MOST_TRIALS_IN_ALL = 100_000_000


class Replayable(NamedTuple):
    table: Table
    """With any limits and trade-off."""
    budget: Budget
    sampled: bool
    """Whether its rows are random draws, so that a model must answer other proposals."""


def check_replayable(table: Table, specs: list[Spec], rules: ReplayOptions) -> Replayable:
    """Refuse a table that cannot be replayed under these rules, or else say how it will be."""
    if table.missing_runs and table.guided:
        raise UserError(
            f"{table.name} lacks {table.missing_runs} of its runs, and `tune` chose some of those "
            "that it has, so they would flatter any search. Finish it with `hpsearch train`."
        )
    if table.missing_runs and not rules.partial:
        raise UserError(
            f"{table.name} is unfinished: it lacks {table.missing_runs} of its runs. "
            "Finish it with `hpsearch train`, or replay what it has with --partial."
        )
    if not table.has_times and rules.workers > 1:
        raise UserError(f"--workers needs training times, and {table.name} has none. {TIME_HINT}")
    sampled = is_estimated(table, rules)
    if sampled:
        needs_model = not all(spec.entry.baseline for spec in specs)
        if needs_model and (rules.limits or rules.trade_off):
            raise UserError(
                f"--limit and --trade-off need a grid. {table.name} is a sample of its space, and "
                "the model that stands in for its other runs predicts only scores and times."
            )
        check_random_draws(table, needs_model)
    table = with_aims(table, rules)
    budget = parse_budget(rules, table)
    trials = budget.expected_trials * sum(seed_count(spec, rules) for spec in specs)
    if trials > _MOST_TRIALS_IN_ALL:
        raise UserError(
            f"That is {trials:,} trials, and the limit is {_MOST_TRIALS_IN_ALL:,} for a table. "
            "Lower --seeds or --budget."
        )
    return Replayable(table, budget, sampled)


def try_out(spec: Spec, table: Table, objective: Objective, effort: Effort) -> SearcherRecord:
    """Build a searcher once, to refuse it before any work starts, and to describe it."""
    on_models = isinstance(objective, ModelObjective)
    try:
        with isolated():
            spec.rehearse(objective.space, effort)
            searcher = spec.build(objective.space, 0, effort)
    except UserError as error:
        raise UserError(f"{spec.name} cannot run on {table.name}: {error}") from error
    except Exception as error:
        # A user's own searcher is reported with its traceback, seed by seed.
        if spec.kind:
            raise UserError(f"{spec.name} was refused by its library: {error}") from error
        abilities = Abilities()
    else:
        if not isinstance(searcher, Searcher):
            raise UserError(f"{spec.name} must be a class with the methods ask and tell.")
        abilities = Abilities.of(searcher)
    if abilities.needs_seconds and not table.has_times:
        raise UserError(f"{spec.name} needs training times, and {table.name} has none. {TIME_HINT}")
    if on_models and (abilities.prunes or abilities.chooses_epochs):
        raise UserError(
            f"{spec.name} uses epochs, and the model of the sampled table {table.name} has none. "
            "Use asha, halving or hyperband, which need no model, or a full grid."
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
