"""The suites that are downloaded, against a local server; and each suite's known best score."""

import functools
import hashlib
import http.server
import json
import os
import pickle
import tarfile
import threading
from pathlib import Path

import numpy as np
import pytest
from samples import outside_table, words

import hpsearch
from hpsearch.readers import public
from hpsearch.readers.benchmarks import nmt, repositories, taskset
from hpsearch.readers.benchmarks.pickles import read_pickle

TASK = "imdb_patch32_LSTM128_bs128"


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Stands in for GitHub. `serve` adds a made-up file, and makes its checksum the right one."""
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    def serve(repository, path, content):
        file = tmp_path / "served" / repository.name / repository.commit / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        monkeypatch.setitem(repository.checksums, path, hashlib.sha256(content).hexdigest())
        return file

    serve.requests = requests
    handler = functools.partial(Handler, directory=tmp_path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(repositories, "GITHUB", f"http://127.0.0.1:{running.server_port}")
        yield serve
        running.shutdown()


def serve_grid(server):
    values = "".join(f"1000.0\t{n}.0\t256.0\t1024.0\t8.0\t0.0003\n" for n in (1, 2, 4))
    outcomes = "".join(f"1{n}.5\t200\t3{n}\t38000\t{n * 900}\t5{n}000\n" for n in range(3))
    server(nmt.GRIDS, "datasets/zh-en.hyps", values.encode())
    return server(nmt.GRIDS, "datasets/zh-en.evals", outcomes.encode())


def test_a_grid_is_downloaded_once_and_its_authors_are_cited(server):
    serve_grid(server)
    table = hpsearch.read_table("nmt/zh-en")
    assert table.values(table.best()[0])["num_layers"] == 4 and not table.has_times
    assert table.to_frame()["gpu_memory"].fillna(-1).tolist() == [-1, 900, 1800]
    result = hpsearch.compare("nmt/zh-en", "random", seeds=2, budget=2)
    assert "zhang2020nmt" in words(result) and "Duh, Kevin" in result.document.bibliography
    assert len(server.requests) == 2


@pytest.mark.parametrize("fault", ["absent", "changed"])
def test_where_a_download_fails_the_error_says_where_to_put_the_file(server, cli, fault):
    served = serve_grid(server)
    content = served.read_bytes()
    served.unlink() if fault == "absent" else served.write_bytes(content + b"9")
    message = cli("check", "nmt/zh-en", code=2).err
    folder = Path(os.environ["HPSEARCH_DATA"], "hpo_nmt")
    assert f"put them into {folder}" in message
    assert f"{nmt.GRIDS.commit}/datasets/zh-en.evals" in message and "zh-en.hyps" not in message
    assert not (folder / "zh-en.evals").exists()
    (folder / "zh-en.evals").write_bytes(content)
    assert "3 configurations" in cli("check", "nmt/zh-en").out


def test_tasksets_first_loss_is_no_epoch_and_its_rows_count_as_draws(server):
    rng = np.random.default_rng(0)
    runs = [
        {"hp": {"learning_rate": rng.random(), "beta1": rng.random()}}
        | {
            split: {"loss": [0.0, n + 3 + add, n + 2 + add, n + 1 + add]}
            for split, add in (("train", 0.1), ("valid", 0), ("test", 0.2))
        }
        for n in range(30)
    ]
    runs[0]["valid"]["loss"][-1] = np.nan
    (path,) = (path for path in taskset.REPOSITORY.checksums if f"{TASK}.json" in path)
    server(taskset.REPOSITORY, path, json.dumps(runs).encode())
    result = hpsearch.compare(f"taskset-imdb/{TASK}", "asha", seeds=5)
    facts = result.metadata.table
    assert (facts.epochs, facts.failed, facts.best_score, facts.best_test_score) == (3, 1, 2, 2.2)
    assert result.summary["speedup"].notna().all()


def test_only_the_fine_tuned_models_of_a_pair_make_a_table(server):
    runs = [
        {
            "task": task,
            "dataset_name": pair,
            "basemodel": family,
            "hyperparams": {
                "model_size": width,
                "num_layers": 24,
                "r": 2,
                "batch_size": 16,
                "initial_lr": 1e-4,
            },
            "bleu_curve": [1.0, 5.0, 4.0][: 1 + size],
            "perplexity_curve": [9.0, 8.0, 7.0][: 1 + size],
        }
        for task, pair in (("finetune", "fr-en"), ("finetune", "zh-en"), ("scratch", "fr-en"))
        for family, widths in (("bloomz", (1024, 2560)), ("xglm", (512, 1024)))
        for size, width in enumerate(widths, 1)
    ]
    server(nmt.CURVES, "lc_datasets/nmtlc.pkl", pickle.dumps(runs))
    rows = hpsearch.read_table("nmt-lora/fr-en").to_frame()[["family", "size", "dev_bleu"]]
    assert rows.values.tolist() == [
        [f, *run] for f in ("bloomz", "xglm") for run in ([1, 5], [2, 4])
    ]


class Touching:
    def __reduce__(self):
        return open, ("touched", "w")


@pytest.mark.parametrize("held", [Touching(), Path(), np.dtype(object), np.arange(3)], ids=type)
def test_a_pickle_can_run_nothing(held):
    Path("file.pkl").write_bytes(pickle.dumps({"0": held}))
    with pytest.raises(hpsearch.UserError, match="Cannot read"):
        read_pickle(Path("file.pkl"))
    assert not Path("touched").exists()


@pytest.mark.slow
@pytest.mark.parametrize("name, size", [("cora", 59_040), ("proteins", 5_616)])
def test_a_graph_table_equals_its_packages(name, size):
    import nas_bench_graph

    table, theirs = hpsearch.read_table(f"nasbench-graph/{name}"), nas_bench_graph.light_read(name)
    rows = table.to_frame()
    assert len(rows) == size
    assert rows["val_accuracy"].max() == max(entry["valid_perf"] for entry in theirs.values())
    assert name != "cora" or rows["val_accuracy"].max() == pytest.approx(0.819333, abs=1e-6)
    for row in rows.sample(200, random_state=0).itertuples():
        links, operations = (
            list(map(int, row.links.split("-"))),
            [row.op1, row.op2, row.op3, row.op4],
        )
        entry = theirs[nas_bench_graph.Arch(links, operations).valid_hash()]
        ours = row.val_accuracy, row.test_accuracy, row.latency, row.n_params / 1e6
        assert ours == pytest.approx(list(entry.values()))


@pytest.mark.slow
@pytest.mark.parametrize(
    "archive, name, best",
    [
        ("DyHPO-cfba15ae.tar.xz", f"taskset-imdb/{TASK}", 0.530098),
        ("hpo_nmt-7bd0a402.tar.xz", "nmt/zh-en", 14.66),
        ("hpo_nmt-7bd0a402.tar.xz", "nmt-lora/zh-en", 10.15),
    ],
)
def test_the_real_files_pass_their_checksums_and_have_the_known_best(server, archive, name, best):
    folder = Path(os.environ["HPSEARCH_DATA"], archive.partition("-")[0])
    folder.mkdir(parents=True)
    with tarfile.open(outside_table(archive, "benchmarks")) as files:
        for file in filter(tarfile.TarInfo.isfile, files):
            (folder / Path(file.name).name).write_bytes(files.extractfile(file).read())
    suite = name.partition("/")[0]
    tables = {t: hpsearch.read_table(t) for t in public.TABLES if t.startswith(f"{suite}/")}
    assert tables[name].mean_scores()[tables[name].best()[0]] == pytest.approx(best, abs=1e-6)
    assert not server.requests
