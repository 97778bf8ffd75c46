"""The command line: it parses, calls the API and prints."""

import io
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from hpsearch import api, outfolder
from hpsearch.assignments import parse_assignments, split_assignments, split_label
from hpsearch.errors import UserError
from hpsearch.progress import say
from hpsearch.searchers.registry import DEFAULTS

if TYPE_CHECKING:
    from hpsearch.report.comparison import Report
    from hpsearch.table.table import Table

app = typer.Typer(
    help="Train a hyperparameter grid once, then compare search libraries by replaying them.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _option(help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar)


TableName = Annotated[
    str, typer.Argument(help="A cache folder, a file of results or a bundled table.")
]
Params = Annotated[str | None, _option("The hyperparameters' columns.", metavar="A,B")]
Score = Annotated[str | None, _option("The validation score's column.", metavar="COL")]
Test = Annotated[str | None, _option("The test score's column, or none.", metavar="COL")]
Time = Annotated[str | None, _option("The column of training seconds, or none.", metavar="COL")]
Maximize = Annotated[bool | None, _option("The score's direction.", "--maximize/--minimize")]
Where = Annotated[list[str] | None, _option("Keep only these rows.", metavar="COL=VALUE")]
Tolerance = Annotated[float | None, _option("Good means within this of the best, not the top 5%.")]
Label = Annotated[
    list[str] | None, _option("A searcher's name in the report.", metavar="NAME=TEXT")
]
Scheduler = Annotated[str | None, _option("Run on this dask cluster.", metavar="ADDRESS")]
By = Annotated[str | None, _option("How its values respond to tuning.", metavar="PARAMETER")]
ValSize = Annotated[int | None, _option("The validation set's size, for its sampling error.")]


@app.command()
def train(
    study: Annotated[str, typer.Argument(help="A TOML file, or a bundled study's name.")],
    out: Annotated[
        Path | None, _option("The cache; by default caches/STUDY.", metavar="DIR")
    ] = None,
    overrides: Annotated[
        list[str] | None, _option("Change a setting or a parameter.", "--set", metavar="KEY=VALUE")
    ] = None,
    jobs: Annotated[
        int | None, _option("Runs at once; by default one for each GPU or core.")
    ] = None,
    scheduler: Scheduler = None,
    device: Annotated[str, _option("auto, cpu, mps, cuda or cuda:N.")] = "auto",
    allow_other_device: Annotated[
        bool, _option("Add to a cache from another device model.", "--allow-other-device")
    ] = False,
    allow_changed_code: Annotated[
        bool, _option("Keep the runs of an earlier version of your task.", "--allow-changed-code")
    ] = False,
) -> None:
    """Stage 1: train the runs of a study that its cache lacks."""
    folder = api.fill_cache(
        study,
        out=out,
        settings=parse_assignments(overrides or [], "epochs=5"),
        jobs=jobs,
        scheduler=scheduler,
        device=device,
        allow_other_device=allow_other_device,
        allow_changed_code=allow_changed_code,
    )
    print(f"The cache is complete. Next: hpsearch compare {folder}")


@app.command()
def check(
    table: TableName,
    as_json: Annotated[bool, _option("Print it as JSON.", "--json")] = False,
    params: Params = None,
    score: Score = None,
    test: Test = None,
    time: Time = None,
    maximize: Maximize = None,
    where: Where = None,
) -> None:
    """Show how a table is read, its best, and what is odd."""
    from hpsearch.table import describe

    facts = describe.describe(_read(table, params, score, test, time, maximize, where))
    print(json.dumps(facts, indent=2) if as_json else "\n".join(describe.in_full(facts)))


def _replay(
    context: typer.Context,
    table: TableName = api.DEFAULT_TABLE,
    out: Annotated[Path | None, _option("By default results/TABLE.", metavar="DIR")] = None,
    searchers: Annotated[str, _option("With options.", metavar="A,B:OPTION=VALUE")] = ",".join(
        DEFAULTS
    ),
    seeds: Annotated[int, _option("Searches for each searcher.")] = api.DEFAULT_SEEDS,
    budget: Annotated[
        str | None,
        _option("By default the table's size, at most 100 trials.", metavar="50|25%|10h"),
    ] = None,
    repeats: Annotated[Literal["free", "charged"], _option("What a repeat costs.")] = "free",
    workers: Annotated[int, _option("Simulated machines.")] = 1,
    jobs: Annotated[int | None, _option("Real processes; by default one for each core.")] = None,
    scheduler: Scheduler = None,
    epoch: Annotated[Literal["last", "best"], _option("Which epoch scores a run.")] = "last",
    failures: Annotated[Literal["worst", "native"], _option("How a failed run is told.")] = "worst",
    encoding: Annotated[
        Literal["auto", "categorical", "ordered"], _option("How libraries see the parameters.")
    ] = "auto",
    partial: Annotated[bool, _option("Replay an unfinished cache.", "--partial")] = False,
    tolerance: Tolerance = None,
    label: Label = None,
    val_size: ValSize = None,
    by: By = None,
    params: Params = None,
    score: Score = None,
    test: Test = None,
    time: Time = None,
    maximize: Maximize = None,
    where: Where = None,
) -> None:
    from hpsearch.table import describe

    read = _read(table, params, score, test, time, maximize, where)
    say("\n".join([*describe.reading(describe.describe(read, epoch)), *read.notes]))
    out = out or Path("results", read.name)
    outfolder.check_free(out)
    result = api.compare(
        read,
        searchers,
        seeds=seeds,
        budget=budget,
        repeats=repeats,
        workers=workers,
        epoch=epoch,
        failures=failures,
        encoding=encoding,
        partial=partial,
        jobs=jobs,
        scheduler=scheduler,
        out=out,
        tolerance=tolerance,
        labels=_labels(label),
        val_size=val_size,
        by=by,
    )
    if context.info_name == "compare":
        _publish(result, out)
    else:
        print(f"Results: {result.write(out, report=False)}. Next: hpsearch report {out}")
    if len(result.errors):
        say(f"{len(result.errors)} searches raised an error, and are left out of the results.")
        raise typer.Exit(1)


app.command("replay", help="Stage 2: replay searchers against a table.")(_replay)


@app.command()
def report(
    folders: Annotated[list[Path], typer.Argument(help="Several give a report across tables.")],
    out: Annotated[
        Path | None, _option("By default the folder itself, or results/across.", metavar="DIR")
    ] = None,
    tolerance: Tolerance = None,
    label: Label = None,
    val_size: ValSize = None,
    by: By = None,
) -> None:
    """Stage 3: tables, figures and a page from saved results."""
    result = api.read_results(
        *folders, tolerance=tolerance, labels=_labels(label), val_size=val_size, by=by
    )
    _publish(result, out or (folders[0] if len(folders) == 1 else Path("results", "across")))


app.command("compare", help="Replay, then report.")(_replay)


@app.command()
def searchers() -> None:
    """List the searchers, their options and versions."""
    import textwrap

    for row in api.list_searchers():
        versions = ", ".join(f"{name} {version}" for name, version in row["versions"].items())
        print(f"{row['name']}: {row['summary']}" + (f" ({versions})" if versions else ""))
        options = " ".join(f"{name}={value}" for name, value in row["options"].items())
        if details := row.get("missing", textwrap.fill(options, 96)):
            print(textwrap.indent(details, "    "))


def _read(
    table: str,
    params: str | None,
    score: str | None,
    test: str | None,
    time: str | None,
    maximize: bool | None,
    where: list[str] | None,
) -> "Table":
    from hpsearch.table.read import read_table

    return read_table(
        table,
        params=[name.strip() for name in params.split(",")] if params else None,
        score=score,
        test=test,
        time=time,
        maximize=maximize,
        where=split_assignments(where or [], "dataset=Cora"),
    )


def _labels(labels: list[str] | None) -> dict[str, str]:
    return dict(map(split_label, labels or []))


def _publish(result: "Report", out: Path) -> None:
    from hpsearch.report.render import print_document

    folder = result.write(out)
    print_document(result.document)
    print(f"\nReport: {folder / 'report.html'} (beside it: Markdown, LaTeX, CSV and figures)")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="hpsearch")
    except (UserError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(2)
