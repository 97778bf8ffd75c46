"""The field's tabular benchmarks, by name."""

from hpsearch.readers.benchmarks import graph, nmt, simple_hpo, taskset

BENCHMARKS = {
    "fcnet": simple_hpo.FCNET,
    "hpobench-mlp": simple_hpo.HPOBENCH,
    "nasbench201": simple_hpo.NASBENCH201,
    "nasbench-graph": graph.NASBENCH_GRAPH,
    "nmt": nmt.NMT,
    "nmt-lora": nmt.NMT_LORA,
    "taskset-imdb": taskset.TASKSET_IMDB,
}
TABLES = {f"{name}/{table}": suite for name, suite in BENCHMARKS.items() for table in suite.tables}


def citations(name: str) -> list[str]:
    """Return the BibTeX entries for a public table, and none for any other."""
    return list(TABLES[name].bibtex) if name in TABLES else []


def caveats(name: str) -> list[str]:
    """Return the warnings that every report on a public table must give, and none for any other."""
    return list(TABLES[name].caveats) if name in TABLES else []
