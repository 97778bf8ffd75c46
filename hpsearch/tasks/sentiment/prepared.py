"""A corpus kept on disk, so that a second `train` on the same data does not tokenise again."""

import hashlib
import json
from contextlib import suppress
from dataclasses import fields, replace
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

import numpy as np

from hpsearch import readers
from hpsearch.disk import written_whole
from hpsearch.downloads import data_folder
from hpsearch.readers.textfiles import UNREADABLE
from hpsearch.tasks import sentiment
from hpsearch.tasks.sentiment.corpus import Corpus, Split, build_corpus
from hpsearch.tasks.sentiment.reviews import read_reviews, split_reviews
from hpsearch.usercode.digests import source_digest
from hpsearch.workers.progress import say

_SPLITS = ("test", "val", "train")


def prepared_corpus(
    paths: dict[str, Path], sizes: dict[str, int | None], split_seed: int, max_tokens: int | None
) -> Corpus:
    """Return the corpus of these reviews and vectors, from the disk if it was built before."""
    path = data_folder() / "prepared" / f"{_key(paths, (sizes, split_seed, max_tokens))}.npz"
    with suppress(*UNREADABLE, ValueError, KeyError):
        return _load(path)
    say("Reading and tokenising the reviews")
    training_half, test_half = read_reviews(paths["reviews"])
    reviews = split_reviews(training_half, test_half, sizes, split_seed)
    corpus = build_corpus(reviews, paths["vectors"], max_tokens)
    corpus = replace(corpus, has_test_half=bool(test_half))
    # A folder that is full or read-only only costs the next start its time.
    with suppress(OSError), written_whole(path) as file:
        _save(corpus, file)
    return corpus


def _key(paths: dict[str, Path], choices: object) -> str:
    """Hash the files' content, the choices, and the code that turns them into a corpus."""
    code = source_digest(sentiment, readers)
    key = hashlib.sha256(repr((choices, version("nltk"), code)).encode())
    for root in paths.values():
        # Of IMDB's unpacked archive, only the folders pos and neg are read.
        files = sorted(root.glob("**/[pn][oe][sg]/*.txt")) if root.is_dir() else [root]
        for path in files:
            key.update(bytes(path.relative_to(root)))
            with path.open("rb") as file:
                key.update(hashlib.file_digest(file, "sha256").digest())
    return key.hexdigest()[:32]


def _save(corpus: Corpus, file: BinaryIO) -> None:
    arrays = {
        f"{name}_{field}": array
        for name, split in corpus.splits.items()
        for field, array in vars(split).items()
    }
    rest = {
        "classes": corpus.classes,
        "hashes": corpus.hashes,
        "without_vector": corpus.without_vector,
        "has_test_half": corpus.has_test_half,
    }
    np.savez(file, vectors=corpus.vectors, rest=json.dumps(rest), **arrays)


def _load(path: Path) -> Corpus:
    with np.load(path) as arrays:
        splits = {
            name: Split(*(arrays[f"{name}_{f.name}"] for f in fields(Split))) for name in _SPLITS
        }
        return Corpus(splits, arrays["vectors"], **json.loads(arrays["rest"].item()))
