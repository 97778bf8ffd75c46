import bz2
import functools
import gzip
import hashlib
import http.server
import sys
import tarfile
import threading
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hpsearch
from hpsearch import UserError
from hpsearch.tasks.sentiment import download
from hpsearch.tasks.sentiment.batches import pieces, shuffled_batches
from hpsearch.tasks.sentiment.corpus import build_corpus
from hpsearch.tasks.sentiment.prepared import prepared_corpus
from hpsearch.tasks.sentiment.reviews import Review, read_reviews, split_reviews
from hpsearch.tasks.sentiment.vectors import read_vectors
from hpsearch.usercode import digests

WHOLE = dict.fromkeys(["train", "val", "test"])
GLOVE = "good 1 2\n. . . 3 4\n. 0 1\nunused 5 6\ncafé 7 8\ngood 9 9\n"
VEC = "6 2\n" + GLOVE.replace("\n", " \n")


def write_imdb():
    for half in ("train", "test"):
        for label in ("pos", "neg", "unsup"):
            folder = Path("aclImdb", half, label)
            folder.mkdir(parents=True)
            for number in range(8):
                (folder / f"{number}_7.txt").write_text(f"good {label} {half} {number}")
        Path("aclImdb", half, "pos", "8_9.txt").write_text("good in both halves")
        Path("aclImdb", half, "urls_pos.txt").write_text("not a review")
    for name, mode in (("aclImdb_v1.tar.gz", "w:gz"), ("IMDB.TAR.ZST", "w:zst")):
        with tarfile.open(name, mode) as archive:
            archive.add("aclImdb")


def test_the_archive_and_its_folder_give_the_same_splits():
    write_imdb()
    splits, *others = (
        split_reviews(*read_reviews(Path(path)), WHOLE, 0)
        for path in ("aclImdb_v1.tar.gz", "IMDB.TAR.ZST", "aclImdb", ".")
    )
    assert others == [splits] * 3
    assert {name: len(split) for name, split in splits.items()} == {
        "train": 12,
        "val": 4,
        "test": 17,
    }
    assert all(
        " train " in review.text and review.label in review.text for review in splits["train"]
    )


@given(st.lists(st.integers(0, 60), min_size=20), st.integers(0, 9), st.randoms())
def test_no_text_is_in_two_splits_whatever_the_order(numbers, seed, rng):
    reviews = [Review(f"film {n}", str(n % 2)) for n in [*numbers, *range(10)]]
    reviews += [Review("film  3", "1"), Review("unsure", "0"), Review("unsure", "1")]
    splits = split_reviews(reviews, [], WHOLE, seed)
    texts = [" ".join(review.text.split()) for split in splits.values() for review in split]
    assert sorted(texts) == sorted({f"film {n}" for n in [*numbers, *range(10)]})
    rng.shuffle(reviews)
    assert split_reviews(reviews, [], WHOLE, seed) == splits
    assert split_reviews(reviews, [], WHOLE | {"train": 2}, seed)["val"] == splits["val"]


def test_another_seed_gives_other_splits():
    reviews = [Review(str(n), "0") for n in range(50)]
    assert split_reviews(reviews, [], WHOLE, 0) != split_reviews(reviews, [], WHOLE, 1)


@pytest.mark.parametrize("encoding, sep", [("utf-8", ","), ("utf-16", "\t"), ("cp1252", ";")])
def test_reviews_from_a_csv(encoding, sep):
    texts = ['So "good", café;\nreally', "NA", "1,000", "long " * 40_000 + "end"]
    frame = pd.DataFrame({"Text": texts, "label": ["pos", "Neg", "pos", "neg"]})
    frame.to_csv("reviews.csv", sep=sep, encoding=encoding)
    expected = [Review(*row) for row in zip(texts, ["pos", "neg"] * 2, strict=True)]
    assert read_reviews(Path("reviews.csv")) == (expected, [])


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("r.csv", "review,stars\na,1\n", "needs the columns text and label"),
        ("r.csv", "text,label\na,1\nb,\n", "Row 3 .* has no label"),
        ("r.csv", "text,label\na,1\nb,1.0\nc,0\nd,0\nTotal,2\n", "Only row 6"),
        ("r.tar.gz", "not an archive", "Fetch it again"),
    ],
)
def test_bad_reviews(name, content, message):
    Path(name).write_text(content)
    with pytest.raises(UserError, match=message):
        read_reviews(Path(name))


