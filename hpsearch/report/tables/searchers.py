"""The tables about searchers. `rows` is the summary by searcher, in the order to show."""

import pandas as pd

from hpsearch.report.document import Cell, Tabular
from hpsearch.report.tables.grid import parameter_columns
from hpsearch.report.text.terms import Terms
from hpsearch.report.text.wording import MISSING, capital, column, estimate, p_value, percent, rough

_SHARES = ("found_good", "found_best", "best_pruned", "saved_share", "usual_pick_share")
_MARKS = "abcdefghijklmnopqrstuvwxyz"
_MOST_SEEDS = 100_000


def columns(rows: pd.DataFrame, terms: Terms, **headings: str) -> dict[str, list[str | Cell]]:
    """These columns under their headings, without those that are empty throughout."""
    shown: dict[str, list[str | Cell]] = {"Searcher": [terms.labels[name] for name in rows.index]}
    for key, heading in headings.items():
        estimates = [estimate(row, key) for _, row in rows.iterrows()]
        if "seconds" in key and key != "search_seconds":
            heading += f" ({terms.unit})"
            estimates = [each.scaled(1 / terms.unit_size) for each in estimates]
        cells = list(map(percent, estimates)) if key in _SHARES else column(estimates)
        if key == "seconds_to_good_90":
            cells = column(estimates, 3)
        if key == "speedup":
            shown[heading] = speedups(rows)
        elif set(cells) != {MISSING}:
            shown[heading] = [*cells]
    return shown


def speedups(rows: pd.DataFrame) -> list[str | Cell]:
    """Bold only where the test shows a searcher to be faster."""
    return [
        Cell(column([estimate(row, "speedup")], 3)[0], row["different"] and row["speedup"] > 1)
        for _, row in rows.iterrows()
    ]


