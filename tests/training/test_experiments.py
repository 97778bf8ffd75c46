"""A cache answers only for its own experiment, and always for that one."""

import functools
import json
import math
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from programs import run_notebook, run_script
from samples import ROOT

import hpsearch
from hpsearch import UserError
from hpsearch.workers.machine import processor_name


def write(**files):
    """A double underscore in a name is a slash, and the last single one a dot."""
    for name, text in files.items():
        path = Path(".".join(name.replace("__", "/").rsplit("_", 1)))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def train(task, values=(1,), **options):
    table = hpsearch.train(task, {"x": values}, **{"out": "cache", "device": "cpu"} | options)
    return table.to_frame()["val_loss"].tolist()


def notebook(source):
    cell = {"__name__": "__main__"}
    exec(source, cell)
    return cell["fit"]


def stored():
    return "".join(path.read_text() for path in Path().glob("**/cache/*.json*"))


@pytest.fixture(autouse=True)
def fresh_imports(in_empty_folder, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(Path.cwd()), *sys.path])
    yield
    for name in ("helper", "model", "package", "package.inner"):
        sys.modules.pop(name, None)


CALLABLES = {
    "X": """
def make(X):
    return lambda params, seed: {"val_loss": X.sum()}
fit = make(np.array([VALUE]))""",
    "the argument data": """
def general(params, seed, data): return {"val_loss": data.a[0]}
fit = functools.partial(general, data=pd.DataFrame({"a": [VALUE]}))""",
    "self.y": """
class Fit:
    def __init__(self, y): self.y = y
    def __call__(self, params, seed): return {"val_loss": self.y}
fit = Fit(VALUE)""",
    "self.z": """
@dataclasses.dataclass
class Trainer:
    z: float
    def fit(self, params, seed): return {"val_loss": self.z}
fit = Trainer(VALUE).fit""",
    "scale": 'def fit(params, seed, *, scale=VALUE): return {"val_loss": scale}',
    "RATE": """
RATE = np.float32(VALUE)
def helper(): return RATE
def fit(params, seed): return {"val_loss": helper()}""",
}


@pytest.mark.parametrize("name", CALLABLES)
@pytest.mark.slow
def test_data_that_a_callable_refers_to_is_compared_and_named(name):
    def version(value, before=""):
        source = "import dataclasses, functools, numpy as np, pandas as pd\n" + CALLABLES[name]
        return notebook(before + source.replace("VALUE", value))

    assert train(version("3")) == train(version("3", "\n\n")) == [3]
    with pytest.raises(UserError, match=f"reads: {name}. Use another --out"):
        train(version("4"), [1, 2])


def put_in_database(value):
    with closing(sqlite3.connect("data.db")) as database, database:
        database.executescript(f"drop table if exists t; create table t as select {value}")


# For each, how a task gets a number that nothing declares, and how that is changed.
UNDECLARED = {
    "parquet": (
        "pd.read_parquet('data.parquet').a[0]",
        lambda value: pd.DataFrame({"a": [value]}).to_parquet("data.parquet"),
    ),
    "database": (
        "sqlite3.connect('data.db').execute('select * from t').fetchone()[0]",
        put_in_database,
    ),
    "variable": (
        "float(os.environ['A_RATE'])",
        lambda value: os.environ.update(A_RATE=str(value)),
    ),
    "feature cache": (
        "float(np.load('.features.npy'))",
        lambda value: np.save(".features.npy", value),
    ),
    "subprocess": (
        "float(subprocess.check_output(['sh', 'score.sh']))",
        lambda value: write(score_sh=f"echo {value}"),
    ),
}


