"""Zhang and Duh's grids of translation models: Transformers, and language models with LoRA."""

from dataclasses import replace

import pandas as pd

from hpsearch.readers.benchmarks.benchmark import Benchmark
from hpsearch.readers.benchmarks.pickles import read_pickle
from hpsearch.readers.benchmarks.repositories import Repository

_CURVES = "lc_datasets/nmtlc.pkl"
GRIDS = Repository(
    "Este1le/hpo_nmt",
    "7bd0a402b332a6fdea8bdfeabb0271afa5c5be1f",
    {
        "datasets/en-ja.evals": "1385c842ae3f6a7f3ee8b5cb554f81f707a4f7502f7806e048bc46c36a3157d5",
        "datasets/en-ja.hyps": "cdfd7c8c1bf3e3eac16bca04ad9b1f5c5755e2a5170a06edc3d074ae2a481798",
        "datasets/ja-en.evals": "6e3cb9be3d2cc097fe1fcbe8e5b15c933a5195684ec5a86e0a57ae921de24866",
        "datasets/ja-en.hyps": "df4a452ceabb9134f4c469778d14de2f6333e92b175cce21d9f9ade194beead6",
        "datasets/ru-en.evals": "1ddeb9a42d8dad6340d83ba427d375e66f1b2c030360877b6963180ee559f3ab",
        "datasets/ru-en.hyps": "0a96d2b1f10e4a22721cc81befa7b2cf875b761da23ced4c0ac0085be29fbd76",
        "datasets/so-en.evals": "4e95d872c15a0af35a1b7672ae979c794c9022ee1b53c821d7a8b646dd023bb7",
        "datasets/so-en.hyps": "0564b44e795d22b6a8f660bd6672e210fa544b0cacf03b913cbec50d95e93d7e",
        "datasets/sw-en.evals": "a2be8d462a621948afe782e2ad398a8832c98c26d8ca5992357af9278e0f1d4f",
        "datasets/sw-en.hyps": "e2642bc6f6ed6afe060e13fe699fa2dcd569f5311ee72eea55db87e37f25b725",
        "datasets/zh-en.evals": "4b09d2f5f593f8ff70de7ccf2e7990584282a2fb204142c31dec2d2e506983f2",
        "datasets/zh-en.hyps": "4ce4f95cf0ccf0beb6ff36b19be2ba98070bb05c7dfc49cb44f882314a2dfd73",
    },
)
CURVES = replace(
    GRIDS, checksums={_CURVES: "42ecab6a7f3c93c7697714cf1082318274e232e04d79bf4400bfc55d6a766eca"}
)

_PARAMETERS = ["bpe_symbols", "num_layers", "num_embed", "feed_forward", "attention_heads", "lr"]
_OUTCOMES = ["dev_bleu", "dev_gpu_time", "dev_ppl", "num_updates", "gpu_memory", "num_param"]


def _load_grid(pair: str) -> tuple[pd.DataFrame, list[str]]:
    values, outcomes = (
        pd.read_csv(GRIDS.fetch(f"datasets/{pair}.{kind}"), sep="\t", names=names)
        for kind, names in (("hyps", _PARAMETERS), ("evals", _OUTCOMES))
    )
    outcomes["gpu_memory"] = outcomes["gpu_memory"].where(outcomes["gpu_memory"] > 0)
    return values.convert_dtypes().join(outcomes), _PARAMETERS


def _load_curves(pair: str) -> tuple[pd.DataFrame, list[str]]:
    rows = []
    for run in read_pickle(CURVES.fetch(_CURVES)):
        if (run["task"], run["dataset_name"]) != ("finetune", pair):
            continue
        given = run["hyperparams"]
        values = {
            "family": run["basemodel"],
            "size": given["model_size"] * given["num_layers"],
            "lora_rank": given["r"],
            "batch_size": given["batch_size"],
            "lr": given["initial_lr"],
        }
        curves = zip(run["bleu_curve"], run["perplexity_curve"], strict=True)
        for epoch, (bleu, perplexity) in enumerate(curves, 1):
            rows.append(values | {"epoch": epoch, "dev_bleu": bleu, "dev_ppl": perplexity})
    frame = pd.DataFrame(rows)
    # Each family has three models, of other widths and depths than the other's.
    frame["size"] = frame.groupby("family")["size"].rank("dense").astype(int)
    return frame, ["family", "size", "lora_rank", "batch_size", "lr"]


NMT = Benchmark(
    ("en-ja", "ja-en", "ru-en", "so-en", "sw-en", "zh-en"),
    _load_grid,
    score="dev_bleu",
    configurations="118 to 767",
    holds="decoding times, memory, sizes",
    source="Zhang and Duh 2020",
    licence="MIT",
    bibtex=(
        """@article{zhang2020nmt,
  author = {Zhang, Xuan and Duh, Kevin},
  title = {Reproducible and Efficient Benchmarks for Hyperparameter Optimization of Neural Machine
    Translation Systems},
  journal = {Transactions of the Association for Computational Linguistics}, year = {2020}}""",
    ),
)
NMT_LORA = Benchmark(
    ("fr-en", "zh-en"),
    _load_curves,
    score="dev_bleu",
    configurations="159 to 162",
    holds="curves of 7 to 74 checkpoints",
    source="Zhang and Duh 2024",
    licence="MIT",
    bibtex=(
        """@inproceedings{zhang2024halving,
  author = {Zhang, Xuan and Duh, Kevin},
  title = {Best Practices of Successive Halving on Neural Machine Translation and Large Language
    Models},
  booktitle = {16th Conference of the Association for Machine Translation in the Americas},
  year = {2024}}""",
    ),
    notes=(
        "An epoch here is a checkpoint, and runs differ in their number. The authors score a run "
        "by its best checkpoint, as --epoch best does.",
    ),
)
