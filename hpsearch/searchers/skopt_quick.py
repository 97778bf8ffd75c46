"""Subclasses that spare scikit-optimize repeated work. They give its numbers to the last bit.

They rest on its internals, so `skopt_check` compares them with the stock classes before any use.
"""

from typing import Any

import numpy as np
from scipy.linalg import LinAlgError, cholesky
from scipy.linalg.lapack import dpotrs
from sklearn import config_context
from skopt import Optimizer
from skopt.space import Integer, Space

from hpsearch.searchers.skopt_kernel import distinct_rows, quick_kernel

# BLAS rounds the rows left over after its last full block differently. skopt's default of 10,000
# candidates leaves none over, so the distinct ones are padded to leave none either.
_BLOCK = 16


class IndexSpace(Space):  # type: ignore[misc]
    """Keeps candidates in an array, and encodes them by looking up each index."""

    def __init__(self, dimensions: list[Any]) -> None:
        super().__init__(dimensions)
        sizes = [
            dimension.high + 1 if isinstance(dimension, Integer) else len(dimension.categories)
            for dimension in dimensions
        ]
        self._encodings = [
            np.reshape(dimension.transform(list(range(size))), (size, -1))
            for dimension, size in zip(dimensions, sizes, strict=True)
        ]

    def rvs(self, n_samples: int = 1, random_state: Any = None) -> Any:
        if n_samples == 1:
            return super().rvs(n_samples, random_state)
        columns = []
        for dimension in self.dimensions:
            if dimension.transform_ == "onehot":
                # Each category is its own index, so what is drawn needs no looking up.
                columns.append(dimension._rvs.rvs(size=n_samples, random_state=random_state))
            else:
                columns.append(dimension.rvs(n_samples, random_state))
        return np.column_stack(columns)

    def transform(self, X: Any) -> Any:
        columns = zip(self._encodings, np.asarray(X).T, strict=True)
        return np.hstack([encoding.take(indices, axis=0) for encoding, indices in columns])


class _PredictsOnce:
    """Predicts each distinct point once. On a grid, most sampled candidates are the same few.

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
        predicted = predict(padded, **wanted)
        if isinstance(predicted, tuple):
            return tuple(array[positions] for array in predicted)
        return predicted[positions]


class _LeanLikelihood:
    """scikit-learn's likelihood for one target, without the copies and checks at each step."""

    def log_marginal_likelihood(
        self: Any, theta: Any = None, eval_gradient: bool = False, clone_kernel: bool = True
    ) -> Any:
        if not eval_gradient:
            stock = super().log_marginal_likelihood  # type: ignore[misc]
            return stock(theta, clone_kernel=clone_kernel)
        # No clone is needed: `fit` takes its starting points first, and sets the best at its end.
        self.kernel_.theta = theta
        covariance, gradients = self.kernel_(self.X_train_, eval_gradient=True)
        count, targets = len(covariance), self.y_train_[:, None]
        covariance.flat[:: count + 1] += self.alpha
        try:
            # Not dpotrf, whose lower factor rounds differently.
            factor = cholesky(covariance, lower=True, check_finite=False)
        except LinAlgError:
            return -np.inf, np.zeros_like(theta)
        weights, _ = dpotrs(factor, targets, lower=True)
        inverse, _ = dpotrs(factor, np.eye(count), lower=True)
        likelihood = -0.5 * np.einsum("ik,ik->", targets, weights)
        likelihood -= np.log(factor.diagonal()).sum()
        likelihood -= count / 2 * np.log(2 * np.pi)
        return likelihood, 0.5 * np.einsum("ij,jik->k", weights * weights.T - inverse, gradients)


def quickened(estimator: Any) -> Any:
    """Return an estimator like this one, but quicker."""
    parameters = estimator.get_params(deep=False)
    mixins: list[type] = [_PredictsOnce]
    if parameters.get("noise"):
        mixins.append(_LeanLikelihood)
        parameters["kernel"] = quick_kernel(parameters["kernel"], parameters["noise"])
    stock = type(estimator)
    return type(stock.__name__, (*mixins, stock), {})(**parameters)


class QuickOptimizer(Optimizer):  # type: ignore[misc]
    """An `Optimizer` for dimensions whose values are the indices from 0."""

    def __init__(self, dimensions: Any, base_estimator: Any, **options: Any) -> None:
        super().__init__(dimensions, quickened(base_estimator), **options)
        self.space: Any = IndexSpace(self.space.dimensions)

    def tell(self, x: Any, y: Any, fit: bool = True) -> Any:
        # A forest would check the same input again for each of its trees.
        with config_context(assume_finite=True, skip_parameter_validation=True):
            return super().tell(x, y, fit)
