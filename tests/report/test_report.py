import json
import re
import shlex
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from samples import CATEGORICAL, MIXED, grid_frame, replay, shuffling, without_measured_time, words

import hpsearch
from hpsearch.report.render import escape
from hpsearch.report.render.terminal import print_document

AWKWARD = ["a_b", "50%", "<b>", "$x$", "a|b", "=1+1", "-2"]
LINE = pd.DataFrame({"x": range(20), "val_acc": np.linspace(0.5, 0.9, 20), "train_seconds": 10})


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.links = set(), set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.add(text)


def test_one_seed_has_no_intervals_or_tests_and_says_so():
    result = hpsearch.compare(LINE, ["random", "grid-shuffled"], seeds=1)
    assert "one draw, not a finding" in result.document.verdict
    assert result.pairs.empty
    assert result.summary.filter(regex="_(low|high)$").isna().all(axis=None)


def test_what_a_reader_must_know_is_said_where_it_happened():
    def said(searcher, frame=LINE, **options):
        return words(replay(frame, searcher, **options))

    assert "never got past their random start-up" in said("hyperopt-tpe")
    assert "never got past" not in said("hyperopt-tpe", budget=21)
    small = grid_frame(CATEGORICAL, failed=1)
    text = said("skopt-gp-lcb:n_points=50", small.drop(index=5), budget=16)
    for phrase in ("swaps a proposal", "nearest recorded configuration", "1 of 11 runs failed"):
        assert phrase in text
    assert "runs the library faster" in text
    assert "runs the library faster" not in said("skopt-gp-lcb:stock=true", budget=2)
    assert "lucky or unlucky order" in said("optuna-qmc", seeds=3)
    assert "lucky or unlucky order" not in said("optuna-qmc:scramble=true", seeds=3)


def test_a_report_says_only_what_holds_for_the_searchers_that_ran():
    small = grid_frame(CATEGORICAL, failed=1)
    result = replay(small, "random", failures="native")
    text = words(result) + result.document.bibliography
    assert not re.search("(?i)optuna|hyperopt|skopt|swaps|libraries", text)
    for name, phrase in (("skopt-gbrt", "a mended estimator"), ("skopt-gp-eips", "by sampling")):
        text = words(replay(small, name, budget=2, failures="native"))
        assert phrase in text and f"{name} cannot be told that" in text


def test_a_mean_test_score_is_never_taken_over_some_of_the_picks():
    frame = LINE.assign(test_acc=np.where(LINE.x < 19, 0.1, np.nan))
    result = replay(frame, "random", seeds=20)
    assert result.searches["test_score"].notna().any()
    assert np.isnan(result.summary.test_score[0])


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    frame = grid_frame({"<i>#1 & $y$": AWKWARD, "λ~名": [-1.5, 2]}, score="val_loss", failed=1)
    frame["val_loss"] -= 5
    frame.to_csv(folder / "a_b 50%.csv", index=False)
    labels = {"random": "[=<b>_$x$|\\]", "grid": "_grid"}
    result = hpsearch.compare(
        folder / "a_b 50%.csv",
        "grid,random,grid-shuffled",
        seeds=8,
        labels=labels,
        by="<i>#1 & $y$",
    )
    return result.write(folder / "out")


@pytest.mark.slow
def test_users_text_stays_text_in_html_markdown_and_figures(awkward):
    markdown = MarkdownIt("commonmark").enable("table").render((awkward / "report.md").read_text())
    html = Page((awkward / "report.html").read_text())
    for page in (html, Page(markdown)):
        assert {*AWKWARD, "<i>#1 & $y$", "[=<b>_$x$|\\]"} <= page.texts
        assert not page.tags & {"b", "i", "em", "script"}
    assert all(link.startswith("data:") for link in html.links)
    assert all((awkward / link).exists() for link in Page(markdown).links)
    figure = (awkward / "figures/rank-by-time.svg").read_text()
    assert "_grid" in figure and "$x$" in figure and "DejaVuSans-Oblique" not in figure
    names = {path.stem for path in (awkward / "figures").iterdir()}
    assert len(list((awkward / "figures").iterdir())) == 3 * len(names) == 24


