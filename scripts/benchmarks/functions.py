"""Losses on the unit cube with cliffs, wells and idle parameters. NaN is a run that diverged."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


def noise(x):
    """Return noise of variance 1 that is fixed at each point."""
    phase = x @ np.sqrt(np.arange(2, x.shape[1] + 2)) * 98_765.4321
    return (np.sin(phase) + np.sin(np.e * phase) + np.sin(np.pi * phase)) / 1.5**0.5


def bowl(x, centre, weights=1):
    return (np.multiply(weights, (x[:, : len(centre)] - centre) ** 2)).sum(axis=1)


def well(x, centre, width):
    return -np.exp(-bowl(x, centre) / (2 * width**2))


def diverging_bowl(x):
    return np.where(x[:, 0] > 0.95, np.nan, bowl(x, [0.9, 0.4, 0.6, 0.3]))


def cliff(x):
    return np.where(x[:, 0] > 0.7, 3, bowl(x, [0.75, 0.4, 0.6, 0.3]))


def noisy_slanted_cliff(x):
    sound = bowl(x, [0.8, 0.6, 0.3], [1, 0.5, 0.5]) + 0.01 * noise(x)
    return np.where(x[:, 0] + 0.5 * x[:, 1] > 1.05, 2.3, sound)


def bowl_with_well(x):
    return bowl(x, [0.4, 0.5, 0.6, 0.4]) + well(x, [0.7, 0.3, 0.7, 0.6], 0.12)


def branin(x):
    a, b = 15 * x[:, 0] - 5, 15 * x[:, 1]
    valley = b - 5.1 / (4 * np.pi**2) * a**2 + 5 / np.pi * a - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def hartmann(x, steepness, centres):
    pairs = zip(centres, steepness, strict=True)
    distances = [bowl(x, np.divide(centre, 1e4), weights) for centre, weights in pairs]
    return -np.array([1, 1.2, 3, 3.2]) @ np.exp(-np.array(distances))


def hartmann_6(x):
    steepness = [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
    centres = [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
    return hartmann(x, steepness, centres)


def noisy_bowl(x):
    return bowl(x, [0.3, 0.6, 0.5, 0.8], [2, 1, 0.5, 0.2]) + 0.05 * noise(x)


def rosenbrock(x):
    z = 4 * x - 2
    return (100 * (z[:, 1:] - z[:, :-1] ** 2) ** 2 + (1 - z[:, :-1]) ** 2).sum(axis=1)


def ackley(x):
    z = 10 * (x[:, :3] - [0.35, 0.6, 0.7])
    funnel = -20 * np.exp(-0.2 * np.sqrt((z**2).mean(axis=1)))
    return funnel - np.exp(np.cos(2 * np.pi * z).mean(axis=1))


def plateau_with_well(x):
    return well(x, [0.3, 0.65], 0.12) + 0.02 * noise(x)


def slanted_divergence(x):
    sound = bowl(x, [0.8, 0.7, 0.35, 0.5], [1, 1, 0.3, 0.1])
    return np.where(x[:, 0] + x[:, 1] > 1.4, np.nan, sound)


def two_cliffs(x):
    return bowl(x, [0.2, 0.85, 0.5]) + 1.5 * (x[:, 0] < 0.25) + 0.7 * (x[:, 1] > 0.8)


def crater(x):
    sound = bowl(x, [0.75, 0.3, 0.4, 0.6]) + 0.005 * noise(x)
    return np.where(bowl(x, [0.45, 0.5]) > 0.17, 2, sound)


def training(x):
    """An error rate that falls with the rate and the size, until training breaks down."""
    error = 0.08 + 0.5 * np.exp(-5 * x[:, 0] - x[:, 1]) + 0.04 * np.exp(-3 * x[:, 2])
    error += 0.05 * (x[:, 3] - 0.3) ** 2 + 0.003 * noise(x)
    return np.where(x[:, 0] + 0.3 * x[:, 1] + 0.03 * noise(1 - x) > 0.95, 0.9, error)


def two_wells(x):
    return 0.6 * well(x, [0.3, 0.3, 0.6], 0.3) + well(x, [0.8, 0.75, 0.3], 0.1)


def shekel(x):
    centres = [[4, 4, 4, 4], [1, 1, 1, 1], [8, 8, 8, 8], [6, 6, 6, 6], [3, 7, 3, 7]]
    pairs = zip(centres, [0.1, 0.2, 0.2, 0.4, 0.4], strict=True)
    return -sum(1 / (bowl(10 * x, centre) + offset) for centre, offset in pairs)


def hartmann_3(x):
    steepness = [[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]]
    centres = [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]
    return hartmann(x, steepness, centres)


def camel(x):
    a, b = 6 * x[:, 0] - 3, 4 * x[:, 1] - 2
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + (4 * b**2 - 4) * b**2


def styblinski_tang(x):
    z = 10 * x[:, :3] - 5
    return (z**4 - 16 * z**2 + 5 * z).sum(axis=1) / 2


def ridge(x):
    return 3 * np.abs(x[:, 0] - x[:, 1] - 0.1) + bowl(x, [0.6, 0.5, 0.2, 0.7])


class Function(NamedTuple):
    loss: Callable
    parameters: int
    """Those that the loss does not read are idle."""


# The models and the margin were chosen on the first set, so only the second says how good they are.
TUNING = [
    Function(diverging_bowl, 4),
    Function(cliff, 4),
    Function(noisy_slanted_cliff, 5),
    Function(bowl_with_well, 4),
    Function(plateau_with_well, 4),
    Function(branin, 6),
    Function(hartmann_6, 6),
    Function(noisy_bowl, 6),
    Function(rosenbrock, 4),
    Function(ackley, 5),
]
HELD_OUT = [
    Function(slanted_divergence, 5),
    Function(two_cliffs, 4),
    Function(crater, 4),
    Function(training, 6),
    Function(two_wells, 4),
    Function(shekel, 4),
    Function(hartmann_3, 6),
    Function(camel, 5),
    Function(styblinski_tang, 4),
    Function(ridge, 6),
]
