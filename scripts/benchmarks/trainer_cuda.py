"""The trainer against cuDNN loops that a user would write, on a CUDA device.

It gives the seconds for a pass of training over whole reviews.
"""

import argparse
import itertools
from functools import partial

import numpy as np
import torch
from scipy import stats
from timing import alternate
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_sequence
from trainer import SHAPE, reviews_of

from hpsearch.tasks.hardware import has_bf16
from hpsearch.tasks.sentiment.batches import sorted_batches
from hpsearch.tasks.sentiment.prepare import prepare

# Each of imdb-lstm's 16 models, with the two batch sizes in turn.
SHAPES = [
    (hidden, layers, both, (64, 256)[(hidden.bit_length() + layers + both) % 2])
    for hidden, layers, both in itertools.product((64, 128, 256, 512), (1, 2), (False, True))
]


class CudnnLoop:
    """One `nn.LSTM` under autocast with fused Adam, on batches that are sorted by length.

    The batches are on the device before the clock starts, and no time goes on scaling the loss.
    Unless `packed`, it reads its padding, which is quicker but computes another function.
    """

    def __init__(self, corpus, params, packed):
        hidden, layers, both, size = (params[name] for name in SHAPE)
        width, dropout = corpus.vectors.shape[1], params["dropout"] if layers > 1 else 0
        self.lstm = nn.LSTM(width, hidden, layers, dropout=dropout, bidirectional=both).cuda()
        self.output = nn.Linear(hidden * (1 + both), corpus.classes).cuda()
        weights = [*self.lstm.parameters(), *self.output.parameters()]
        self.optimizer = torch.optim.Adam(weights, params["lr"], fused=True)
        self.vectors, self.packed = torch.from_numpy(corpus.vectors).cuda().half(), packed
        split = corpus.splits["train"]
        longest_first = [rows[::-1] for rows in sorted_batches(split.lengths, size)]
        self.batches = [self.on_device(split, rows) for rows in longest_first]
        self.train([0, len(self.batches) // 2, -1])

    def on_device(self, split, rows):
        tokens = pad_sequence(
            reviews_of(split, rows), padding_side="right" if self.packed else "left"
        )
        if self.packed:
            tokens = pack_padded_sequence(tokens, torch.from_numpy(split.lengths[rows]))
        return tokens.cuda(), torch.from_numpy(split.labels[rows]).cuda()

    def train(self, numbers):
        for tokens, labels in (self.batches[number] for number in numbers):
            if self.packed:
                inputs = tokens._replace(data=nn.functional.embedding(tokens.data, self.vectors))
            else:
                inputs = nn.functional.embedding(tokens, self.vectors)
            with torch.autocast("cuda"):
                _, (hidden, _) = self.lstm(inputs)
                logits = self.output(torch.cat(list(hidden[-1 - self.lstm.bidirectional :]), 1))
                loss = nn.functional.cross_entropy(logits, labels)
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
        torch.cuda.synchronize()

    def epoch(self, seed):
        self.train(np.random.default_rng(seed).permutation(len(self.batches)))


def our_epoch(trainer, params):
    """Return a function that trains an epoch, once the trainer has warmed up as for any run."""
    trainer.warm_up(params, 0)
    built, epochs = trainer._build(params), list(trainer._epochs(params, 0))
    return lambda number: trainer._train(*built, epochs[number], params["batch_size"])


def race(task, shapes, passes):
    trainer, ratios = task.fit.__self__, {"packed": [], "padded": []}
    print(f"{task.facts['train_size']:,} reviews, {task.precision}, {torch.cuda.get_device_name()}")
    for shape in shapes:
        params = task.settings | dict(zip(SHAPE, shape, strict=True)) | {"epochs": passes}
        warm_up, returned = alternate([0], ours=partial(lambda p, _: our_epoch(trainer, p), params))
        loops = {
            name: CudnnLoop(trainer._corpus, params, name == "packed").epoch for name in ratios
        }
        seconds, _ = alternate(range(passes), hpsearch=returned["ours"][0], **loops)
        for name in ratios:
            ratios[name].append(seconds[name] / seconds["hpsearch"])
        times = ", ".join(f"{name} {taken:.3f} s" for name, taken in seconds.items())
        print(f"{shape}: {times}; hpsearch's warm-up {warm_up['ours']:.1f} s", flush=True)
        del loops, returned
    for name, values in ratios.items():
        print(f"Against {name}: {np.round(values, 2)}, geometric mean {stats.gmean(values):.2f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reviews")
    parser.add_argument("vectors")
    parser.add_argument("--size", type=int, default=4096, help="reviews in a pass")
    parser.add_argument("--passes", type=int, default=2)
    arguments = parser.parse_args()
    paths = {"reviews": arguments.reviews, "vectors": arguments.vectors}
    sizes = {"train_size": arguments.size, "val_size": 256, "test_size": 256}
    race(prepare(paths | sizes, [{}], "cuda", has_bf16("cuda")), SHAPES, arguments.passes)


if __name__ == "__main__":
    main()
