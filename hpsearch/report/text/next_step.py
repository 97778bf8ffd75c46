"""The `tune` command for a report's winner, under the rules that it was measured with."""

import shlex

import pandas as pd

from hpsearch.options import TuneOptions
from hpsearch.report.document import Suggestion
from hpsearch.report.text.terms import Terms
from hpsearch.results.metadata import Metadata
from hpsearch.searchers.pausing import like_pruner

_SCORE_FLAGS = ("--score=", "--test=", "--maximize", "--minimize")


def suggestion(
    ranked: pd.DataFrame, metadata: Metadata, terms: Terms, study: list[str]
) -> Suggestion | None:
    """Suggest the verdict's leader, or else the fastest of `ranked`. `study` may be unknown."""
    records = {record.name: record for record in metadata.searchers}
    ranked = ranked.dropna(subset="speedup")
    if ranked.empty or metadata.earlier_rules:
        return None
    faster = ranked[ranked["different"].eq(True) & (ranked["speedup"] > 1)]
    winner = records[str((ranked if faster.empty else faster)["speedup"].idxmax())]
    if not winner.typed:
        return None
    name, searcher = terms.name(winner.name), winner.typed
    text = f"To tune a model with {name}"
    if faster.empty:
        text = f"There is no clear winner. {text}, which came first"
    if winner.chooses_epochs:
        searcher = like_pruner(winner.kind or "")
        text = f"{name} pauses runs, which live tuning cannot. To tune with a pruner in its place"
    if not study:
        text += ", give your study's file as STUDY"
    rules = metadata.rules
    measured = {key: getattr(rules, key) for key in ("epoch", "encoding", "limits", "trade_off")}
    carried = TuneOptions(searcher, metadata.budget.expected_trials, **measured)
    needless = {"--seed=0", "--epoch=last", "--encoding=auto"}
    flags = [flag for flag in carried.arguments() if flag not in needless]
    return Suggestion(f"{text}:", shlex.join(["hpsearch", "tune", *(study or ["STUDY"]), *flags]))


def study_arguments(metadata: Metadata) -> list[str]:
    """Return how to name the table's study, if the table is all of a known one."""
    manifest, flags = metadata.table.manifest, metadata.table_arguments[1:]
    if manifest and manifest.study.arguments and all(f.startswith(_SCORE_FLAGS) for f in flags):
        return [*manifest.study.arguments, *flags]
    return []