@pytest.mark.parametrize(
    "name, content",
    [
        ("v.vec", VEC.encode()),
        ("v.txt", GLOVE.encode()),
        ("v.txt", (GLOVE + "\n").replace("\n", "\r\n").encode("utf-8-sig")),
        ("v.vec.gz", gzip.compress(VEC.encode(), mtime=0)),
        ("v.txt.bz2", bz2.compress(GLOVE.encode())),
    ],
)
def test_vectors_keep_only_the_words_asked_for(name, content):
    Path(name).write_bytes(content)
    vectors = read_vectors(Path(name), {"good", ". . .", "café", "absent"})
    assert {word: v.tolist() for word, v in vectors.items()} == {
        "good": [1, 2],
        ". . .": [3, 4],
        "café": [7, 8],
    }


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("v.vec", b"3 2\ngood 1 2\n", "promises 3 words"),
        ("v.vec", b"1 3\ngood 1 2\n", "line 2"),
        ("v.vec", b"1 2\ngood 1 x\n", "line 2"),
        ("v.vec", b"1 2\nbad 1 2\n", "no word of the reviews"),
        ("v.vec", b"", "first line"),
        ("v.vec.gz", gzip.compress(VEC.encode(), mtime=0)[:-12], "Cannot read"),
    ],
)
def test_bad_vectors(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_vectors(Path(name), {"good"})


def test_a_corpus_keeps_each_reviews_last_tokens_as_the_tokenizer_gives_them():
    Path("v.txt").write_text(GLOVE, encoding="utf-8")
    reviews = {"train": [Review("dropped café Good good.", "pos"), Review("good", "neg")]}
    corpus = build_corpus(reviews, Path("v.txt"), max_tokens=4)
    train = corpus.splits["train"]
    assert corpus.vectors[train.tokens].tolist() == [[7, 8], [0, 0], [1, 2], [0, 1], [1, 2]]
    assert (train.lengths.tolist(), train.labels.tolist()) == ([4, 1], [1, 0])


def hpsearch_files_run_by(work):
    files = set()
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        work()
    finally:
        sys.setprofile(None)
    package = Path(hpsearch.__file__).parent
    return {path for path in map(Path, files) if path.is_relative_to(package)}


def test_a_change_to_any_code_that_makes_a_corpus_tokenises_again(monkeypatch, capsys, request):
    paths = {"reviews": Path("r.csv"), "vectors": Path("v.txt")}
    paths["reviews"].write_text("text,label\n" + "".join(f"good {n},{n % 2}\n" for n in range(20)))
    paths["vectors"].write_text(GLOVE, encoding="utf-8")
    file_digest = digests.file_digest
    request.addfinalizer(digests.source_digest.cache_clear)

    def tokenises(edited=None):
        monkeypatch.setattr(
            digests, "file_digest", lambda path: "edited" if path == edited else file_digest(path)
        )
        digests.source_digest.cache_clear()
        prepared_corpus(paths, WHOLE, 0, None)
        return "tokenising" in capsys.readouterr().err

    def build():
        build_corpus(split_reviews(*read_reviews(paths["reviews"]), WHOLE, 0), Path("v.txt"), None)

    assert tokenises() and not tokenises()
    files = hpsearch_files_run_by(build)
    assert {"corpus.py", "reviews.py", "vectors.py"} < {path.name for path in files}
    assert [path.name for path in files if not tokenises(edited=path)] == []


def test_batches_hold_every_review_once_with_little_padding():
    rng = np.random.default_rng(0)
    lengths = rng.lognormal(5, 0.6, 5000).astype(int)
    first, second = (shuffled_batches(lengths, 64, rng) for _ in range(2))
    assert sorted(np.concatenate(first)) == list(range(5000))
    assert sum(lengths[batch].max() * len(batch) for batch in first) < 1.2 * lengths.sum()
    assert not {frozenset(batch) for batch in first} <= {frozenset(batch) for batch in second}
    cut = [piece.rows for piece in pieces(first[0], lengths, 2000)]
    assert sorted(np.concatenate(cut)) == sorted(first[0])
    assert all(lengths[piece].max() * len(piece) <= 2000 for piece in cut)


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Serves stand-ins for the two downloads, and lists the requests."""
    write_imdb()
    with zipfile.ZipFile("vectors.vec.zip", "w") as archive:
        archive.writestr("vectors.vec", VEC)
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        base = f"http://127.0.0.1:{running.server_port}"
        digest = hashlib.sha256(Path("aclImdb_v1.tar.gz").read_bytes()).hexdigest()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setitem(
            download.DOWNLOADS, "reviews", download.Download(f"{base}/aclImdb_v1.tar.gz", digest)
        )
        monkeypatch.setitem(
            download.DOWNLOADS, "vectors", download.Download(f"{base}/vectors.vec.zip", None)
        )
        yield requests
        running.shutdown()


ONE_RUN = [
    "train",
    "imdb-lstm",
    "--device=cpu",
    "--set=epochs=1",
    "--set=hidden_size=4",
    "--set=lr=0.1",
]
ONE_RUN += ["--set=num_layers=1", "--set=bidirectional=false", "--set=batch_size=4"]


@pytest.mark.slow
def test_without_paths_the_data_is_downloaded_once(cli, server):
    cli(*ONE_RUN)
    cli(*ONE_RUN)
    assert server == ["/aclImdb_v1.tar.gz", "/vectors.vec.zip"]
    assert "test reviews from: the test half" in cli("check", "caches/imdb-lstm").out


@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: path.write_text("other bytes")])
def test_a_failed_download_says_what_to_fetch_and_where_to_put_it(cli, server, spoil):
    spoil(Path("aclImdb_v1.tar.gz"))
    message = cli(*ONE_RUN, code=2).err
    for setting, source in download.DOWNLOADS.items():
        assert f"{source.url}\n    --set {setting}=PATH" in message
    assert not list(Path("downloads").iterdir())