@pytest.mark.parametrize("kind", UNDECLARED)
@pytest.mark.slow
def test_a_change_that_no_code_shows_is_found_by_training_again(kind, monkeypatch, capsys):
    monkeypatch.setenv("A_RATE", "")
    number, change = UNDECLARED[kind]
    source = "import os, sqlite3, subprocess, numpy as np, pandas as pd\n"
    write(task_py=f"{source}def fit(params, seed): return {{'val_loss': params['x'] * {number}}}")
    change(0.25)
    assert train("task.py:fit", [2, 1]) == train("task.py:fit", [2, 1]) == [0.25, 0.5]
    assert "{'x': 1}, seed 0, again, to check that this is the same" in capsys.readouterr().err
    before = stored()
    change(0.3)
    with pytest.raises(UserError, match=r"val_loss was 0\.25, and is now 0\.3"):
        train("task.py:fit", [1, 2, 3])
    assert stored() == before


def test_the_flag_overrules_a_change_and_the_notes_say_what_the_run_showed():
    def notes():
        return " ".join(hpsearch.read_table("cache").notes)

    task = "def fit(params, seed): return {'val_loss': params['x'] * int(open('rate').read())}"
    write(task_py=task)
    Path("rate").write_text("1")
    train("task.py:fit", allow_changed_code=True)
    train("task.py:fit", allow_changed_code=True)
    assert not notes()
    write(task_py=f"UNUSED = 1\n{task}")
    assert train("task.py:fit", allow_changed_code=True) == [1]
    assert "again agreed with its record" in notes()
    Path("rate").write_text("10")
    assert train("task.py:fit", [1, 2], allow_changed_code=True) == [1, 20]
    assert "again did not agree" in notes()
    # From then on, the runs after the change are the ones that must agree.
    assert train("task.py:fit", [1, 2, 3]) == [1, 20, 30]
    Path("rate").write_text("1")
    with pytest.raises(UserError, match="val_loss was 20, and is now 2"):
        train("task.py:fit", [1, 2, 3, 4])
    with pytest.raises(UserError, match="scale was not set"):
        train("task.py:fit", allow_changed_code=True, settings={"scale": 2})


HARMLESS = """
import time
from pathlib import Path
import helper, hpsearch, vendored

class Tokenizer:
    def __init__(self): self.seen = {}
    def __call__(self, text): return self.seen.setdefault(text, len(text))

tokenize = Tokenizer()
LOGS = Path(f"logs/{time.time()}")
score = time.time()
# BEFORE

def fit(params, seed):
    # INSIDE
    LOGS.mkdir(parents=True, exist_ok=True)
    (LOGS / "log.txt").write_text(str(helper.STARTED))
    return {"val_loss": tokenize("ab") * helper.score() * vendored.RATE * params["x"]}
"""


@pytest.mark.parametrize("task", ["fit", "'task.py:fit'"])
@pytest.mark.slow
def test_harmless_edits_are_accepted(task, monkeypatch):
    def run(source, grid):
        write(task_py=source)
        call = f"hpsearch.train({task}, dict(x={grid}), out='cache', device='cpu')"
        return run_script(source + call)

    def install(version):
        for old in Path("target").glob("*.dist-info"):
            shutil.rmtree(old)
        write(target__vendored_py=f"RATE, VERSION = 1, {version!r}")
        (record := Path(f"target/vendored-{version}.dist-info")).mkdir()
        (record / "RECORD").write_text("vendored.py,,\n")
        (record / "METADATA").write_text(f"Name: vendored\nVersion: {version}\n")

    monkeypatch.setenv("PYTHONPATH", str(Path("target").absolute()))
    helper = "import time\nSTARTED = time.time()\ndef score():\n    return 3\n"
    write(helper_py=helper)
    install("1.0")
    run(HARMLESS, [1])
    write(helper_py=f'"""A docstring."""\n{helper}# A comment.')
    install("1.1")
    edited = HARMLESS.replace("# INSIDE", '"""Train."""  # Now explained.')
    if task == "fit":
        edited = edited.replace("# BEFORE", "tokenize('tried by hand')")
    assert "1 of 2 runs" in run(edited, [1, 2])
    table = hpsearch.read_table("cache")
    assert list(table.manifest.environments[0].versions) == ["hpsearch", "python", "vendored"]
    (note,) = table.notes
    assert "different versions (vendored 1.0 and 1.1)" in note
    # The run that is trained again would not show this change.
    with pytest.raises(AssertionError, match=r"reads: (the code of fit|task\.py)\."):
        run(edited.replace('params["x"]', 'min(params["x"], 2)'), [1, 2, 3])


