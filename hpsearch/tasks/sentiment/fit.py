"""One training of one configuration."""

import copy
import gc
import itertools
import math
import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import cross_entropy

from hpsearch.tasks.descent import Descent
from hpsearch.tasks.sentiment.batches import Rows, shuffled_batches, sorted_batches
from hpsearch.tasks.sentiment.corpus import Corpus
from hpsearch.tasks.sentiment.memory import DEVICES
from hpsearch.tasks.sentiment.model import Classifier
from hpsearch.tasks.sentiment.passes import DeviceCorpus, Passes
from hpsearch.tasks.task import Params

_ARCHITECTURE = ("hidden_size", "num_layers", "dropout", "bidirectional")


class Trainer:
    def __init__(self, corpus: Corpus, device: str, precision: str) -> None:
        self._corpus = corpus
        self._device = DEVICES[device]
        self._dtype = torch.bfloat16 if precision == "bf16" else torch.float32
        self._latest: tuple[Params, Passes] | None = None

    def fit(self, params: Params, seed: int) -> Iterator[dict[str, float]]:
        """Yield each epoch's metrics, the test's, then the test of the best epoch's weights.

        Every yielded number has been read back from the device, so the runner's clock is right.
        """
        torch.manual_seed(seed)
        passes, descent = self._build(params)
        size, evaluation_size = params["batch_size"], self._evaluation_size(params)
        best_accuracy, best_epoch, best_weights = -1.0, 0, {}
        # The word vectors are frozen, and no part of the model.
        facts = {"n_params": sum(weights.numel() for weights in passes.model.parameters())}

        for epoch, batches in enumerate(self._epochs(params, seed), 1):
            train_loss = self._train(passes, descent, batches, size)
            accuracy, loss = self._evaluate(passes, "val", evaluation_size)
            if not math.isfinite(train_loss + loss):
                yield dict.fromkeys(("val_accuracy", "val_loss", "train_loss"), math.nan) | facts
                break
            if accuracy > best_accuracy:
                best_accuracy, best_epoch = accuracy, epoch
                best_weights = copy.deepcopy(passes.model.state_dict())
            yield {"val_accuracy": accuracy, "val_loss": loss, "train_loss": train_loss} | facts
        else:
            yield {"test_accuracy": self._evaluate(passes, "test", evaluation_size)[0]}
            if best_epoch == epoch:
                return

        if best_weights:
            passes.model.load_state_dict(best_weights)
            accuracy, _ = self._evaluate(passes, "test", evaluation_size)
            yield {"at_epoch": best_epoch, "test_accuracy": accuracy}

    def warm_up(self, params: Params, seed: int) -> None:
        """Load kernels and claim memory with throwaway weights, so that no run pays for it."""
        # Saturated gates give denormal numbers, on which some CPUs are many times slower.
        torch.set_flush_denormal(True)
        # From Ampere on, cuDNN would round an fp32 LSTM's products to TF32.
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
        # cuDNN says this of the bf16 weights, which are new in each pass anyway.
        warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous")
        self._latest = None
        if self._device.release:
            gc.collect()
            self._device.release()

        passes, descent = self._build(params)
        size, evaluation_size = params["batch_size"], self._evaluation_size(params)
        batches = sorted_batches(self._lengths("train"), size)
        typical = batches[len(batches) // 2]
        self._train(passes, descent, [typical], size)
        if not self._device.compiles_each_shape:
            self._train(passes, descent, [typical], size)
            shortest = sorted_batches(self._lengths("val"), evaluation_size)[:1]
            self._evaluate(passes, "val", evaluation_size, shortest)
            return

        all_batches = itertools.chain.from_iterable(self._epochs(params, seed))
        shapes = self._one_of_each_shape("train", all_batches, size)
        # Running out of memory changes the shapes, which must then be met again.
        tried_with = None
        while tried_with != passes.limit.tokens:
            tried_with = passes.limit.tokens
            self._train(passes, descent, shapes, size)
            for name in ("val", "test"):
                batches = sorted_batches(self._lengths(name), evaluation_size)
                batches = self._one_of_each_shape(name, batches, evaluation_size)
                self._evaluate(passes, name, evaluation_size, batches)

    def _one_of_each_shape(self, name: str, batches: Iterable[Rows], size: int) -> list[Rows]:
        """Return the largest first, so that the others fit into its memory."""
        pieces = {
            piece.steps: piece
            for batch in batches
            for piece in self._on_device.pieces(name, batch, size)
        }
        by_size = sorted(pieces.values(), key=lambda piece: -piece.steps * piece.width)
        return [piece.rows for piece in by_size]

    def _epochs(self, params: Params, seed: int) -> Iterator[list[Rows]]:
        rng = np.random.default_rng(seed)
        for _ in range(params["epochs"]):
            yield shuffled_batches(self._lengths("train"), params["batch_size"], rng)

    def _lengths(self, name: str) -> NDArray[np.int64]:
        return self._corpus.splits[name].lengths

    def _evaluation_size(self, params: Params) -> int:
        return max(int(params["batch_size"]), self._device.least_evaluation_size)

    @cached_property
    def _on_device(self) -> DeviceCorpus:
        return DeviceCorpus(self._corpus, self._device, self._dtype)

    def _build(self, params: Params) -> tuple[Passes, Descent]:
        """Start from new weights. They go into the warm-up's model, which its CUDA graphs hold."""
        architecture = {name: params[name] for name in _ARCHITECTURE}
        model = Classifier(self._corpus.vectors.shape[1], self._corpus.classes, **architecture)
        model.to(self._device.name)
        if not self._latest or self._latest[0] != architecture:
            self._latest = architecture, Passes(model, self._on_device)
        passes = self._latest[1]
        passes.model.load_state_dict(model.state_dict())
        batches = math.ceil(len(self._lengths("train")) / params["batch_size"])
        return passes, Descent(passes.model.parameters(), params, params["epochs"] * batches)

    def _train(self, passes: Passes, descent: Descent, batches: list[Rows], size: int) -> float:
        """Take one step on each batch, and return the mean loss."""
        passes.model.train()
        total = torch.zeros((), device=self._device.name)
        for batch in batches:
            for loss in passes.learn(batch, size):
                total += loss
            descent.step()
        return total.item() / sum(map(len, batches))

    def _evaluate(
        self, passes: Passes, name: str, size: int, batches: list[Rows] | None = None
    ) -> tuple[float, float]:
        """Return a split's accuracy and mean loss."""
        passes.model.eval()
        batches = batches or sorted_batches(self._lengths(name), size)
        logits, labels = passes.predict(name, batches, size)
        correct = int((logits.argmax(1) == labels).sum())
        return correct / len(labels), cross_entropy(logits, labels).item()
