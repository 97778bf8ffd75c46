"""Two searchers for numeric parameters that are quick enough to replay thousands of times."""

import numpy as np
from scipy.linalg import lapack
from scipy.spatial.distance import cdist


class OnUnitCube:
    """Starts at random, and then proposes the point nearest to what `choose` returns."""

    startup_trials = 10

    def __init__(self, space, seed):
        self.highest = np.array([len(parameter.values) - 1 for parameter in space.parameters])
        self.rng = np.random.default_rng(seed)
        self.tried = np.empty((0, len(self.highest)))
        self.losses = np.empty(0)

    def ask(self):
        if len(self.losses) < self.startup_trials:
            return self.rng.integers(self.highest + 1).tolist()
        return (self.choose() * self.highest).round().astype(int).tolist()

    def tell(self, point, outcome):
        self.tried = np.vstack([self.tried, point / self.highest])
        self.losses = np.append(self.losses, outcome.loss)

    def near_best(self, count, step):
        moves = self.rng.normal(0, step, (count, len(self.highest)))
        return (self.tried[self.losses.argmin()] + moves).clip(0, 1)


class Local(OnUnitCube):
    """Takes normal steps from the best point."""

    def choose(self):
        return self.near_best(1, 0.12)[0]


class GpLcb(OnUnitCube):
    """Minimises a Gaussian process's lower confidence bound."""

    def choose(self):
        y = (self.losses - self.losses.mean()) / (self.losses.std() or 1)
        if len(y) % 10 == 0:
            self.scale = min([0.2, 0.4, 0.8, 1.6], key=lambda scale: self.misfit(scale, y))
        anywhere = self.rng.random((150, len(self.highest)))
        candidates = np.vstack([anywhere, self.near_best(50, 0.1)])
        whiten = self.whitening(self.scale)
        known = whiten @ matern(self.tried, candidates, self.scale)
        deviation = np.sqrt((1 - (known**2).sum(axis=0)).clip(min=0))
        return candidates[(whiten @ y @ known - 1.96 * deviation).argmin()]

    def whitening(self, scale):
        covariance = matern(self.tried, self.tried, scale) + 1e-3 * np.eye(len(self.tried))
        return lapack.dtrtri(np.linalg.cholesky(covariance), lower=True)[0]

    def misfit(self, scale, y):
        whiten = self.whitening(scale)
        return ((whiten @ y) ** 2).sum() / 2 - np.log(whiten.diagonal()).sum()


def matern(first, second, scale):
    distances = 5**0.5 / scale * cdist(first, second)
    return (1 + distances + distances**2 / 3) * np.exp(-distances)