def with_footnotes(labels: list[str], notes: list[list[str]]) -> tuple[list[Cell], list[str]]:
    texts = list(dict.fromkeys(note for each in notes for note in each))
    marks = {text: _MARKS[i % 26] * (i // 26 + 1) for i, text in enumerate(texts)}
    cells = [
        Cell(label, mark=",".join(map(marks.__getitem__, own)))
        for label, own in zip(labels, notes, strict=True)
    ]
    return cells, [f"({mark}) {text}" for text, mark in marks.items()]


def main(rows: pd.DataFrame, terms: Terms, caption: str, notes: list[list[str]]) -> Tabular:
    tested = rows["test_score"].notna().any()
    score = {"test_score": terms.test} if tested else {"val_score": terms.score}
    headings = {"speedup": "Speed-up"} if rows["speedup"].notna().any() else {}
    headings |= {key: capital(name) + " " for key, name in score.items()}
    shown = columns(rows, terms, **headings, iterations="Iterations", wall_seconds="Wall time")
    return summary(shown, caption, notes)


def estimated(rows: pd.DataFrame, terms: Terms, caption: str, notes: list[list[str]]) -> Tabular:
    headings = {"speedup": "Estimated speed-up", "iterations": "Iterations"}
    shown = columns(rows, terms, **headings, wall_seconds="Estimated wall time")
    return summary(shown, caption, notes)


def summary(shown: dict[str, list[str | Cell]], caption: str, notes: list[list[str]]) -> Tabular:
    """Make a report's main table, with each searcher's notes as footnotes."""
    labels, footnotes = with_footnotes(list(map(str, shown["Searcher"])), notes)
    return Tabular("summary", "", caption, shown | {"Searcher": labels}, footnotes=footnotes)


def at_horizon(rows: pd.DataFrame, terms: Terms, good: str) -> Tabular:
    shown = columns(
        rows,
        terms,
        test_gain=f"Gain in {terms.test}",
        val_gain=f"Gain in {terms.score}",
        trials_to_good_90="Trials to good",
        seconds_to_good_90="Time to good",
    )
    caption = (
        "Gains are over a shuffled grid's pick at the horizon; one on validation alone may be "
        "noise. After these trials and this time, nine searches in ten have found a good "
        f"configuration: {good}."
    )
    return Tabular("gains", "What the speed-up buys", caption, shown)


def tests(rows: pd.DataFrame, terms: Terms) -> list[Tabular]:
    if (rows := rows.dropna(subset="p_value")).empty:
        return []
    shown = columns(rows, terms, speedup="Speed-up") | _test_columns(rows)
    caption = "Against a shuffled grid."
    if rows["speedup_least"].notna().any():
        ends = (column(rows[f"speedup_{end}"], 3) for end in ("least", "most"))
        shown["Over training seeds"] = [" to ".join(each) for each in zip(*ends, strict=True)]
        caption += " The last column is the range of the speed-ups on single training seeds."
    caption += (
        " The seeds to settle would show a difference of the size seen with 80% power. Choose "
        "their number once: adding seeds until a test passes finds differences that are not there."
    )
    return [Tabular("tests", "Tests", caption, shown)]


def _test_columns(rows: pd.DataFrame) -> dict[str, list[str | Cell]]:
    shown: dict[str, list[str | Cell]] = {"p (Holm)": [*map(p_value, rows["p_holm"])]}
    if (needed := rows["seeds_to_settle"]).notna().any():
        texts = (
            rough(n, 2) if n < _MOST_SEEDS else f"over {_MOST_SEEDS:,}" for n in needed.fillna(0)
        )
        shown["Seeds to settle"] = ["settled" if text == "0" else text for text in texts]
    return shown


def pairs(rows: pd.DataFrame, terms: Terms) -> list[Tabular]:
    shown: dict[str, list[str | Cell]] = {
        "A": [terms.labels[name] for name in rows["sooner"]],
        "B": [terms.labels[name] for name in rows["later"]],
        "Ratio": [*map(Cell, column(rows["ratio"], 3), rows["different"], strict=True)],
        "One seed reverses": [*map(percent, rows["chance_reversed"])],
    }
    caption = (
        "A's speed-up over B's, bold where the two clearly differ, and the chance that a "
        "single seed would put them the other way round, by a normal fit to their areas."
    )
    table = Tabular("pairs", "Each pair", caption, shown | _test_columns(rows), text_columns=2)
    return [table] if len(rows) else []


def reaching(rows: pd.DataFrame, terms: Terms) -> Tabular:
    shown = columns(
        rows,
        terms,
        found_best="Found the best",
        expected_seconds_to_best="Expected time",
        expected_trials_to_best="Expected trials",
        pick_iteration="Iterations until the pick",
    )
    caption = (
        "Expected time and trials count the searches that fail: all that was spent until success "
        "or the budget's end, over the number of successes."
    )
    return Tabular("to-best", "Reaching the best configuration", caption, shown)


def usual_picks(rows: pd.DataFrame, terms: Terms, parameters: list[str]) -> Tabular:
    shown = columns(rows, terms) | parameter_columns(rows, parameters)
    shown |= columns(rows, terms, usual_pick_share="Seeds")
    caption = "The configuration that each searcher picked most often, and in what share of seeds."
    return Tabular("usual-picks", "Usual picks", caption, shown)


def costs(rows: pd.DataFrame, terms: Terms) -> Tabular:
    shown = columns(
        rows,
        terms,
        distinct="Distinct configurations",
        seconds_repeats_free="Repeats free",
        seconds_repeats_charged="Repeats charged",
    )
    shown["Searcher's own (s)"] = [
        "<0.01" if s < 0.01 else rough(s, 2) for s in rows["search_seconds"]
    ]
    caption = (
        "Training time of the same trials under either repeat rule, over all workers. A low cost "
        "that comes from repeating oneself is no win. A searcher's own time never ranks it."
    )
    return Tabular("costs", "What the searches cost", caption, shown)


def pruning(rows: pd.DataFrame, terms: Terms) -> list[Tabular]:
    shown = columns(
        rows, terms, pruned="Cut short", saved_share="Cost saved", best_pruned="Best cut short"
    )
    caption = (
        "Trials that were pruned or left their run unfinished, the share saved of what the same "
        "runs would have cost in full, and the share of seeds in which that befell the best one."
    )
    return [Tabular("pruning", "Stopping early", caption, shown)] if len(rows) else []
