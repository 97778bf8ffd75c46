"""Passing batches of reviews through one model, on its device and within its memory."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.func import functional_call
from torch.nn.functional import cross_entropy, embedding

from hpsearch.tasks.sentiment.batches import Piece, Rows, pieces
from hpsearch.tasks.sentiment.corpus import Corpus
from hpsearch.tasks.sentiment.graphs import Graphs
from hpsearch.tasks.sentiment.memory import Device, PassLimit
from hpsearch.tasks.sentiment.model import Classifier

# The label of a filler review, which cross_entropy ignores.
_FILLER = -100


class DeviceCorpus:
    """A corpus whose words and vectors stay on the device, so that a batch sends it little."""

    def __init__(self, corpus: Corpus, device: Device, dtype: torch.dtype) -> None:
        self.splits, self.device = corpus.splits, device
        self.vectors = torch.from_numpy(corpus.vectors).to(device.name, dtype)
        tokens = [split.tokens for split in corpus.splits.values()]
        self._tokens = torch.from_numpy(np.concatenate(tokens)).to(device.name)
        self._offsets = dict(zip(corpus.splits, np.cumsum([0, *map(len, tokens)]), strict=False))

    def pieces(self, name: str, batch: Rows, batch_size: int) -> Iterator[Piece]:
        lengths = self.splits[name].lengths
        fixed_width = min(batch_size, len(lengths)) if self.device.compiles_each_shape else None
        return pieces(batch, lengths, self.device.padded_tokens, fixed_width)

    def reviews(self, name: str, piece: Piece) -> NDArray[np.int64]:
        """Return the start, the length and the label of each of a piece's columns."""
        split, rows = self.splits[name], np.resize(piece.rows, piece.width)
        labels = split.labels[rows]
        labels[len(piece.rows) :] = _FILLER
        return np.stack([split.starts[rows] + self._offsets[name], split.lengths[rows], labels])

    def embed(self, starts: Tensor, lengths: Tensor, steps: int) -> Tensor:
        # Each review is padded with its own last word; the model never reads that far.
        positions = torch.minimum(torch.arange(steps, device=starts.device)[:, None], lengths - 1)
        return embedding(self._tokens[starts + positions], self.vectors)


class Passes:
    def __init__(self, model: Classifier, corpus: DeviceCorpus) -> None:
        self.model, self._corpus, self._device = model, corpus, corpus.device.name
        self.limit = PassLimit(corpus.device.padded_tokens)
        self._graphs = Graphs() if self._device == "cuda" else None
        self._weights = list(model.parameters())
        self._gradients = [torch.zeros_like(weight) for weight in self._weights]
        for weight, gradient in zip(self._weights, self._gradients, strict=True):
            weight.grad = gradient

    def learn(self, batch: Rows, batch_size: int) -> Iterator[Tensor]:
        """Add the gradient of a batch's mean loss to `.grad`, and yield each pass's summed loss."""
        count = self._send(np.array(len(batch)))
        return self._through(self._learn, "train", batch, batch_size, count)

    @torch.no_grad()
    def predict(self, name: str, batches: Iterable[Rows], batch_size: int) -> tuple[Tensor, Tensor]:
        """Return the logits and the labels of these batches' reviews, on the CPU."""
        outputs = [
            output
            for batch in batches
            for output in self._through(self._predict, name, batch, batch_size)
        ]
        # Joined on the CPU, since a whole split would be one more shape to compile.
        rows = torch.cat([output.cpu() for output in outputs])
        rows = rows[rows[:, -1] != _FILLER]
        return rows[:, :-1], rows[:, -1].long()

    def _learn(self, steps: int, reviews: Tensor, count: Tensor, *masks: Tensor) -> Tensor:
        logits = self._logits(steps, reviews, list(masks))
        loss = cross_entropy(logits, reviews[2], reduction="sum", ignore_index=_FILLER)
        # backward() would leave part of a pass in .grad if the memory ran out in it.
        gradients = torch.autograd.grad(loss / count, self._weights)
        for total, gradient in zip(self._gradients, gradients, strict=True):
            total.add_(gradient)
        return loss.detach()

    def _predict(self, steps: int, reviews: Tensor) -> Tensor:
        """Return a row for each review: its logits, then its label."""
        return torch.cat([self._logits(steps, reviews, []), reviews[2, :, None].float()], 1)

    def _logits(self, steps: int, reviews: Tensor, masks: list[Tensor]) -> Tensor:
        starts, lengths, _ = reviews
        inputs = self._corpus.embed(starts, lengths, steps)
        # The weights stay fp32 and are cast for each pass. Autocast would do that on a CPU,
        # but on CUDA it gives an LSTM fp16, whose gradients underflow.
        weights = {name: weight.to(inputs.dtype) for name, weight in self.model.named_parameters()}
        logits: Tensor = functional_call(self.model, weights, (inputs, lengths, masks))
        return logits.float()

    def _through(
        self, work: Callable[..., Tensor], name: str, batch: Rows, batch_size: int, *extra: Tensor
    ) -> Iterator[Tensor]:
        """Yield what `work` gives for each pass that a batch needs."""

        def attempt(
            steps: int, reviews: NDArray[np.int64], masks: list[Tensor], columns: slice
        ) -> Tensor:
            inputs = [self._send(reviews[:, columns]), *extra]
            inputs += [mask[:, columns] for mask in masks]
            if self._graphs:
                return self._graphs.run((work.__name__, steps), partial(work, steps), *inputs)
            return work(steps, *inputs)

        for piece in self._corpus.pieces(name, batch, batch_size):
            reviews = self._corpus.reviews(name, piece)
            masks = self.model.draw_masks(piece.steps, piece.width)
            yield from self.limit.passes(piece, partial(attempt, piece.steps, reviews, masks))

    def _send(self, array: NDArray[np.int64]) -> Tensor:
        tensor = torch.from_numpy(array).contiguous()
        return tensor.to(self._device, non_blocking=self._device == "cuda")
