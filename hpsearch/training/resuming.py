"""Whether a cache's runs still count: by what is declared, and by training one of them again."""

from functools import partial

from hpsearch.errors import UserError
from hpsearch.phrases import first_few
from hpsearch.table.cache import FORMAT_VERSION, Change, Json, Manifest
from hpsearch.training import retraining
from hpsearch.training.dispatch import Dispatcher
from hpsearch.training.measure import Run, seconds_of
from hpsearch.training.retraining import Check
from hpsearch.workers.progress import say

_MOST_NAMED = 6
_MEND = "Use another --out for another experiment, or --allow-changed-code if its runs still count."
_IF_OUTPUT = " Move away a path that the task only writes to, and it is not compared again."


def refuse_changes(changed: list[str]) -> None:
    hint = _IF_OUTPUT if any(name.startswith("what ") for name in changed) else ""
    if changed:
        raise UserError(
            "Since this cache's runs were trained, the task's code has changed, or what it "
            f"reads: {first_few(changed, _MOST_NAMED)}. {_MEND}{hint}"
        )


def train_one_again(
    manifest: Manifest, runs: list[Json], planned: dict[str, Run], dispatcher: Dispatcher
) -> Check:
    """Check the runs since the last accepted change. `planned` holds the grid's runs by key."""
    since = [change.runs for change in manifest.changes if change.outcome != "agreed"]
    current = runs[max(since, default=0) :]
    comparable = [run for run in current if dispatcher.has_device_of(run)]
    in_grid = [run for run in comparable if manifest.key(run["params"], run["seed"]) in planned]
    record = retraining.choose_run(in_grid) or retraining.choose_run(comparable)
    if not record:
        return Check("not checked", "no run since the last change has a score from this device")
    as_recorded = Run(manifest.former_settings | record["params"], record["seed"])
    run = planned.get(manifest.key(*as_recorded), as_recorded)

    seconds, allowed = seconds_of(record["epochs"]), retraining.seconds_allowed(runs, len(planned))
    if seconds > allowed:
        return Check(
            "not checked", f"a run takes {seconds:,.0f} s, and the limit is {allowed:,.0f} s"
        )
    say(f"Training {run}, again, to check that this is the same experiment")
    return retraining.check(
        record["epochs"],
        partial(dispatcher.train_aside, run, record["jobs"]),
        int(min(retraining.MOST_TRAININGS, allowed / max(seconds, 1e-9))),
        [run["epochs"] for run in current],
        manifest.spread,
    )


def judged(
    manifest: Manifest, old: Manifest, check: Check, changed: list[str], runs: int, allowed: bool
) -> Manifest:
    """Return the manifest with what the check has shown, or refuse the cache."""
    # An earlier format's hashes of code cannot be compared, so only the run vouches for it.
    unknown = old.format_version < FORMAT_VERSION and check.outcome == "not checked"
    if check.outcome == "differed" and not allowed:
        raise UserError(
            f"That run now gives other results: {check.reason}. So something that the task "
            f"depends on has changed, such as its data. {_MEND}"
        )
    if check.outcome == "not checked":
        say(f"The experiment is not checked by training a run again, since {check.reason}")
    elif check.outcome == "agreed":
        say("It agrees with its record")
    if not allowed:
        refuse_changes(changed)
    if unknown and not allowed:
        raise UserError(f"This cache is too old for its code to be compared. {_MEND}")
    changes = list(manifest.changes)
    if changed or check.outcome == "differed":
        changes.append(Change(runs=runs, outcome=check.outcome))
    return manifest.model_copy(
        update={"changes": changes, "spread": check.spread or manifest.spread}
    )
