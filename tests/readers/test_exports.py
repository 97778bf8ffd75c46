"""Other tools' results, in every format, and the limits on their size."""

import gzip
import json
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from samples import MIXED, described, grid_frame, outside_table
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

import hpsearch
from hpsearch import UserError
from hpsearch.readers import limits

FORMATS = pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "jsonl", "xlsx", None])


def saved(frame, suffix):
    """The frame itself, or a file of it."""
    path = f"results.{suffix}"
    if suffix in ("csv", "tsv"):
        frame.to_csv(path, sep="," if suffix == "csv" else "\t")
    elif suffix == "parquet":
        frame.drop(columns="params", errors="ignore").to_parquet(path)
    elif suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True, double_precision=15, date_format="iso")
    elif suffix == "xlsx":
        frame.to_excel(path, startrow=2)
    return path if suffix else frame


@FORMATS
def test_a_plain_table_is_the_same_in_every_format(suffix):
    frame = grid_frame(MIXED | {"penalty": [None, "l2"]}, failed=3, epochs=2)
    read, clean = (hpsearch.read_table(source) for source in (saved(frame, suffix), frame))
    pd.testing.assert_frame_equal(read.to_frame(epochs=True), clean.to_frame(epochs=True))


@pytest.fixture(scope="module")
def search():
    # scikit-learn refuses a depth of 0, which gives failed runs.
    grids = [{"max_depth": [None, 0, 1], "criterion": ["gini", "entropy"]}]
    return GridSearchCV(
        DecisionTreeClassifier(random_state=0), grids, cv=3, return_train_score=True
    ).fit(*load_iris(return_X_y=True))


@FORMATS
def test_scikit_learn(search, suffix):
    results = search.cv_results_
    facts = described(
        hpsearch.read_table(saved(pd.DataFrame(results), suffix) if suffix else results)
    )
    assert facts["parameters"] == {"criterion": ["entropy", "gini"], "max_depth": [None, 0, 1]}
    assert (facts["failed"], facts["test"], facts["direction"], facts["notes"]) == (
        2,
        None,
        "maximize",
        [],
    )
    assert facts["best_score"] == pytest.approx(search.best_score_)
    assert facts["train_seconds"] == pytest.approx(
        3 * sum(results["mean_fit_time"] + results["mean_score_time"])
    )


def test_scikit_learn_with_several_scorers():
    def results(*scoring):
        search = GridSearchCV(
            DecisionTreeClassifier(), {"max_depth": [1, 2]}, scoring=scoring, refit=False
        )
        return search.fit(*load_iris(return_X_y=True)).cv_results_

    table = hpsearch.read_table(results("neg_log_loss", "accuracy"))
    assert (table.legend.score, table.legend.test, table.legend.time) == (
        "mean_test_accuracy",
        None,
        "(fit + score) x 5 folds",
    )
    with pytest.raises(
        UserError, match="--score, from: mean_test_neg_log_loss, mean_test_f1_macro"
    ):
        hpsearch.read_table(results("neg_log_loss", "f1_macro"))


def optimize(name, direction):
    def objective(trial):
        kind = trial.suggest_categorical("kind", ["linear", "tree"])
        depth = trial.suggest_int("depth", 1, 3) if kind == "tree" else 0
        trial.set_user_attr("test_accuracy", 0.5)
        trial.report(-100, 1)
        if trial.number == 3:
            raise optuna.TrialPruned
        return trial.suggest_float("lr", 0, 1) + depth

    sampler = optuna.samplers.RandomSampler(0)
    study = optuna.create_study(
        storage="sqlite:///study.db", study_name=name, direction=direction, sampler=sampler
    )
    study.optimize(objective, 12)
    study.ask()
    return study


