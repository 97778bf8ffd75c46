"""Made-up tables and searchers for the tests."""

import itertools
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hpsearch
from hpsearch.table.description import describe

ROOT = Path(__file__).parent.parent
HPSEARCH = [sys.executable, "-m", "hpsearch"]

CATEGORICAL = {"width": [64, 128, 256], "kind": ["gru", "lstm"], "drop": [0.5], "lr": [0.01, 0.1]}
MIXED = {"rate": [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1], "bias": [False, True], "depth": [1, 2, 3]}


def described(table):
    return describe(table).model_dump()


def outside_table(name, kind="tables"):
    """A published table that is not part of this project."""
    folder = Path(os.environ.get("HPSEARCH_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not (path := folder / kind / name).exists():
        pytest.skip(f"{name} is outside data; set HPSEARCH_TEST_DATA to its folder")
    return path


def grid_frame(*blocks, seed=0, score="val_accuracy", failed=0, epochs=None):
    """Random scores and seconds on a grid. The failed runs are spread evenly."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        dict(zip(block, values, strict=True))
        for block in blocks
        for values in itertools.product(*block.values())
    )
    failing = np.isin(np.arange(len(frame)), np.linspace(0, len(frame) - 1, failed, dtype=int))
    level = rng.uniform(0.5, 0.9, len(frame))
    if epochs:
        frame = frame.loc[frame.index.repeat(epochs)].reset_index(drop=True)
        frame["epoch"] = frame.index % epochs + 1
        level = level.repeat(epochs) + rng.normal(0, 0.02, len(frame))
        failing = failing.repeat(epochs) & (frame["epoch"] == epochs)
    frame[score] = np.where(failing, np.nan, level.round(6))
    frame[score.replace("val_", "test_")] = (frame[score] + rng.normal(0, 0.01, len(frame))).round(
        6
    )
    frame["train_seconds"] = rng.integers(1, 100, len(frame))
    return frame


def scripted(*points, prune_below=None, log=None):
    """A searcher that proposes these points, and writes what happens to it into `log`."""
    log = [] if log is None else log

    class Scripted:
        prunes = prune_below is not None

        def __init__(self, space, seed):
            self.left = [list(p) if isinstance(p, tuple) else [p] for p in points]
            self.limits = iter(prune_below or [])
            self.limit_of = {}

        def ask(self):
            if not self.left:
                return None
            point = self.left.pop(0)
            self.limit_of[id(point)] = next(self.limits, None)
            log.append(("ask", *point))
            return point

        def should_prune(self, point, epoch, score):
            return score < self.limit_of[id(point)]

        def tell(self, point, outcome):
            log.append((outcome.state, *point, outcome.score))

    return Scripted


def replay(frame, searcher, **options):
    return hpsearch.compare(frame, [searcher], **{"seeds": 1, "jobs": 1} | options)


def words(result):
    """All the prose of a report."""
    document = result.document
    texts = [str(sentence) for sentence in document.methods]
    for section in (document.first_screen, *document.later_sections):
        texts += section.paragraphs
        texts += [text for table in section.tables for text in (*table.footnotes, table.caption)]
    return " ".join(texts)


def shuffling(pool=None):
    """A shuffled grid under another name, on its own random stream and within `pool`."""

    def searcher(space, seed):
        rows = np.random.default_rng([seed, 1]).permutation(pool or len(space.recorded))
        return scripted(*(space.points[row] for row in rows))(space, seed)

    return searcher


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def without_measured_time(frame):
    return frame.drop(
        columns=frame.filter(regex="^(search|wall)_seconds|^seconds_to_match").columns
    )
