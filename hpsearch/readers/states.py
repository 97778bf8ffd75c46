"""Finding the runs that a table marks as failed or not finished."""

import re
import shlex
import unicodedata
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hpsearch.errors import UserError
from hpsearch.readers import names
from hpsearch.readers.cells import as_text, factorize, is_numeric, shortened
from hpsearch.readers.importers.export import Export
from hpsearch.table.legend import Finding

_FINISHED = re.compile(
    r"ok|okay|succe(ss|ssful|eded)|finished|completed?|done|terminated|converged|pass(ed)?|true|"
    r"trained|best|early ?stop\w*|stopped early|max \w+|not converged"
)
_CRASH = r"oom|out ?of ?memory|memout|time(d)? ?out|time limit|crash(ed)?|diverged|traceback"
_FAILED = re.compile(rf"\b({_CRASH}|fail(ed|ure)?|\w*error(ed)?|exception|invalid|false)\b")
_UNFINISHED = re.compile(
    r"\b(running|pruned|waiting|pending|scheduled|queued|paused|killed|stopped|preempted|"
    r"cancell?ed|abort(ed)?|abandoned|staged|candidate|interrupted|skipped|incomplete|stale)\b"
)
_STATUS = re.compile(r"((run|trial|job|exit|final|training)_)?(state|status)")
_FAILURE_FLAG = re.compile(rf"((is|was|has) )?({_CRASH}|failed|error)")
_SUCCESS_FLAG = re.compile(r"(is )?(success|succeeded|finished|completed)")
_ERROR_TEXT = re.compile(r"error( message| msg)?|exception|traceback|fail(ure)? reason")
_MOST_STATES = 20


class Ending(NamedTuple):
    kind: str
    """finished, failed, unfinished or unknown."""
    word: str
    """The word that says so."""


def finished_runs(export: Export) -> Export:
    """Leave out the runs that did not finish. A tool's failed run is a crash, and is not data.

    In a plain table with `train_seconds` a failed run stays, and loses only its scores.
    """
    frame = export.frame
    kinds = np.full(len(frame), "", object)
    words = np.full(len(frame), "", object)
    settled = {}
    for name in frame.columns:
        told = None if name in (export.params or []) else _endings(frame[name])
        if not told:
            continue
        settled[name] = Finding("label", "it says how each run ended")
        endings, positions = told
        kind = np.array([ending.kind for ending in endings], object)[positions]
        word = np.array([ending.word for ending in endings], object)[positions]
        marked = np.isin(kind, ["failed", "unfinished"]) & (kinds == "")
        kinds[marked], words[marked] = kind[marked], word[marked]
    if not settled:
        return export

    export = replace(export, settled=export.settled | settled)
    left_out = kinds != ""
    if "train_seconds" in map(names.canonical, frame.columns):
        export = replace(export, failed=frame.index[kinds == "failed"])
        left_out = kinds == "unfinished"
    if not left_out.any():
        return export
    counted = pd.Series(words[left_out]).value_counts().sort_index()
    counts = ", ".join(f"{count:,} {word}" for word, count in counted.items())
    if left_out.all():
        raise UserError(f"No run in the table has finished: {counts}.")
    notes = [*export.notes, f"Unfinished runs are left out: {counts}."]
    return replace(export, frame=frame[~left_out], notes=notes)


def without_other_steps(export: Export) -> Export:
    """Leave out what a pipeline's other steps logged: no metric, and none of the parameters."""
    frame = export.frame
    params = export.params or list(filter(names.is_hyperparameter, frame.columns))
    if not (export.tracker or (export.params is None and len(params) > (not export.tool))):
        return export
    metrics = [name for name in frame.columns if names.is_measure(name) and name not in params]
    idle = frame
    for name in metrics:
        idle = idle[as_text(idle[name]) == ""]
    if not 0 < len(idle) < len(frame):
        return export
    trained = frame.drop(idle.index)
    varied = [name for name in params if as_text(trained[name]).nunique() > 1]
    for name in varied:
        idle = idle[as_text(idle[name]) == ""]
    if idle.empty or not varied:
        return export
    notes = [
        *export.notes,
        f"Rows with neither parameters nor metrics are left out: {len(idle):,}.",
    ]
    return replace(export, frame=frame.drop(idle.index), notes=notes)


def _endings(column: pd.Series[Any]) -> tuple[list[Ending], Any] | None:
    """Return each distinct cell's ending and each row's position, if the column tells endings."""
    name = " ".join(names.words(str(column.name)))
    is_status = bool(_STATUS.fullmatch(name.replace(" ", "_")))
    is_flag = _FAILURE_FLAG.fullmatch(name) or _SUCCESS_FLAG.fullmatch(name)
    if not (is_status or is_flag) and (names.is_hyperparameter(name) or is_numeric(column)):
        return None
    positions, first_rows = factorize(column)
    is_remark = names.is_record(name) or _ERROR_TEXT.fullmatch(name)
    if len(first_rows) > _MOST_STATES and not (is_status or is_remark):
        return None
    cells = column.iloc[first_rows].tolist()
    texts = [_spelt(cell) for cell in cells]

    # An `error` of 0 or 1 is a score.
    yes, no = {"true", "yes"}, {"false", "no"}
    if name != "error":
        yes, no = yes | {"1", "1 0"}, no | {"0", "0 0"}
    if is_flag and {*texts} <= yes | no | {""}:
        bad, word = (yes, name) if _FAILURE_FLAG.fullmatch(name) else (no, "failed")
        return [Ending("failed" if text in bad else "finished", word) for text in texts], positions
    if is_numeric(column) and not is_status:
        return None
    if _ERROR_TEXT.fullmatch(name):
        return [Ending("failed" if text else "finished", "failed") for text in texts], positions

    endings = list(map(_ending, texts))
    kinds = {kind for (kind, _), text in zip(endings, texts, strict=True) if text}
    if is_status:
        if {"finished", "unknown"} <= kinds:
            raise _unknown_state(str(column.name), cells, endings)
        return endings, positions
    if kinds - {"unfinished"} == {"finished", "failed"} and not {*texts} & {"true", "false"}:
        return endings, positions
    if not is_remark:
        return None
    crashes = [re.match(rf"(cuda )?({_CRASH})\b", text) for text in texts]
    endings = [Ending("failed", crash[2]) if crash else Ending("finished", "") for crash in crashes]
    return (endings, positions) if any(crashes) else None


def _spelt(cell: object) -> str:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", str(cell)[:200]).lower())
    text = " ".join(words).removeprefix("trialstate ")
    return "" if text in ("none", "nan", "na", "n a", "null") else text


def _ending(text: str) -> Ending:
    if not text or _FINISHED.fullmatch(text):
        return Ending("finished", text)
    for kind, pattern in (("failed", _FAILED), ("unfinished", _UNFINISHED)):
        if match := pattern.search(text):
            return Ending(kind, match[0])
    return Ending("finished" if _FINISHED.fullmatch(text.split()[0]) else "unknown", text)


def _unknown_state(name: str, cells: list[Any], endings: list[Ending]) -> UserError:
    cell = {kind: cell for cell, (kind, word) in zip(cells, endings, strict=True) if word}
    keep = shlex.quote(f"{name}={cell['finished']}")
    return UserError(
        f"Cannot tell whether a run has finished if its {name} is {shortened(cell['unknown'])!r}. "
        f"Write finished or failed in its place, or leave such runs out with --where {keep}"
    )
