"""scikit-learn's `cv_results_`."""

import re
from dataclasses import replace
from typing import Any

import pandas as pd

from hpsearch.readers import names
from hpsearch.readers.cells import as_text, parse_cell, to_numbers, to_values
from hpsearch.readers.importers.export import Export


def read(plain: Export) -> Export | None:
    params = plain.like("param_.+")
    # A trimmed file may have lost the prefix of its parameters.
    own_names = plain.get("mean_test_score|mean_fit_time")
    is_trimmed = own_names and not any(map(names.is_validation, plain.frame.columns))
    if not (plain.get("mean_test_.+") and (params or is_trimmed)):
        return None
    plain.refuse_mixed("n_resources", "a halving search's rounds, whose scores are not comparable")
    typed = _typed(plain, params)
    frame = plain.frame.assign(**typed)
    export = replace(plain, tool="scikit-learn", frame=frame, params=params or None, typed=[*typed])
    return with_search_results(export.settle(plain.like(r"split\d+_.+|params|iter")))


def with_search_results(export: Export) -> Export:
    """Add the scores and the time of `cv_results_`, whose columns MLflow logs too."""
    by_name = {names.bare(column): column for column in export.frame.columns}
    scores = [column for name, column in by_name.items() if name.startswith("mean_test_")]
    export = replace(export, metrics=export.metrics or scores, scores=dict.fromkeys(scores, True))
    if export.options.time or not {"mean_fit_time", "mean_score_time"} <= by_name.keys():
        return export
    fit, score = (to_numbers(export.frame[by_name[f"mean_{x}_time"]]) for x in ("fit", "score"))
    if folds := len({name.split("_")[0] for name in by_name if re.match(r"split\d+_test_", name)}):
        return export.with_time(((fit + score) * folds).rename(f"(fit + score) x {folds} folds"))
    note = "The number of folds is not recorded, so the times are those of one fold."
    return export.with_time((fit + score).rename("fit + score of one fold")).noting(note)


def _typed(plain: Export, params: list[str]) -> dict[str, pd.Series[Any]]:
    """Return the `param_` columns that may have turned 1 into 1.0, mended from `params`."""
    if not (whole := plain.get("params")):
        return {}
    text = as_text(plain.frame[whole])
    typed = {}
    for name in params:
        key = "[\\W_]*".join(names.words(names.without_prefix(name)))
        pattern = rf"""['"]{key}['"]: ?(?:np\.\w+\()?(-?[\d.]+(?:e[-+]?\d+)?)\)?[,}}]"""
        spelt = text.str.extract(pattern, re.IGNORECASE, expand=False)
        numbers = {cell: parse_cell(cell) for cell in spelt.dropna().unique()}
        alike = len(set(numbers.values())) < len(numbers)
        if numbers and (alike or names.is_count_or_share(name)):
            values, positions = to_values(plain.frame[name], parse=True)
            cells = [
                numbers.get(s, values[p]) for s, p in zip(spelt.fillna(""), positions, strict=True)
            ]
            typed[name] = pd.Series(cells, text.index, dtype=object)
    return typed