@FORMATS
@pytest.mark.slow
def test_optunas_trials_dataframe(suffix):
    study = optimize("first", "minimize")
    source = saved(study.trials_dataframe(), suffix)
    with pytest.raises(UserError, match="--maximize or --minimize"):
        hpsearch.read_table(source)
    facts = described(hpsearch.read_table(source, maximize=False))
    assert (facts["runs"], facts["test"], facts["conditions"]) == (
        11,
        "test_accuracy",
        {"depth": "kind is tree"},
    )
    assert facts["best_params"] == pytest.approx(study.best_params)
    assert facts["notes"] == ["Unfinished runs are left out: 1 pruned, 1 running."]
    seconds = sum(t.duration.total_seconds() for t in study.trials if t.state.name == "COMPLETE")
    # JSON and Excel keep milliseconds.
    assert facts["train_seconds"] == pytest.approx(seconds, abs=0.011)


def test_optunas_storage_gives_the_direction_and_is_left_unchanged():
    first = optimize("first", "maximize")
    before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path().iterdir()}
    assert described(hpsearch.read_table("study.db"))["best_score"] == first.best_value
    assert before == {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path().iterdir()
    }
    second = optimize("second", "minimize")
    with pytest.raises(UserError, match="--where study=VALUE, from: first, second"):
        hpsearch.read_table("study.db")
    assert (
        described(hpsearch.read_table("study.db", where={"study": "second"}))["best_score"]
        == second.best_value
    )


@pytest.mark.parametrize(
    "text, tool, parameters, best, seconds",
    [
        (
            "run_id,status,start_time,end_time,metrics.val_loss,params.lr,params.seed,tags.x\n"
            "a,FINISHED,2027-01-01 23:59:00+00:00,2027-01-02 01:01:00+01:00,0.5,0.1,1,u\n"
            "b,FINISHED,2027-01-01 10:00:00.5+00:00,2027-01-01 10:00:30+00:00,0.3,0.1,2,v\n"
            "c,RUNNING,2027-01-01 10:00:00+00:00,,0.1,0.2,1,w\n",
            "MLflow",
            {"lr": [0.1]},
            0.4,
            149.5,
        ),
        (
            "Start Time;Duration;Run ID;User;Status;depth;val_acc\n"
            "x;1,5h;a;u;FINISHED;1;0,5\nx;1.1d;b;v;FINISHED;2;0,7\nx;500ms;c;v;FINISHED;None;0,6\n",
            "MLflow",
            {"depth": [None, 1, 2]},
            0.7,
            5400 + 95040 + 0.5,
        ),
        (
            "loss,done,training_iteration,trial_id,time_total_s,pid,config/net/width\n"
            "9,False,1,a,10,7,8\n4,True,2,a,21,7,8\n3,False,1,b,5,8,16\n6,True,2,c,30,9,32\n",
            "Ray Tune",
            {"net/width": [8, 32]},
            4,
            51,
        ),
        (
            "Name,State,User,Created,Runtime,Sweep,lr,epoch,train/lr,val/accuracy,_step\n"
            "a,finished,u,x,60,s,1,9,0.4,0.8,5\nb,finished,v,x,70,s,2,7,0.3,0.9,6\nc,crashed,v,x,5,s,3,1,0.2,0.95,1\n",
            "Weights & Biases",
            {"lr": [1, 2]},
            0.9,
            130,
        ),
    ],
)
def test_a_trackers_export(text, tool, parameters, best, seconds):
    Path("export.csv").write_text(text)
    facts = described(hpsearch.read_table("export.csv"))
    assert (facts["read_as"], facts["parameters"]) == (tool, parameters)
    assert (facts["best_score"], facts["train_seconds"]) == pytest.approx((best, seconds))


def test_a_failed_row_of_a_plain_table_is_a_failed_run():
    frame = pd.DataFrame(
        {
            "x": [1, 2, 3],
            "status": ["ok", "failed", "running"],
            "val_loss": [3, 2, 1],
            "train_seconds": [10, 5, 1],
        }
    )
    facts = described(hpsearch.read_table(frame))
    assert (facts["runs"], facts["failed"], facts["best_score"], facts["train_seconds"]) == (
        2,
        1,
        3,
        15,
    )


