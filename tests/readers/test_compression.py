"""Every format reads the same through every compression."""

import bz2
import gzip
import io
import lzma
import zipfile
from compression import zstd
from pathlib import Path

import optuna
import pandas as pd
import pytest
from samples import CATEGORICAL, grid_frame

import hpsearch
from hpsearch.readers import limits
from hpsearch.tasks.sentiment.reviews import Review, read_reviews
from hpsearch.tasks.sentiment.vectors import read_vectors

FORMATS = ["csv", "jsonl", "json", "parquet", "xlsx", "db"]


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("member", content)
    return buffer.getvalue()


COMPRESSIONS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "lzma": lambda content: lzma.compress(content, lzma.FORMAT_ALONE),
    "zst": zstd.compress,
    "zip": zipped,
}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("plain"), grid_frame(CATEGORICAL)
    frame.to_csv(folder / "results.csv", index=False)
    frame.to_json(folder / "results.jsonl", orient="records", lines=True)
    frame.to_json(folder / "results.json", orient="records")
    frame.to_parquet(folder / "results.parquet")
    frame.to_excel(folder / "results.xlsx", index=False)
    sampler = optuna.samplers.GridSampler({"depth": [1, 2, 3]}, seed=0)
    study = optuna.create_study(storage=f"sqlite:///{folder}/results.db", sampler=sampler)
    study.optimize(lambda trial: trial.suggest_int("depth", 1, 3) / 7)
    return {suffix: folder / f"results.{suffix}" for suffix in FORMATS}


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_table_and_its_name_are_those_of_the_plain_file(plain, suffix):
    expected = hpsearch.read_table(plain[suffix]).to_frame()
    for ending, compress in COMPRESSIONS.items():
        for case in (str.lower, str.upper):
            path = Path("results" + case(f".{suffix}.{ending}"))
            path.write_bytes(compress(plain[suffix].read_bytes()))
            table = hpsearch.read_table(path)
            assert table.name == "results"
            pd.testing.assert_frame_equal(table.to_frame(), expected)


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("ending", ["zip", "gz"])
def test_the_name_need_not_show_the_format(plain, suffix, ending):
    Path(f"results.{ending}").write_bytes(COMPRESSIONS[ending](plain[suffix].read_bytes()))
    read, expected = map(hpsearch.read_table, (f"results.{ending}", plain[suffix]))
    pd.testing.assert_frame_equal(read.to_frame(), expected.to_frame())


@pytest.mark.parametrize("text, message", [("", "is empty"), (" \n", "is empty"), ("[]", "a row")])
def test_json_without_runs_is_called_so(text, message):
    Path("results.jsonl").write_text(text)
    with pytest.raises(hpsearch.UserError, match=message):
        hpsearch.read_table("results.jsonl")


def test_the_default_folder_has_the_tables_name(plain, cli):
    Path("sweep.jsonl.ZST").write_bytes(zstd.compress(plain["jsonl"].read_bytes()))
    cli("replay", "sweep.jsonl.ZST", "--searchers=grid", "--seeds=1", "--jobs=1")
    assert [path.name for path in Path("results").iterdir()] == ["sweep"]


@pytest.mark.parametrize("ending", [*COMPRESSIONS, "ZST", "Zip"])
def test_reviews_and_vectors(ending):
    compress = COMPRESSIONS[ending.lower()]
    reviews, vectors = Path(f"reviews.csv.{ending}"), Path(f"words.vec.{ending}")
    reviews.write_bytes(compress(b"text,label\nFine.,pos\nDull.,neg\n"))
    vectors.write_bytes(compress(b"2 2\nfine 1 2\ndull 3 4\n"))
    assert read_reviews(reviews)[0] == [Review("Fine.", "pos"), Review("Dull.", "neg")]
    assert read_vectors(vectors, ["dull"])["dull"].tolist() == [3, 4]


@pytest.mark.parametrize("ending", COMPRESSIONS)
@pytest.mark.parametrize(
    "damage", [lambda packed: packed[:-9], lambda packed: packed[::-1]], ids=["cut", "corrupt"]
)
def test_a_damaged_file_is_refused(plain, ending, damage):
    compress = COMPRESSIONS[ending]
    for suffix in FORMATS:
        path = Path(f"results.{suffix}.{ending}")
        path.write_bytes(damage(compress(plain[suffix].read_bytes())))
        with pytest.raises(hpsearch.UserError, match=f"Cannot read {path}"):
            hpsearch.read_table(path)
    vectors = Path(f"words.vec.{ending}")
    vectors.write_bytes(damage(compress(b"fine 1 2\ndull 3 4\n")))
    with pytest.raises(hpsearch.UserError, match="Cannot read the vectors"):
        read_vectors(vectors, ["dull"])


def test_an_archive_of_several_files_is_refused():
    with zipfile.ZipFile("results.csv.ZIP", "w") as archive:
        archive.writestr("first.csv", "")
        archive.writestr("second.csv", "")
    with pytest.raises(hpsearch.UserError, match="Unpack the one to use"):
        hpsearch.read_table("results.csv.ZIP")


@pytest.mark.parametrize("suffix", ["parquet", "db"])
def test_the_limit_is_on_the_unpacked_size(plain, suffix, monkeypatch):
    path = Path(f"results.{suffix}.zst")
    path.write_bytes(zstd.compress(plain[suffix].read_bytes()))
    monkeypatch.setattr(limits, "MOST_BYTES", path.stat().st_size)
    with pytest.raises(hpsearch.UserError, match="over the limit"):
        hpsearch.read_table(path)
