"""skopt's kernel, `amplitude * shape + noise`, with less work at each step of a fit."""

import functools
from typing import Any

import numpy as np
import pandas as pd
from skopt.learning.gaussian_process import kernels


def distinct_rows(rows: Any) -> tuple[Any, Any]:
    """Return the distinct rows, and each row's position among them."""
    rows = np.ascontiguousarray(rows)
    keys = rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel().tolist()
    positions = pd.factorize(np.array(keys, dtype=object))[0]
    firsts = np.empty(positions.max() + 1, dtype=np.intp)
    firsts[positions] = np.arange(len(rows))
    return rows[firsts], positions


@functools.lru_cache(maxsize=1)
def _differences(points: bytes, width: int, categorical: bool) -> tuple[Any, Any]:
    """Return the distinct squared differences between two points, and each pair's one.

    A grid has few of them, and a kernel's gradient depends on nothing else.
    """
    rows = np.frombuffer(points).reshape(-1, width)
    squares = rows[:, None] != rows if categorical else (rows[:, None] - rows) ** 2
    patterns, positions = distinct_rows(squares.reshape(-1, width))
    return patterns.astype(float), positions.reshape(len(rows), len(rows))


class _ScaledWithNoise(kernels.Sum):  # type: ignore[misc]
    """Fills one gradient array, where the stock sum and product would stack a dozen."""

    @property
    def theta(self) -> Any:
        return super().theta

    @theta.setter
    def theta(self, theta: Any) -> None:
        amplitude, shape, noise = self.k1.k1, self.k1.k2, self.k2
        width = shape.n_dims
        amplitude.constant_value = np.exp(theta[0])
        shape.length_scale = np.exp(theta[1 : 1 + width] if width > 1 else theta[1])
        if noise.n_dims:
            noise.noise_level = np.exp(theta[-1])

    def __call__(self, X: Any, Y: Any = None, eval_gradient: bool = False) -> Any:
        if not eval_gradient:
            return super().__call__(X, Y)
        amplitude, shape, noise = self.k1.k1.constant_value, self.k1.k2, self.k2
        categorical = isinstance(shape, kernels.HammingKernel)
        if not (categorical or shape.anisotropic):
            return super().__call__(X, Y, eval_gradient)
        width = X.shape[1]
        patterns, positions = _differences(np.asarray(X, float).tobytes(), width, categorical)
        if categorical:
            by_pattern = np.exp(-(shape.length_scale * patterns).sum(axis=1, keepdims=True))
            values = by_pattern.take(positions)
            slopes = -by_pattern * patterns * shape.length_scale
        else:
            values = shape(X)
            slopes = _matern_slopes(patterns / shape.length_scale**2)
        columns = np.zeros((len(patterns), 1 + width + noise.n_dims))
        columns[:, 1 : 1 + width] = slopes * amplitude
        gradients = columns.take(positions, axis=0)
        gradients[..., 0] = values = amplitude * values
        diagonal = slice(None, None, len(X) + 1)
        values.reshape(-1)[diagonal] += noise.noise_level
        if noise.n_dims:
            gradients.reshape(values.size, -1)[diagonal, -1] = noise.noise_level
        return values, gradients


def _matern_slopes(squares: Any) -> Any:
    """Return the Matern 5/2 kernel's gradient in its log length scales, from scaled `squares`."""
    distances = np.sqrt(5 * squares.sum(axis=1, keepdims=True))
    return 5 / 3 * squares * (distances + 1) * np.exp(-distances)


class _KnowsItsParameters:
    """Remembers a kernel's parameters, for which scikit-learn inspects its class at each use."""

    _parameter_names: list[str]
    _hyperparameter_names: list[str]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._parameter_names}

    @functools.cached_property
    def hyperparameters(self) -> list[Any]:
        return [getattr(self, name) for name in self._hyperparameter_names]

    @functools.cached_property
    def n_dims(self) -> int:
        return sum(hyper.n_elements for hyper in self.hyperparameters if not hyper.fixed)


def _knowing(kernel: Any) -> Any:
    return _knowing_class(kernel.__class__)(**kernel.get_params())


@functools.cache
def _knowing_class(stock: Any) -> Any:
    names = {
        "_parameter_names": list(stock().get_params()),
        "_hyperparameter_names": [
            name for name in dir(stock) if name.startswith("hyperparameter_")
        ],
    }
    return type(stock.__name__, (_KnowsItsParameters, stock), names)


def quick_kernel(product: Any, noise: Any) -> Any:
    """Return a quick form of what skopt's regressor makes of its default kernel and `noise`."""
    white = kernels.WhiteKernel() if noise == "gaussian" else kernels.WhiteKernel(noise, "fixed")
    return _ScaledWithNoise(_knowing(product.k1) * _knowing(product.k2), _knowing(white))
