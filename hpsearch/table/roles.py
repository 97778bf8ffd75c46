"""Deciding what each column of a table is. Where that cannot be known, the user is asked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from hpsearch.cells import is_numeric
from hpsearch.errors import UserError, unknown
from hpsearch.table import names


@dataclass(frozen=True)
class Hints:
    """What the user said. "none" for `test` or `time` leaves that column out."""

    params: Sequence[str] | None = None
    score: str | None = None
    test: str | None = None
    time: str | None = None
    maximize: bool | None = None

    def flags(self) -> list[str]:
        columns = {"score": self.score, "test": self.test, "time": self.time}
        columns["params"] = ",".join(self.params or [])
        direction = {True: ["--maximize"], False: ["--minimize"], None: []}[self.maximize]
        return [f"--{flag}={name}" for flag, name in columns.items() if name] + direction


@dataclass(frozen=True)
class Roles:
    params: list[str]
    score: str
    maximize: bool
    test: str | None
    time: str | None
    test_time: str | None
    epoch: str | None
    seed: str | None
    metrics: list[str]
    """Every outcome that could be a score, the one in use included."""
    unused: list[str]


def find_column(frame: pd.DataFrame, name: str) -> str:
    alike = [column for column in frame.columns if names.canonical(column) == names.canonical(name)]
    if name not in frame.columns and len(alike) != 1:
        raise unknown("column", name, frame.columns)
    return name if name in frame.columns else alike[0]


def assign_roles(frame: pd.DataFrame, hints: Hints) -> Roles:
    params = list(dict.fromkeys(find_column(frame, name) for name in hints.params or []))
    # Column order is the libraries' order, however --params lists them.
    params.sort(key=list(frame.columns).index)
    free = [column for column in frame.columns if column not in params]
    reserved = {names.canonical(c): c for c in free if names.canonical(c) in names.RESERVED}

    def hinted(name: str | None) -> str | None:
        column = None if name in (None, "none") else find_column(frame, str(name))
        if column in params:
            raise UserError(f"{column} cannot be both a parameter and an outcome.")
        return column

    score, test = hinted(hints.score), hinted(hints.test)
    time = hinted(hints.time) if hints.time else reserved.get("train_seconds")
    run_columns = [reserved[name] for name in ("seed", "epoch") if name in reserved]
    rest = [column for column in free if column not in (*reserved.values(), score, test, time)]
    if not params:
        params = _find_params(frame, rest, run_columns)
    metrics = [c for c in free if c in (score, test) or (c in rest and _is_outcome(frame[c]))]
    metrics = [column for column in metrics if column not in params]

    score = score or _choose_score(metrics, [c for c in free if c not in reserved.values()])
    maximize = names.is_maximized(score) if hints.maximize is None else hints.maximize
    if maximize is None:
        raise UserError(f"Is a high {score} good or bad? Add --maximize or --minimize.")
    if not params:
        raise UserError("No column looks like a hyperparameter. Name them with --params a,b.")
    test = test if hints.test else _choose_test(metrics, score)
    test_time = reserved.get("test_seconds") if time else None
    used = {*params, *run_columns, score, test, time, test_time}
    return Roles(
        params=params,
        score=score,
        maximize=maximize,
        test=test,
        time=time,
        test_time=test_time,
        epoch=reserved.get("epoch"),
        seed=reserved.get("seed"),
        metrics=metrics,
        unused=[column for column in frame.columns if column not in used],
    )


def _is_outcome(column: "pd.Series[str]") -> bool:
    name = str(column.name)
    named = names.is_validation(name) or names.is_test(name) or names.is_metric(name)
    return named and is_numeric(column)


def _choose_score(metrics: list[str], columns: list[str]) -> str:
    candidates = [name for name in metrics if names.is_validation(name)] or [
        name for name in metrics if not names.is_test(name) and "train" not in names.words(name)
    ]
    if len(candidates) > 1:
        candidates = [name for name in candidates if names.is_accuracy(name)] or candidates
    if len(candidates) != 1:
        problem = "Several columns could be" if candidates else "No column is named like"
        raise UserError(
            f"{problem} the validation score. Choose with --score, "
            f"from: {', '.join(candidates or metrics or columns)}."
        )
    return candidates[0]


def _choose_test(metrics: list[str], score: str) -> str | None:
    tests = [name for name in metrics if names.is_test(name) and name != score]
    matching = [name for name in tests if names.metric_of(name) == names.metric_of(score)]
    candidates = matching or [name for name in tests if names.is_accuracy(name)] or tests
    if len(candidates) > 1:
        raise UserError(
            f"Several columns could be the test score. Choose with --test, "
            f"from: {', '.join(candidates)}, none."
        )
    return candidates[0] if candidates else None


def _find_params(frame: pd.DataFrame, columns: list[str], run_columns: list[str]) -> list[str]:
    columns = [c for c in columns if not names.is_time(c) and not names.is_bookkeeping(c)]
    codes = pd.DataFrame(
        {c: pd.factorize(frame[c].astype("str"), use_na_sentinel=False)[0] for c in columns}
        | {c: pd.factorize(frame[c], use_na_sentinel=False)[0] for c in run_columns}
    )
    counts = {column: int(codes[column].max()) + 1 for column in columns}

    def distinct(subset: list[str]) -> int:
        return codes.groupby(subset, sort=False).ngroups if subset else 1

    params = [column for column in columns if not _is_outcome(frame[column])]
    # A name such as `precision` is a parameter's if its values are crossed with all the others.
    for column in columns:
        bare = column not in params and not (names.is_validation(column) or names.is_test(column))
        if bare and 1 < counts[column] <= len(frame) // 2:
            told_apart = distinct([*params, *run_columns])
            if distinct([*params, *run_columns, column]) == told_apart * counts[column]:
                params.append(column)
    params.sort(key=columns.index)
    if distinct(params) == math.prod(counts[column] for column in params):
        return params

    # Outcomes with unknown names: those that a dense grid of the other columns already decides...
    rows = distinct([*params, *run_columns])
    by_count = sorted(params, key=counts.__getitem__)
    doubtful = []
    for length in range(1, len(params)):
        grid, others = by_count[:length], by_count[length:]
        if math.prod(counts[column] for column in grid) > 2 * rows:
            break
        if distinct([*grid, *run_columns]) == rows:
            doubtful = [column for column in others if counts[column] > counts[grid[-1]]]
            break
    # ...or that stand behind the metrics, apart from the other parameters.
    outcomes = [index for index, column in enumerate(columns) if column not in params]
    if outcomes and outcomes[0] > 0:
        doubtful += [c for c in columns[outcomes[0] :] if c in params and counts[c] > 1]
    if doubtful:
        raise UserError(
            f"Cannot tell whether these are hyperparameters or outcomes: "
            f"{', '.join(column for column in params if column in doubtful)}. Name the parameters, "
            f"such as --params {','.join(column for column in params if column not in doubtful)}"
        )
    return params
