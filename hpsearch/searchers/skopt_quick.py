"""Subclasses that spare scikit-optimize repeated work. They give its numbers to the last bit."""

from typing import Any

import numpy as np
import sklearn
import skopt
from skopt.space import Space

from hpsearch.searchers.skopt_kernel import distinct_rows, quick_kernel

# The subclasses rest on internals. List a release only if test_skopt_quick.py passes on it.
_TESTED = {skopt: {"0.10.2"}, sklearn: {"1.6.1", "1.7.2", "1.8.0", "1.9.1"}}

# BLAS rounds the rows left over after its last full block differently. skopt's default of 10,000
# candidates leaves none over, so the distinct ones are padded to leave none either.
_BLOCK = 16


def versions_are_tested() -> bool:
    return all(library.__version__ in tested for library, tested in _TESTED.items())


class IndexSpace(Space):  # type: ignore[misc]
    """Keeps candidates in an array, and encodes them by looking up each index."""

    def __init__(self, dimensions: list[Any], sizes: list[int]) -> None:
        super().__init__(dimensions)
        self._encodings = [
            np.reshape(dimension.transform(list(range(size))), (size, -1))
            for dimension, size in zip(dimensions, sizes, strict=True)
        ]

    def rvs(self, n_samples: int = 1, random_state: Any = None) -> Any:
        if n_samples == 1:
            return super().rvs(n_samples, random_state)
        # Each category is its own index, so what is drawn needs no looking up.
        return np.column_stack(
            [
                each._rvs.rvs(size=n_samples, random_state=random_state)
                if each.transform_ == "onehot"
                else each.rvs(n_samples, random_state)
                for each in self.dimensions
            ]
        )

    def transform(self, X: Any) -> Any:
        columns = zip(self._encodings, np.asarray(X).T, strict=True)
        return np.hstack([encoding.take(indices, axis=0) for encoding, indices in columns])


class _PredictsOnce:
    """On a grid, most of the sampled candidates are the same few points.

    So the best five are often one point too, and the five descents from them take the same steps.
    """

    def fit(self, X: Any, y: Any) -> Any:
        self._steps: dict[bytes, Any] = {}
        return super().fit(X, y)  # type: ignore[misc]

    def predict(self, X: Any, **wanted: bool) -> Any:
        predict = super().predict  # type: ignore[misc]
        if wanted.get("return_mean_grad") and wanted.get("return_std_grad"):
            if (step := X.tobytes()) not in self._steps:
                self._steps[step] = predict(X, **wanted)
            return self._steps[step]
        if len(X) < 4 * _BLOCK or len(X) % _BLOCK:
            return predict(X, **wanted)
        distinct, positions = distinct_rows(X)
        padded = np.pad(distinct, ((0, -len(distinct) % _BLOCK), (0, 0)), mode="edge")
        found = predict(padded, **wanted)
        return (
            tuple(each[positions] for each in found)
            if isinstance(found, tuple)
            else found[positions]
        )


def quickened(estimator: Any) -> Any:
    """An estimator like this one, but quicker."""
    parameters = estimator.get_params(deep=False)
    if parameters.get("noise"):
        parameters["kernel"] = quick_kernel(parameters["kernel"], parameters["noise"])
    stock = type(estimator)
    return type(stock.__name__, (_PredictsOnce, stock), {})(**parameters)
