"""The words for --by: which value leads at which tuning budget."""

from collections.abc import Iterable, Iterator

from hpsearch.analysis.tuning import Tuning
from hpsearch.report.text.terms import Terms
from hpsearch.report.text.wording import counted, listed, number


def _where(tuning: Tuning, labels: Iterable[str]) -> str:
    values = [f"from {label}" if tuning.ranged and " to " in label else label for label in labels]
    return f"{tuning.parameter} is {listed(values, 4, 'or')}"


def paragraphs(tuning: Tuning, terms: Terms) -> Iterator[str]:
    _, first = tuning.leaders[0]
    since, last = tuning.leaders[-1]
    text = f"After one random trial, the expected {terms.score} is best where "
    text += _where(tuning, first)
    if since == 1:
        text += f", and that holds up to {counted(tuning.curves['trials'].max(), 'trial')}."
    else:
        text += f"; from {counted(since, 'trial')} on, where {_where(tuning, last)}."
    tuned = tuning.tuned_leaders
    best = tuning.values.set_index("value")["best_score"][tuned[0]]
    text += f" Fully tuned, it is best where {_where(tuning, tuned)}: {number(best)}."
    if tuning.runners_up:
        text += f" It is within sampling error of that where {_where(tuning, tuning.runners_up)}."
    yield f"{text} This is exact for the table, but another training could reorder close values."
    on_edge = tuning.ranges[tuning.ranges["edge"] != ""]
    for (name, edge), rows in on_edge.groupby(["parameter", "edge"], sort=False):
        yield (
            f"Where {_where(tuning, rows['value'])}, the best lies at the {edge} {name} that was "
            "tried. That range may be too narrow to be fair: widen it."
        )
