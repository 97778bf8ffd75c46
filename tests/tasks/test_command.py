"""An existing training script as the task."""

import json
import os
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from samples import HPSEARCH, ROOT, is_running, wait_until

import hpsearch
from hpsearch.table import cache

SCRIPT = """
import argparse, json, os, subprocess, sys, time
from pathlib import Path
import xxhash
from parts.model import loss

parser = argparse.ArgumentParser()
for name in ("lr", "seed", "momentum", "pause"):
    parser.add_argument(f"--{name}", type=float, default=0)
for name in ("data", "out", "note", "api-key"):
    parser.add_argument(f"--{name}")
args = parser.parse_args()
print("Loading", args.note, repr(os.environ["CUDA_VISIBLE_DEVICES"]))
print("{not: json}")
time.sleep(args.pause)
if Path(f"hang-{args.lr:g}").exists():
    child = subprocess.Popen(["sleep", "600"])
    Path("pids").write_text(f"{os.getpid()} {child.pid}\\n")
    child.wait()
if Path(f"fail-{args.lr:g}").exists():
    print(*range(100), sep="\\n", file=sys.stderr)
    raise RuntimeError("out of luck")
if args.out:
    assert not os.listdir(args.out)
    Path(args.out, "weights").write_text(str(time.time()))
for epoch in (1, 2):
    print("50%", end="\\r")
    print(json.dumps({"epoch": epoch, "val_loss": loss(args) / epoch}))
    time.sleep(args.pause / 3)
print(json.dumps({"test_loss": loss(args)}))
"""
MODEL = """
import os
def loss(args):
    return args.lr + args.seed + args.momentum + float(os.environ.get("SHIFT", 0))
"""
TRAIN = ["train", "project/study.toml", "--out=cache", "--device=cpu"]


def write_study(arguments="--lr {lr}", rest="[grid]\nlr = [2, 4]", program="python train.py"):
    Path("project/study.toml").write_text(f"command = '''{program} {arguments}'''\n{rest}")


