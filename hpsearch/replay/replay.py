"""Replaying every searcher with every seed on each table, as one job."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import loky

from hpsearch.errors import UserError
from hpsearch.options import ComputeOptions, ReplayOptions, ReportOptions
from hpsearch.readers.members import Member
from hpsearch.replay.batch import Batch, Replayed
from hpsearch.replay.plan import Plan, seed_count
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
    """Each table's results when done. A table is loaded only when a process is free for it."""
    searches, in_suite = sum(seed_count(spec, rules) for spec in specs), len(tables) > 1
    hashes_text = any(spec.entry.hashes_text for spec in specs)
    variables = thread_limits(1) | ({"PYTHONHASHSEED": "0"} if hashes_text else {})
    with (
        open_executor(compute.scheduler) as executor,
        progress("Searches", searches * len(tables)) as advance,
    ):
        executor.use_processes(compute.jobs or loky.cpu_count())

        def plans() -> Iterator[Plan]:
            for member, out in tables:
                plan = Plan(member, specs, rules, out, in_suite)
                if plan.kept:
                    say(f"{plan.kept} of {plan.kept + plan.left} searches are kept in {out}")
                advance(searches - plan.left, needless=True)
                yield plan

        def worth_workers(plan: Plan) -> bool:
            batches = plan.batches(jobs := len(executor.slots.live()))
            trials = sum(len(batch.seeds) * batch.budget.trials for batch in batches)
            quick = all(b.spec.entry.baseline for b in batches) and trials < _TRIALS_WORTH_WORKERS
            needed = bool(compute.scheduler) or hashes_text
            return bool(batches) and (needed or (min(len(batches), jobs) > 1 and not quick))

        for elsewhere, group in itertools.groupby(plans(), worth_workers):
            run = partial(_in_workers, executor, variables) if elsewhere else _here
            finished = run(group, advance)
            yield from ((plan.member, plan.results(report)) for plan in finished)


def _add(plan: Plan, batch: Batch, replayed: Replayed, advance: Advance) -> bool:
    """Whether the plan goes on as it was, rather than starting over."""
    left, before = plan.left, plan.round
    plan.add(batch, replayed)
    advance(left - plan.left, needless=plan.round != before)
    return plan.round == before


def _here(plans: Iterable[Plan], advance: Advance) -> Iterator[Plan]:
    for plan in plans:
        while plan.left:
            for batch in plan.batches(1):
                if not _add(plan, batch, plan.replay_batch(plan.objective, batch), advance):
                    break
        yield plan


def _in_workers(
    executor: Executor, variables: dict[str, str], plans: Iterator[Plan], advance: Advance
) -> Iterator[Plan]:
    plan_of: dict[int, tuple[Plan, int]] = {}
    again = deque[Plan]()

    def jobs() -> Iterator[Job[Batch]]:
        while plan := again.popleft() if again else next(plans, None):
            shared, its_round = Shared.of(plan.objective), plan.round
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
            if not _add(plan, batch, reply.value, advance) and plan.left:
                again.append(plan)
            if not plan.left:
                yield plan
        if not again:
            return