SCRIPT = """
import enum, functools, logging, re, sys
from pathlib import Path
import numpy as np, pandas as pd, scipy.sparse, torch
from sklearn.tree import DecisionTreeRegressor
import hpsearch, helper

HERE = Path(__file__).parent
class Kind(enum.Enum):
    A = 1
HELD = [
    {"a", "b", "c", ("d", 1)}, pd.DataFrame({"t": ["x", None], "n": [1, 2]}),
    torch.ones(3).bfloat16(),
    DecisionTreeRegressor(random_state=0).fit(np.eye(3), [1, 2, 3]), scipy.sparse.eye(3), Kind.A,
    re.compile("a"), logging.getLogger("mine"), np.random.default_rng(0), torch.nn.ReLU(),
]
HELD.append(HELD)

@torch.no_grad()
def fit(params, seed):
    assert HELD and params["x"] in {1, 2, "some"}
    (HERE / "checkpoints").mkdir(exist_ok=True)
    torch.save(torch.ones(params["x"]), HERE / "checkpoints/last.pt")
    torch.load(HERE / "checkpoints/last.pt")
    with open("log.txt", "a") as log:
        print(params, helper.STARTED, file=log)
    Path("log.txt").read_text()
    return {"val_loss": float((HERE / "data.txt").read_text()) * helper.RATE}

hpsearch.train(fit, {"x": GRID}, out="cache", device="cpu")
"""


@pytest.mark.slow
def test_an_unchanged_script_resumes_in_another_process_and_folder():
    def run(folder, grid, hash_seed):
        Path(folder, "run.py").write_text("\n" * len(grid) + SCRIPT.replace("GRID", grid))
        env = os.environ | {"PYTHONHASHSEED": hash_seed}
        command = [sys.executable, "run.py"]
        return subprocess.run(command, cwd=folder, env=env, text=True, capture_output=True)

    write(a__data_txt="2", a__helper_py="import time\nRATE, STARTED = 3, time.time()")
    assert (ran := run("a", "[1]", "1")).returncode == 0, ran.stderr
    shutil.move("a", "deeper/b")
    shutil.rmtree("deeper/b/checkpoints")
    assert (ran := run("deeper/b", "[1, 2]", "2")).returncode == 0, ran.stderr
    assert "1 of 2 runs" in ran.stderr
    assert hpsearch.read_table("deeper/b/cache").runs()["score"].tolist() == [6, 6]
    assert str(Path.cwd()) not in stored()


def test_a_helper_edited_in_a_live_interpreter_is_named_and_then_used():
    fit = "import helper\ndef fit(params, seed): return {'val_loss': helper.score()}"
    write(helper_py="from package.inner import score", package__inner_py="def score(): return 1")
    assert train(notebook(fit)) == train(notebook(fit)) == [1]
    write(package__inner_py="def score(): return 2.0")
    with pytest.raises(UserError, match=r"reads: package/inner\.py"):
        train(notebook(fit))
    assert train(notebook(fit), [1, 2], allow_changed_code=True) == [1, 2]


@pytest.mark.slow
def test_a_modules_value_that_the_workers_would_not_see_is_refused():
    write(model_py="CONFIG = {'a': 1}\ndef fit(params, seed): return {'val_loss': CONFIG['a']}")
    import model

    assert train(model.fit) == [1]
    model.CONFIG["a"] = 2
    for out in ("cache", "other"):
        with pytest.raises(UserError, match=r"model\.CONFIG has another value.*partial"):
            train(model.fit, out=out)


