"""TaskSet's recurrent networks on IMDB, as DyHPO's repository holds them."""

import json

import numpy as np
import pandas as pd

from hpsearch.readers.benchmarks.benchmark import Benchmark
from hpsearch.readers.benchmarks.repositories import Repository

_CHECKSUMS = {
    "imdb_patch128_LSTM128_avg_bs64": (
        "5f5a332e45231a5639d43ff35ffac6bba28836593953a428dc0b508f8d4ea264"
    ),
    "imdb_patch128_LSTM128_bs64": (
        "c52d49dfb308cfca66c02f67f89aa880ccb9f04c38ace31e18db1e58898e8c03"
    ),
    "imdb_patch128_LSTM128_embed128_bs64": (
        "cf04eeed0cf4f4950666841756d9988d4d529c8aebd433c0303464cfec5a4e2d"
    ),
    "imdb_patch32_GRU128_bs128": (
        "3f72bcc5688c429e8b204029afa8a115a1233d304808efbc6290fcc6d530551c"
    ),
    "imdb_patch32_GRU64_avg_bs128": (
        "d3650db950bf292d52972db69fe3bfd7d2588d68b7b40f5c496977e8ebab11bc"
    ),
    "imdb_patch32_IRNN64_relu_avg_bs128": (
        "5ae8c7fbea5f4fa5a63920767be50467bcf1647421d8b64595a5420fc1c4b7b2"
    ),
    "imdb_patch32_IRNN64_relu_last_bs128": (
        "2e82adc0fed36722e6ef38e4a3ab54d77e8495ce7482f35389000e29da5ac010"
    ),
    "imdb_patch32_LSTM128_E128_bs128": (
        "11891b4d02be630145f4ff6537bc77c2d83f517a448f1bd3c181fa67ebc59c07"
    ),
    "imdb_patch32_LSTM128_bs128": (
        "08a52b1102b6b010ece9fa5549b2b16b0e782aca3fbd8119b4c0447fa9d72558"
    ),
    "imdb_patch32_VRNN128_tanh_bs128": (
        "838d8716451d0ce1626450739d68d3e26561f0b5891bd939e07a7bf2e438eb2b"
    ),
    "imdb_patch32_VRNN64_relu_avg_bs128": (
        "e48a689597342aec59c60ed94f58cff5d874bff581642f7f6662fea874b1b1b1"
    ),
    "imdb_patch32_VRNN64_tanh_avg_bs128": (
        "b81762ce3cc0e56e0146853abc809189a3eff1c756cf7a9c4bdb1f64c79084c5"
    ),
}
_PATH = "data/taskset/FixedTextRNNClassification_{}.json"
_LOSSES = {"train": "train_loss", "valid": "val_loss", "test": "test_loss"}

REPOSITORY = Repository(
    "machinelearningnuremberg/DyHPO",
    "cfba15aecf21e8c312c45d053f1ab6426a9973ce",
    {_PATH.format(table): checksum for table, checksum in _CHECKSUMS.items()},
)


def _load(table: str) -> tuple[pd.DataFrame, list[str]]:
    runs = json.loads(REPOSITORY.fetch(_PATH.format(table)).read_bytes())
    values = pd.DataFrame([run["hp"] for run in runs])
    # The first loss is that of the untrained network.
    epochs = np.arange(1, len(runs[0]["valid"]["loss"]))
    frame = values.loc[values.index.repeat(len(epochs))].reset_index(drop=True)
    frame["epoch"] = np.tile(epochs, len(runs))
    for split, name in _LOSSES.items():
        frame[name] = np.array([run[split]["loss"][1:] for run in runs], float).ravel()
    return frame, list(values.columns)


TASKSET_IMDB = Benchmark(
    tuple(_CHECKSUMS),
    _load,
    score="val_loss",
    configurations="1,000",
    holds="random draws, with curves of 50 steps and test losses",
    source="Metz et al. 2020",
    licence="Apache-2.0",
    bibtex=(
        """@misc{metz2020taskset,
  author = {Metz, Luke and Maheswaranathan, Niru and Sun, Ruoxi and Freeman, C. Daniel and
    Poole, Ben and Sohl-Dickstein, Jascha},
  title = {Using a Thousand Optimization Tasks to Learn Hyperparameter Search Strategies},
  howpublished = {arXiv:2002.11887}, year = {2020}}""",
        """@inproceedings{wistuba2022dyhpo,
  author = {Wistuba, Martin and Kadra, Arlind and Grabocka, Josif},
  title = {Supervising the Multi-Fidelity Race of Hyperparameter Configurations},
  booktitle = {Advances in Neural Information Processing Systems}, year = {2022}}""",
    ),
    drawn=True,
)
