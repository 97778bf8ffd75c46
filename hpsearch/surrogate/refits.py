"""One fitted function of a sampled table: a model, its noise, and perhaps a cliff."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy from scipy import special

from hpsearch.space import Floats, Indices
from hpsearch.surrogate.cliffs import Cliff
from hpsearch.surrogate.gaussian import DrawnFunction, noise_of
from hpsearch.surrogate.trees import BoostedTrees

type ModelKind = Literal["process", "trees"]


@dataclass(frozen=True, eq=False)
class Refit:
    """It has fixed noise at each point, since real scores are rougher than any model's mean."""

    kind: ModelKind
    model: Callable[[Floats], Floats]
    noise: float
    salt: NDArray[np.uint64]
    """A number for each feature, and so enough for each parameter, to hash a point into noise."""
    cliff: Cliff | None = None
    """With one, the model knows only the rows above it."""

    @staticmethod
    def fit(kind: ModelKind, kernel: Any, x: Floats, y: Floats, rng: np.random.Generator) -> Refit:
        """Fit a model of that kind. Either takes its noise from the kernel."""
        salt = rng.integers(2**63, size=(x.shape[1],), dtype=np.uint64)
        if kind == "trees":
            return Refit(kind, BoostedTrees.fit(x, y, rng), noise_of(kernel), salt)
        return Refit(kind, DrawnFunction.draw(kernel, x, y, rng), noise_of(kernel), salt)

    def __call__(self, points: Indices, features: Floats) -> Floats:
        hashes = pd.util.hash_array((points + 2).astype(np.uint64) @ self.salt[: points.shape[1]])
        noise = special.ndtri(((hashes >> np.uint64(12)) + 0.5) / 2**52)
        return self._with_cliff(features, self.model(features) + self.noise * noise)

    def smooth(self, features: Floats) -> Floats:
        return self._with_cliff(features, self.model(features))

    def _with_cliff(self, features: Floats, predicted: Floats) -> Floats:
        return self.cliff(features, predicted) if self.cliff else predicted