@pytest.mark.slow
def test_a_modules_memo_that_a_call_by_hand_has_filled_is_no_change():
    source = "MEMO = {}\ndef tokenize(text): return MEMO.setdefault(text, len(text))\n"
    write(model_py=source + "def fit(params, seed): return {'val_loss': tokenize('ab')}")
    import model

    train(model.fit)
    model.tokenize("tried by hand")
    assert train(model.fit, [1, 2]) == [2, 2]


def test_a_run_that_loads_its_own_checkpoint_is_not_checked(capsys):
    def fit(params, seed):
        if not (done := Path(f"done-{params['x']}")).exists():
            time.sleep(1)
            done.touch()
        return {"val_loss": params["x"]}

    train(fit, [1, 2])
    assert train(fit, [1, 2, 3]) == [1, 2, 3]
    assert "not checked by training a run again, since it came back" in capsys.readouterr().err
    assert (hpsearch.read_table("cache").runs()["train_seconds"] >= 1).all()


@pytest.mark.parametrize("runs, said", [(19, "and the limit is 95 s"), (21, "It agrees")])
def test_the_check_may_take_a_minute_or_a_twentieth_of_the_grid(capsys, runs, said):
    def fit(params, seed):
        return {"val_loss": params["x"], "train_seconds": 100}

    train(fit)
    train(fit, range(1, runs + 1))
    assert said in capsys.readouterr().err


def test_a_changed_text_is_refused_unless_a_run_that_agrees_clears_it():
    def general(params, seed, data, log, api_key, seconds):
        return {"val_loss": len(data), "train_seconds": seconds}

    def run(seconds, data="cifar", log="monday", api_key="one"):
        fit = functools.partial(general, data=data, log=log, api_key=api_key, seconds=seconds)
        return train(fit, out=f"cache-{seconds}")

    assert run(1) == run(1, log="tuesday") == run(100) == run(100, api_key="other") == [5]
    assert not hpsearch.read_table("cache-1").notes
    with pytest.raises(UserError, match="reads: the value of the argument data"):
        run(100, data="svhn")


def test_a_noisy_task_is_trained_five_times_and_then_once(monkeypatch):
    def fit(params, seed):
        with Path("calls").open("a") as calls:
            calls.write(".")
        noise = 0.01 * math.sin(len(Path("calls").read_text()))
        return {"val_loss": 1 + noise + float(os.environ["SHIFT"])}

    def calls_in_resuming():
        before = len(Path("calls").read_text())
        train(fit)
        return len(Path("calls").read_text()) - before

    monkeypatch.setenv("SHIFT", "0")
    train(fit)
    assert [calls_in_resuming(), calls_in_resuming()] == [5, 1]
    monkeypatch.setenv("SHIFT", "0.14")
    with pytest.raises(UserError, match="other results"):
        train(fit)


def test_a_setting_that_becomes_an_axis_keeps_its_runs(capsys):
    def fit(params, seed):
        return {"val_loss": params["x"] * params["epochs"] + len(Path(params["data"]).read_text())}

    def scores(grid, **settings):
        options = {"out": "cache", "device": "cpu", "settings": settings}
        frame = hpsearch.train(fit, {"x": [1, 2]} | grid, **options).to_frame()
        return frame.sort_values("val_loss")[[*grid, "val_loss"]].values.tolist()

    write(a_txt="", b_txt="." * 100)
    scores({}, epochs=5, data="a.txt")
    assert scores({"epochs": [7, 5]}, data="a.txt") == [[5, 5], [7, 7], [5, 10], [7, 14]]
    assert "2 of 4 runs" in capsys.readouterr().err
    with pytest.raises(UserError, match="epochs was 5 and is now not set"):
        scores({}, data="a.txt")
    assert scores({}, epochs=5, data="a.txt") == [[5], [10]]
    assert "2 of 2 runs" in capsys.readouterr().err
    both = scores({"data": ["a.txt", "b.txt"]}, epochs=5)
    assert both == [["a.txt", 5], ["a.txt", 10], ["b.txt", 105], ["b.txt", 110]]
    assert "2 of 4 runs" in capsys.readouterr().err


