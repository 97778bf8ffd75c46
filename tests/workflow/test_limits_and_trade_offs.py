"""--limit and --trade-off from the command line: the report, suites, and mistakes."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import grid_frame, replay, without_measured_time

import hpsearch

QUICK = ("--searchers=random,optuna-tpe", "--seeds=4", "--jobs=1")


def sized_frame(seed=0):
    frame = grid_frame({"width": range(1, 9), "depth": range(1, 6)}, seed=seed, failed=2)
    return frame.assign(n_params=frame.eval("1000 * width * depth"))


@pytest.fixture
def frame():
    sized_frame().to_csv("table.csv", index=False)
    return sized_frame()


def flat(text):
    return " ".join(text.split())


def test_under_a_limit_the_report_gives_the_best_within_it(cli, frame):
    printed = flat(cli("compare", "table.csv", *QUICK, "--limit", "n_params<=1e4", "--out=out").out)
    within = frame.query("n_params <= 10000").dropna()
    best = within.loc[within["val_accuracy"].idxmax()]
    assert (
        f"{len(within)} of the 40 configurations have a score with n_params at most 10,000"
        in printed
    )
    assert f"width={best.width:.0f}, depth={best.depth:.0f}" in printed
    assert "optuna-tpe was told the score and the limit." in printed
    assert "n\\_params at most 10,000 can be a pick" in flat(
        Path("out/summary.tex").read_text()
    ).replace("\\allowbreak{}", "")
    assert pd.read_csv("out/searches.csv").eval("param_width * param_depth").max() <= 10
    assert not Path("out/front.csv").exists()


def test_a_trade_off_has_its_front_and_its_command_gives_the_same_again(cli, frame):
    aims = ("--trade-off=n_params", "--limit=n_params>=2000", "--limit=train_seconds<=90")
    cli("compare", "table.csv", *QUICK, *aims, "--out=out")
    usable = frame.query("n_params >= 2000 and train_seconds <= 90").dropna()
    best = usable.groupby("n_params")["val_accuracy"].max().cummax().drop_duplicates()
    front = pd.read_csv("out/front.csv")
    assert front.set_index("outcome_n_params")["mean_score"].to_dict() == best.to_dict()
    assert Path("out/figures/pareto-front.pdf").exists() and Path("out/tables/front.tex").exists()

    reopened = hpsearch.read_results("out")
    _, _, *arguments = shlex.split(reopened.document.command)
    cli("replay", *arguments, "--out=again")
    summaries = (hpsearch.read_results("again").summary, reopened.summary)
    pd.testing.assert_frame_equal(*map(without_measured_time, summaries))


def test_results_keep_every_outcome_and_kept_searches_do_not_mix(frame):
    plain = replay(frame, "optuna-tpe", budget=20, out="out")
    assert pd.read_parquet("out/runs.parquet")["outcome_n_params"].equals(frame["n_params"] * 1.0)
    limited = [
        replay(frame, "optuna-tpe", budget=20, limits=["n_params<=9000"], out=out)
        for out in ("out", None)
    ]
    trials = [result.trials["configuration"].tolist() for result in (plain, *limited)]
    assert trials[0] != trials[1] == trials[2]


def test_with_fewer_than_five_within_the_limits_there_is_no_verdict(frame):
    few, enough = (
        replay(frame, "random", seeds=5, limits=[f"n_params<={n}"]) for n in (3000, 4000)
    )
    assert (
        few.document.verdict.startswith("No verdict") and "this table has 4" in few.document.verdict
    )
    assert few.summary["speedup"].isna().all() and enough.summary["speedup"].notna().all()


def test_by_tunes_within_the_limit(frame):
    result = replay(frame, "random", limits=["n_params<=8000"], by="depth")
    tuned = frame.query("n_params <= 8000").groupby("depth")["val_accuracy"].max()
    assert result.by["best_score"].tolist() == tuned.tolist()


def test_a_suite_holds_every_table_to_the_same_aims(cli):
    pd.concat(sized_frame(n).assign(dataset=f"d{n}") for n in range(3)).to_csv(
        "all.csv", index=False
    )
    arguments = ("all.csv", "--per=dataset", *QUICK)
    cli("replay", *arguments, "--trade-off=n_params", "--out=traded")
    suite = hpsearch.read_results("traded")
    assert "Over 3 tables, across caps on n_params," in suite.document.verdict
    assert suite.per_table["speedup"].notna().all() and len(suite["d1"].front) > 1
    assert "second objective" in " ".join(map(str, suite.document.methods))

    cli("replay", *arguments, "--limit=n_params<=9000", "--out=limited")
    mixed = cli("report", "traded/per-table/d0", "limited/per-table/d1", code=2)
    assert "--limit" in mixed.err and "Replay them alike" in flat(mixed.err)
    assert "In the table d0" in cli("replay", *arguments, "--limit=n_params<=1", code=2).err


@pytest.mark.parametrize(
    "flag, message",
    [
        ("--limit=n_params<=10", "meets n_params<=10: n_params ranges from 2000 to 35000"),
        ("--limit=n_parms<=5000", "Did you mean 'n_params'?"),
        ("--trade-off=time", "train_seconds is a run's training time"),
        ("--limit=width<=4", "width is a parameter"),
        ("--limit=test_accuracy>=0.7", "test set"),
        ("--trade-off=test_accuracy", "test set"),
        ("--trade-off=val_accuracy", "is the score"),
        ("--limit=latency<=5", "missing from 1 of the 38 finished runs of table, such as width=1"),
        ("--limit=n_params", "must be a name, <= or >=, and a number"),
        ("--limit=n_params<5000", "must be a name"),
        ("--limit=n_params<=5,000", "must be a name"),
        ("--limit=n_params<=nan", "must be a name"),
        ("--limit=n_params<=1e999", "must be a name"),
        ("--limit=n_params<=open('made','w')", "must be a name"),
    ],
)
def test_a_mistake_is_named_before_any_search(cli, flag, message):
    frame = sized_frame().assign(latency=lambda rows: np.sqrt(rows.index.where(rows.index != 3)))
    frame.to_csv("table.csv", index=False)
    assert message in flat(cli("compare", "table.csv", flag, code=2).err)
    assert [path.name for path in Path().iterdir()] == ["table.csv"]


def test_an_estimate_refuses_them():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"lr": rng.random(80), "dropout": rng.random(80), "n_params": rng.random(80)}
    )
    frame["val_loss"] = frame.eval("lr + dropout")
    with pytest.raises(hpsearch.UserError, match="need a grid"):
        replay(frame, "optuna-tpe", sampled=True, trade_off="n_params")


def test_an_outcomes_name_stays_text():
    name = "<b>$size_%&"
    frame = sized_frame().rename(columns={"n_params": name})
    aims = {"limits": [f"{name}<=9000"], "trade_off": name}
    replay(frame, "random", params=["width", "depth"], **aims).write("out")
    assert name not in Path("out/report.html").read_text() + Path("out/report.tex").read_text()
    assert "&lt;b&gt;$size_%&amp; at most 9,000" in Path("out/report.html").read_text()


def test_a_row_says_how_many_of_its_searches_have_no_pick(frame):
    result = replay(frame, "grid-shuffled", seeds=50, budget=5, limits=["n_params<=4000"])
    share = result.searches["val_score"].isna().mean()
    assert f"{share:.0%} of its searches had no run within" in result.document.table.footnotes[0]
