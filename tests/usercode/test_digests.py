import copy
import linecache
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from hpsearch.usercode.fingerprint import Fingerprint
from hpsearch.usercode.project import Project
from hpsearch.usercode.sources import function_text

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from([0.0, 1.0, "a", "b", b"a"]),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text("ab"), inner),
)


def digest(value):
    return Fingerprint(Project(Path.cwd())).digest(value)


@given(VALUES, VALUES)
def test_plain_values_hash_alike_only_if_they_are_written_alike(one, other):
    assert digest(one) == digest(eval(repr(one)))
    assert (digest(one) == digest(other)) == (repr(one) == repr(other))


@pytest.mark.parametrize(
    "holding",
    [
        lambda v: np.append(np.zeros(2**20), v),
        lambda v: np.append(np.zeros(2**21), v)[::2],
        lambda v: np.asfortranarray([[0, 0], [0, v]]),
        lambda v: np.array([(0, v)], "i1,f8"),
        lambda v: np.array([v], "datetime64[s]"),
        lambda v: np.array([[v], "a"], object),
        lambda v: np.ma.array([1, 2], mask=[0, v - 1]),
        lambda v: np.zeros((v, 0)),
        lambda v: np.float32(v),
        lambda v: [0] * 50 + [v],
        lambda v: {(1, v), "a"},
        lambda v: pd.DataFrame({"a": [0], "b": [str(v)]}),
        lambda v: pd.DataFrame({"a": [0]}, index=[v]),
        lambda v: pd.Series([v], dtype="category"),
        lambda v: scipy.sparse.coo_array([[0, v]]),
        lambda v: np.random.default_rng(v),
    ],
)
def test_one_number_inside_changes_the_hash_and_a_new_copy_does_not(holding):
    assert digest(holding(1)) == digest(copy.copy(holding(1))) != digest(holding(2))


@pytest.mark.slow
def test_tensors_and_models_count_by_their_numbers():
    import torch

    def model(seed):
        torch.manual_seed(seed)
        return torch.nn.Linear(2, 2)

    for make in (model, torch.tensor, lambda v: (torch.eye(2) * v).to_sparse()):
        assert digest(make(1)) == digest(make(1)) != digest(make(2))


def test_what_cannot_be_pickled_does_not_hide_its_neighbours():
    assert digest([threading.Lock(), 1]) == digest([threading.Lock(), 1])
    assert digest([threading.Lock(), 1]) != digest([threading.Lock(), 2])


def test_a_functions_text_is_what_runs_and_not_what_its_file_says_now():
    def text(running, on_disk):
        Path("script.py").write_text(on_disk)
        linecache.clearcache()
        space = {}
        exec(compile(running, "script.py", "exec"), space)
        return function_text(space["f"].__code__)

    plus, minus = "def f(a, b):\n    return a + b", "def f(a, b):\n    return a - b"
    assert text(plus, plus) == text(*[f"\n{plus}  # a comment"] * 2) == plus
    assert text(plus, minus) != text(minus, minus)
