"""A table keeps every numeric outcome, and lists those that a search may be told."""

import json
from pathlib import Path

import pandas as pd
import pytest
from samples import described, grid_frame

import hpsearch
from hpsearch.table.description import Description

GRID = {"lr": [0.01, 0.1], "depth": [1, 2]}
SIZES = [1201, 2402, 1203, 2404]
FRAME = grid_frame(GRID).assign(n_params=SIZES, latency_ms=[1.51, None, 2.53, 3.57])


@pytest.mark.parametrize("source", ["frame", "t.csv", "t.parquet"])
def test_outcomes_stay_with_their_runs(source):
    shuffled = FRAME.iloc[[2, 0, 3, 1]]
    shuffled.to_csv("t.csv", index=False)
    shuffled.to_parquet("t.parquet", index=False)
    table = hpsearch.read_table(shuffled if source == "frame" else source)
    assert table.outcomes == ["val_accuracy", "n_params", "latency_ms", "train_seconds"]
    pd.testing.assert_frame_equal(table.to_frame()[FRAME.columns], FRAME, check_dtype=False)


def test_nothing_from_the_test_set_is_listed():
    others = ["test_loss", "test_loss_std", "testacc", "holdout"]
    frame = FRAME.assign(**dict.fromkeys(others, (0.31, 0.42, 0.53, 0.64)))
    table = hpsearch.read_table(frame, params=[*GRID], test="holdout", time="none")
    assert table.outcomes == ["val_accuracy", "n_params", "latency_ms"]
    assert {*others, "test_accuracy"} < {*table.metrics}
    assert "test_accuracy" not in hpsearch.read_table(FRAME, score="test_accuracy").outcomes


def test_beside_named_parameters_an_unknown_column_is_kept_but_no_label_or_setting():
    frame = FRAME.assign(joules=[3.1, 4.7, 5.3, 6.9], run_id=range(4), momentum=0.9, epoch_ok=True)
    table = hpsearch.read_table(frame.assign(size=[10, 20, 20, 40]), params=[*GRID])
    assert table.outcomes[1:-1] == ["n_params", "latency_ms", "joules", "size"]


@pytest.mark.parametrize("name", ["n_params", "val_memory"])
@pytest.mark.parametrize("cell", ["1.2M", "12 ms", "1,234", "1 234", "<5"])
def test_a_cell_with_a_unit_or_a_separator_is_read_rightly_or_not_listed(name, cell):
    FRAME.assign(**{name: ["901", "902", "903", cell]}).to_csv("t.csv", index=False)
    table = hpsearch.read_table("t.csv", params=[*GRID])
    if name == "val_memory" and cell.endswith("234"):
        assert table.metrics[name].tolist() == [901, 902, 903, 1234]
    else:
        assert name not in table.outcomes


def test_thousands_follow_the_files_decimal_mark():
    Path("t.csv").write_text("lr;val_loss;n_params\n0,1;0,5;1.234\n0,2;0,4;987\n")
    assert hpsearch.read_table("t.csv").metrics["n_params"].tolist() == [1234, 987]


def test_a_tools_outcomes_are_kept_and_its_bookkeeping_is_not():
    frame = grid_frame(GRID)[[*GRID]].add_prefix("params_")
    frame = frame.assign(number=range(4), value=[0.3, 0.1, 0.4, 0.2], user_attrs_flops=SIZES)
    table = hpsearch.read_table(frame.assign(n_params=SIZES), maximize=True)
    assert table.outcomes == ["value", "flops", "n_params"]


def test_scikit_learns_validation_scores_are_listed_and_its_time_survives_to_frame():
    frame = grid_frame(GRID)[[*GRID]].add_prefix("param_")
    scores = ["mean_test_score", "mean_test_f1", "split0_test_score", "split1_test_score"]
    times = ["mean_fit_time", "mean_score_time"]
    frame = frame.assign(**dict.fromkeys(scores + times, (0.31, 0.42, 0.53, 0.64)))
    table = hpsearch.read_table(frame, score="mean_test_score")
    assert table.outcomes == [*scores[:2], "mean_score_time", "train_seconds"]
    again = hpsearch.read_table(table.to_frame(), score="mean_test_score")
    assert again.runs()["train_seconds"].equals(table.runs()["train_seconds"])


def test_a_cache_keeps_what_fit_reported():
    def fit(params, seed):
        return {"val_loss": params["x"], "n_params": 10 * params["x"], "joules": 7, "test_loss": 1}

    table = hpsearch.train(fit, {"x": [1, 2]}, device="cpu", jobs=1)
    assert {*table.outcomes} == {"val_loss", "n_params", "joules", "train_seconds"}
    assert table.to_frame()["n_params"].tolist() == [10, 20]


def test_check_lists_them_and_an_older_description_does_not_gain_them(cli):
    FRAME.to_csv("t.csv", index=False)
    assert "; other outcomes: n_params, latency_ms\n" in cli("check", "t.csv").out
    facts = json.loads(cli("check", "t.csv", "--json").out)
    assert facts.pop("outcomes") == described(hpsearch.read_table(FRAME))["outcomes"]
    assert "outcomes" not in Description(**facts).model_dump()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "differing"),
    [
        ("fcnet/naval_propulsion", {"model_size": 0}),
        ("nasbench201/cifar10", {"latency": 0, "model_size": 204}),
    ],
)
def test_a_public_table_has_each_runs_own_size(name, differing):
    table = hpsearch.read_table(name)
    assert table.outcomes == [table.legend.score, *differing, "train_seconds"]
    by_configuration = table.metrics[[*differing]].groupby(table.epochs["configuration"])
    assert (by_configuration.nunique() > 1).sum().to_dict() == differing
