"""A cache answers only for its own experiment, and always for that one."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from programs import run_notebook
from samples import ROOT

import hpsearch
from hpsearch import UserError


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
    "data": """
def general(params, seed, data): return {"val_loss": data[0]}
fit = functools.partial(general, data=[VALUE])""",
    "self.y": """
class Fit:
    def __init__(self, y): self.y = y
    def __call__(self, params, seed): return {"val_loss": self.y["a"]}
fit = Fit({"a": VALUE})""",
    "self.z": """
@dataclasses.dataclass
class Trainer:
    z: list
    def fit(self, params, seed): return {"val_loss": self.z[0]}
fit = Trainer([VALUE]).fit""",
    "inner": """
def times(a, b): return a * b
inner = functools.update_wrapper(functools.partial(times, VALUE), times)
def fit(params, seed): return {"val_loss": inner(1)}""",
    "scale": 'def fit(params, seed, *, scale=VALUE): return {"val_loss": scale}',
    "CONFIG": """
CONFIG = {"a": {"b": VALUE}}
def fit(params, seed): return {"val_loss": CONFIG["a"]["b"]}""",
    "the code of score": """
class Base:
    @staticmethod
    def score(): return VALUE
class Model(Base): pass
def fit(params, seed): return {"val_loss": Model().score()}""",
}


@pytest.mark.parametrize("name", CALLABLES)
@pytest.mark.slow
def test_what_a_callable_holds_or_reads_is_compared_and_named(name):
    def version(value, before=""):
        source = "import dataclasses, functools, numpy as np\n" + CALLABLES[name]
        return notebook(before + source.replace("VALUE", value))

    assert train(version("3")) == train(version("3", "\n\n")) == [3]
    with pytest.raises(UserError, match=f"reads: {name}. Use another --out"):
        train(version("4"), [1, 2])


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


@pytest.mark.parametrize("use", ["import helper\n{}", "{}\n    import helper"])
def test_a_helper_edited_in_a_live_interpreter_is_named_and_then_used(use):
    fit = use.format("def fit(params, seed):") + "\n    return {'val_loss': helper.score()}"
    write(helper_py="from package.inner import score", package__inner_py="def score(): return 1")
    assert train(notebook(fit)) == train(notebook(fit)) == [1]
    write(package__inner_py="def score(): return 2")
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


@pytest.mark.parametrize(
    "source",
    [
        "K = float(os.environ['SPLIT'])\ndef fit(params, seed): return {'val_loss': K}",
        "def fit(params, seed): return {'val_loss': float(os.getenv('SPLIT'))}",
    ],
)
def test_an_experiment_chosen_by_a_variable_is_told_apart(monkeypatch, source):
    write(task_py=f"import os\n{source}")
    monkeypatch.setenv("SPLIT", "1")
    assert train("task.py:fit") == [1]
    monkeypatch.setenv("SPLIT", "2")
    with pytest.raises(UserError, match=r"reads: (task\.K|\$SPLIT)"):
        train("task.py:fit")


@pytest.mark.parametrize(
    "top, score",
    [
        ("", "float(Path('data/a.txt').read_text())"),
        ("K = float(Path('data/a.txt').read_text())", "K"),
        ("", "float(np.loadtxt(Path(__file__).parent.parent / 'data/a.txt'))"),
    ],
)
def test_a_file_that_the_task_opens_is_compared(top, score):
    source = f"import numpy as np\nfrom pathlib import Path\n{top}\n"
    write(src__task_py=f"{source}def fit(params, seed): return {{'val_loss': {score}}}")
    write(data__a_txt="1")
    assert train("src/task.py:fit") == [1]
    write(data__a_txt="1", data__other_txt="5")
    assert train("src/task.py:fit") == [1]
    write(data__a_txt="2")
    with pytest.raises(UserError, match=r"reads: data/a\.txt\. Use another --out"):
        train("src/task.py:fit", [1, 2])
    assert train("src/task.py:fit", allow_changed_code=True) == [1]
    assert train("src/task.py:fit", [1, 2]) == [1, 2]


def test_a_file_added_to_those_that_the_task_lists_is_noticed():
    def fit(params, seed):
        return {"val_loss": sum(int(path.read_text()) for path in Path("data").glob("*.txt"))}

    write(data__a_txt="1", data__b_txt="2")
    assert train(fit) == train(fit) == [3]
    write(data__c_txt="4")
    with pytest.raises(UserError, match=r"data/\*\.txt"):
        train(fit)


def test_data_that_changes_during_the_training_stops_it():
    write(data_txt="1")

    def fit(params, seed):
        if Path("ran").exists():
            subprocess.run("echo 22 > data.txt", shell=True, check=True)
        Path("ran").touch()
        return {"val_loss": float(Path("data.txt").read_text())}

    with pytest.raises(UserError, match=r"data\.txt changed during the training"):
        train(fit, [1, 2, 3])
    assert hpsearch.read_table("cache").runs()["score"].tolist() == [1]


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
    with pytest.raises(UserError, match=r"setting data names|data was .*content"):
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
    assert "data was content" in ran.err


LOGGING_TASK = """
import subprocess, time
from pathlib import Path
STARTED = time.time()
LOG = open("import.log", "a")

