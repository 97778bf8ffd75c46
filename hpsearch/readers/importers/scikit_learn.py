"""scikit-learn's `cv_results_`."""

import re
from dataclasses import replace
from typing import Any

import pandas as pd

from hpsearch.options import ReadOptions
from hpsearch.readers import names
from hpsearch.readers.cells import as_text, parse_cell, to_numbers, to_values
from hpsearch.readers.importers.export import ColumnFinder, Export, bookkeeping


def read(columns: ColumnFinder) -> Export | None:
    params = columns.like("param_")
    # A trimmed file may have lost the prefix of its parameters.
    own_names = columns.has("mean_test_score") or columns.has("mean_fit_time")
    is_trimmed = own_names and not any(map(names.is_validation, columns.frame.columns))
    if not (columns.like("mean_test_") and (params or is_trimmed)):
        return None
    rounds = "a halving search's rounds, whose scores are not comparable"
    columns.refuse_mixed("n_resources", rounds)
    typed = _typed(columns, params)
    settled = bookkeeping("scikit-learn", columns.like(r"split\d+_|params$|iter$"))
    frame = columns.frame.assign(**typed)
    export = Export("scikit-learn", frame, params or None, settled=settled, typed=[*typed])
    return with_search_results(export, columns.options)


def with_search_results(export: Export, options: ReadOptions) -> Export:
    """Add the scores and the time of `cv_results_`, whose columns MLflow logs too."""
    by_name = {names.bare(column): column for column in export.frame.columns}
    scores = [column for name, column in by_name.items() if name.startswith("mean_test_")]
    folds = len({name.split("_")[0] for name in by_name if re.match(r"split\d+_test_", name)})
    seconds, notes = None, list(export.notes)
    if options.time is None and {"mean_fit_time", "mean_score_time"} <= by_name.keys():
        fit, score = (to_numbers(export.frame[by_name[f"mean_{x}_time"]]) for x in ("fit", "score"))
        name = f"(fit + score) x {folds} folds" if folds else "fit + score of one fold"
        seconds = ((fit + score) * (folds or 1)).rename(name)
        if not folds:
            notes.append("The number of folds is not recorded, so the times are those of one fold.")
    maximize = dict.fromkeys(scores, True)
    metrics = export.metrics or scores
    return replace(
        export, metrics=metrics, scores=scores, maximize=maximize, seconds=seconds, notes=notes
    )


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
