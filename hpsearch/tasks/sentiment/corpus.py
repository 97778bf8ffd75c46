"""Reviews as arrays of word ids: tokenised once, for every run of a study."""

import hashlib
import itertools
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
lazy from nltk.tokenize import TweetTokenizer

from hpsearch.errors import UserError
from hpsearch.tasks.sentiment.reviews import Review
from hpsearch.tasks.sentiment.vectors import read_vectors

_WORDS_SHOWN = 10


@dataclass(frozen=True)
class Split:
    tokens: NDArray[np.int32]
    """Every review's rows of `Corpus.vectors`, end to end."""
    starts: NDArray[np.int64]
    lengths: NDArray[np.int64]
    labels: NDArray[np.int64]


@dataclass(frozen=True)
class Corpus:
    splits: dict[str, Split]
    vectors: NDArray[np.float32]
    """Row 0 is all zeros, and stands for every word without a vector."""
    classes: int
    hashes: dict[str, str]
    """Hashes of the content in use, so a renamed, reordered or recompressed file is the same."""
    without_vector: dict[str, int]
    """The commonest words of the training split that have no vector, and their counts."""
    has_test_half: bool = False


def build_corpus(
    reviews: dict[str, list[Review]], vectors_path: Path, max_tokens: int | None
) -> Corpus:
    """Tokenise the reviews. Each keeps its last `max_tokens`, where its verdict tends to be."""
    everything = list(itertools.chain(*reviews.values()))
    classes = {label: i for i, label in enumerate(sorted({review.label for review in everything}))}
    if len(classes) < 2:
        raise UserError(f"Every review has the label {everything[0].label!r}; two are needed.")

    tokenizer = TweetTokenizer()
    word_ids: dict[str, int] = {}

    def encode(text: str) -> NDArray[np.int32]:
        tokens = tokenizer.tokenize(text) or [""]
        if max_tokens:
            tokens = tokens[-max_tokens:]
        return np.array([word_ids.setdefault(t, len(word_ids)) for t in tokens], dtype=np.int32)

    encoded = {name: [encode(review.text) for review in split] for name, split in reviews.items()}
    vector_of = read_vectors(vectors_path, word_ids)
    words = sorted(vector_of)
    vectors = np.stack([np.zeros_like(vector_of[words[0]]), *(vector_of[word] for word in words)])
    rows = np.zeros(len(word_ids), dtype=np.int32)
    rows[[word_ids[word] for word in words]] = np.arange(1, len(vectors))

    splits = {}
    reviews_hash = hashlib.sha256()
    for name, split in reviews.items():
        lengths = np.array([len(ids) for ids in encoded[name]], dtype=np.int64)
        labels = np.array([classes[review.label] for review in split], dtype=np.int64)
        tokens = rows[np.concatenate(encoded[name])]
        splits[name] = Split(tokens, lengths.cumsum() - lengths, lengths, labels)
        for review in split:
            text = " ".join(review.text.split())
            reviews_hash.update(f"{name} {classes[review.label]} {text}\n".encode())
    vectors_hash = hashlib.sha256("\n".join(words).encode() + vectors.astype("<f4").tobytes())
    hashes = {
        "reviews": f"sha256:{reviews_hash.hexdigest()}",
        "vectors": f"sha256:{vectors_hash.hexdigest()}",
    }
    counts = np.bincount(np.concatenate(encoded["train"]), minlength=len(word_ids))
    missing = Counter({w: int(counts[i]) for w, i in word_ids.items() if counts[i] and not rows[i]})
    return Corpus(splits, vectors, len(classes), hashes, dict(missing.most_common(_WORDS_SHOWN)))
