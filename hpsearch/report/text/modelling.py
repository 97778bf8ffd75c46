"""The words that only an estimate needs: on its model, and on where to search next."""

from collections.abc import Iterator

from hpsearch.analysis.estimates import Advice
from hpsearch.report.document import Sentence
from hpsearch.report.text.bibliography import HOLM, keys
from hpsearch.report.text.terms import Terms
from hpsearch.report.text.wording import listed, rough, value_text
from hpsearch.results.metadata import ModelRecord
from hpsearch.table.description import Description

ON_EXACT = (
    "The rows are random draws. A searcher that is marked as exact draws only recorded rows, and "
    "was replayed on those with no model."
)


def quality(model: ModelRecord, beside_exact: bool) -> str:
    fit = f"cross-validated R² {model.r2:.2f}"
    subject = "Estimates come" if beside_exact else "Estimated"
    return f"{subject} from a model of {model.rows:,} random rows ({fit})."


def where_next(table: Description, advice: Advice, terms: Terms) -> Iterator[str]:
    for end, rows in advice.parameters[advice.parameters["end"] != ""].groupby("end"):
        yield (
            f"The model does best at the {end} {listed(rows['parameter'], 5)} that was drawn, so "
            "that range may be cut too short."
        )
    if corner := advice.corner:
        limits = [
            f"{name} at {'least' if upwards else 'most'} {value_text(value)}"
            for name, value, upwards in corner.limits
        ]
        yield (
            f"All {corner.rows:,} rows with {listed(limits)} failed or scored far below the "
            "rest, so do not combine those ends of the good values."
        )
    yield (
        f"Another {table.configurations:,} random trials have at most an even chance of "
        f"beating the best row, and an estimated mean gain of {rough(advice.gain, 2)} in "
        f"{terms.score}."
    )


def method(model: ModelRecord, timed: bool, beside_exact: bool) -> Iterator[Sentence]:
    searchers = "the other searchers" if beside_exact else "searchers"
    costs = ", and a process on the logarithm of the times gave its cost" if timed else ""
    yield Sentence(
        f"All figures on {searchers} are estimates. A model of the normal quantiles of "
        f"{model.rows:,} recorded scores, with failed runs below all others, answered each proposal"
        f"{costs}. {_refits(model)} A process's kernel was chosen without a part of the rows, "
        f"which it then predicted with an R² of {model.r2:.2f}. Seeds took the refits in turn, "
        "each with fixed noise, and ranks were taken in a large random draw."
    )
    yield Sentence(
        "Intervals of the log speed-up are normal, at 95%, and cover seeds, refits and a margin "
        "for the model's error. A difference is claimed only at the 5% level with Holm's "
        "correction, and where all refits agree.",
        keys([HOLM]),
    )


def _refits(model: ModelRecord) -> str:
    draws = "as a posterior draw from a Gaussian process"
    if not model.tree_refits:
        return f"It was fitted {model.refits} times, each {draws}."
    kinds = (
        f"It was fitted {model.refits - model.tree_refits} times {draws}, and "
        f"{model.tree_refits} times as gradient-boosted trees."
    )
    if not model.cliff_refits:
        return kinds
    return (
        f"{kinds} In {model.cliff_refits} of these refits, extremely randomised trees first marked "
        "off where runs fail or score far below the rest."
    )
