"""scikit-learn's `cv_results_`."""

import re
from typing import Any

import pandas as pd

from hpsearch.readers import names
from hpsearch.readers.cells import as_text, parse_cell, to_numbers, to_values
from hpsearch.readers.importers.export import ColumnFinder, Export


def read(columns: ColumnFinder) -> Export | None:
    params, scores = columns.like("param_"), columns.like("mean_test_")
    if not (params and scores):
        return None
    columns.refuse_mixed(
        "n_resources", "a halving search's rounds, whose scores are not comparable"
    )
    folds = len({names.words(name)[0] for name in columns.like(r"split\d+_test_")})
    seconds = None
    if folds and columns.wants_time and columns.has("mean_fit_time", "mean_score_time"):
        times = columns.among({"mean_fit_time", "mean_score_time"})
        fit, score = (to_numbers(columns.frame[name]) for name in times)
        seconds = ((fit + score) * folds).rename(f"(fit + score) x {folds} folds")
    maximize = dict.fromkeys(scores, True)
    typed = _typed(columns, params)
    frame = columns.frame.assign(**typed)
    return Export("scikit-learn", frame, params, scores, scores, maximize, seconds, typed=[*typed])


def _typed(columns: ColumnFinder, params: list[str]) -> dict[str, pd.Series[Any]]:
    """Return the `param_` columns that may have turned 1 into 1.0, mended from `params`."""
    if not (whole := columns.get("params")):
        return {}
    text = as_text(columns.frame[whole])
    typed = {}
    for name in params:
        key = "[\\W_]*".join(names.words(names.without_prefix(name)))
        pattern = rf"""['"]{key}['"]: ?(?:np\.\w+\()?(-?[\d.]+(?:e[-+]?\d+)?)\)?[,}}]"""
        spelt = text.str.extract(pattern, re.IGNORECASE, expand=False)
        numbers = {cell: parse_cell(cell) for cell in spelt.dropna().unique()}
        alike = len(set(numbers.values())) < len(numbers)
        if numbers and (alike or names.is_count_or_share(name)):
            values, positions = to_values(columns.frame[name], parse=True)
            cells = [
                numbers.get(s, values[p]) for s, p in zip(spelt.fillna(""), positions, strict=True)
            ]
            typed[name] = pd.Series(cells, text.index, dtype=object)
    return typed