def test_nested_json_and_a_choice_of_sheets():
    rows = [{"config": {"net": {"width": w}}, "trial_id": w, "val_loss": 1 / w} for w in (2, 4)]
    Path("ray.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert described(hpsearch.read_table("ray.jsonl"))["best_params"] == {"net.width": 4}
    with pd.ExcelWriter("book.xlsx") as book:
        for name, loss in (("old", 1), ("new", 2)):
            pd.DataFrame({"x": [1], "val_loss": [loss]}).to_excel(
                book, sheet_name=name, index=False
            )
    with pytest.raises(UserError, match="--where sheet=NAME, from: old, new"):
        hpsearch.read_table("book.xlsx")
    assert described(hpsearch.read_table("book.xlsx", where={"sheet": "new"}))["best_score"] == 2


@pytest.mark.parametrize("name", ["t.pkl", "t.parquet", "t.xlsx", "t.jsonl", "t.db"])
def test_a_file_that_is_not_what_it_claims_gets_a_message(cli, name):
    Path(name).write_bytes(b"SQLite format 3\0junk" if name == "t.db" else b"junk\n")
    assert name in cli("check", name, code=2).err


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl", "xlsx", None])
@pytest.mark.parametrize("limit, most", [("MOST_ROWS", 20), ("MOST_COLUMNS", 3)])
def test_a_table_past_a_limit_is_refused(monkeypatch, suffix, limit, most):
    source = saved(grid_frame({"x": range(100)}), suffix)
    monkeypatch.setattr(limits, limit, most)
    with pytest.raises(UserError, match=f"the limit is {most}"):
        hpsearch.read_table(source)


def test_a_small_compressed_file_that_is_too_large_inside_is_refused(monkeypatch):
    Path("t.csv.gz").write_bytes(gzip.compress(b"x,val_loss\n" + b"1,2\n" * 10_000))
    monkeypatch.setattr(limits, "MOST_BYTES", 5000)
    with pytest.raises(UserError, match="over the limit"):
        hpsearch.read_table("t.csv.gz")


def test_many_conditional_parameters():
    rng = np.random.default_rng(0)
    switches = {f"use{i}": rng.random(500) < 0.5 for i in range(100)}
    amounts = {
        f"amount{i}": np.where(on, rng.integers(3, size=500), np.nan)
        for i, on in enumerate(switches.values())
    }
    frame = pd.DataFrame(switches | amounts | {"val_loss": rng.random(500)})
    table = hpsearch.read_table(frame, params=[*switches, *amounts])
    assert described(table)["conditions"] == {f"amount{i}": f"use{i} is True" for i in range(100)}
    assert table.space.size == 4**100


@pytest.mark.parametrize(
    "name, flag, runs, configurations, parameters, best, seconds",
    [
        ("sklearn-titanic", None, 60, 60, 3, 0.825874, 81.49),
        ("optuna-micromobility", "--minimize", 32, 32, 12, 0.181948, 886.67),
        ("wandb-burns", "--score=accuracy_val", 46, 40, None, 0.977778, 19_834),
        ("wandb-manifolds", "--score=test_accuracy", 31, 31, 5, 53.07, None),
        ("plain-distiller", None, 30, 30, 3, 0.813347, None),
        ("made-mlflow-search-runs", None, 10, 10, 4, 0.8603, 49_956),
        ("made-mlflow-download", None, 10, 10, 3, 0.8603, 50_286),
        ("made-ray-tune", None, 11, 11, 3, 0.3006, 5249.5),
    ],
)
def test_outside_exports(cli, name, flag, runs, configurations, parameters, best, seconds):
    path = outside_table(f"{name}.csv", "exports")
    if flag:
        assert flag.partition("=")[0] in cli("check", path, code=2).err
    facts = json.loads(cli("check", path, "--json", *filter(None, [flag])).out)
    assert (facts["runs"], facts["configurations"]) == (runs, configurations)
    assert parameters in (None, len(facts["parameters"]))
    assert facts["best_score"] == pytest.approx(best, abs=1e-6)
    assert facts["train_seconds"] == pytest.approx(seconds, abs=0.01)


def read_text(text, **options):
    Path("export.csv").write_text(text)
    return described(hpsearch.read_table("export.csv", **options))


def test_scikit_learns_1_and_1_point_0_differ():
    search = GridSearchCV(DecisionTreeClassifier(), {"max_features": [1, 1.0, 0.5]}, cv=2)
    path = saved(pd.DataFrame(search.fit(*load_iris(return_X_y=True)).cv_results_), "csv")
    for source in (search.cv_results_, path):
        facts = described(hpsearch.read_table(source))
        assert (repr(facts["parameters"]["max_features"]), facts["guided"]) == (
            "[0.5, 1, 1.0]",
            False,
        )
        one = described(hpsearch.read_table(source, where={"max_features": "1.0"}))
        assert repr(one["parameters"]["max_features"]) == "[1.0]"


@pytest.mark.parametrize(
    "trials, kept",
    [
        # A function that returns is not done, and one that a scheduler stops is.
        ("False,9,9\nTrue,1,9\nFalse,9,9\nFalse,4,9", [0, 2]),
        ("True,9,9\nTrue,3,9\nFalse,5,9", [0]),
        ("True,3,3\nTrue,9,9\nTrue,3,9", [0, 1]),
        ("False,9,9\nFalse,6,9", [0, 1]),
    ],
)
def test_rays_trials_are_judged_by_their_iterations(trials, kept):
    rows = [f"{row},{n},a_0000{n},1" for n, row in enumerate(trials.splitlines())]
    header = "done,training_iteration,config/epochs,config/x,trial_id,loss"
    facts = read_text("\n".join([header, *rows]))
    assert (facts["parameters"]["x"], facts["guided"]) == (kept, False)


def test_mlflows_folds_take_their_parents_parameters():
    facts = read_text(
        "run_id,tags.mlflow.parentRunId,params.lr,params.fold,params.out,metrics.val_loss\n"
        "p,,0.1,,/a/p,\na,p,,0,,3\nb,p,,1,,5\nq,,0.2,,/a/q,\nc,q,,0,,4\nd,q,,1,,6\n"
    )
    assert (facts["parameters"], facts["runs"], facts["best_score"]) == ({"lr": [0.1, 0.2]}, 4, 4)
    assert "Parents of nested runs are left out: 2." in facts["notes"]


@pytest.mark.parametrize("options", [{"score": "kap"}, {"where": {".metric": "kap"}}])
def test_tidymodels_resamples(options):
    facts = read_text(
        "id,mtry,.metric,.estimator,.estimate,.config,.iter\n"
        + "".join(
            f"Fold{fold},{mtry},{metric},binary,{sign * (mtry + fold)},Iter{mtry},{mtry}\n"
            for fold in (1, 2)
            for mtry in (3, 4)
            for metric, sign in (("kap", 1), ("mn_log_loss", -1))
        ),
        **options,
    )
    assert (facts["parameters"], facts["runs"]) == ({"mtry": [3, 4]}, 4)
    assert (facts["score"], facts["best_score"], facts["guided"]) == ("kap", 5.5, True)


@pytest.mark.parametrize("node, guided", [("Sobol", False), ("MBM", True)])
def test_ax_with_a_metric_of_any_name(node, guided):
    facts = read_text(
        "trial_index,arm_name,trial_status,generation_node,branin,x1,x2\n"
        "0,0_0,COMPLETED,Sobol,3.1,0.8134,0.2291\n1,1_0,EARLY_STOPPED,Sobol,0.1,0.3317,0.4172\n"
        f"2,2_0,COMPLETED,{node},2.7,0.1276,0.9023\n3,3_0,ABANDONED,{node},,0.5519,0.6671\n"
        f"4,4_0,STALE,{node},0.2,0.1234,0.4321\n",
        maximize=False,
    )
    assert (list(facts["parameters"]), facts["runs"]) == (["x1", "x2"], 2)
    assert (facts["best_score"], facts["guided"]) == (2.7, guided)


def test_each_of_optunas_studies_keeps_its_direction(cli):
    for name, directions in (("down", ["minimize"]), ("up", ["maximize"])):
        sampler = optuna.samplers.GridSampler({"depth": [1, 2, 3, 4]}, seed=0)
        study = optuna.create_study(
            storage="sqlite:///s.db", study_name=name, directions=directions, sampler=sampler
        )
        study.optimize(lambda trial: trial.suggest_int("depth", 1, 4) / 10)
    cli("replay", "s.db", "--per=study", "--searchers=grid", "--jobs=1", "--out=out")
    suite = hpsearch.read_results("out")
    for name, best in (("down", 0.1), ("up", 0.4)):
        table = suite[name].metadata
        assert table.table.best_score == best
        alone = cli("check", *table.table_arguments, "--json").out
        assert json.loads(alone)["best_score"] == best

    both = optuna.create_study(
        storage="sqlite:///s.db", study_name="both", directions=["minimize", "maximize"]
    )
    both.optimize(lambda trial: (trial.suggest_float("x", 0, 1),) * 2, 3)
    for score, direction in (("values_0", "minimize"), ("values_1", "maximize")):
        assert (
            hpsearch.read_table("s.db", where={"study": "both"}, score=score).direction == direction
        )


AUTOLOG = Path(__file__).with_name("misreads") / "mlflow-autolog.csv"


@pytest.mark.parametrize("download", [False, True])
def test_mlflows_automatic_log_of_a_scikit_learn_search(download):
    runs = pd.read_csv(AUTOLOG, dtype={"run_id": str, "tags.mlflow.parentRunId": str})
    parent = runs.iloc[:1, :5].assign(
        run_id=runs["tags.mlflow.parentRunId"][0], **{"metrics.best_cv_score": 0.97}
    )
    frame = pd.concat([parent, runs])
    if download:
        frame = frame.rename(
            columns=lambda name: name.removeprefix("metrics.").removeprefix("params.")
        )
    facts = read_text(frame.to_csv(index=False))
    assert (facts["score"], facts["test"], facts["runs"]) == ("mean_test_score", None, 12)
    seconds = (runs["metrics.mean_fit_time"] + runs["metrics.mean_score_time"]).sum()
    assert facts["train_seconds"] == pytest.approx(seconds)


def test_timestamps_that_nested_runs_share_are_no_time():
    facts = read_text(
        pd.read_csv(AUTOLOG).filter(regex="^(?!.*fit_time)").to_csv(index=False),
        score="mean_test_score",
        maximize=True,
    )
    assert facts["time"] is None and "their parent's timestamps" in facts["notes"][0]


@pytest.mark.parametrize("name", ["score_time", "val_score_time_mean", "eval_runtime"])
def test_a_time_is_never_the_score(name):
    with pytest.raises(UserError, match="No column is named like the validation score"):
        read_text(f"params.lr,metrics.{name}\n1,0.5\n2,0.25\n")


@pytest.mark.parametrize(
    "text",
    [
        "params.lr,params.data,metrics.val_f1,metrics.rows\n,raw,,900\n1,,0.5,\n2,,0.6,\n3,,,\n",
        "step_name,lr,depth,val_f1\nprepare,,,\nfit,1,2,0.5\nfit,2,3,0.6\nfit,3,3,\n",
    ],
)
def test_a_pipelines_other_steps_are_no_failed_runs(text):
    facts = read_text(text)
    assert (facts["parameters"]["lr"], facts["failed"]) == ([1, 2, 3], 1)
    assert "Rows with neither parameters nor metrics are left out: 1." in facts["notes"]
