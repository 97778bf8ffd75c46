"""A column takes a role on evidence, or is asked about."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import MIXED, ROOT, described, grid_frame

import hpsearch
from hpsearch import UserError
from hpsearch.options import ReadOptions
from hpsearch.readers.read import read_tables

GRID = {"lr": [0.01, 0.1], "width": [16, 32, 64]}


def read(text, **options):
    Path("t.csv").write_text(text)
    return described(hpsearch.read_table("t.csv", **options))


GRIDS = st.dictionaries(
    st.sampled_from(["lr", "depth", "optimizer", "p", "q", "knob", "layer_index"]),
    st.sampled_from([[1, 2], [0.01, 0.1, 1], ["a", "b"], [16, 32, 64, 128], [True, False]]),
    min_size=2,
    max_size=4,
)
ADDED = {
    "measured": lambda rng, frame: rng.random(len(frame)),
    "counted": lambda rng, frame: rng.integers(3, 40, len(frame)),
    "few": lambda rng, frame: np.resize([3, 5, 7, 5, 3], len(frame)),
    "flag": lambda rng, frame: np.resize([True, False, False], len(frame)),
    "derived": lambda rng, frame: pd.factorize(frame.iloc[:, 0])[0] * 1111 + 1234,
    "numbered": lambda rng, frame: rng.permutation(len(frame)),
    "named": lambda rng, frame: [f"brisk-{n}" for n in rng.permutation(len(frame))],
    "path": lambda rng, frame: [f"/out/{n}/model.pt" for n in range(len(frame))],
}
NAMES = ["zq", "gap", "best_epoch", "epochs", "n_params", "save_name", "tag", "output", "Set"]


@pytest.mark.slow
@settings(max_examples=200)
@given(
    GRIDS,
    st.sampled_from(list(ADDED)),
    st.sampled_from(NAMES),
    st.integers(0, 9),
    st.sampled_from([{}, {"seed": [0, 1]}]),
    st.integers(0, 99),
)
def test_an_added_outcome_or_label_changes_nothing_or_is_asked_about(
    grid, kind, name, position, seeds, seed
):
    clean = grid_frame(grid | seeds, seed=seed)
    frame = clean.copy()
    frame.insert(
        min(position, frame.shape[1]), name, ADDED[kind](np.random.default_rng(seed), clean)
    )
    try:
        table = hpsearch.read_table(frame)
    except UserError as error:
        assert f"{name} (" in str(error)
        offered = re.search(r"--params (\S+)$", str(error))
        table = hpsearch.read_table(frame, params=offered[1].split(",") if offered else list(grid))
    read = table.to_frame().drop(columns=name, errors="ignore")
    pd.testing.assert_frame_equal(read, hpsearch.read_table(clean).to_frame())
    assert name not in table.params


@given(st.integers(0, 999), st.integers(20, 200))
def test_a_random_search_is_read_by_its_names_and_no_list_drops_a_draw(seed, rows):
    rng = np.random.default_rng(seed)
    draws = {
        "lr": 10 ** rng.uniform(-4, -1, rows),
        "optimizer": rng.choice(["a", "b", "c"], rows),
        "layer_index": rng.integers(1, 5, rows),
    }
    frame = pd.DataFrame(draws | {"val_loss": rng.random(rows)})
    assert hpsearch.read_table(frame).params == list(draws)
    with pytest.raises(UserError, match=r"knob \(") as asked:
        hpsearch.read_table(frame.assign(knob=rng.random(rows)))
    assert "add --params" not in str(asked.value)


@settings(max_examples=100)
@given(GRIDS, st.integers(0, 999), st.sampled_from([1, 0.8, 0.4]), st.sampled_from([1, 2]))
def test_neither_a_reading_nor_an_offered_list_pools_configurations(grid, seed, share, repeats):
    frame = grid_frame(grid, seed=seed)
    frame = frame.sample(max(2, round(share * len(frame))), random_state=seed)
    rows = pd.concat([frame] * repeats)
    rows["gap"] = np.tile(np.random.default_rng(seed).random(len(frame)), repeats)
    with pytest.raises(UserError, match=r"gap \(") as asked:
        hpsearch.read_table(rows)
    if offered := re.search(r"--params (\S+)$", str(asked.value)):
        table = hpsearch.read_table(rows, params=offered[1].split(","))
        assert len(table.space.recorded) == len(frame)


@given(GRIDS, st.sampled_from(["", "-", "\N{EN DASH}", "N/A"]), st.integers(0, 3))
def test_a_full_grid_stays_full(grid, inactive, position):
    rates = {"learning_rate": [0.002, 0.02, 0.2]}
    frame = grid_frame(
        grid | rates | {"reducer": ["pca"], "share": [0.7, 0.9]},
        grid | rates | {"reducer": ["raw"], "share": [inactive]},
    )
    frame.insert(position, "opt_rate", frame["learning_rate"].astype("float32").astype(float))
    facts = read(frame.to_csv(index=False))
    assert (facts["holes"], facts["configurations"]) == (0, len(frame))
    assert list(facts["parameters"]) == [*grid, "learning_rate", "reducer", "share"]


def test_a_rate_that_decays_is_asked_about():
    frame = grid_frame({"depth": [1, 2], "width": [8, 16]}, epochs=3)
    with pytest.raises(UserError, match=r"lr \(the other columns form a full grid"):
        hpsearch.read_table(frame.assign(lr=0.1 / frame["epoch"]))


def test_per_is_not_advised_where_it_would_leave_nothing_to_search():
    with pytest.raises(UserError, match="data sets") as asked:
        read("dataset,val_loss\na,1\nb,2\n")
    assert "--per" not in str(asked.value)


def test_check_gives_each_columns_role_and_why(cli):
    frame = grid_frame(GRID | {"fold": [0, 1]}).assign(val_acc_std=0.1, out="/home/me/x", note="")
    frame.to_csv("t.csv", index=False)
    text = cli("check", "t.csv", "--json", "--time=train_seconds").out
    assert {name: tuple(role.values()) for name, role in json.loads(text)["columns"].items()} == {
        "lr": ("parameter", "it is an axis of the grid"),
        "width": ("parameter", "it is an axis of the grid"),
        "fold": ("repeat", "its name"),
        "val_accuracy": ("score", "its name"),
        "test_accuracy": ("test score", "its name"),
        "train_seconds": ("time", "--time"),
        "val_acc_std": ("outcome", "a metric's spread or rank"),
        "out": ("label", "it holds a path"),
        "note": ("unused", "it is empty"),
    }
    assert "/home/me" not in text
    assert "parameter   lr, width (it is an axis of" in cli("check", "t.csv").out


def scores(frame, name="val_accuracy"):
    return frame.drop(columns=["val_accuracy", "test_accuracy"]).assign(
        **{name: frame.val_accuracy}
    )


CLEAN = grid_frame(GRID)
OTHER = grid_frame(GRID, seed=1)
SLOW_START = grid_frame(GRID, epochs=4).assign(train_seconds=[100, 110, 120, 130] * 6)
QUESTIONS = {
    "outcome": (CLEAN.assign(gap=OTHER.val_accuracy), 0, CLEAN),
    "data set": (pd.concat([CLEAN.assign(dataset="a b"), OTHER.assign(dataset="c")]), 0, CLEAN),
    "split": (pd.concat([OTHER.assign(phase="train"), CLEAN.assign(phase="val")]), 0, CLEAN),
    "state": (pd.concat([CLEAN.assign(status="ok"), OTHER.assign(status="hmm")]), 0, CLEAN),
    "summary": (pd.concat([OTHER.assign(fold="1"), CLEAN.assign(fold="mean")]), 0, CLEAN),
    "own time": (SLOW_START, 1, None),
    "running total": (
        SLOW_START,
        0,
        SLOW_START.assign(train_seconds=[100, 10, 10, 10] * 6),
    ),
    "direction": (scores(CLEAN, "val_reward"), 0, scores(CLEAN)),
    "score": (
        scores(CLEAN, "test_acc").assign(train_acc=1, test_acc_std=OTHER.val_accuracy),
        0,
        scores(CLEAN),
    ),
    "test": (
        CLEAN.rename(columns={"test_accuracy": "test_f1"}).assign(test_f1_rank=1, test_auc=0.5),
        0,
        CLEAN,
    ),
}


def flags_in(message):
    """Every flag that a message offers, with the first of its choices."""
    message = re.sub(r"(--score|--test), from: ([^,.]+)", r"\1 \2", " ".join(message.split()))
    valued = r"--(?:params|where|score|test|time) (?:'[^']*'|[^\s;]*[^\s;.,])"
    flags = re.findall(rf"{valued}|--(?:no-)?cumulative|--m\w+imize", message)
    return list(map(shlex.split, flags))


@pytest.mark.parametrize("kind", QUESTIONS)
def test_following_a_suggested_flag_gives_the_right_reading(cli, kind):
    frame, choice, clean = QUESTIONS[kind]
    frame.to_csv("t.csv", index=False)
    offered = flags_in(cli("check", "t.csv", code=2).err)
    readings = [json.loads(cli("check", "t.csv", "--json", *flag).out) for flag in offered]
    right = described(
        hpsearch.read_table(SLOW_START, cumulative=False)
        if clean is None
        else hpsearch.read_table(clean)
    )
    for key in ("parameters", "runs", "best_score", "best_test_score", "train_seconds"):
        assert readings[choice][key] == right[key]


def test_the_suggested_time_is_a_training_time_in_its_unit(cli):
    frame = CLEAN.drop(columns="train_seconds").assign(
        start_time=1.7e9, eval_time=1, time_per_epoch=2, cpu_time=[None, *range(5)], gpu_hours=0.5
    )
    frame.to_csv("t.csv", index=False)
    (flag,) = flags_in(cli("check", "t.csv").out.partition("Note:")[2])
    assert json.loads(cli("check", "t.csv", "--json", *flag).out)["train_seconds"] == 6 * 1800


@pytest.mark.parametrize(
    "name, seconds",
    [("train_minutes", 60), ("Time (min)", 60), ("time_h", 3600), ("ms", 0.001), ("min_time", 1)],
)
def test_a_headers_unit_applies_to_bare_numbers(name, seconds):
    facts = read(f"lr,val_loss,{name}\n1,2,3\n2,3,10s\n", time=name)
    assert facts["train_seconds"] == pytest.approx(3 * seconds + 10)


@pytest.mark.parametrize("options", [{}, {"time": "train_seconds"}])
def test_a_running_total_is_not_summed_again(options):
    per_epoch = grid_frame(GRID, epochs=5).assign(train_seconds=np.resize([12, 10, 11], 30))
    total = per_epoch.assign(
        train_seconds=per_epoch.groupby(["lr", "width"])["train_seconds"].cumsum()
    )
    table = hpsearch.read_table(total.sample(frac=1, random_state=0), **options)
    pd.testing.assert_frame_equal(
        table.to_frame(True), hpsearch.read_table(per_epoch).to_frame(True), check_dtype=False
    )
    assert "running total" in table.notes[0]


def test_a_clock_that_runs_through_the_whole_file_is_asked_about():
    frame = grid_frame(MIXED)
    frame["elapsed"] = frame.pop("train_seconds").clip(40, 60).cumsum()
    with pytest.raises(UserError, match="--cumulative"):
        hpsearch.read_table(frame, time="elapsed")
    facts = described(hpsearch.read_table(frame, time="elapsed", cumulative=True))
    assert facts["train_seconds"] == frame["elapsed"].max()


@pytest.mark.parametrize(
    "name, good, bad",
    [
        ("status", "Success", "CUDA out of memory"),
        ("result", "ok", "TIMEOUT"),
        ("timed_out", "False", "True"),
        ("oom", "0", "1"),
        ("error", "", "No such file: /x"),
        ("notes", "fine", "OOM at step 3"),
    ],
)
@pytest.mark.parametrize("time", ["train_seconds", "took_time"])
def test_a_crashed_run_is_not_the_best(name, good, bad, time):
    facts = read(f"lr,{name},loss,{time}\n1,{good},0.5,9\n2,{good},0.4,9\n3,{bad},0,1\n")
    assert (list(facts["parameters"]), facts["best_score"]) == (["lr"], 0.4)
    assert facts["failed"] == 1 or "left out: 1 " in facts["notes"][0]


def test_a_loss_of_0_far_from_the_others_is_asked_about():
    text = "lr,val_loss\n1,0.5\n2,0.4\n3,0\n4,0.45\n"
    with pytest.raises(UserError, match="exactly 0"):
        read(text)
    assert read(text, maximize=False)["best_score"] == 0
    assert read("x,val_loss\n0,0\n1,1\n2,4\n3,9\n")["best_score"] == 0


@pytest.mark.parametrize(
    "text, values",
    [
        ('layers,val_loss\n"64,128",0.5\n"32,64",0.4\n64,0.3\n', [64, "32,64", "64,128"]),
        ('x,val_loss\n"1,2",5\n"1,20",4\n', ["1,2", "1,20"]),
        ("x;val_loss\n100,1;0,5\n100,10;0,4\n", ["100,1", "100,10"]),
        ("units;val_loss\n64,128;0,5\n32,64;0,4\n", ["32,64", "64,128"]),
        ("x;val_loss\n1,5;0,5\n2,5;0,4\n", [1.5, 2.5]),
        ('x,val_loss\n"10,000",0.5\n"12,500",0.4\n', [10_000, 12_500]),
        ("x,val_loss\n64 128,0.5\n64 256,0.4\n", ["64 128", "64 256"]),
        ("mask,val_loss\n01,0.5\n001,0.4\n", ["001", "01"]),
        ("max_features,val_loss\n1,0.5\n1.0,0.4\n0.5,0.3\n", [0.5, 1, 1.0]),
    ],
)
def test_values_stay_what_they_were(text, values):
    assert repr(*read(text)["parameters"].values()) == repr(values)


def test_seeds_folds_and_run_ids_tell_curves_apart():
    frame = grid_frame(GRID | {"Fold": ["a", "b"], "random_state": [7, 9]}, epochs=3)
    named = frame.drop(columns=["Fold", "random_state"]).assign(run_id=frame.index // 3)
    for source in (frame, named):
        facts = described(hpsearch.read_table(source))
        assert (facts["configurations"], facts["runs"], facts["epochs"]) == (6, 24, 3)


def test_the_epoch_at_which_each_run_stopped_is_no_curve():
    frame = pd.concat([CLEAN, OTHER]).assign(epoch=np.arange(12) * 3 + 5)
    facts = described(hpsearch.read_table(frame))
    assert (facts["runs"], facts["epochs"]) == (12, None)


def test_every_row_that_is_left_out_is_counted():
    rows = (
        "lr,net,val_loss,val_acc\n-,-,nats,share\n1,a,3,0.5\nlr,net,val_loss,val_acc\n2,a,2,0.6\n"
    )
    assert read(rows + "2,b,1,0.7\nTotal,,6,1.8\n", where={"net": "a"})["notes"][:4] == [
        "Rows that repeat the header are left out: 1.",
        "Row 2 holds units, and is left out.",
        "Row 7 holds totals, and is left out.",
        "--where leaves out 1 of 3 rows.",
    ]


def test_a_users_runs_jsonl_is_a_file_like_any_other():
    CLEAN.to_json("runs.jsonl", orient="records", lines=True)
    Path("manifest.json").write_text("{}")
    assert described(hpsearch.read_table("runs.jsonl"))["configurations"] == 6
    assert hpsearch.read_table(ROOT / "tests/formats/1/cache/runs.jsonl").manifest


def assert_arguments_read_each(cli, tables):
    for table in tables.values():
        alone, part = json.loads(cli("check", *table.arguments, "--json").out), described(table)
        for key in ("parameters", "runs", "score", "test", "best_score", "train_seconds"):
            assert alone[key] == part[key]


def test_one_table_for_each_value_of_a_files_column(cli):
    # Alone, the second part would have no width.
    parts = {"b c": OTHER.iloc[::3].assign(width=None), "1": CLEAN}
    frame = pd.concat(part.assign(Dataset=name) for name, part in parts.items())
    frame.to_csv("t.csv", index=False)
    for source in (frame, "t.csv"):
        tables = read_tables(source, ReadOptions(), ["dataset"])
        assert [table.name for table in tables.values()] == list(tables) == ["1", "b c"]
        for name, table in tables.items():
            assert table.params == ["lr", "width"]
            assert described(table)["best_score"] == parts[name]["val_accuracy"].max()
    assert_arguments_read_each(cli, tables)
    with pytest.raises(UserError, match=r"--where 'Dataset=b c'; .* --per Dataset; .* --params"):
        hpsearch.read_table(frame)


@pytest.mark.parametrize("per", ["x", "beta", "seed"])
def test_one_table_for_each_value_of_a_caches_column(cli, per):
    shutil.copytree(ROOT / "tests/formats/1/cache", "cache")
    where = {"x": 1} if per != "x" else {"seed": 1}
    if per == "x":
        # Every run with x = 0 failed.
        with pytest.raises(UserError, match="In the table where x is 0: No run"):
            read_tables("cache", ReadOptions(where=where), [per])
        return
    whole = hpsearch.read_table("cache", where=where)
    tables = read_tables("cache", ReadOptions(where=where), [per])
    assert len(tables) > 1 and sum(len(t.runs()) for t in tables.values()) == len(whole.runs())
    assert all(per not in t.params and t.name == value for value, t in tables.items())
    assert_arguments_read_each(cli, tables)


def test_settings_with_an_outcomes_word_are_not_dropped_from_a_sample():
    grid = {"lr": [1, 2], "use_best": [True, False], "memory": ["lstm", "gru"], "final_lr": [0, 1]}
    frame = grid_frame(grid).sample(11, random_state=0)
    assert hpsearch.read_table(frame).params == list(grid)
    with pytest.raises(UserError, match=r"memory \(it is named like an outcome"):
        hpsearch.read_table(frame.assign(memory=np.where(frame.memory == "gru", 100, 500)))


def test_a_folder_in_where_stays_out_of_the_description():
    frame = pd.concat([CLEAN.assign(data="/home/me/a.csv"), OTHER.assign(data="/home/me/b.csv")])
    facts = described(hpsearch.read_table(frame, where={"data": "/home/me/a.csv"}))
    assert "Only rows where data is a.csv are used." in facts["notes"]
    assert "/home" not in json.dumps(facts)


def test_per_takes_several_columns_and_keeps_spellings_apart(cli):
    frame = grid_frame({"dataset": ["a", "b"], "version": ["1.1", "1.10"]} | GRID)
    frame.to_csv("t.csv", index=False)
    tables = read_tables("t.csv", ReadOptions(), ["dataset", "version"])
    best = frame.groupby(["dataset", "version"])["val_accuracy"].max()
    assert {name: described(table)["best_score"] for name, table in tables.items()} == {
        "/".join(values): score for values, score in best.items()
    }
    assert_arguments_read_each(cli, tables)
    for flags in (["--per=dataset,version"], ["--per=dataset", "--per=version"]):
        cli("replay", "t.csv", *flags, "--searchers=grid", "--jobs=1")
        suite = hpsearch.read_results("results/t-per-dataset+version")
        assert [suite[name].metadata.table.best_score for name in tables] == best.tolist()


def test_where_finds_a_settings_value_in_any_notation():
    assert read("lr,k,val_loss\n0.001,1,3\n1e-3,2,2\n0.1,1,1\n", where={"lr": "0.001"})["runs"] == 2


@pytest.mark.parametrize("flags", [[], ["--per=dataset"]])
def test_a_message_about_one_table_of_a_suite_names_it(cli, flags):
    CLEAN.assign(dataset="d").to_csv("good.csv", index=False)
    scores(CLEAN, "val_reward").assign(dataset="d").to_csv("odd.csv", index=False)
    message = cli("replay", "good.csv", "odd.csv", *flags, code=2).err
    assert "In the table odd: Is a high val_reward" in message
