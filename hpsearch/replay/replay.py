"""Replaying every searcher with every seed on each table, as one job."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import loky

from hpsearch.errors import UserError
from hpsearch.options import ComputeOptions, ReplayOptions, ReportOptions
from hpsearch.readers.members import Member
from hpsearch.replay.batch import Batch
from hpsearch.replay.budgets import seed_count
from hpsearch.replay.plan import Plan
from hpsearch.results.results import Results
from hpsearch.searchers.spec import Spec
from hpsearch.workers.executor import Executor, Job, Shared, open_executor, thread_limits
from hpsearch.workers.progress import Advance, progress, say

# The baselines run about this many trials in the time that worker processes take to start.
_TRIALS_WORTH_WORKERS = 300_000


def replay(
    tables: list[tuple[Member, Path | None]],
    specs: list[Spec],
    rules: ReplayOptions,
    report: ReportOptions,
    compute: ComputeOptions,
) -> Iterator[tuple[Member, Results]]:
    """Yield each table's results when done. A table is loaded only once a process is free."""
    searches = sum(seed_count(spec, rules) for spec in specs)
    hashes_text = any(spec.entry.hashes_text for spec in specs)
    variables = thread_limits(1)
    if hashes_text:
        variables["PYTHONHASHSEED"] = "0"
    with (
        open_executor(compute.scheduler) as executor,
        progress("Searches", searches * len(tables)) as advance,
    ):
        executor.use_processes(compute.jobs or loky.cpu_count())

        def plans() -> Iterator[Plan]:
            for member, out in tables:
                plan = Plan(member, specs, rules, out, in_suite=len(tables) > 1)
                if plan.kept:
                    say(f"{plan.kept} of {plan.kept + plan.left} searches are kept in {out}")
                advance(searches - plan.left, needless=True)
                yield plan

        def worth_workers(plan: Plan) -> bool:
            jobs = len(executor.slots.live())
            batches = plan.batches(jobs)
            if batches and (compute.scheduler or hashes_text):
                return True
            trials = sum(len(batch.seeds) * batch.budget.expected_trials for batch in batches)
            baselines_only = all(batch.spec.entry.baseline for batch in batches)
            quick = baselines_only and trials < _TRIALS_WORTH_WORKERS
            return jobs > 1 and len(batches) > 1 and not quick

        for in_workers, group in itertools.groupby(plans(), worth_workers):
            if in_workers:
                finished = _in_workers(executor, variables, group, advance)
            else:
                finished = _here(group, advance)
            for plan in finished:
                yield plan.member, plan.results(report)


def _here(plans: Iterable[Plan], advance: Advance) -> Iterator[Plan]:
    for plan in plans:
        for batch in plan.batches(1):
            plan.add(batch, plan.replay_batch(plan.objective, batch))
            advance(len(batch.seeds))
        yield plan


def _in_workers(
    executor: Executor, variables: dict[str, str], plans: Iterator[Plan], advance: Advance
) -> Iterator[Plan]:
    plan_of: dict[int, Plan] = {}

    def jobs() -> Iterator[Job[Batch]]:
        for plan in plans:
            shared = Shared.of(plan.objective)
            for batch in plan.batches(len(executor.slots.live())):
                plan_of[id(batch)] = plan
                yield Job(plan.replay_batch, shared, batch, retries=2)

    for batch, _, reply in executor.run(jobs(), lambda slot: variables):
        plan = plan_of.pop(id(batch))
        if reply.error:
            raise UserError(
                f"{batch.spec.name} did not finish on {plan.member.name}. {reply.error}\n"
                "Searches that had finished are kept in --out: run the same command to go on."
            )
        plan.add(batch, reply.value)
        advance(len(batch.seeds))
        if not plan.left:
            yield plan