def fit(params, seed):
    Path(params["folder"]).mkdir(exist_ok=True)
    # As a C library would, unseen by the audit hook.
    subprocess.run(f"echo {time.time()} > {params['folder']}/last.pt", shell=True)
    print(STARTED, Path(params["folder"], "last.pt").read_text(), file=LOG, flush=True)
    with open(params["log"], "a") as log:
        print(params["x"], file=log)
    return {"val_loss": len(Path(params["log"]).read_text().split())}
"""


@pytest.mark.parametrize("there_already", [False, True])
def test_a_task_that_writes_checkpoints_and_logs_resumes(there_already):
    write(task_py=LOGGING_TASK, **{"out__old_pt": "", "log_txt": ""} if there_already else {})
    settings = {"folder": "out", "log": "log.txt"}
    train("task.py:fit", [1, 2], settings=settings)
    assert sorted(train("task.py:fit", [1, 2, 3], settings=settings)) == [1, 2, 3]
    shutil.rmtree("out")
    assert len(train("task.py:fit", [1, 2, 3], settings=settings)) == 3


def test_data_beside_a_tasks_outputs_is_still_compared():
    def fit(params, seed):
        Path(params["data"], "features.txt").write_text("derived")
        return {"val_loss": float(Path(params["data"], "a.txt").read_text())}

    write(data__a_txt="1")
    settings = {"data": str(Path("data").absolute())}
    assert train(fit, settings=settings) == train(fit, settings=settings) == [1]
    write(data__a_txt="2")
    with pytest.raises(UserError, match=r"a\.txt"):
        train(fit, settings=settings)


def test_a_cache_of_format_1_is_upgraded_and_keeps_its_meaning(cli):
    shutil.copytree(ROOT / "tests/formats/1", ".", dirs_exist_ok=True)
    command = ["train", "study.toml", "--out=cache", "--device=cpu", "--allow-other-device"]
    before, task = hpsearch.read_table("cache").to_frame(), Path("task.py").read_text()
    assert "scale was 1 and is now 2" in cli(*command, "--set=scale=2", code=2).err
    write(task_py=task + "# changed")
    assert "task.py or a file" in cli(*command, code=2).err
    write(task_py=task)

    manifest = json.loads(Path("cache/manifest.json").read_text())
    manifest["study"]["grid"][0]["x"][1] = 1.0
    Path("cache/manifest.json").write_text(json.dumps(manifest))
    assert hpsearch.read_table("cache").to_frame().equals(before)
    for _ in range(2):
        assert "24 of 24" in cli(*command).err
    table = hpsearch.read_table("cache")
    assert table.manifest.format_version == 2 and table.to_frame().equals(before)


def test_a_functions_cache_of_format_1_needs_the_flag_once():
    train(blind)
    manifest = hpsearch.read_table("cache").manifest.model_copy(update={"format_version": 1})
    Path("cache/manifest.json").write_text(manifest.model_dump_json())
    with pytest.raises(UserError, match="--allow-changed-code"):
        train(blind)
    assert train(blind, allow_changed_code=True) + train(blind, [1, 2]) == [1, 1, 1]
