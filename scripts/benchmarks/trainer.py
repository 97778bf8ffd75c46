"""The trainer against loops that a user would write, on one CPU thread.

speed: CPU seconds for a pass of training over whole reviews, against a tuned loop.
accuracy: the best validation accuracy over several seeds, against shuffled batches in fp32.
"""

import argparse
import resource
import time
from functools import partial

import numpy as np
import torch
from loky import ProcessPoolExecutor
from scipy import stats
from timing import alternate
from torch import nn
from torch.nn.utils.rnn import pad_sequence

from hpsearch.tasks.hardware import has_bf16
from hpsearch.tasks.sentiment.batches import shuffled_batches, sorted_batches
from hpsearch.tasks.sentiment.model import Classifier
from hpsearch.tasks.sentiment.prepare import prepare
from hpsearch.workers.executor import thread_limits

SIZES = {
    "speed": {"train_size": 2048, "val_size": 64, "test_size": 64},
    "accuracy": {"train_size": 4000, "val_size": 2000, "max_tokens": 200},
}
SHAPE = ("hidden_size", "num_layers", "bidirectional", "batch_size")
SHAPES = [
    (64, 1, False, 64),
    (128, 2, True, 64),
    (256, 1, False, 256),
    (512, 1, False, 64),
    (512, 2, True, 64),
]
PASSES = 3
# Like a run's epochs, a loop's passes share a process. loky would replace one that has grown.
ONE_PROCESS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e12"}


def reviews_of(split, rows):
    return [torch.from_numpy(split.tokens[split.starts[r] :][: split.lengths[r]]) for r in rows]


class TunedLoop:
    """Batches sorted by length and padded, one `nn.LSTM` under bf16 autocast, and fused Adam.

    It reads its padding, which comes first, so it spends nothing on finding each review's ends.
    """

    def __init__(self, corpus, params, bf16):
        hidden, layers, both = (params[name] for name in SHAPE[:3])
        width, dropout = corpus.vectors.shape[1], params["dropout"] if layers > 1 else 0
        self.lstm = nn.LSTM(width, hidden, layers, dropout=dropout, bidirectional=both)
        self.output = nn.Linear(hidden * (1 + both), corpus.classes)
        weights = [*self.lstm.parameters(), *self.output.parameters()]
        self.optimizer = torch.optim.Adam(weights, params["lr"], fused=True)
        self.vectors = torch.from_numpy(corpus.vectors).to(torch.bfloat16 if bf16 else torch.float)
        self.split, self.bf16 = corpus.splits["train"], bf16

    def train(self, batches):
        for rows in batches:
            tokens = pad_sequence(reviews_of(self.split, rows), padding_side="left")
            with torch.autocast("cpu", torch.bfloat16, enabled=self.bf16):
                _, (hidden, _) = self.lstm(nn.functional.embedding(tokens, self.vectors))
                logits = self.output(torch.cat(list(hidden[-1 - self.lstm.bidirectional :]), 1))
                labels = torch.from_numpy(self.split.labels[rows])
                loss = nn.functional.cross_entropy(logits, labels)
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()


