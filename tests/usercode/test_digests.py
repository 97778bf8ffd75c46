import ast
import copy

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis.extra import numpy as arrays

from hpsearch.usercode.digests import data_digest as digest
from hpsearch.usercode.digests import tree_digest


@given(arrays.arrays(np.int8, arrays.array_shapes(min_dims=0, min_side=0)))
def test_an_arrays_hash_is_of_its_values_and_not_of_their_layout(array):
    assert digest(array) == digest(np.array(array, order="F")) != digest(array.astype(np.int16))


@pytest.mark.parametrize(
    "holding",
    [
        lambda v: np.append(np.zeros(2**20), v),
        lambda v: np.append(np.zeros(2**21), v)[::2],
        lambda v: np.asfortranarray([[0, 0], [0, v]]),
        lambda v: np.array([(0, v)], "i1,f8"),
        lambda v: np.array([v], "datetime64[s]"),
        lambda v: np.array([[v], "a"], object),
        lambda v: np.zeros((v, 0)),
        lambda v: pd.DataFrame({"a": [0], "b": [str(v)]}),
        lambda v: pd.DataFrame({"a": [0]}, index=[v]),
        lambda v: pd.Series([v], dtype="category"),
        lambda v: scipy.sparse.coo_array([[0, v]]),
        lambda v: pd.DataFrame({"a": [[v], None], str(v): 0}),
    ],
)
def test_one_number_inside_changes_the_hash_and_a_new_copy_does_not(holding):
    assert digest(holding(1)) == digest(copy.copy(holding(1))) != digest(holding(2))


@pytest.mark.slow
def test_tensors_count_by_their_numbers():
    import torch

    for make in (torch.tensor, lambda v: (torch.eye(2) * v).bfloat16().requires_grad_().T):
        assert digest(make(1)) == digest(make(1)) != digest(make(2))


def test_code_counts_without_its_layout_comments_and_docstrings():
    def hashed(source):
        return tree_digest(ast.parse(source))

    plain = "def f(a, b):\n    return a + 'b'"
    explained = '"""Sums."""\n\ndef f(a,\n      b):\n  """Add."""\n  return (a + "b")  # so'
    assert hashed(plain) == hashed(explained) != hashed(plain.replace("'b'", "'c'"))
