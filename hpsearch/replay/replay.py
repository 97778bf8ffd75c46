"""Replaying every searcher with every seed on each table, as one job."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

import loky

from hpsearch.errors import UserError
from hpsearch.options import ComputeOptions, ReplayOptions, ReportOptions
from hpsearch.readers.members import Member
from hpsearch.replay.batch import Batch, Replayed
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
            trials = sum(len(batch.seeds) * batch.budget.trials for batch in batches)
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


def _add(plan: Plan, batch: Batch, replayed: Replayed, advance: Advance) -> bool:
    """Add a finished batch to its plan, and return whether that made the plan start over."""
    left_before, round_before = plan.left, plan.round
    plan.add(batch, replayed)
    started_over = plan.round != round_before
    advance(left_before - plan.left, needless=started_over)
    return started_over


def _here(plans: Iterable[Plan], advance: Advance) -> Iterator[Plan]:
    for plan in plans:
        while plan.left:
            for batch in plan.batches(1):
                started_over = _add(plan, batch, plan.replay_batch(plan.objective, batch), advance)
                if started_over:
                    break
        yield plan


def _in_workers(
    executor: Executor, variables: dict[str, str], plans: Iterator[Plan], advance: Advance
) -> Iterator[Plan]:
    plan_of: dict[int, tuple[Plan, int]] = {}
    restarted = deque[Plan]()

    def next_plan() -> Plan | None:
        return restarted.popleft() if restarted else next(plans, None)

    def jobs() -> Iterator[Job[Batch]]:
        while plan := next_plan():
            shared = Shared.of(plan.objective)
            its_round = plan.round
            for batch in plan.batches(len(executor.slots.live())):
                if plan.round == its_round:
                    plan_of[id(batch)] = plan, its_round
                    yield Job(plan.replay_batch, shared, batch, retries=2)

    while True:
        for batch, _, reply in executor.run(jobs(), lambda slot: variables):
            if reply.error:
                raise UserError(
                    f"{batch.spec.name} did not finish. {reply.error}\n"
                    "Searches that had finished are kept in --out: run the same command to go on."
                )
            plan, its_round = plan_of.pop(id(batch))
            if plan.round != its_round:
                continue
            started_over = _add(plan, batch, reply.value, advance)
            if not plan.left:
                yield plan
            elif started_over:
                restarted.append(plan)
        if not restarted:
            return
