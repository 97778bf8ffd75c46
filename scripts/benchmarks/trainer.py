"""The trainer against the usual fp32 loops, on one CPU thread.

speed: seconds of training for an epoch of whole reviews. The packed loop would take hours, so each
loop is timed on a sample of its own epoch's batches, and scaled up.
accuracy: the best validation accuracy over several seeds.
"""

import argparse
import os
import sys

import numpy as np
import torch
from scipy import stats
from timing import alternate
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence

from hpsearch.tasks.hardware import has_bf16
from hpsearch.tasks.sentiment.batches import shuffled_batches
from hpsearch.tasks.sentiment.model import Classifier
from hpsearch.tasks.sentiment.prepare import prepare

# Hidden size, layers, bidirectional, batch size.
MODELS = [(64, 1, False, 64), (128, 2, True, 64), (256, 1, False, 256), (512, 2, False, 64)]


class Packed(nn.Module):
    def __init__(self, width, classes, hidden, layers, dropout, bidirectional):
        super().__init__()
        between = dropout if layers > 1 else 0
        self.lstm = nn.LSTM(width, hidden, layers, dropout=between, bidirectional=bidirectional)
        self.output = nn.Linear(hidden * (1 + bidirectional), classes)

    def forward(self, inputs, lengths):
        _, (hidden, _) = self.lstm(pack_padded_sequence(inputs, lengths, enforce_sorted=False))
        return self.output(torch.cat(list(hidden[-1 - self.lstm.bidirectional :]), 1))


class UsualLoop:
    """Shuffled batches in fp32. `Classifier` runs them padded, with the packed model's results."""

    def __init__(self, model_class, corpus, params):
        shape = (params[k] for k in ("hidden_size", "num_layers", "dropout", "bidirectional"))
        self.model = model_class(corpus.vectors.shape[1], corpus.classes, *shape)
        self.optimizer = torch.optim.Adam(self.model.parameters(), params["lr"])
        self.corpus, self.vectors = corpus, torch.from_numpy(corpus.vectors)

    def predict(self, name, rows):
        split = self.corpus.splits[name]
        reviews = [
            torch.from_numpy(split.tokens[split.starts[r] :][: split.lengths[r]]) for r in rows
        ]
        inputs = self.vectors[nn.utils.rnn.pad_sequence(reviews)]
        return self.model(inputs, torch.from_numpy(split.lengths[rows])), torch.from_numpy(
            split.labels[rows]
        )

    def train(self, batches):
        self.model.train()
        for rows in batches:
            self.optimizer.zero_grad()
            nn.functional.cross_entropy(*self.predict("train", rows)).backward()
            self.optimizer.step()

    @torch.no_grad()
    def accuracy(self):
        self.model.eval()
        order = np.argsort(self.corpus.splits["val"].lengths)
        outputs = (self.predict("val", rows) for rows in np.array_split(order, 20))
        return sum(int((logits.argmax(1) == labels).sum()) for logits, labels in outputs) / len(
            order
        )


def plain_batches(count, size, rng):
    return np.split(rng.permutation(count), range(size, count, size))


def quantiles(batches, lengths, count):
    """Batches at evenly spaced quantiles of their longest review."""
    ordered = sorted(batches, key=lambda rows: lengths[rows].max())
    return [ordered[int((i + 0.5) * len(ordered) / count)] for i in range(count)]


def matmul_gflops(dtype):
    matrix = torch.randn(2048, 2048).to(dtype)
    seconds = min(alternate([0], it=lambda _: matrix @ matrix)[0]["it"] for _ in range(6))
    return 2 * 2048**3 / seconds / 1e9


def race(task, shape):
    params = task.settings | dict(
        zip(("hidden_size", "num_layers", "bidirectional", "batch_size"), shape, strict=True)
    )
    trainer, rng = task.fit.__self__, np.random.default_rng(0)
    corpus = trainer._corpus
    lengths = corpus.splits["train"].lengths
    plain = plain_batches(len(lengths), params["batch_size"], rng)
    ours = quantiles(shuffled_batches(lengths, params["batch_size"], rng), lengths, 8)
    samples = {
        "packed": quantiles(plain, lengths, 1),
        "padded": quantiles(plain, lengths, 2),
        "ours": ours,
    }
    packed, padded = (UsualLoop(kind, corpus, params) for kind in (Packed, Classifier))
    model, descent = trainer._build(params)
    trainer._train(model, descent, ours[-1:])
    padded.train(samples["padded"][-1:])
    seconds, _ = alternate(
        [0],
        packed=lambda _: packed.train(samples["packed"]),
        padded=lambda _: padded.train(samples["padded"]),
        ours=lambda _: trainer._train(model, descent, ours),
    )
    tokens = {name: lengths[np.concatenate(batches)].sum() for name, batches in samples.items()}
    epoch = {name: seconds[name] * lengths.sum() / tokens[name] for name in seconds}
    # Two operations for each weight and real token forwards, and twice that backwards.
    gflops = 6 * sum(w.numel() for w in model.parameters()) * lengths.sum() / epoch["ours"] / 1e9
    ratios = epoch["packed"] / epoch["ours"], epoch["padded"] / epoch["ours"]
    times = ", ".join(f"{name} {value:,.0f} s" for name, value in epoch.items())
    print(f"{shape}: {times}; {ratios[0]:.1f}x, {ratios[1]:.1f}x; {gflops:.0f} GFLOP/s", flush=True)
    return ratios


def speed(task):
    packed, padded = stats.gmean([race(task, shape) for shape in MODELS])
    print(f"Geometric mean: {packed:.1f}x the packed loop, {padded:.1f}x the padded one")
    for dtype in (torch.float32, torch.bfloat16):
        print(f"Matrix multiply in {dtype}: {matmul_gflops(dtype):.0f} GFLOP/s")


def accuracy(task):
    params = task.settings | {"hidden_size": 64, "bidirectional": True, "lr": 0.003, "epochs": 5}
    corpus, best = task.fit.__self__._corpus, {"usual": [], "ours": []}
    for seed in range(6):
        torch.manual_seed(seed)
        loop, rng, scores = UsualLoop(Classifier, corpus, params), np.random.default_rng(seed), []
        for _ in range(params["epochs"]):
            loop.train(plain_batches(params["train_size"], params["batch_size"], rng))
            scores.append(loop.accuracy())
        best["usual"].append(max(scores))
        best["ours"].append(max(each.get("val_accuracy", 0) for each in task.fit(params, seed)))
    for name, scores in best.items():
        print(f"{name}: {np.mean(scores):.4f} (sd {np.std(scores, ddof=1):.4f}) {scores}")
    low, high = stats.ttest_rel(best["ours"], best["usual"]).confidence_interval()
    print(f"ours - usual, 95% interval: [{low:.4f}, {high:.4f}]")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "accuracy"])
    parser.add_argument("reviews")
    parser.add_argument("vectors")
    arguments = parser.parse_args()
    settings = {"reviews": arguments.reviews, "vectors": arguments.vectors}
    if arguments.what == "accuracy":
        settings |= {"train_size": 4000, "val_size": 2000, "max_tokens": 200}
    task = prepare(settings, [{}], "cpu", has_bf16("cpu"))
    if not task.environment.items() <= os.environ.items():
        # The workers' thread and memory settings are read at start-up. The rivals get them too.
        os.execve(sys.executable, sys.orig_argv, os.environ | task.environment)
    torch.set_flush_denormal(True)
    speed(task) if arguments.what == "speed" else accuracy(task)
