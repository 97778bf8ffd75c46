"""The command line: it parses, starts a workflow and prints."""

import inspect
import io
import json
import sys
import textwrap
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from hpsearch import api, assignments
from hpsearch.errors import UserError
from hpsearch.flags import Option, Options, with_parameters
from hpsearch.options import (
    ComputeOptions,
    ReadOptions,
    ReplayOptions,
    ReportOptions,
    TrainOptions,
    TuneOptions,
)
from hpsearch.searchers.registry import DEFAULTS
from hpsearch.workers.garbage import collecting_seldom, skip_collecting_at_exit
from hpsearch.workers.progress import say
lazy from hpsearch.readers.catalogue import listing, suites
lazy from hpsearch.report.render.terminal import print_document
lazy from hpsearch.report.text.table_facts import in_full
lazy from hpsearch.searchers.spec import Spec, all_names
lazy from hpsearch.table.description import describe
lazy from hpsearch.workflow.compare import Comparer
lazy from hpsearch.workflow.folders import Output
lazy from hpsearch.workflow.reopen import report_on
lazy from hpsearch.workflow.reportable import Reportable
lazy from hpsearch.workflow.train import fill_cache
lazy from hpsearch.workflow.tune import tune_study

app = typer.Typer(
    help="Train a grid once, compare search libraries by replaying them, and tune with the best.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


type Command = Callable[..., None]
StudyName = Annotated[str, typer.Argument(help="A TOML file, or a bundled study's name.")]
TableName = Annotated[
    str, typer.Argument(help="A cache folder, a results file or a built-in table.")
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace other tables' results in --out.")
]


def _out(default: str) -> Any:
    return typer.Option(help=f"Where to write; by default {default}.", metavar="DIR")


def _as_flag(option: Option) -> inspect.Parameter:
    # What typer cannot parse is taken as text, and checked with the other options.
    kind = str | None if option.type in (Any, int | str | None) else option.type
    kind = list[str] | None if option.flag.parse else kind
    flag = typer.Option(option.typed, help=option.flag.help, metavar=option.flag.metavar)
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=option.default,
        annotation=Annotated[kind, flag],
    )


def _flags(*groups: type[Options]) -> Callable[[Command], Command]:
    """Give a command these options as flags. Its **options are those that have a value."""
    options = [option for group in groups for option in group.declared()]

    def decorate(command: Command) -> Command:
        @wraps(command, assigned=("__name__", "__doc__"))
        def parsed(**given: Any) -> None:
            for option in options:
                if (value := given.pop(option.name)) is not None:
                    given[option.name] = option.flag.parse(value) if option.flag.parse else value
            command(**given)

        vars(parsed)["__signature__"] = with_parameters(command, list(map(_as_flag, options)))
        return parsed

    return decorate


@app.command()
@_flags(TrainOptions, ComputeOptions)
def train(
    study: StudyName,
    out: Annotated[Path | None, _out("caches/STUDY")] = None,
    **options: Any,
) -> None:
    """Train the runs of a study that its cache lacks."""
    training, compute = TrainOptions.of(options), ComputeOptions.of(options)
    folder = fill_cache(study, None, out and out.expanduser(), training, compute)
    print(f"The cache is complete. Next: hpsearch compare {folder}")


@app.command()
@_flags(ReadOptions)
def check(
    table: TableName,
    as_json: Annotated[bool, typer.Option("--json", help="Print it as JSON.")] = False,
    **options: Any,
) -> None:
    """Show how a table is read, its best, and what is odd."""
    facts = describe(api.read_table(table, **options))
    print(json.dumps(facts.model_dump(), indent=2) if as_json else "\n".join(in_full(facts)))


@_flags(ReplayOptions, ReportOptions, ComputeOptions, ReadOptions)
def _replay(
    context: typer.Context,
    tables: Annotated[
        list[str] | None,
        typer.Argument(
            help=f"Caches, results files, or built-in names; by default {api.DEFAULT_TABLE}."
        ),
    ] = None,
    per: Annotated[
        list[str] | None,
        typer.Option(help="Make a table of each value of these columns.", metavar="A,B"),
    ] = None,
    out: Annotated[Path | None, _out("results/TABLE")] = None,
    overwrite: Overwrite = False,
    searchers: Annotated[
        str, typer.Option(help="The searchers, with their options.", metavar="A,B:OPTION=VALUE")
    ] = ",".join(DEFAULTS),
    **options: Any,
) -> None:
    tables = tables or [api.DEFAULT_TABLE]
    sources = tables if len(tables) > 1 else tables[0]
    output = Output(report=context.info_name == "compare", overwrite=overwrite)
    comparer = Comparer(searchers, output, options)
    if not comparer.runs_users_code:
        skip_collecting_at_exit()
    columns = assignments.names(per or [])
    if out:
        result = comparer.compare(sources, columns, out)
    else:
        result = comparer.compare_in_default_folder(sources, columns)
    if output.report:
        _show(result)
    else:
        print(f"Results: {result.folder}. Next: hpsearch report {result.folder}")
    if len(result.errors):
        say(f"{len(result.errors)} searches raised an error, and are left out of the results.")
        raise typer.Exit(1)


app.command("replay", help="Replay searchers against a table, and save the results.")(_replay)


@app.command()
@_flags(ReportOptions)
def report(
    folders: Annotated[list[Path], typer.Argument(help="Saved results; several make a suite.")],
    out: Annotated[Path | None, _out("the folder itself, or results/across")] = None,
    overwrite: Overwrite = False,
    searchers: Annotated[str | None, typer.Option(help="Report only these.", metavar="A,B")] = None,
    **options: Any,
) -> None:
    """Write tables, figures and a page from saved results."""
    skip_collecting_at_exit()
    folders = [folder.expanduser() for folder in folders]
    names = assignments.split_outside_brackets(searchers or "", ",")
    _show(report_on(folders, names, options, out and out.expanduser(), overwrite))


app.command("compare", help="Replay searchers against a table, and write the report.")(_replay)


@app.command()
@_flags(TuneOptions, TrainOptions, ComputeOptions)
def tune(
    study: StudyName,
    out: Annotated[Path | None, _out("caches/STUDY")] = None,
    **options: Any,
) -> None:
    """Search a study, and train only what the searcher asks for."""
    print(tune_study(study, None, out and out.expanduser(), options))


@app.command()
def searchers() -> None:
    """List the searchers, their options and versions."""
    for spec in (Spec(name, name) for name in all_names()):
        heading = f"{spec.name}: {spec.entry.summary}"
        try:
            libraries = [library.name for library in spec.entry.libraries]
            versions = [f"{name} {spec.versions[name]}" for name in libraries]
            defaults = (f"{name}={value}" for name, value in spec.typeable_options().items())
            details = textwrap.fill(" ".join(defaults), 96)
        except UserError as error:
            versions, details = [], str(error)
        print(f"{heading} ({', '.join(versions)})" if versions else heading)
        if details:
            print(textwrap.indent(details, "    "))


@app.command()
def tables() -> None:
    """List the tables and suites that can be named."""
    known = suites()
    headings = "Name", "Configurations", "Source", "Licence", "Beside the score"
    for name, size, source, licence, holds in [headings, *listing()]:
        print(f"{name:<17}{size:>19}  {source:<26}{licence:<14}{holds}")
        for table in known.get(name, []):
            print(f"    {table}")


def _show(result: Reportable) -> None:
    print_document(result.document)
    print(f"\nReport: {result.folder}/report.html (beside it: Markdown, LaTeX, CSV and figures)")


@collecting_seldom()
def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="hpsearch")
    except (UserError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(2)
