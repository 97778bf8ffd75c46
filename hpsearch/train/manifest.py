"""What a cache records of its making, and whether new runs may join it."""

from hpsearch.errors import UserError
from hpsearch.table.cache import Json
from hpsearch.tasks.task import Task
from hpsearch.train.study import Study


def describe(study: Study, task_name: str, task: Task) -> Json:
    return {
        "study": {
            "name": study.name,
            "description": study.description,
            "task": task_name,
            "seeds": study.seeds,
            "grid": study.grid,
        },
        "fingerprint": task.fingerprint,
        "data": task.facts,
    }


def check_same_experiment(old: Json, new: Json) -> None:
    was, now = ({"task": m["study"]["task"]} | m["fingerprint"] for m in (old, new))
    changed = [name for name in was | now if was.get(name) != now.get(name)]
    if changed:
        differences = "; ".join(
            f"{name} was {_brief(was.get(name))} and is now {_brief(now.get(name))}"
            for name in changed
        )
        raise UserError(
            f"This cache was trained with other settings or data: {differences}. "
            "Go back to those, or use another --out."
        )


def code_history(old: Json, task: Task, allow_changed_code: bool) -> Json:
    """The manifest's entries for a user's code: its hash, and those of earlier versions."""
    earlier = old.get("earlier_code", [])
    if old and old.get("code") != task.code:
        if not allow_changed_code:
            raise UserError(
                "The task's code has changed since this cache's runs were trained. Use another "
                "--out, or --allow-changed-code if those runs still count."
            )
        earlier = [*earlier, old.get("code")]
    return {"code": task.code, "earlier_code": earlier} if task.code or earlier else {}


def check_same_device(runs: list[Json], device: str) -> None:
    if others := sorted({run["device"] for run in runs} - {device}):
        raise UserError(
            f"This cache was trained on {' and '.join(others)}, and this is {device}, so times "
            "would not be comparable. Use that device, another --out, or --allow-other-device."
        )


def _brief(value: object) -> str:
    if isinstance(value, str) and value.startswith("sha256:"):
        return f"content {value[7:15]}"
    return "not set" if value is None else repr(value)
