"""One training of one configuration."""

import copy
import gc
import math
import warnings
from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.func import functional_call
from torch.nn.functional import cross_entropy, embedding

from hpsearch.tasks.descent import Descent
from hpsearch.tasks.sentiment.batches import (
    Piece,
    Rows,
    pieces,
    rounded_length,
    shuffled_batches,
    sorted_batches,
)
from hpsearch.tasks.sentiment.corpus import Corpus, Split
from hpsearch.tasks.sentiment.memory import DEVICES, PassLimit
from hpsearch.tasks.sentiment.model import Classifier
from hpsearch.tasks.task import Params

type _Arrays = tuple[NDArray[np.integer], ...]

# The label of a filler review, which cross_entropy ignores.
_FILLER = -100


class Trainer:
    def __init__(self, corpus: Corpus, device: str, precision: str) -> None:
        self._corpus = corpus
        self._device = DEVICES[device]
        self._limit = PassLimit(self._device.padded_tokens)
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
            train_loss = self._train(model, descent, batches, batch_size)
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
        # From Ampere on, cuDNN would round an fp32 LSTM's products to TF32.
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
        # cuDNN says this of the bf16 weights, which are new in each pass anyway.
        warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous")
        if self._device.release:
            gc.collect()
            self._device.release()
        self._limit = PassLimit(self._device.padded_tokens)

        model, descent = self._build(params)
        size = params["batch_size"]
        batches = sorted_batches(self._corpus.splits["train"].lengths, size)
        self._train(model, descent, [batches[len(batches) // 2]] * 2, size)
        # Running out of memory changes the shapes, which must then be met again.
        tried_with = None
        while tried_with != self._limit.tokens:
            tried_with = self._limit.tokens
            if self._device.compiles_each_shape:
                self._meet_every_shape(model, descent, size)
            elif self._device.release:
                self._train(model, descent, batches[-2:], size)
        self._evaluate(model, "val", size, sorted_batches(self._lengths("val"), size)[:1])

    def _meet_every_shape(self, model: Classifier, descent: Descent, batch_size: int) -> None:
        def one_of_each_length(name: str) -> dict[int, Rows]:
            lengths, rows = np.unique(self._lengths(name), return_index=True)
            return dict(zip(map(rounded_length, lengths.tolist()), rows[:, None], strict=True))

        self._train(model, descent, list(one_of_each_length("train").values()), batch_size)
        for name in ("val", "test"):
            self._evaluate(model, name, batch_size, list(one_of_each_length(name).values()))

    def _lengths(self, name: str) -> NDArray[np.int64]:
        return self._corpus.splits[name].lengths

    @cached_property
    def _vectors(self) -> Tensor:
        return torch.from_numpy(self._corpus.vectors).to(self._device.name, self._dtype)

    def _build(self, params: Params) -> tuple[Classifier, Descent]:
        model = Classifier(
            self._corpus.vectors.shape[1],
            self._corpus.classes,
            params["hidden_size"],
            params["num_layers"],
            params["dropout"],
            params["bidirectional"],
        ).to(self._device.name)
        batches = math.ceil(len(self._lengths("train")) / params["batch_size"])
        return model, Descent(model.parameters(), params, params["epochs"] * batches)

    def _train(
        self, model: Classifier, descent: Descent, batches: list[Rows], batch_size: int
    ) -> float:
        """Take one step on each batch, and return the mean loss."""
        model.train()
        weights = list(model.parameters())

        def learn(reviews: int, logits: Tensor, labels: Tensor) -> tuple[Tensor, list[Tensor]]:
            # backward() would leave part of a pass in .grad if the memory ran out in it.
            loss = cross_entropy(logits, labels, reduction="sum", ignore_index=_FILLER)
            gradients = torch.autograd.grad(loss / reviews, weights)
            # Two gradients may share their memory, and the optimizers work in place.
            layout = torch.contiguous_format
            copies = [gradient.clone(memory_format=layout) for gradient in gradients]
            return loss.detach(), copies

        total = torch.zeros((), device=self._device.name)
        for batch in batches:
            use = partial(learn, len(batch))
            for loss, gradients in self._passes(model, "train", batch, batch_size, use):
                total += loss
                for weight, gradient in zip(weights, gradients, strict=True):
                    weight.grad = gradient if weight.grad is None else weight.grad.add_(gradient)
            descent.step()
        return total.item() / sum(map(len, batches))

    @torch.no_grad()
    def _evaluate(
        self, model: Classifier, name: str, batch_size: int, batches: list[Rows] | None = None
    ) -> tuple[float, float]:
        """Return a split's accuracy and mean loss."""
        model.eval()
        outputs = [
            output
            for batch in batches or sorted_batches(self._lengths(name), batch_size)
            for output in self._passes(model, name, batch, batch_size, lambda *both: both)
        ]
        # Scored on the CPU, since a whole split would be one more shape to compile.
        logits, labels = (
            torch.cat([part.cpu() for part in parts]) for parts in zip(*outputs, strict=True)
        )
        logits, labels = logits[labels != _FILLER], labels[labels != _FILLER]
        correct = int((logits.argmax(1) == labels).sum())
        return correct / len(labels), cross_entropy(logits, labels).item()

    def _passes[T](
        self,
        model: Classifier,
        name: str,
        batch: Rows,
        batch_size: int,
        use: Callable[[Tensor, Tensor], T],
    ) -> Iterator[T]:
        """Yield what `use` makes of the logits and labels of each pass that a batch needs."""
        split, device = self._corpus.splits[name], self._device

        def run(arrays: _Arrays, masks: list[Tensor], columns: slice) -> T:
            tokens, lengths, labels = (
                torch.from_numpy(np.ascontiguousarray(array[..., columns])).to(
                    device.name, non_blocking=device.name == "cuda"
                )
                for array in arrays
            )
            # The weights stay fp32 and are cast for each pass. Autocast would do that on a CPU,
            # but on CUDA it gives an LSTM fp16, whose gradients underflow.
            weights = {key: weight.to(self._dtype) for key, weight in model.named_parameters()}
            inputs = embedding(tokens, self._vectors), lengths, [mask[:, columns] for mask in masks]
            return use(functional_call(model, weights, inputs).float(), labels)

        fixed_width = min(batch_size, len(split.lengths)) if device.compiles_each_shape else None
        for piece in pieces(batch, split.lengths, device.padded_tokens, fixed_width):
            masks = model.draw_masks(piece.steps, piece.width)
            yield from self._limit.passes(piece, partial(run, _padded(split, piece), masks))


def _padded(split: Split, piece: Piece) -> _Arrays:
    """Return a piece's tokens by step and review, its lengths and its labels."""
    rows = np.resize(piece.rows, piece.width)
    lengths, labels = split.lengths[rows], split.labels[rows]
    labels[len(piece.rows) :] = _FILLER
    # Each review is padded with its own last word; the model never reads that far.
    steps = np.minimum(np.arange(piece.steps)[:, None], lengths - 1)
    return split.tokens[split.starts[rows] + steps], lengths, labels
