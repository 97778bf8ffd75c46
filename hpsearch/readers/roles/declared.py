"""The roles of a cache's columns: the study declares its parameters, and fit reported the rest."""

from dataclasses import replace

import pandas as pd

from hpsearch.options import ReadOptions
from hpsearch.readers import names
from hpsearch.readers.cells import is_blank
from hpsearch.readers.columns import Finding, Findings
from hpsearch.readers.roles.findings import (
    EMPTY,
    NAMES_RUNS,
    RESERVED_ROLES,
    Roles,
    having,
    named_by_flags,
    overruled,
)
from hpsearch.readers.roles.scores import metric_by_name, possible_scores, to_roles, with_score


def declared_roles(
    frame: pd.DataFrame, params: list[str], options: ReadOptions, params_by_flag: bool
) -> Roles:
    """Return the roles in a cache's frame, where `params` are the study's parameters."""
    flagged = named_by_flags(frame.columns, replace(options, params=options.params or params))
    chosen = having(flagged, "parameter")
    if not params_by_flag:
        flagged |= dict.fromkeys(chosen, Finding("parameter", "the study declares it"))
    left_out = [name for name in params if name not in flagged]
    findings = _left_out_params(frame, chosen, left_out)
    for name in frame.columns:
        if name not in params and (finding := _recorded(name, frame)):
            findings[name] = finding
    findings = overruled(findings, options) | flagged
    findings = with_score(frame, findings, possible_scores(frame, findings))
    return to_roles(frame, findings, options)


def _recorded(name: str, frame: pd.DataFrame) -> Finding | None:
    """Return the role of a column that the trainer or fit recorded, if its name gives one."""
    # A blank score is still the score, and gets its own message.
    if is_blank(frame[name]) and not names.is_validation(name):
        return EMPTY
    if name in RESERVED_ROLES:
        return RESERVED_ROLES[name]
    if names.is_time(name):
        return Finding("outcome", "its name is a time's")
    if metric := metric_by_name(name, frame.columns):
        return metric
    if names.is_outcome(name):
        return Finding("outcome", "its name")
    return Finding("label", "its name") if names.is_record(name) else None


def _left_out_params(frame: pd.DataFrame, chosen: list[str], left_out: list[str]) -> Findings:
    """Return the roles of the parameters that --params or --per leaves out, such as a fold."""
    findings = {}
    for name in left_out:
        if is_blank(frame[name]):
            findings[name] = EMPTY
        elif names.is_repeat(name) and {bool, float}.isdisjoint(map(type, frame[name])):
            findings[name] = Finding("repeat", "its name")
        elif names.is_record(name) or (names.is_label(name) and not names.is_hyperparameter(name)):
            findings[name] = Finding("label", "its name")

    def clash(columns: list[str]) -> bool:
        return bool(frame[columns].map(repr).duplicated().any())

    run = list({*chosen, *having(findings, "repeat"), "seed"})
    epoch = list({*run, "epoch"})
    for name in filter(names.may_name_runs, left_out):
        # As in a file, a name must span several epochs, and tell apart runs that nothing else does.
        if clash([*run, name]) and clash(epoch) and not clash([*epoch, name]):
            return findings | {name: NAMES_RUNS}
    return findings
