"""The tables about searchers. `rows` is the summary by searcher, in the order to show."""

from string import ascii_lowercase

import pandas as pd

from hpsearch.report.document import Caption, Cell, PrintedColumn, Tabular
from hpsearch.report.tables.grid import parameter_columns
from hpsearch.report.text.terms import Terms
from hpsearch.report.text.wording import MISSING, capital, column, estimate, p_value, percent, rough

_SHARES = ("found_good", "found_best", "best_pruned", "saved_share", "usual_pick_share")
_MOST_SEEDS = 100_000


def _measures(rows: pd.DataFrame, terms: Terms, **headings: str) -> list[PrintedColumn]:
    """Return these columns of `rows` under their headings, without those that are empty."""
    shown: list[PrintedColumn] = []
    for key, heading in headings.items():
        estimates = [estimate(row, key) for _, row in rows.iterrows()]
        if "seconds" in key:
            heading += f" ({terms.unit})"
            estimates = [seconds.scaled(1 / terms.unit_size) for seconds in estimates]
        if key in _SHARES:
            cells = [percent(share) for share in estimates]
        else:
            cells = column(estimates, 3 if key == "seconds_to_good_90" else 0)
        if set(cells) != {MISSING}:
            shown.append((heading, cells))
    return shown


def _by_searcher(rows: pd.DataFrame, terms: Terms, **headings: str) -> list[PrintedColumn]:
    """Return the searchers' names, and then these columns of `rows`."""
    labels = [terms.labels[name] for name in rows.index]
    return [("Searcher", labels), *_measures(rows, terms, **headings)]


def speedup_column(rows: pd.DataFrame, heading: str = "Speed-up") -> PrintedColumn:
    """Return the speed-ups, in bold only where the test shows a searcher to be faster."""
    return heading, [
        Cell(column([estimate(row, "speedup")], 3)[0], row["different"] and row["speedup"] > 1)
        for _, row in rows.iterrows()
    ]


def ratios(pairs: pd.DataFrame) -> PrintedColumn:
    """Return the ratio of each pair's speed-ups, in bold where the two clearly differ."""
    return "Ratio", list(map(Cell, column(pairs["ratio"], 3), pairs["different"], strict=True))


def main(rows: pd.DataFrame, terms: Terms, caption: Caption, notes: list[list[str]]) -> Tabular:
    if rows["speedup"].isna().all():
        return summary(rows, terms, _totals(rows, terms), caption, notes)
    shown = [speedup_column(rows), *_score(rows, terms, "test_at_horizon", "val_at_horizon")]
    shown += _measures(rows, terms, trials_to_match="Iterations", seconds_to_match="Wall time")
    return summary(rows, terms, shown, caption, notes)


def estimated(
    rows: pd.DataFrame, terms: Terms, caption: Caption, notes: list[list[str]]
) -> Tabular:
    headings = {
        "trials_to_match": "Estimated iterations",
        "seconds_to_match": "Estimated wall time",
    }
    shown = [speedup_column(rows, "Estimated speed-up"), *_measures(rows, terms, **headings)]
    return summary(rows, terms, shown, caption, notes)


def whole_searches(rows: pd.DataFrame, terms: Terms) -> Tabular:
    caption = (
        "Means over each search to its end, repeats included. Searches that took different "
        "times are no fair comparison."
    )
    shown = [*_by_searcher(rows, terms), *_totals(rows, terms)]
    return Tabular("totals", "Whole searches", [caption], shown)


def _totals(rows: pd.DataFrame, terms: Terms) -> list[PrintedColumn]:
    spent = _measures(rows, terms, iterations="Iterations", wall_seconds="Wall time")
    return [*_score(rows, terms, "test_score", "val_score"), *spent]


def _score(rows: pd.DataFrame, terms: Terms, test: str, validation: str) -> list[PrintedColumn]:
    """Return the column of test scores, or if there are none that of validation scores."""
    tested = _measures(rows, terms, **{test: capital(terms.test)})
    return tested or _measures(rows, terms, **{validation: capital(terms.score)})


