"""One training of one configuration."""

import copy
import math
import warnings
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.func import functional_call
from torch.nn.functional import cross_entropy, embedding

from hpsearch.tasks.descent import Descent
from hpsearch.tasks.sentiment.batches import Rows, pieces, shuffled_batches, sorted_batches
from hpsearch.tasks.sentiment.corpus import Corpus, Split
from hpsearch.tasks.sentiment.model import Classifier
from hpsearch.tasks.task import Params

# The most padded tokens in one pass. A larger batch adds up its gradient over several passes.
_PADDED_TOKENS = {"cpu": 2**14, "mps": 2**16, "cuda": 2**17}


class Trainer:
    def __init__(self, corpus: Corpus, device: str, precision: str) -> None:
        self._corpus = corpus
        self._device = device
        self._dtype = torch.bfloat16 if precision == "bf16" else torch.float32

    def fit(self, params: Params, seed: int) -> Iterator[dict[str, float]]:
        """Yield each epoch's metrics, the test's, then the test of the best epoch's weights.

        Every yielded number has been read back from the device, so the runner's clock is right.
        """
        torch.manual_seed(seed)
        rng = np.random.default_rng(seed)
        model, descent = self._build(params)
        train, batch_size = self._corpus.splits["train"], params["batch_size"]
        best_accuracy, best_epoch, best_weights = -1.0, 0, {}

        for epoch in range(1, params["epochs"] + 1):
            batches = shuffled_batches(train.lengths, batch_size, rng)
            train_loss = self._train(model, descent, batches)
            accuracy, loss = self._evaluate(model, "val", batch_size)
            if not math.isfinite(train_loss + loss):
                yield {"val_accuracy": math.nan, "val_loss": math.nan, "train_loss": math.nan}
                break
            if accuracy > best_accuracy:
                best_accuracy, best_epoch = accuracy, epoch
                best_weights = copy.deepcopy(model.state_dict())
            yield {"val_accuracy": accuracy, "val_loss": loss, "train_loss": train_loss}
        else:
            yield {"test_accuracy": self._evaluate(model, "test", batch_size)[0]}
            if best_epoch == epoch:
                return

        if best_weights:
            model.load_state_dict(best_weights)
            accuracy, _ = self._evaluate(model, "test", batch_size)
            yield {"at_epoch": best_epoch, "test_accuracy": accuracy}

    def warm_up(self, params: Params) -> None:
        """Load kernels and claim memory with a throwaway model, so that no run pays for it."""
        # Saturated gates give denormal numbers, on which some CPUs are many times slower.
        torch.set_flush_denormal(True)
        # cuDNN says this of the bf16 weights, which are new in each pass anyway.
        warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous")
        model, descent = self._build(params)
        batches = sorted_batches(self._corpus.splits["train"].lengths, params["batch_size"])
        typical = batches[len(batches) // 2]
        self._train(model, descent, [typical, typical])
        self._evaluate(model, "val", params["batch_size"], max_batches=1)

    @cached_property
    def _vectors(self) -> Tensor:
        return torch.from_numpy(self._corpus.vectors).to(self._device, self._dtype)

    def _build(self, params: Params) -> tuple[Classifier, Descent]:
        model = Classifier(
            self._corpus.vectors.shape[1],
            self._corpus.classes,
            params["hidden_size"],
            params["num_layers"],
            params["dropout"],
            params["bidirectional"],
        ).to(self._device)
        batches = math.ceil(len(self._corpus.splits["train"].lengths) / params["batch_size"])
        return model, Descent(model.parameters(), params, params["epochs"] * batches)

    def _train(self, model: Classifier, descent: Descent, batches: list[Rows]) -> float:
        """Take one step on each batch, and return the mean loss."""
        model.train()
        total = torch.zeros((), device=self._device)
        for batch in batches:
            for logits, labels in self._predict(model, self._corpus.splits["train"], batch):
                loss = cross_entropy(logits, labels, reduction="sum")
                torch.autograd.backward(loss / len(batch))
                total += loss.detach()
            descent.step()
        return total.item() / sum(map(len, batches))

    @torch.no_grad()
    def _evaluate(
        self, model: Classifier, name: str, batch_size: int, max_batches: int | None = None
    ) -> tuple[float, float]:
        """A split's accuracy and mean loss."""
        model.eval()
        split = self._corpus.splits[name]
        batches = sorted_batches(split.lengths, batch_size)[:max_batches]
        outputs = [output for batch in batches for output in self._predict(model, split, batch)]
        logits, labels = (torch.cat(parts) for parts in zip(*outputs, strict=True))
        correct = int((logits.argmax(1) == labels).sum())
        return correct / len(labels), cross_entropy(logits, labels).item()

    def _predict(
        self, model: Classifier, split: Split, batch: Rows
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Logits and labels for each piece of a batch."""
        for rows in pieces(batch, split.lengths, _PADDED_TOKENS[self._device]):
            lengths = split.lengths[rows]
            # Each review is padded with its own last word; the model never reads that far.
            steps = np.minimum(np.arange(lengths.max())[:, None], lengths - 1)
            tokens, sizes, labels = (
                torch.from_numpy(array).to(self._device, non_blocking=self._device == "cuda")
                for array in (split.tokens[split.starts[rows] + steps], lengths, split.labels[rows])
            )
            # The weights stay fp32 and are cast for each pass. Autocast would do that on a CPU,
            # but on CUDA it gives an LSTM fp16, whose gradients underflow.
            weights = {name: weight.to(self._dtype) for name, weight in model.named_parameters()}
            logits = functional_call(model, weights, (embedding(tokens, self._vectors), sizes))
            yield logits.float(), labels