@pytest.fixture(autouse=True)
def project(in_empty_folder, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    Path("project/parts").mkdir(parents=True)
    Path("project/train.py").write_text(SCRIPT)
    Path("project/parts/model.py").write_text(MODEL)
    write_study()


def frame(**options):
    return hpsearch.read_table("cache").to_frame(**options)


def test_json_lines_are_epochs_and_each_run_pays_its_own_start(cli):
    write_study("--lr={lr} --seed {seed} --pause 0.6", "seeds = 2\n[grid]\nlr = [2, 4]")
    cli(*TRAIN, "--jobs=2")
    epochs = frame(epochs=True)
    assert epochs["val_loss"].tolist() == [2, 1, 3, 1.5, 4, 2, 5, 2.5]
    assert epochs["test_loss"].dropna().tolist() == [2, 3, 4, 5]
    assert (epochs["train_seconds"][::2] >= 0.6).all() and (epochs["train_seconds"] > 0.1).all()
    runs = cache.read_runs(Path("cache"))[0]
    logs = {Path("cache", run["folder"] + ".log").read_text().strip() for run in runs}
    assert logs == {"Loading None ''\n{not: json}"}
    (environment,) = hpsearch.read_table("cache").manifest.environments
    assert environment.versions["xxhash"] == version("xxhash")


def test_a_value_stays_one_word_of_text(cli):
    note = "a b; touch made $(touch made) '{lr}'"
    write_study("--lr {lr} --note {note}", f'[settings]\nnote = "{note}"\n[grid]\nlr = [2]')
    cli(*TRAIN)
    (log,) = Path("cache/runs").glob("*.log")
    assert note in log.read_text() and not Path("project/made").exists()


def test_a_parameter_that_a_block_lacks_is_left_out_with_its_flag(cli):
    write_study(
        "--momentum {momentum} --lr {lr}", "[[grid]]\nlr = [2]\n[[grid]]\nlr = [4]\nmomentum = [1]"
    )
    cli(*TRAIN)
    assert frame()["test_loss"].tolist() == [2, 5]


def test_a_run_has_its_own_folder_and_a_scratch_one_when_it_is_trained_again(cli):
    write_study("--lr {lr} --out {run_dir}")
    cli(*TRAIN)
    weights = {path: path.read_text() for path in Path("cache/runs").glob("*/weights")}
    assert "It agrees" in cli(*TRAIN).err
    assert len(weights) == 2 and all(path.read_text() == weights[path] for path in weights)


def test_changes_are_refused_and_comments_and_keys_are_not(cli, monkeypatch):
    def study(key, more=""):
        write_study(f"--lr {{lr}} --data=data.csv --note log.txt --api-key {key} {more}")

    data, model = Path("project/data.csv"), Path("project/parts/model.py")
    data.write_text("1")
    study("first-key")
    cli(*TRAIN)
    assert "first-key" not in Path("cache/manifest.json").read_text()
    study("second-key")
    Path("project/train.py").write_text(f"# A comment.\n{SCRIPT}")
    Path("project/log.txt").write_text("an output")
    assert "2 of 3 runs" in cli(*TRAIN, "--set=lr=[2,4,6]").err

    for path, named in ((data, "data.csv"), (model, "parts/model.py")):
        before = path.read_text()
        path.write_text(before + "\nother = 2")
        assert named in cli(*TRAIN, code=2).err
        path.write_text(before)
    monkeypatch.setenv("SHIFT", "1")
    assert "val_loss was 1, and is now 1.5" in cli(*TRAIN, code=2).err
    study("second-key", "--pause 0")
    assert "reads: the command" in cli(*TRAIN, code=2).err


def test_a_module_can_be_the_script(cli):
    write_study(program="python -m train")
    cli(*TRAIN)
    Path("project/train.py").write_text(SCRIPT + "other = 2")
    assert "reads: train.py" in cli(*TRAIN, code=2).err


def test_a_script_that_is_edited_during_the_training_stops_it(cli):
    edit = "\nif Path('ran').exists(): open(__file__, 'a').write('\\nx = 1')\nPath('ran').touch()"
    Path("project/train.py").write_text(SCRIPT + edit)
    write_study(rest="[grid]\nlr = [2, 4, 6]")
    assert "train.py was changed during the training" in cli(*TRAIN, code=2).err
    assert len(cache.read_runs(Path("cache"))[0]) <= 1


def test_a_command_that_fails_shows_the_end_of_its_log_and_the_others_go_on(cli):
    Path("project/fail-2").touch()
    said = cli(*TRAIN, code=2).err
    assert "the code 1" in said and "RuntimeError: out of luck" in said and "1 of 2 runs" in said
    assert "\n99\n" in said and "\n50\n" not in said and "hpsearch/" not in said
    Path("project/fail-2").unlink()
    assert "1 of 2 runs are in" in cli(*TRAIN).err


def test_a_process_that_the_command_leaves_behind_does_not_hold_up_the_run(cli):
    Path("project/train.py").write_text(SCRIPT + "subprocess.Popen(['sleep', '600'])")
    cli(*TRAIN)
    assert len(frame()) == 2


def stop_in_mid_run(ending, *flags):
    Path("project/hang-4").touch()
    pids = Path("project/pids")
    with subprocess.Popen(
        [*HPSEARCH, *TRAIN, *flags],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            wait_until(lambda: pids.exists() and pids.read_text().endswith("\n"))
            process.send_signal(ending)
            process.wait(60)
        finally:
            process.kill()
    wait_until(lambda: not any(map(is_running, pids.read_text().split())))
    Path("project/hang-4").unlink()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
@pytest.mark.slow
def test_no_command_outlives_a_stopped_train(cli, ending):
    stop_in_mid_run(ending)
    cli(*TRAIN)
    assert frame()["test_loss"].tolist() == [2, 4]


@pytest.mark.slow
def test_on_a_cluster_too(cli):
    from distributed import LocalCluster

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=1, **options) as cluster:
        scheduler = f"--scheduler={cluster.scheduler_address}"
        stop_in_mid_run(signal.SIGKILL, scheduler)
        cli(*TRAIN, scheduler)
    assert frame()["test_loss"].tolist() == [2, 4]


@pytest.mark.parametrize(
    "program, arguments, message",
    [
        ("python train.py", "--lr {rl} {lr}", "There is no setting or parameter 'rl'"),
        ("python train.py", "--lr 0.1", "lacks {lr}"),
        ("python train.py", "--lr {lr} > log", "No shell runs the command, so >"),
        ("A=1 python train.py", "--lr {lr}", "begin it with `env`"),
        ("python train.py", '--lr "{lr}', "No closing quotation"),
        ("pyton train.py", "--lr {lr}", "cannot be started"),
        ("python trian.py", "--lr {lr}", "can't open file"),
        ("echo", "val_loss: {lr}", "printed no line of JSON"),
    ],
)
def test_a_mistake_in_a_command_is_named(cli, program, arguments, message):
    write_study(arguments, program=program)
    assert message in cli(*TRAIN, code=2).err


def test_any_program_will_do_and_double_braces_stand_for_one(cli):
    write_study("""'{"val_loss": {lr}, "note": "{{lr}}"}'""" + " ", program="echo")
    assert "left out: note" in cli(*TRAIN).err
    assert frame()["val_loss"].tolist() == [2, 4]


@pytest.mark.slow
def test_the_example_fine_tunes_a_pretrained_model(cli):
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download("distilbert/distilgpt2", "config.json")
    except OSError:
        pytest.skip("the Hugging Face hub is out of reach")
    small = "--set=passages=8", "--set=lr=0.0001", "--set=batch_size=4"
    cli("train", ROOT / "examples/finetune.toml", "--out=cache", "--device=cpu", *small)
    first, second = frame(epochs=True)["val_loss"]
    # An untrained model's loss is that of its 50,257 tokens: 10.8.
    assert second < first < 7
    versions = json.loads(Path("cache/manifest.json").read_text())["environments"][0]["versions"]
    assert {"torch", "transformers"} <= versions.keys()