def summary(
    rows: pd.DataFrame,
    terms: Terms,
    shown: list[PrintedColumn],
    caption: Caption,
    notes: list[list[str]],
) -> Tabular:
    """Make a report's main table: the searchers, with their `notes` as footnotes, and `shown`."""
    texts = dict.fromkeys(note for row_notes in notes for note in row_notes)
    marks = {text: ascii_lowercase[i % 26] * (i // 26 + 1) for i, text in enumerate(texts)}
    labels = [
        Cell(terms.labels[name], mark=",".join(marks[note] for note in row_notes))
        for name, row_notes in zip(rows.index, notes, strict=True)
    ]
    footnotes = [f"({mark}) {text}" for text, mark in marks.items()]
    return Tabular("summary", "", caption, [("Searcher", labels), *shown], footnotes=footnotes)


def at_horizon(rows: pd.DataFrame, terms: Terms, good: str) -> Tabular:
    shown = _by_searcher(
        rows,
        terms,
        test_gain=f"Gain in {terms.test}",
        val_gain=f"Gain in {terms.score}",
        trials_to_good_90="Trials to good",
        seconds_to_good_90="Time to good",
    )
    caption = (
        f"Gains are over the pick of {terms.reference} at the horizon; one on validation alone may "
        "be noise. After these trials and this time, nine searches in ten have found a good "
        f"configuration: {good}."
    )
    return Tabular("gains", "What the speed-up buys", [caption], shown)


def tests(rows: pd.DataFrame, terms: Terms) -> list[Tabular]:
    rows = rows.dropna(subset="p_value")
    if rows.empty:
        return []
    shown = [*_by_searcher(rows, terms), speedup_column(rows), *_test_columns(rows)]
    caption = f"Against {terms.reference}."
    if rows["speedup_least"].notna().any():
        ends = zip(column(rows["speedup_least"], 3), column(rows["speedup_most"], 3), strict=True)
        shown.append(("Over training seeds", [f"{least} to {most}" for least, most in ends]))
        caption += " The last column is the range of the speed-ups on single training seeds."
    caption += (
        " The seeds to settle would show a difference of the size seen with 80% power. Choose "
        "their number once: adding seeds until a test passes finds differences that are not there."
    )
    return [Tabular("tests", "Tests", [caption], shown)]


def _test_columns(rows: pd.DataFrame) -> list[PrintedColumn]:
    shown: list[PrintedColumn] = [("p (Holm)", [p_value(p) for p in rows["p_holm"]])]
    needed = rows["seeds_to_settle"]
    if needed.notna().any():
        shown.append(("Seeds to settle", [_seeds_text(seeds) for seeds in needed.fillna(0)]))
    return shown


def _seeds_text(seeds: float) -> str:
    if not seeds:
        return "settled"
    return rough(seeds, 2) if seeds < _MOST_SEEDS else f"over {_MOST_SEEDS:,}"


def pairs(rows: pd.DataFrame, terms: Terms) -> list[Tabular]:
    shown = [
        ("A", [terms.labels[name] for name in rows["sooner"]]),
        ("B", [terms.labels[name] for name in rows["later"]]),
        ratios(rows),
        ("One seed reverses", [percent(chance) for chance in rows["chance_reversed"]]),
        *_test_columns(rows),
    ]
    caption = (
        "A's speed-up over B's, bold where the two clearly differ, and the chance that a "
        "single seed would put them the other way round, by a normal fit to their areas."
    )
    return [Tabular("pairs", "Each pair", [caption], shown, text_columns=2)] if len(rows) else []


def reaching(rows: pd.DataFrame, terms: Terms) -> Tabular:
    shown = _by_searcher(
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
    return Tabular("to-best", "Reaching the best configuration", [caption], shown)


def usual_picks(rows: pd.DataFrame, terms: Terms, parameters: list[str]) -> Tabular:
    shown = _by_searcher(rows, terms) + parameter_columns(rows, parameters)
    shown += _measures(rows, terms, usual_pick_share="Seeds")
    caption = "The configuration that each searcher picked most often, and in what share of seeds."
    return Tabular("usual-picks", "Usual picks", [caption], shown)


def costs(rows: pd.DataFrame, terms: Terms) -> Tabular:
    shown = _by_searcher(
        rows,
        terms,
        distinct="Distinct configurations",
        seconds_repeats_free="Repeats free",
        seconds_repeats_charged="Repeats charged",
    )
    thinking = ["<0.01" if s < 0.01 else rough(s, 2) for s in rows["search_seconds"]]
    shown.append(("Searcher's own (s)", thinking))
    caption = (
        "Training time of the same trials under either repeat rule, over all workers. A low cost "
        "that comes from repeating oneself is no win. A searcher's own time never ranks it."
    )
    return Tabular("costs", "What the searches cost", [caption], shown)


def pruning(rows: pd.DataFrame, terms: Terms) -> list[Tabular]:
    shown = _by_searcher(
        rows, terms, pruned="Cut short", saved_share="Cost saved", best_pruned="Best cut short"
    )
    caption = (
        "Trials that were pruned or left their run unfinished, the share saved of what the same "
        "runs would have cost in full, and the share of seeds in which that befell the best one."
    )
    return [Tabular("pruning", "Stopping early", [caption], shown)] if len(rows) else []
