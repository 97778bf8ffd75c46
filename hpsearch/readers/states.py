"""Finding the runs that a table marks as failed or not finished."""

import re
import shlex
import unicodedata
from dataclasses import replace
from typing import Any

import pandas as pd

from hpsearch.errors import UserError
from hpsearch.readers import names
from hpsearch.readers.cells import as_text, is_numeric, shortened
from hpsearch.readers.importers.export import Export

_FINISHED = re.compile(
    r"(ok|okay|succe(ss|ssful|eded)|finished|completed?|done|terminated|converged|pass(ed)?|true|"
    r"trained|best|earlystop\w*)\b|(early stop\w*|stopped early|max \w+|not converged)$"
)
_CRASH = r"oom|out ?of ?memory|memout|time(d)? ?out|time limit|crash(ed)?|diverged|traceback"
_FAILED = re.compile(rf"\b({_CRASH}|fail(ed|ure)?|\w*error(ed)?|exception|invalid|false)\b")
_UNFINISHED = re.compile(
    r"\b(running|pruned|waiting|pending|scheduled|queued|paused|killed|stopped|preempted|"
    r"cancell?ed|abort(ed)?|abandoned|staged|candidate|interrupted|skipped|incomplete|stale)\b"
)
_STATUS = re.compile(r"((run|trial|job|exit|final|training) )?(state|status)")
_FAILURE_FLAG = re.compile(rf"((is|was|has) )?({_CRASH}|failed|error)")
_SUCCESS_FLAG = re.compile(r"(is )?(success|succeeded|finished|completed)")
_ERROR_TEXT = re.compile(r"error( message| msg)?|exception|traceback|fail(ure)? reason")
_REMARK = re.compile(rf"(cuda )?({_CRASH})\b")
_MOST_STATES = 20


def finished_runs(export: Export) -> Export:
    """Leave out the runs that did not finish. A tool's failed run is a crash, and is not data.

    In a plain table with `train_seconds` a failed run stays, and loses only its scores.
    """
    frame = export.frame
    told = {name: _bad_endings(frame[name]) for name in frame.columns.drop(export.params or [])}
    marks = {name: words for name, words in told.items() if words is not None}
    if not marks:
        return export
    export = export.settle(marks, "label", "it says how each run ended")
    words = pd.concat(marks.values()).dropna().groupby(level=0).first().astype(str)
    if export.get("train_seconds"):
        unfinished = words.str.fullmatch(_UNFINISHED.pattern)
        export, words = replace(export, failed=words.index[~unfinished]), words[unfinished]
    if words.empty:
        return export
    counts = ", ".join(f"{n:,} {word}" for word, n in words.value_counts().sort_index().items())
    if len(words) == len(frame):
        raise UserError(f"No run in the table has finished: {counts}.")
    export = export.noting(f"Unfinished runs are left out: {counts}.")
    return replace(export, frame=frame.drop(words.index))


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
    rows = frame.index.to_series().isin(idle.index if varied else [])
    return export.without(rows, "Rows with neither parameters nor metrics")


def _bad_endings(column: pd.Series[Any]) -> pd.Series[Any] | None:
    """Return the word that marks each run that did not finish, if the column tells endings."""
    name = " ".join(names.words(str(column.name)))
    is_status = _STATUS.fullmatch(name)
    is_flag = _FAILURE_FLAG.fullmatch(name) or _SUCCESS_FLAG.fullmatch(name)
    is_remark = names.is_record(name) or _ERROR_TEXT.fullmatch(name)
    if not (is_status or is_flag) and (names.is_hyperparameter(name) or is_numeric(column)):
        return None
    cells = as_text(column)
    if cells.nunique() > _MOST_STATES and not (is_status or is_remark):
        return None
    texts = {cell: text for cell in cells.unique() if (text := _spelt(cell))}

    # An `error` of 0 or 1 is a score.
    yes, no = {"true", "yes"}, {"false", "no"}
    if name != "error":
        yes, no = yes | {"1", "1 0"}, no | {"0", "0 0"}
    if is_flag and {*texts.values()} <= yes | no:
        bad, word = (yes, name) if _FAILURE_FLAG.fullmatch(name) else (no, "failed")
        return cells.map({cell: word for cell, text in texts.items() if text in bad})
    if is_numeric(column) and not is_status:
        return None
    if _ERROR_TEXT.fullmatch(name):
        return cells.map(dict.fromkeys(texts, "failed"))

    words = {cell: mark for cell, text in texts.items() if (mark := _bad_word(text))}
    others = {cell: text for cell, text in texts.items() if cell not in words}
    finished = [cell for cell, text in others.items() if _FINISHED.match(text)]
    unknown = [cell for cell, text in others.items() if not _FINISHED.match(text)]
    if is_status and finished and unknown:
        keep = shlex.quote(f"{column.name}={finished[-1]}")
        raise UserError(
            f"Cannot tell whether a run has finished if its {column.name} is "
            f"{shortened(unknown[-1])!r}. Write finished or failed in its place, "
            f"or leave such runs out with --where {keep}"
        )
    both = finished and any(map(_FAILED.fullmatch, words.values()))
    if is_status or (both and not unknown and not {*texts.values()} & {"true", "false"}):
        return cells.map(words)
    crashes = {cell: match[2] for cell, text in texts.items() if (match := _REMARK.match(text))}
    return cells.map(crashes) if is_remark and crashes else None


def _spelt(cell: object) -> str:
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", str(cell)[:200]).lower())
    text = " ".join(words).removeprefix("trialstate ")
    return "" if text in ("none", "nan", "na", "n a", "null") else text


def _bad_word(text: str) -> str | None:
    match = _FAILED.search(text) or _UNFINISHED.search(text)
    return match[0] if match and not _FINISHED.fullmatch(text) else None
