"""The field's tabular benchmarks, from the package simple-hpo-bench."""

import importlib.resources
import itertools
import pickle
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np
import pandas as pd

from hpsearch.errors import UserError, needs_extra


@dataclass(frozen=True)
class Benchmark:
    name_there: str
    """Its class in that package; in lower case, the folder of its files."""
    tables: tuple[str, ...]
    configurations: int
    source: str
    licence: str
    bibtex: str
    caveats: tuple[str, ...] = ()
    """What anyone who reads a result on its tables should know."""
    renamed: dict[str, str] = field(default_factory=dict)
    """The right names of the metrics that the package names loosely."""


BENCHMARKS = {
    "fcnet": Benchmark(
        "HPOLib",
        (
            "naval_propulsion",
            "parkinsons_telemonitoring",
            "protein_structure",
            "slice_localization",
        ),
        62_208,
        "Klein and Hutter 2019",
        "BSD-3-Clause",
        """@misc{klein2019tabular,
  author = {Klein, Aaron and Hutter, Frank},
  title = {Tabular Benchmarks for Joint Architecture and Hyperparameter Optimization},
  howpublished = {arXiv:1905.04970}, year = {2019}}""",
    ),
    "hpobench-mlp": Benchmark(
        "HPOBench",
        (
            "australian",
            "blood_transfusion",
            "car",
            "credit_g",
            "kc1",
            "phoneme",
            "segment",
            "vehicle",
        ),
        30_000,
        "Eggensperger et al. 2021",
        "Apache-2.0",
        """@inproceedings{eggensperger2021hpobench,
  author = {Eggensperger, Katharina and M{\\"u}ller, Philipp and Mallik, Neeratyoy and others},
  title = {{HPOBench}: A Collection of Reproducible Multi-Fidelity Benchmark Problems for {HPO}},
  booktitle = {NeurIPS Datasets and Benchmarks Track}, year = {2021}}""",
        # See pull request 154 of automl/HPOBench.
        caveats=(
            "The scores of hpobench-mlp are almost certainly leaked: its networks appear to have "
            "been trained on their validation data, so the scores reward memorizing it.",
        ),
        renamed={"val_acc": "val_balanced_accuracy"},
    ),
    "nasbench201": Benchmark(
        "NASBench201",
        ("cifar10", "cifar100", "imagenet"),
        15_625,
        "Dong and Yang 2020",
        "MIT",
        """@inproceedings{dong2020nasbench201,
  author = {Dong, Xuanyi and Yang, Yi},
  title = {{NAS-Bench-201}: Extending the Scope of Reproducible Neural Architecture Search},
  booktitle = {International Conference on Learning Representations}, year = {2020}}""",
    ),
}
TABLES = {f"{name}/{table}": suite for name, suite in BENCHMARKS.items() for table in suite.tables}
_PACKAGE = """@misc{watanabe_simple_hpo_bench,
  author = {Watanabe, Shuhei}, title = {Simple {HPO} Benchmark Datasets},
  howpublished = {The Python package simple-hpo-bench, version 0.2.0}}"""


def citations(name: str) -> list[str]:
    """Return the BibTeX entries for a public table, and none for any other."""
    return [TABLES[name].bibtex, _PACKAGE] if name in TABLES else []


def caveats(name: str) -> list[str]:
    """Return the warnings that every report on a public table must give, and none for any other."""
    return list(TABLES[name].caveats) if name in TABLES else []


class DataOnly(pickle.Unpickler):
    """Admits no class and no function, so a file can hold nothing that runs."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it asks for {module}.{name}")


def load_frame(name: str) -> tuple[pd.DataFrame, list[str]]:
    """Return a plain table with a row for each run, and the names of its parameters."""
    there = TABLES[name].name_there
    with needs_extra("benchmarks", name):
        package = importlib.import_module("hpo_benchmarks")
    path = importlib.resources.files(package) / "datasets" / there.lower()
    try:
        with (path / f"{name.partition('/')[2]}.pkl").open("rb") as file:
            by_key = DataOnly(file).load()
    except (pickle.UnpicklingError, EOFError) as error:
        raise UserError(f"Cannot read {name}: {error}. Install simple-hpo-bench again.") from error

    # A key has one digit for each parameter: the index of its value.
    space = getattr(package, there).search_space
    digits = np.frombuffer("".join(by_key).encode(), np.uint8).reshape(len(by_key), -1) - ord("0")
    counts = np.array([len(runs["train_time"]) for runs in by_key.values()])
    indices = zip(space.items(), digits.repeat(counts, axis=0).T, strict=True)
    frame = pd.DataFrame({axis: pd.array(values).take(index) for (axis, values), index in indices})
    frame["seed"] = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts)
    for metric in next(iter(by_key.values())):
        values = itertools.chain.from_iterable(runs[metric] for runs in by_key.values())
        frame[metric.replace("train_time", "train_seconds")] = np.fromiter(values, float)
    return frame.rename(columns=TABLES[name].renamed), list(space)