def cpu_seconds(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def tuned_pass(task, params, seed):
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    loop = TunedLoop(task.fit.__self__._corpus, params, task.precision == "bf16")
    batches = sorted_batches(loop.split.lengths, params["batch_size"])
    # The same warm-up as the trainer's.
    loop.train([batches[len(batches) // 2]] * 2)
    np.random.default_rng(seed).shuffle(batches)
    return cpu_seconds(loop.train, batches)


def our_pass(task, params, seed):
    task.warm_up(params, seed)
    torch.manual_seed(seed)
    trainer, size = task.fit.__self__, params["batch_size"]
    batches = shuffled_batches(trainer._lengths("train"), size, np.random.default_rng(seed))
    return cpu_seconds(trainer._train, *trainer._build(params), batches, size)


def speed(task):
    print(f"{task.facts['train_size']:,} reviews in {task.precision}", flush=True)
    loops = {
        "tuned": (tuned_pass, thread_limits(1)),
        "tuned, with hpsearch's allocator settings": (tuned_pass, task.environment),
        "hpsearch": (our_pass, task.environment),
    }
    medians = {name: [] for name in loops}
    for shape in SHAPES:
        print(shape)
        params = task.settings | dict(zip(SHAPE, shape, strict=True))
        # Each loop has a process of its own, since an allocator reads its settings at start-up.
        processes = {
            name: ProcessPoolExecutor(1, env=variables | ONE_PROCESS)
            for name, (_, variables) in loops.items()
        }
        rivals = {
            name: partial(result, processes[name], work, task, params)
            for name, (work, _) in loops.items()
        }
        for name, seconds in alternate(range(PASSES), **rivals)[1].items():
            medians[name].append(np.median(seconds))
            times = ", ".join(f"{each:.2f}" for each in seconds)
            print(f"  {name}: {times} s, {result(processes[name], peak_gb):.1f} GB", flush=True)
            processes[name].shutdown()
    ours = medians.pop("hpsearch")
    for name, theirs in medians.items():
        ratios = np.divide(theirs, ours)
        print(f"Against {name}: {ratios.round(2)}, geometric mean {stats.gmean(ratios):.2f}x")


def peak_gb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def result(process, work, *arguments):
    return process.submit(work, *arguments).result()


class ShuffledLoop:
    """Shuffled batches in fp32. `Classifier` runs them padded, with a packed LSTM's results."""

    def __init__(self, corpus, params):
        shape = (params[k] for k in ("hidden_size", "num_layers", "dropout", "bidirectional"))
        self.model = Classifier(corpus.vectors.shape[1], corpus.classes, *shape)
        self.optimizer = torch.optim.Adam(self.model.parameters(), params["lr"])
        self.corpus, self.vectors = corpus, torch.from_numpy(corpus.vectors)

    def predict(self, name, rows):
        split = self.corpus.splits[name]
        inputs = self.vectors[pad_sequence(reviews_of(split, rows))]
        logits = self.model(inputs, torch.from_numpy(split.lengths[rows]))
        return logits, torch.from_numpy(split.labels[rows])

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


def accuracy(task):
    torch.set_flush_denormal(True)
    params = task.settings | {"hidden_size": 64, "bidirectional": True, "lr": 0.003, "epochs": 5}
    corpus, best = task.fit.__self__._corpus, {"usual": [], "ours": []}
    for seed in range(6):
        torch.manual_seed(seed)
        loop, rng, scores = ShuffledLoop(corpus, params), np.random.default_rng(seed), []
        for _ in range(params["epochs"]):
            loop.train(plain_batches(params["train_size"], params["batch_size"], rng))
            scores.append(loop.accuracy())
        best["usual"].append(max(scores))
        best["ours"].append(max(each.get("val_accuracy", 0) for each in task.fit(params, seed)))
    for name, scores in best.items():
        print(f"{name}: {np.mean(scores):.4f} (sd {np.std(scores, ddof=1):.4f}) {scores}")
    low, high = stats.ttest_rel(best["ours"], best["usual"]).confidence_interval()
    print(f"ours - usual, 95% interval: [{low:.4f}, {high:.4f}]", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=SIZES)
    parser.add_argument("reviews")
    parser.add_argument("vectors")
    arguments = parser.parse_args()
    paths = {"reviews": arguments.reviews, "vectors": arguments.vectors}
    task = prepare(paths | SIZES[arguments.what], [{}], "cpu", has_bf16("cpu"))
    if arguments.what == "speed":
        speed(task)
    else:
        with ProcessPoolExecutor(1, env=task.environment) as process:
            result(process, accuracy, task)


if __name__ == "__main__":
    # Under the module's own name, its functions reach the other processes by import.
    import trainer

    trainer.main()