@pytest.mark.slow
def test_a_built_in_tasks_default_that_becomes_an_axis_keeps_its_runs(capsys):
    def runs(grid):
        return hpsearch.train("ravine", {"lr": [0.03, 0.1]} | grid, out="cache").to_frame()

    seconds = runs({})["train_seconds"].tolist()
    both = runs({"optimizer": ["adam", "adagrad"]})
    assert "2 of 4 runs" in capsys.readouterr().err
    assert both.query("optimizer == 'adam'")["train_seconds"].tolist() == seconds


def blind(params, seed):
    """Stands for a task whose C library opens the data."""
    return {"val_loss": 1}


@pytest.mark.parametrize("form", [str, Path, lambda p: [f"{p}/a.txt"], lambda p: {"k": [p]}])
@pytest.mark.slow
def test_folders_and_lists_of_files_count_by_content_and_leave_no_path(form):
    def settings(folder):
        return {"data": form(str(Path(folder, "train").absolute()))}

    write(cifar__train__a_txt="1", svhn__train__a_txt="2", moved__train__a_txt="1")
    train(blind, settings=settings("cifar"))
    train(blind, settings=settings("moved"))
    with pytest.raises(UserError, match="setting data names"):
        train(blind, settings=settings("svhn"))
    assert str(Path.cwd()) not in stored()


def test_files_in_the_grid_leave_no_path_and_are_compared():
    def fit(params, seed):
        return {"val_loss": float(Path(params["x"]).read_text())}

    write(a_txt="1", b_txt="2")
    files = [str(Path(name).absolute()) for name in ("a.txt", "b.txt")]
    assert train(fit, files[:1]) + train(fit, files) == [1, 1, 2]
    assert str(Path.cwd()) not in stored()
    write(a_txt="3")
    with pytest.raises(UserError, match=r"a\.txt"):
        train(fit, files)


def test_folders_in_the_grid_that_the_task_makes_leave_no_path():
    def fit(params, seed):
        Path(params["x"]).mkdir()
        return {"val_loss": 1}

    folders = [str(Path(name).absolute()) for name in "ab"]
    assert train(fit, folders[:1]) + train(fit, folders) == [1, 1, 1]
    assert str(Path.cwd()) not in stored()


@pytest.mark.slow
def test_a_restarted_notebook_resumes():
    top = "import functools, hpsearch, numpy as np\nX = np.arange(9.0)\n"
    fit = "class Model:\n    def score(self): return np.mean(X)\n"
    fit += "def fit(params, seed): return {'val_loss': Model().score()}\n"
    call = "hpsearch.train(fit, dict(x={}), device='cpu')"
    run_notebook(top, fit, call.format([1]))
    assert "1 of 2 runs" in run_notebook("1 + 1", top + fit, call.format([1, 2]))


def test_a_file_named_relative_to_the_study_counts_from_any_folder(cli):
    write(
        sub__study_toml='task = "task.py:fit"\n[settings]\ndata = "a.bin"\n[grid]\nx = [1]',
        sub__task_py="def fit(params, seed): return {'val_loss': 1}",
        sub__a_bin="1",
    )
    cli("train", "sub/study.toml", "--out=cache", "--device=cpu")
    os.chdir("sub")
    assert "1 of 1" in cli("train", "study.toml", "--out=../cache", "--device=cpu").err
    os.chdir("..")
    write(sub__a_bin="2")
    ran = cli("train", "sub/study.toml", "--out=cache", "--device=cpu", code=2)
    assert "what the setting data names" in ran.err


