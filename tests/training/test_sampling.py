"""Studies that sample a space."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from programs import run_script
from scipy import stats

import hpsearch
from hpsearch.training.sampling import draw

TASK = """
def fit(params, seed):
    with open("started", "a") as log:
        print(params, file=log)
    assert type(params["width"]) is int and type(params["lr"]) is float
    return {"val_loss": params["lr"] * params["width"]}
"""
STUDY = """task = "task.py:fit"
samples = 6
[space]
lr = { log = [1e-5, 1e-1] }
width = { log = [16, 512] }
activation = ["relu", "tanh"]
"""
SPACE = {"a": {"log": [1e-5, 0.1]}, "b": {"range": [1, 4]}, "c": ["x", "y"], "d": stats.norm(3, 2)}
TRAIN = ["train", "study.toml", "--out=cache", "--device=cpu"]


@pytest.fixture(autouse=True)
def study(in_empty_folder):
    Path("task.py").write_text(TASK)
    Path("study.toml").write_text(STUDY)


def test_more_samples_train_only_the_new_points_and_fewer_keep_the_runs(cli):
    cli(*TRAIN)
    assert "6 of 10 runs" in cli(*TRAIN, "--samples=10").err
    assert len(set(Path("started").read_text().splitlines())) == 10
    cli(*TRAIN)
    table = hpsearch.read_table("cache")
    assert len(table.runs()) == 6 and "4 recorded runs lie outside" in table.notes[-1]
    assert "was not set and is now 1" in cli(*TRAIN, "--set=scale=1", code=2).err
    cli(*TRAIN, "--set=activation=gelu")
    assert set(hpsearch.read_table("cache").to_frame()["activation"]) == {"gelu"}


def test_scipys_distributions_in_python():
    def fit(params, seed):
        return {"val_loss": params["lr"] * params["depth"]}

    space = {"lr": stats.loguniform(1e-5, 1e-1), "depth": stats.randint(1, 4)}
    frame = hpsearch.train(fit, space, samples=8, device="cpu").to_frame()
    assert set(frame["depth"]) == {1, 2, 3} and frame["lr"].between(1e-5, 1e-1).all()
    with pytest.raises(hpsearch.UserError, match="give samples = 200"):
        hpsearch.train(fit, space, device="cpu")


def loss(params, seed):
    return {"val_loss": 1}


@pytest.mark.parametrize("bounds", [(1e-5, 0.1), (1, 8), (np.float32(0), 1), (1, 9, "log-uniform")])
def test_a_tuple_that_could_be_a_range_is_asked_about(bounds):
    with pytest.raises(hpsearch.UserError, match="could be a range or its only values"):
        hpsearch.train(loss, {"x": bounds}, samples=4)


def test_numpys_numbers_are_numbers():
    def points(number, whole, out):
        space = {"a": {"log": [number(0.25), number(8)]}, "b": {"range": (whole(1), whole(9))}}
        space["c"] = [[whole(1), whole(2)], [whole(3)]]
        options = {"samples": whole(6), "seeds": whole(1), "settings": {"k": whole(2)}}
        return hpsearch.train(loss, space, out=out, device="cpu", **options).manifest

    plain, numpys = points(float, int, "one"), points(np.float32, np.int64, "other")
    assert (plain.study.grid, plain.fingerprint) == (numpys.study.grid, numpys.fingerprint)


def test_a_set_draws_the_same_points_in_every_process(monkeypatch):
    script = "import hpsearch\ndef fit(params, seed): return {'val_loss': 1}\n"
    script += "hpsearch.train(fit, dict(a=set('abcdefgh'), b=range(99)), samples=5, device='cpu')"
    for hash_seed, kept in (("1", 0), ("2", 5)):
        monkeypatch.setenv("PYTHONHASHSEED", hash_seed)
        assert f"{kept} of 5 runs" in run_script(script)


@given(st.integers(1, 70), st.integers(0, 70), st.permutations(list(SPACE)))
def test_earlier_points_stay_whatever_the_count_and_the_order(count, more, order):
    assert draw({name: SPACE[name] for name in order}, count + more)[:count] == draw(SPACE, count)


def test_draws_fill_each_range_evenly():
    columns = {name: [block[name][0] for block in draw(SPACE, 256)] for name in SPACE}
    assert np.histogram(np.log10(columns["a"]), 4, (-5, -1))[0].tolist() == [64] * 4
    assert np.bincount(columns["b"]).tolist() == [0, 64, 64, 64, 64]
    assert columns["c"].count("x") == 128 and np.std(columns["d"]) == pytest.approx(2, abs=0.05)
    narrow = draw({"beta": {"range": [0.9999, 0.99999]}}, 64)
    assert len({block["beta"][0] for block in narrow}) == 64


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("samples = 6", "", "samples = 200, or --samples"),
        ("samples = 6", "samples = 1_000_000_000", "the limit of 100,000"),
        ("samples = 6", "samples = 2.5", "samples must be"),
        ("samples = 6\n[space]", "[grid]", "call the table [space]"),
        ("[1e-5, 1e-1]", "[0, 1e-1]", "both above 0"),
        ("[16, 512]", "[512, 16]", "then a higher one"),
        ("{ log = [16, 512] }", "{ uniform = [16, 512] }", "must give width as"),
        ("{ log = [16, 512] }", "{ range = [0, 1] }", "range = [0.0, 1.0] }, or the list [0, 1]"),
        ("width =", "seed =", "seed cannot name a parameter"),
    ],
)
def test_a_mistake_in_a_space_is_named(cli, old, new, message):
    Path("study.toml").write_text(STUDY.replace(old, new))
    assert message in cli(*TRAIN, code=2).err