def columns_of(result, name):
    """Return the headings of one printed table, and the texts of its first row."""
    table = next(t for t in [result.document.table, *result.document.tables] if t.name == name)
    return table.headings, [cell.text for cell in table.rows[0]]


def test_no_column_is_lost_to_a_name_like_one_of_our_headings():
    frame = grid_frame({"Searcher": ["a", "b"], "Seeds": [3, 4], "Failed": [7, 8]})
    frame = frame.assign(Iterations=np.linspace(0.1, 0.8, 8))
    frame = frame.drop(columns=["val_accuracy", "test_accuracy"])
    parameters = ["Searcher", "Seeds", "Failed"]
    roles = {"params": parameters, "score": "Iterations", "maximize": True}
    result = replay(hpsearch.read_table(frame, **roles), "grid", by="Failed")
    headings, row = columns_of(result, "summary")
    assert headings == ["Searcher", "Speed-up", "Iterations", "Iterations", "Wall time (s)"]
    # By the horizon, the grid has met half of the table.
    assert row[2:4] == ["0.3", "not reached"]
    assert columns_of(result, "usual-picks") == (
        ["Searcher", *parameters, "Seeds"],
        ["grid", "b", "4", "8", "100%"],
    )
    headings, row = columns_of(result, "by-scores")
    assert (headings[0], row[0], headings[-1], row[-1]) == ("Failed", "7", "Failed", "0%")
    assert columns_of(result, "by-best")[0] == ["Failed", "Searcher", "Seeds"]


def test_a_suite_keeps_the_column_of_a_searcher_that_is_labelled_table():
    labels = {"random": "Table", "grid-shuffled": "Searcher"}
    suite = hpsearch.compare({"a": LINE, "b": LINE}, list(labels), seeds=3, jobs=1, labels=labels)
    headings, row = columns_of(suite, "per-table")
    assert sorted(headings) == ["Searcher", "Table", "Table"] and row[0] == "a"
    speedups = suite.per_table.query("table == 'a'")["speedup"]
    assert sorted(map(float, row[1:])) == pytest.approx(sorted(speedups), abs=0.005)


def test_the_terminal_names_its_own_mark_and_leaves_a_users_words_alone(capsys):
    LINE.to_csv("Bold is best.csv", index=False)
    result = replay("Bold is best.csv", shuffling([17, 18, 19]), seeds=10)
    assert "Bold is faster than that grid" in result.document.table.caption
    print_document(result.document)
    printed = " ".join(capsys.readouterr().out.split())
    assert "* is faster than that grid" in printed and "Searchers on Bold is best" in printed


def test_csv_holds_no_formula_and_negative_numbers_stay_numbers(awkward):
    assert pd.read_csv(awkward / "summary.csv")["val_score"].lt(0).all()
    frame = pd.DataFrame({"text": ["=1+1", "@x", "+a", "-2", "-x", None], "number": -1.5})
    assert escape.for_spreadsheet(frame).to_csv(index=False, header=False).split() == [
        f"{cell},-1.5" for cell in ("'=1+1", "'@x", "'+a", "-2", "'-x", "")
    ]
    replay(pd.DataFrame({"f": ["=1+1"], "val_loss": [1]}), "grid").write("out", report=False)
    assert pd.read_csv("out/searches.csv")["param_f"][0] == "'=1+1"
    assert hpsearch.read_results("out").searches["param_f"][0] == "=1+1"


