"""Simulated resumes of noisy trainings, judged as `train` judges them."""

import numpy as np
import pytest

from hpsearch.training import retraining
from hpsearch.training.measure import Measured

RESUMES = 600


def accuracy(noise, digits=17):
    """Of 360 examples, with a deviation of so many of them."""

    def run(rng, quality):
        right = round(300 + 10 * quality + rng.normal(0, noise))
        return [{"val_accuracy": round(right / 360, digits)}]

    return run, 20 * np.hypot(noise, 12**-0.5) / 10


def curves(noise, digits=17):
    def run(rng, quality):
        losses = 5 - 0.1 * quality + 1 / np.arange(1, 9) + rng.normal(0, noise, 8)
        return [{"val_loss": round(x, digits), "train_loss": round(x / 2, digits)} for x in losses]

    return run, 20 * np.hypot(noise, 10.0**-digits / 12**0.5) / 0.1


TRAININGS = {
    "accuracy, mostly tied": accuracy(0.4),
    "accuracy": accuracy(1),
    "accuracy, noisy": accuracy(4),
    "accuracy, rounded": accuracy(0.7, digits=3),
    "loss": curves(0.01),
    "loss, last bits": curves(1e-5),
    "loss, rounded": curves(3e-4, digits=3),
}


def outcomes(kind, moved, runs=12):
    """Yield the outcomes of two resumes in a row, for many caches."""
    run, twenty_deviations = TRAININGS[kind]
    rng = np.random.default_rng(0)

    def epochs(quality):
        return [epoch | {"train_seconds": 1} for epoch in run(rng, quality)]

    for _ in range(RESUMES // 2):
        lines = [{"quality": q, "epochs": epochs(q)} for q in rng.uniform(0, 1, runs).tolist()]
        record, spread = retraining.choose_run(lines), None
        for is_second in (False, True):
            quality = record["quality"] - twenty_deviations * (
                moved == "always" or (is_second and moved == "later")
            )
            check = retraining.check(
                record["epochs"],
                lambda quality=quality: Measured(epochs(quality)),
                retraining.MOST_TRAININGS,
                [line["epochs"] for line in lines],
                spread,
            )
            spread = check.spread or spread
            if is_second or moved != "later":
                yield check.outcome


@pytest.mark.parametrize("runs", [2, 12])
@pytest.mark.parametrize("kind", TRAININGS)
def test_noise_is_falsely_refused_in_at_most_one_resume_in_a_hundred(kind, runs):
    assert list(outcomes(kind, "never", runs)).count("agreed") >= 0.99 * RESUMES


@pytest.mark.parametrize("moved", ["always", "later"])
@pytest.mark.parametrize("kind", TRAININGS)
def test_a_score_that_moves_by_twenty_times_the_noise_is_refused(kind, moved):
    assert set(outcomes(kind, moved)) == {"differed"}


def test_too_few_trainings_to_tell_noise_from_a_change_prove_nothing():
    def outcome(metric, trainings):
        record, new = ([{metric: value, "train_seconds": 1}] for value in (0.9125, 0.8875))
        return retraining.check(record, lambda: Measured(new), trainings, [record], None).outcome

    assert outcome("val_loss", 1) == outcome("val_accuracy", 2) == "not checked"
    assert outcome("val_loss", 3) == "differed"


def test_the_run_to_train_again_is_the_cheapest_of_the_better_half():
    scores = [None, 0.5, 0.6, 0.8, 0.9]
    lines = [
        {"epochs": [{"val_acc": score, "train_seconds": seconds}]}
        for seconds, score in enumerate(scores)
    ]
    assert retraining.choose_run(lines) is lines[3]
