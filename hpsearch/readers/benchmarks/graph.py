"""NAS-Bench-Graph's graph neural networks, from the package nas-bench-graph."""

import importlib
import itertools
from functools import cache
from pathlib import Path
from types import ModuleType

import pandas as pd

from hpsearch.errors import needs_extra
from hpsearch.readers.benchmarks.benchmark import Benchmark
from hpsearch.readers.benchmarks.pickles import read_pickle

_PARAMETERS = ["links", "op1", "op2", "op3", "op4"]
_OUTCOMES = {"valid_perf": "val_accuracy", "perf": "test_accuracy", "para": "n_params"}


def _load(table: str) -> tuple[pd.DataFrame, list[str]]:
    with needs_extra("benchmarks", "This table"):
        package = importlib.import_module("nas_bench_graph")
    by_key = read_pickle(Path(package.__path__[0], "light", f"{table}.bench"))
    outcomes = pd.DataFrame(by_key.values(), list(by_key)).rename(columns=_OUTCOMES)
    outcomes["n_params"] = (outcomes["n_params"] * 1e6).round()
    operations = package.gnn_list_proteins if table == "proteins" else package.gnn_list
    frame = _architectures(package, tuple(operations)).join(outcomes, on="key", how="inner")
    return frame.drop(columns="key").reset_index(drop=True), _PARAMETERS


@cache
def _architectures(package: ModuleType, operations: tuple[str, ...]) -> pd.DataFrame:
    """Return every choice, with its key. Choices that make the same network share one."""
    rows = [
        ("-".join(map(str, links)), *chosen, package.Arch(links, list(chosen)).valid_hash())
        for links in package.link_list
        for chosen in itertools.product(operations, repeat=4)
    ]
    return pd.DataFrame(rows, columns=[*_PARAMETERS, "key"])


NASBENCH_GRAPH = Benchmark(
    ("arxiv", "citeseer", "computers", "cora", "cs", "photo", "physics", "proteins", "pubmed"),
    _load,
    score="val_accuracy",
    configurations="5,616 to 59,040",
    holds="test scores, latencies, sizes",
    source="Qin et al. 2022",
    licence="Apache-2.0",
    bibtex=(
        """@inproceedings{qin2022nasbenchgraph,
  author = {Qin, Yijian and Zhang, Ziwei and Wang, Xin and Zhang, Zeyang and Zhu, Wenwu},
  title = {{NAS-Bench-Graph}: Benchmarking Graph Neural Architecture Search},
  booktitle = {NeurIPS Datasets and Benchmarks Track}, year = {2022}}""",
    ),
    notes=("Configurations that make the same network share one record, and so tie.",),
)