def test_latex_escapes():
    assert escape.latex("a_b 50% $x$ a|b \\x -2 a-1 --y") == (
        r"a\_b 50\% \$x\$ a{\textbar}b {\textbackslash}x \ensuremath{-}2 a-1 -{}-y"
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.slow
def test_the_latex_compiles(awkward):
    shutil.copytree(awkward, "copy")
    latin = escape.latex("".join(map(chr, range(0x2300))))
    paper = r"\documentclass{article}\usepackage{booktabs}\begin{document}" + latin
    paper += r"\input{summary}\input{tables/top}\end{document}"
    Path("copy/paper.tex").write_text(paper)
    for name in ("paper", "report"):
        ran = subprocess.run(
            ["pdflatex", "-halt-on-error", name],
            cwd="copy",
            capture_output=True,
            stdin=subprocess.DEVNULL,
        )
        assert ran.returncode == 0, ran.stdout[-1500:]


@pytest.mark.slow
def test_replay_then_report_and_the_printed_command_reproduces_it(cli):
    grid_frame(CATEGORICAL, epochs=4, failed=2).rename(columns={"val_accuracy": "val_gain"}).to_csv(
        "my table.csv"
    )
    searcher = "optuna-random:pruner=halving"
    options = [
        "--searchers",
        f"grid,{searcher}",
        "--seeds=3",
        "--budget=20min",
        "--workers=2",
        "--jobs=1",
    ]
    cli(
        "replay",
        Path("my table.csv").resolve(),
        "--maximize",
        "--where",
        "kind=gru",
        *options,
        "--out=first",
    )
    assert not Path("first/report.html").exists()
    ran = cli("report", "first", "--label", f"{searcher}=ASHA = fast", "--tolerance=0.05")
    assert "first/report.html" in ran.out and "ASHA = fast" in ran.out
    markdown = Path("first/report.md").read_text()
    assert "Cost saved" in markdown and "could prune the trial" in markdown
    assert str(Path.cwd()) not in markdown + Path("first/results.json").read_text()
    assert (
        "akiba2019optuna" in markdown and "hyperopt" not in Path("first/references.bib").read_text()
    )

    command = shlex.split(markdown.partition("```sh\n")[2].partition("\n")[0])
    cli("replay", *command[2:], "--out=second", "--jobs=1")
    first, second = (
        without_measured_time(pd.read_csv(f"{out}/summary.csv")) for out in ("first", "second")
    )
    pd.testing.assert_frame_equal(first, second)
    assert first["searcher"].tolist() == ["grid", searcher]


def test_a_folder_never_mixes_old_reports_with_new_results_or_loses_a_users_file(awkward):
    shutil.copytree(awkward, "out")
    Path("out/notes.txt").write_text("mine")
    result = replay(LINE, "grid")
    result.write("out", report=False, overwrite=True)
    assert not Path("out/report.html").exists() and not list(Path("out/figures").iterdir())
    assert Path("out/notes.txt").read_text() == "mine"

    Path("out/summary.csv").write_text("edited")
    with pytest.raises(
        hpsearch.UserError, match=r"summary\.csv was not written by hpsearch, or has been edited"
    ):
        result.write("out", report=False)
    assert Path("out/summary.csv").read_text() == "edited"


def test_results_that_cannot_be_read_get_a_message(cli):
    assert "holds no results" in cli("report", ".", code=2).err
    replay(LINE, "grid").write("out", report=False)
    assert "Did you mean 'grid'" in cli("report", "out", "--label", "gird=G", code=2).err
    Path("out/trials.parquet").write_text("")
    assert "damaged" in cli("report", "out", code=2).err
    Path("out/results.json").write_text(json.dumps({"format_version": 99}))
    assert "Upgrade hpsearch" in cli("report", "out", code=2).err


@pytest.mark.parametrize(
    "frame, options",
    [
        (pd.DataFrame({"x": [1], "val_loss": [0.0]}), {}),
        (LINE.assign(train_seconds=0, val_acc=1), {"budget": 6}),
        (
            LINE.assign(val_acc=LINE.val_acc.where(LINE.x > 15), y=LINE.x * 0.37)[
                ["x", "y", "val_acc", "train_seconds"]
            ],
            {"budget": "15s"},
        ),
    ],
    ids=["one point without times", "all equal", "sparse and mostly failed"],
)
def test_odd_tables_still_get_a_page(frame, options):
    html = hpsearch.compare(
        frame, "grid,random,grid-shuffled", seeds=3, by="x", **options
    )._repr_html_()
    shown = " ".join(Page(html).texts).split()
    assert "Methods" in shown and not {"nan", "nanx", "inf", "infx"} & set(shown)


needs_latex = pytest.mark.skipif(not shutil.which("bibtex"), reason="LaTeX is not installed")


@pytest.mark.slow
@needs_latex
def test_two_reports_go_into_one_two_column_paper_unedited():
    frame = grid_frame(MIXED, score="val_perplexity", epochs=3)
    frame[["val_perplexity", "test_perplexity"]] *= 1500
    searchers = "grid,random,optuna-tpe:pruner=median:n_startup_trials=5"
    hpsearch.compare("imdb-lstm-small", "grid,random,hyperopt-tpe", seeds=8, jobs=1).write("a")
    hpsearch.compare(frame, searchers, seeds=8, jobs=1).write("b")
    Path("paper.tex").write_text(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs}\begin{document}"
        r"\input{b/methods}\input{a/summary}\input{b/summary}"
        r"\bibliographystyle{plain}\bibliography{b/references}\end{document}"
    )
    for program in ("pdflatex", "bibtex", "pdflatex", "pdflatex"):
        subprocess.run(
            [program, "paper"], check=True, capture_output=True, stdin=subprocess.DEVNULL
        )
    assert not re.search(
        r"Overfull \\hbox|undefined|multiply", Path("paper.log").read_text("latin-1")
    )
    assert "Akiba" in Path("paper.bbl").read_text()
    assert "resizebox" not in Path("a/summary.tex").read_text()


