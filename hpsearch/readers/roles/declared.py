"""The roles of a cache's columns: the study declares its parameters, and fit reported the rest."""

import re
import shlex
from dataclasses import replace

import pandas as pd

from hpsearch.errors import UserError
from hpsearch.options import ReadOptions
from hpsearch.readers import names
from hpsearch.readers.columns import columns_of
from hpsearch.readers.importers.export import Export
from hpsearch.readers.roles.rules import by_name, named_by_flags, overruled
from hpsearch.readers.roles.scores import Roles, possible_scores, to_roles
from hpsearch.table.legend import Finding, Findings, having

_RUN_NUMBER = re.compile(r"(run|trial|attempt|restart)(_(id|no|nr|number|index|idx))?")


def declared_roles(
    frame: pd.DataFrame, params: list[str], options: ReadOptions, params_by_flag: bool
) -> Roles:
    """Return the roles in a cache's frame, where `params` are the study's parameters."""
    flagged = named_by_flags(frame.columns, options)
    if not params_by_flag:
        chosen = having(flagged, "parameter") or [name for name in params if name not in flagged]
        flagged |= dict.fromkeys(chosen, Finding("parameter", "the study declares it"))
    export = Export(None, frame, options)
    findings = {}
    for name, column in columns_of(frame.drop(columns=params)).items():
        # What fit reports cannot tell runs apart.
        finding = by_name(column, export)
        if finding and (finding.role != "repeat" or name == "seed"):
            findings[name] = finding
    findings = overruled(findings, replace(options, params=None)) | flagged
    findings |= _left_out(frame, findings, [name for name in params if name not in flagged])
    scores = possible_scores(export, findings)
    return to_roles(replace(export, params=params), findings, scores)


def _left_out(frame: pd.DataFrame, findings: Findings, left_out: list[str]) -> Findings:
    """Return the repeats among the left-out parameters. Refuse any that would pool."""
    repeats = {
        name: Finding("repeat", "its name")
        for name in left_out
        if names.is_repeat(name) or _RUN_NUMBER.fullmatch(names.canonical(name))
        if {bool, float}.isdisjoint(map(type, frame[name]))
    }
    keys = having(findings | repeats, "parameter", "repeat", "epoch")
    for name in left_out:
        if name not in repeats and frame[name].nunique(dropna=False) > 1:
            spelt = frame[[*keys, name]].map(repr).drop_duplicates()
            if spelt.duplicated(keys).any():
                raise UserError(
                    f"The study varies {name}, so its runs are no repeats. Add it to --params, or "
                    f"keep one value with --where {shlex.quote(name)}=VALUE."
                )
    return repeats
