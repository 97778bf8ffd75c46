"""How the results were made: a paragraph for a write-up, the command, and whom to cite."""

import shlex
from pathlib import Path

from hpsearch.report.findings import Findings
from hpsearch.report.sheets import accelerated_note
from hpsearch.report.wording import counted, listed, number
from hpsearch.table.describe import parameter_lines, provenance

_CITATIONS = Path(__file__).with_name("citations")
_ENCODINGS = {
    "auto": "numbers with more than five values as an integer range, and all else as categories",
    "ordered": "all as integer ranges",
    "categorical": "all as categories",
}


def paragraphs(findings: Findings) -> list[str]:
    about, table = findings.about, findings.table
    rules, budget = about["rules"], about["budget"]
    if budget["seconds"]:
        limit = f"{number(budget['seconds'])} s of simulated time"
    else:
        limit = counted(budget["trials"], "trial")
    if budget["given"] is None and len(findings.ranked) < len(findings.searchers):
        limit += " (the grid ran in full)"
    seeds = "seed 0" if findings.seeds == 1 else f"seeds 0 to {findings.seeds - 1}"
    searchers = [
        findings.label(name)
        + (f" ({each['typed']})" if each["typed"] not in (None, findings.label(name)) else "")
        for name, each in findings.searchers.items()
    ]
    failed = "the table's worst score" if rules["failures"] == "worst" else (
        "a failure where the library has such a state, and otherwise as the table's worst score"
    )  # fmt: skip
    cmaes = any(each["kind"] == "optuna-cmaes" for each in findings.searchers.values())
    sentences = [
        f"We replayed {listed(searchers)} against {table['name']}, a table of "
        f"{counted(table['configurations'], 'trained configuration')} "
        f"({'; '.join(parameter_lines(table))}).",
        f"Each searcher ran with {seeds}, a budget of {limit} and "
        f"{counted(rules['workers'], 'simulated worker')}, to {table['direction']} {table['score']}"
        + (f" at each run's {rules['epoch']} epoch." if table["epochs"] else "."),
        "A trial cost its run's recorded seconds." if findings.timed else "",
        "A repeated configuration used a trial and "
        + ("cost nothing again." if rules["repeats"] == "free" else "was charged again."),
        f"A failed run was charged, never picked, and told to the searcher as {failed}.",
        "The libraries ran at their defaults, except for the options named, on indices into each "
        f"parameter's sorted values: {_ENCODINGS[rules['encoding']]}"
        + (" (CMA-ES always as integer ranges)." if cmaes else "."),
        "Intervals are 95%: Student's for means, Wilson's for shares, and a percentile bootstrap "
        "for expected times and trials." if findings.seeds > 1 else "",
        f"The searchers' own time was measured on one thread of {about['processor']}, with "
        f"{listed(f'{name} {version}' for name, version in about['versions'].items())}."
        + accelerated_note(findings),
    ]  # fmt: skip
    made = provenance(table) or ["The table does not record the hardware that it was trained on."]
    return [" ".join(filter(None, sentences)), " ".join(made)]


def command(findings: Findings) -> str | None:
    """None where the table or a searcher was a Python object."""
    about, choices = findings.about, findings.choices
    typed = {each["name"]: each["typed"] for each in about["searchers"]}
    if not about["table_arguments"] or not all(typed.values()):
        return None
    flags = {"searchers": ",".join(typed.values()), "seeds": about["seeds"]}
    flags |= {"budget": about["budget"]["given"]} | about["rules"]
    flags |= {"tolerance": choices.tolerance, "val-size": choices.val_size, "by": choices.by}
    table, *reading = about["table_arguments"]
    words = ["hpsearch", "compare", f"./{table}" if table.startswith("-") else table, *reading]
    words += [f"--{flag}={value}" for flag, value in flags.items() if value not in (None, "auto")]
    words += ["--partial"] if findings.table["missing_runs"] else []
    words += [f"--label={typed[name]}={text}" for name, text in choices.labels.items()]
    return shlex.join(words)


def bibliography(*tables: Findings) -> str:
    libraries = dict.fromkeys(name for findings in tables for name in findings.about["versions"])
    files = (_CITATIONS / f"{library}.bib" for library in libraries)
    return "\n".join(file.read_text(encoding="utf-8") for file in files if file.exists())
