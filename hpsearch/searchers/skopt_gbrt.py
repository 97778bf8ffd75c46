"""scikit-optimize's gradient-boosted trees, mended for current scikit-learn and NumPy."""

from typing import Any

from skopt.learning import GradientBoostingQuantileRegressor


class QuantileRegressor(GradientBoostingQuantileRegressor):  # type: ignore[misc]
    def predict(self, X: Any, return_std: bool = False) -> Any:
        # skopt's own `return_std` calls np.in1d, which NumPy has removed.
        if not return_std:
            return super().predict(X)
        low, median, high = super().predict(X, return_quantiles=True).T
        return median, (high - low) / 2

    def __sklearn_tags__(self) -> Any:
        # skopt's class lists its bases in an order that hides that it is a regressor.
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor"
        return tags
