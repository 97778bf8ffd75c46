"""From a study's settings to a task that is ready to run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import loky
import numpy as np

from hpsearch.errors import UserError
from hpsearch.tasks import descent
from hpsearch.tasks.sentiment.corpus import Corpus, build_corpus
from hpsearch.tasks.sentiment.download import SOURCES, fetch
from hpsearch.tasks.sentiment.fit import Trainer
from hpsearch.tasks.sentiment.memory import allocator_settings
from hpsearch.tasks.sentiment.prepared import prepared
from hpsearch.tasks.sentiment.reviews import read_reviews, split_reviews
from hpsearch.tasks.sentiment.settings import KNOWN, PATH_SETTINGS, STUDY_WIDE
from hpsearch.tasks.setting_kinds import checked_settings, departures
from hpsearch.tasks.task import Params, Task
from hpsearch.workers.executor import thread_limits
from hpsearch.workers.progress import say

# With one thread a run, scores and seconds do not depend on --jobs or the number of cores.
_ONE_THREAD = thread_limits(1)


def prepare(given: Params, configurations: Sequence[Params], device: str, has_bf16: bool) -> Task:
    settings = checked_settings({**KNOWN, **descent.KNOWN}, given, configurations, STUDY_WIDE)
    descent.check_owners(given, configurations)
    if settings["precision"] == "auto":
        settings["precision"] = "bf16" if has_bf16 else "fp32"
    paths = _data_paths({name: settings.pop(name) for name in PATH_SETTINGS})

    def limit(name: str) -> int | None:
        return None if settings[name] == "all" else int(settings[name])

    sizes = {split: limit(f"{split}_size") for split in ("train", "val", "test")}

    def build() -> Corpus:
        say("Reading and tokenising the reviews")
        training_half, test_half = read_reviews(paths["reviews"])
        reviews = split_reviews(training_half, test_half, sizes, settings["split_seed"])
        corpus = build_corpus(reviews, paths["vectors"], limit("max_tokens"))
        return replace(corpus, has_test_half=bool(test_half))

    corpus = prepared(paths, (sizes, settings["split_seed"], settings["max_tokens"]), build)
    with_vector = float(np.mean(corpus.splits["train"].tokens > 0))
    say(f"{with_vector:.2%} of the training tokens have a vector")
    if corpus.without_vector:
        words = ", ".join(f"{word!r} ({count:,})" for word, count in corpus.without_vector.items())
        say(f"The commonest without one, which are read as zeros: {words}")
    longest = int(corpus.splits["train"].lengths.max())
    trainer = Trainer(corpus, device, settings["precision"])
    facts = {
        **{name: path.resolve().name for name, path in paths.items()},
        **{f"{name}_size": len(corpus.splits[name].lengths) for name in sizes},
        "test_reviews_from": "the test half"
        if corpus.has_test_half
        else "the same file as the training ones",
        "vector_size": corpus.vectors.shape[1],
        "tokens_with_a_vector": round(with_vector, 4),
    }
    return Task(
        fit=trainer.fit,
        settings=settings,
        fingerprint=departures(settings, descent.KNOWN) | corpus.hashes,
        facts=facts,
        precision=settings["precision"],
        libraries=("torch", "nltk", "numpy"),
        warm_up=trainer.warm_up,
        cpu_jobs=loky.cpu_count(only_physical_cores=True),
        environment=_ONE_THREAD | (allocator_settings(longest) if device == "cpu" else {}),
    )


def _data_paths(given: dict[str, str | None]) -> dict[str, Path]:
    paths = {name: Path(path) for name, path in given.items() if path}
    for name, path in paths.items():
        if not path.exists():
            raise UserError(f"The {name} are not at {path}. Give the path with --set {name}=PATH.")
    found = paths | fetch({name: SOURCES[name] for name in given if name not in paths})
    return {name: found[name] for name in given}
