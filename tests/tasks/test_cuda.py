"""Training on a real CUDA device."""

import gc
import json
from pathlib import Path

import pytest
import torch
from made_up_reviews import prepared_task, write_reviews

import hpsearch
from hpsearch.tasks.sentiment import graphs, passes

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")

BOTH_WAYS = {"bidirectional": True, "dropout": 0.5}


@pytest.fixture(autouse=True)
def data(in_empty_folder):
    write_reviews(longest=200)


def run(precision="fp32", device="cuda", seed=0, **changes):
    task = prepared_task(precision, device, **changes)
    task.warm_up(task.settings, seed)
    return list(task.fit(task.settings, seed))


def close_to(metrics):
    return [pytest.approx(step, abs=1e-4) for step in metrics]


@pytest.mark.parametrize("precision", ["bf16", "fp32"])
@pytest.mark.parametrize("hidden_size", [64, 512])
def test_graphs_change_no_number(monkeypatch, precision, hidden_size):
    settings = BOTH_WAYS | {"hidden_size": hidden_size, "lr": 0.003, "batch_size": 50}
    recorded = run(precision, **settings)
    assert recorded == run(precision, **settings) != run(precision, seed=1, **settings)
    monkeypatch.setattr(passes, "Graphs", lambda: None)
    assert recorded == run(precision, **settings)


@pytest.mark.parametrize(
    "descent",
    [
        {"optimizer": "adamw", "schedule": "warmup-cosine"},
        {"optimizer": "nesterov", "schedule": "step", "clip": 0.1, "lr": 0.5},
    ],
)
def test_fp32_takes_the_steps_that_a_cpu_takes(descent):
    settings = {"bidirectional": True, "dropout": 0} | descent
    assert run(**settings) == close_to(run(device="cpu", **settings))


def test_no_graph_is_recorded_on_the_clock(monkeypatch):
    task = prepared_task("bf16", "cuda", **BOTH_WAYS)
    task.warm_up(task.settings, 5)
    monkeypatch.delattr(graphs.Graphs, "_record")
    assert "test_accuracy" in list(task.fit(task.settings, 5))[-1]


@pytest.mark.parametrize("share", [0.3, 0.6])
def test_short_of_memory_a_run_takes_the_same_steps(capsys, share):
    def release():
        gc.collect()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        return torch.cuda.memory_reserved()

    settings = BOTH_WAYS | {"hidden_size": 512, "batch_size": 120, "optimizer": "sgd", "lr": 0.1}
    before = release()
    expected = run(**settings)
    needed = torch.cuda.max_memory_reserved() - before
    allowed = release() + share * needed
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        assert run(**settings) == close_to(expected)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "Out of memory" in capsys.readouterr().err


def test_a_study_is_trained_on_the_gpu_by_default(cli):
    cli("train", "data/study.toml", "--out=cache")
    runs = map(json.loads, Path("cache/runs.jsonl").read_text().splitlines())
    assert [run["device"] for run in runs] == [torch.cuda.get_device_name()] * 2


@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_a_users_run_is_recorded_on_the_device_that_it_used(device):
    def fit(params, seed):
        return {"val_loss": torch.ones(2, device=params["device"]).sum() * params["x"]}

    table = hpsearch.train(fit, {"x": [1, 2]}, settings={"device": device}, out="cache")
    (environment,) = table.manifest.environments
    assert (environment.device == torch.cuda.get_device_name()) == (device == "cuda")
    assert sorted(table.to_frame()["val_loss"]) == [2, 4]