LOGGING_TASK = """
import time
from pathlib import Path
STARTED = time.time()

def fit(params, seed):
    Path(params["folder"]).mkdir(exist_ok=True)
    Path(params["folder"], "last.pt").write_text(str(time.time()))
    with open(params["log"], "a") as log:
        print(STARTED, file=log)
    return {"val_loss": params["x"]}
"""


def test_a_task_that_writes_checkpoints_and_logs_resumes():
    write(task_py=LOGGING_TASK)
    Path("out").mkdir()
    settings = {"folder": "out", "log": "log.txt"}
    train("task.py:fit", [1, 2], settings=settings)
    assert train("task.py:fit", [1, 2, 3], settings=settings) == [1, 2, 3]
    shutil.rmtree("out")
    assert train("task.py:fit", [1, 2, 3], settings=settings) == [1, 2, 3]


def test_an_output_that_was_there_at_first_is_mended_as_the_refusal_says():
    write(task_py=LOGGING_TASK, out__old_pt="")
    settings = {"folder": "out", "log": "log.txt"}
    train("task.py:fit", settings=settings)
    with pytest.raises(UserError, match=r"what the setting folder names.*Move away"):
        train("task.py:fit", settings=settings)
    shutil.move("out", "kept")
    train("task.py:fit", [1, 2], settings=settings, allow_changed_code=True)
    assert train("task.py:fit", [1, 2, 3], settings=settings) == [1, 2, 3]


def test_a_cache_of_format_1_is_upgraded_and_keeps_its_meaning(cli):
    shutil.copytree(ROOT / "tests/formats/1", ".", dirs_exist_ok=True)
    command = ["train", "study.toml", "--out=cache", "--device=cpu"]
    runs = Path("cache/runs.jsonl")
    runs.write_text(runs.read_text().replace("AMD EPYC", processor_name()))
    before, task = hpsearch.read_table("cache").to_frame(), Path("task.py").read_text()
    assert "scale was 1 and is now 2" in cli(*command, "--set=scale=2", code=2).err
    write(task_py=task.replace("+ 0.5", "+ 0.7"))
    assert "test_loss was" in cli(*command, code=2).err
    write(task_py=task + "# changed")

    manifest = json.loads(Path("cache/manifest.json").read_text())
    manifest["study"]["grid"][0]["x"][1] = 1.0
    Path("cache/manifest.json").write_text(json.dumps(manifest))
    assert hpsearch.read_table("cache").to_frame().equals(before)
    for _ in range(2):
        assert "24 of 24" in cli(*command).err
    table = hpsearch.read_table("cache")
    assert table.manifest.format_version == 3 and table.to_frame().equals(before)


def test_an_older_cache_whose_run_cannot_be_trained_again_needs_the_flag_once(cli):
    shutil.copytree(ROOT / "tests/formats/2", ".", dirs_exist_ok=True)
    runs = Path("cache/runs.jsonl")
    runs.write_text(runs.read_text().replace("AMD EPYC", "Abacus"))
    command = ["train", "study.toml", "--out=cache", "--device=cpu"]
    assert "too old for its code to be compared" in cli(*command, code=2).err
    cli(*command, "--allow-changed-code")
    assert "not checked" in cli(*command).err


@pytest.mark.parametrize(
    "line, shown",
    [
        ("open('data/train.csv')", "No such file or directory: 'data/train.csv'"),
        ("def fit(:", "SyntaxError"),
        ("import helper", 'helper.py", line 1'),
        ("def fit(params, seed): return params['lr']", "KeyError: 'lr'"),
    ],
)
def test_an_error_in_the_users_file_shows_its_own_message_and_line(cli, line, shown):
    write(task_py=f"import os\n{line}\n", helper_py="1 / 0")
    write(study_toml='task = "task.py:fit"\n[grid]\nx = [1]')
    said = cli("train", "study.toml", "--device=cpu", code=2).err
    assert shown in said and 'task.py", line 2' in said and line in said
    assert str(Path(hpsearch.__file__).parent) not in said
