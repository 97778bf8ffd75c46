"""Subclasses that spare scikit-optimize repeated work. They give its numbers to the last bit."""

import functools
from typing import Any

import numpy as np
import pandas as pd
from skopt.learning.gaussian_process import kernels
from skopt.space import Space

# BLAS rounds the rows left over after its last full block differently. skopt's default of 10,000
# candidates leaves none over, so the distinct ones are padded to leave none either.
_BLOCK = 16


def _distinct_rows(rows: Any) -> tuple[Any, Any]:
    """The distinct rows, and each row's position among them."""
    rows = np.ascontiguousarray(rows)
    keys = rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel().tolist()
    positions = pd.factorize(np.array(keys, dtype=object))[0]
    firsts = np.empty(positions.max() + 1, dtype=np.intp)
    firsts[positions] = np.arange(len(rows))
    return rows[firsts], positions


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
        return np.column_stack([each.rvs(n_samples, random_state) for each in self.dimensions])

    def transform(self, X: Any) -> Any:
        columns = zip(self._encodings, np.asarray(X).T, strict=True)
        return np.hstack([encoding[indices] for encoding, indices in columns])


class _PredictsDistinct:
    """On a grid, most of the sampled candidates are the same few points."""

    def predict(self, X: Any, *args: Any, **kwargs: Any) -> Any:
        predict = super().predict  # type: ignore[misc]
        if len(X) < 4 * _BLOCK or len(X) % _BLOCK:
            return predict(X, *args, **kwargs)
        distinct, positions = _distinct_rows(X)
        padded = np.pad(distinct, ((0, -len(distinct) % _BLOCK), (0, 0)), mode="edge")
        found = predict(padded, *args, **kwargs)
        return (
            tuple(each[positions] for each in found)
            if isinstance(found, tuple)
            else found[positions]
        )


class _KnowsItsParameters:
    """scikit-learn inspects a kernel's class again at every step of a fit."""

    _parameter_names: list[str]
    _hyperparameter_names: list[str]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._parameter_names}

    @functools.cached_property
    def hyperparameters(self) -> list[Any]:
        return [getattr(self, name) for name in self._hyperparameter_names]

    @functools.cached_property
    def n_dims(self) -> int:
        return sum(each.n_elements for each in self.hyperparameters if not each.fixed)


@functools.lru_cache(maxsize=1)
def _differences(points: bytes, width: int) -> tuple[Any, Any]:
    """The distinct patterns of columns in which two points differ, and each pair's pattern."""
    rows = np.frombuffer(points).reshape(-1, width)
    patterns, positions = _distinct_rows((rows[:, None] != rows).reshape(-1, width))
    return patterns.astype(float), positions.reshape(len(rows), len(rows))


class _HammingByPattern(kernels.HammingKernel):  # type: ignore[misc]
    """Its value depends only on where two points differ, and a grid has few such patterns."""

    def __call__(self, X: Any, Y: Any = None, eval_gradient: bool = False) -> Any:
        if not eval_gradient or np.size(self.length_scale) == 1:
            return super().__call__(X, Y, eval_gradient)
        patterns, positions = _differences(np.asarray(X, float).tobytes(), X.shape[1])
        values = super().__call__(patterns, np.zeros((1, X.shape[1])))
        gradients = -values * patterns * self.length_scale
        return values.ravel().take(positions), gradients.take(positions, axis=0)


@functools.cache
def _quick_kernel_class(stock: Any) -> Any:
    names = {
        "_parameter_names": list(stock().get_params()),
        "_hyperparameter_names": [
            name for name in dir(stock) if name.startswith("hyperparameter_")
        ],
    }
    base = _HammingByPattern if stock is kernels.HammingKernel else stock
    return type(stock.__name__, (_KnowsItsParameters, base), names)


def _quick_kernel(kernel: Any) -> Any:
    if isinstance(kernel, kernels.Sum | kernels.Product):
        return type(kernel)(_quick_kernel(kernel.k1), _quick_kernel(kernel.k2))
    stock: Any = type(kernel)
    return _quick_kernel_class(stock)(**kernel.get_params())


def quickened(estimator: Any) -> Any:
    """An estimator like this one, but quicker."""
    parameters = estimator.get_params(deep=False)
    if kernel := parameters.get("kernel"):
        # skopt would add the same term itself, as a stock kernel.
        noisy = kernel + kernels.WhiteKernel() if parameters["noise"] == "gaussian" else kernel
        parameters["kernel"] = _quick_kernel(noisy)
    stock = type(estimator)
    return type(stock.__name__, (_PredictsDistinct, stock), {})(**parameters)
