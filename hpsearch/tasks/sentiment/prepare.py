"""From a study's settings to a task that is ready to run."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import loky
import numpy as np

from hpsearch.errors import UserError
from hpsearch.tasks import descent
from hpsearch.tasks.sentiment.download import DOWNLOADS, fetch
from hpsearch.tasks.sentiment.fit import Trainer
from hpsearch.tasks.sentiment.memory import allocator_settings
from hpsearch.tasks.sentiment.prepared import prepared_corpus
from hpsearch.tasks.sentiment.settings import KNOWN, PATH_SETTINGS, STUDY_WIDE
from hpsearch.tasks.setting_kinds import checked_settings, departures
from hpsearch.tasks.task import Params, Task
from hpsearch.usercode.libraries import versions_of
from hpsearch.workers.executor import thread_limits
from hpsearch.workers.progress import say

# With one thread a run, scores and seconds do not depend on --jobs or the number of cores.
_THREADS_A_RUN = 1
# loky replaces a worker that has grown by 300 MB. Kernels and graphs soon take more than that.
_CUDA_WORKER_GROWTH = "8e9"


def prepare(given: Params, configurations: Sequence[Params], device: str, has_bf16: bool) -> Task:
    settings = checked_settings({**KNOWN, **descent.KNOWN}, given, configurations, STUDY_WIDE)
    descent.check_owners(given, configurations)
    if settings["precision"] == "auto":
        settings["precision"] = "bf16" if has_bf16 else "fp32"
    paths = _data_paths({name: settings.pop(name) for name in PATH_SETTINGS})

    def limit(name: str) -> int | None:
        return None if settings[name] == "all" else int(settings[name])

    sizes = {split: limit(f"{split}_size") for split in ("train", "val", "test")}
    corpus = prepared_corpus(paths, sizes, settings["split_seed"], limit("max_tokens"))
    with_vector = float(np.mean(corpus.splits["train"].tokens > 0))
    say(f"{with_vector:.2%} of the training tokens have a vector")
    if corpus.without_vector:
        words = ", ".join(f"{word!r} ({count:,})" for word, count in corpus.without_vector.items())
        say(f"The commonest without one, which are read as zeros: {words}")
    environment = thread_limits(_THREADS_A_RUN)
    if device == "cpu":
        environment |= allocator_settings(int(corpus.splits["train"].lengths.max()))
    elif device == "cuda":
        environment["LOKY_MAX_MEMORY_LEAK_SIZE"] = _CUDA_WORKER_GROWTH
    trainer = Trainer(corpus, device, settings["precision"])
    tested_on = "the test half" if corpus.has_test_half else "the same file as the training ones"
    facts = {
        **{name: path.resolve().name for name, path in paths.items()},
        **{f"{name}_size": len(corpus.splits[name].lengths) for name in sizes},
        "test_reviews_from": tested_on,
        "vector_size": corpus.vectors.shape[1],
        "tokens_with_a_vector": round(with_vector, 4),
    }
    return Task(
        fit=trainer.fit,
        settings=settings,
        fingerprint=departures(settings, descent.DEFAULTS) | corpus.hashes,
        facts=facts,
        unstated=descent.DEFAULTS,
        precision=settings["precision"],
        versions=partial(versions_of, ["torch", "nltk", "numpy"]),
        warm_up=trainer.warm_up,
        cpu_jobs=loky.cpu_count(only_physical_cores=True),
        environment=environment,
    )


def _data_paths(given: dict[str, str | None]) -> dict[str, Path]:
    """Return each setting's file, and download those for which no path is given."""
    paths = {name: Path(path) for name, path in given.items() if path}
    for name, path in paths.items():
        if not path.exists():
            raise UserError(f"The {name} are not at {path}. Give the path with --set {name}=PATH.")
    paths |= fetch({name: DOWNLOADS[name] for name in given if name not in paths})
    return {name: paths[name] for name in given}