@pytest.mark.parametrize("count", [3, 25])
@pytest.mark.slow
def test_the_page_is_short_however_many_searchers_ran(count):
    searchers = {f"searcher number {i}": shuffling(list(range(i % 15, 20))) for i in range(count)}
    frame = LINE.assign(test_acc=LINE.val_acc)
    result = hpsearch.compare(frame, searchers, seeds=10, jobs=1, by="x")
    page, _, appendix = result._repr_html_().partition("<h2>Appendix</h2>")
    text = re.sub(r"(?s)<style>.*</style>|<[^>]*>", " ", page)
    assert len(result.document.verdict.split()) <= 80 and len(text.split()) <= 900
    assert "<details>" in appendix and "<details" not in page and "bill" not in page + words(result)
    headings = result.document.table.headings
    assert headings == ["Searcher", "Speed-up", "Test accuracy", "Iterations", "Wall time (s)"]


@pytest.mark.slow
def test_no_value_has_many_digits():
    frame = grid_frame({"lr": np.logspace(-5, -1, 7), "c": [1e-12, 1e18]}, score="val_loss")
    frame["val_loss"] = np.geomspace(1e-9, 1e17, len(frame)) / 3
    hpsearch.compare(frame, "grid,random", seeds=6, by="lr").write("out")
    prose = Path("out/report.md").read_text().partition("```")[0]
    assert max(len(re.sub(r"^[0.]*|\D", "", n)) for n in re.findall(r"[\d.,]+", prose)) <= 7


def test_any_figure_is_drawn_in_the_users_style_from_the_curves():
    result = hpsearch.compare(grid_frame(MIXED, epochs=3), "random,grid-shuffled", seeds=5)
    names = set(result.curves["figure"])
    assert names >= {"speedup", "rank-by-time", "best-by-time", "learning-curves"}
    style = {"axes.prop_cycle": "cycler(color=['red', 'blue'])", "lines.linewidth": 4}
    with matplotlib.rc_context(style):
        for name in names:
            axes = Figure().subplots()
            assert result.plot(name, axes) is axes and axes.lines[-1].get_linewidth() == 4
        axes = result.plot("rank-by-time", Figure().subplots())
        assert matplotlib.colors.to_hex(axes.lines[-1].get_color()) == "#0000ff"
    points = result.curves.query("figure == 'rank-by-time' and line == 'grid-shuffled'")
    assert axes.get_yscale() == "log" and list(axes.lines[-1].get_ydata()) == list(points["y"])
    with pytest.raises(hpsearch.UserError, match="Did you mean 'speedup'"):
        result.plot("speed-up")


@pytest.mark.slow
def test_a_report_on_some_searchers_keeps_all_the_saved_ones(cli):
    hpsearch.compare(LINE, "grid,random,grid-shuffled", seeds=4, out="out")
    assert "grid-shuffled" not in cli("report", "out", "--searchers=random,grid").out
    assert pd.read_csv("out/summary.csv")["searcher"].tolist() == ["grid", "random"]
    assert len(hpsearch.read_results("out").summary) == 3
    assert "Did you mean 'random'" in cli("report", "out", "--searchers=randon", code=2).err
