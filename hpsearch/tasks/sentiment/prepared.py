"""A corpus kept on disk, so that a second `train` on the same data does not tokenise again."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, fields
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

import numpy as np

from hpsearch.disk import written_whole
from hpsearch.readers import cells, textfiles
from hpsearch.readers.textfiles import UNREADABLE
from hpsearch.tasks import sentiment
from hpsearch.tasks.sentiment.corpus import Corpus, Split
from hpsearch.tasks.sentiment.download import data_folder
from hpsearch.usercode.digests import source_digest

_SPLITS = ("test", "val", "train")


def prepared(paths: dict[str, Path], choices: object, build: Callable[[], Corpus]) -> Corpus:
    """What `build` gives for these files and `choices`, from the disk if it is there."""
    path = data_folder() / "prepared" / f"{_key(paths, choices)}.npz"
    with suppress(*UNREADABLE, ValueError, KeyError):
        return _load(path)
    corpus = build()
    # A folder that is full or read-only only costs the next start its time.
    with suppress(OSError), written_whole(path) as file:
        _save(corpus, file)
    return corpus


def _key(paths: dict[str, Path], choices: object) -> str:
    """Of the files' content, the choices, and the code that turns them into a corpus."""
    code = source_digest(sentiment, textfiles, cells)
    key = hashlib.sha256(repr((choices, version("nltk"), code)).encode())
    for root in paths.values():
        for path in sorted(root.glob("**/[pn][oe][sg]/*.txt")) if root.is_dir() else [root]:
            with path.open("rb") as file:
                key.update(
                    bytes(path.relative_to(root)) + hashlib.file_digest(file, "sha256").digest()
                )
    return key.hexdigest()[:32]


def _save(corpus: Corpus, file: BinaryIO) -> None:
    arrays = {
        f"{name}_{k}": v for name, split in corpus.splits.items() for k, v in asdict(split).items()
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
