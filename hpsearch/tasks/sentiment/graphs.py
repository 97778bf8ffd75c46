"""Keeping a CUDA device busy: an LSTM's step takes it less time than launching the step does."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor


@cache
def _stream() -> torch.cuda.Stream:
    # Every run shares it, since cuBLAS keeps a workspace for each stream that it has met.
    return torch.cuda.Stream()  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class _Recording:
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    output: Tensor


class Graphs:
    """Records a function's kernels once for each shape, and then launches them all at once.

    Whatever the function reads or writes beside its inputs must stay at its address.
    """

    def __init__(self) -> None:
        self._recordings: dict[Hashable, _Recording] = {}
        self._buffers: dict[Hashable, Tensor] = {}
        self._has_run = False

    def run(self, key: Hashable, function: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        """Return `function(*inputs)`. `key` names the function, with any size that it holds."""
        if not self._has_run:
            return self._run_unrecorded(function, inputs)
        key = key, *(tensor.shape for tensor in inputs)
        if key not in self._recordings:
            try:
                self._recordings[key] = self._record(function, inputs)
            except RuntimeError:
                # The graphs' memory is freed only with the last of them, and it may have run out.
                self._recordings.clear()
                raise
        recording = self._recordings[key]
        for place, tensor in zip(recording.inputs, inputs, strict=True):
            place.copy_(tensor)
        recording.graph.replay()
        return recording.output.clone()

    def _run_unrecorded(self, function: Callable[..., Tensor], inputs: Sequence[Tensor]) -> Tensor:
        """Let cuDNN and cuBLAS set themselves up, which they cannot do in a recording."""
        torch.cuda.synchronize()
        with torch.cuda.stream(_stream()):
            output = function(*inputs)
        torch.cuda.synchronize()
        self._has_run = True
        return output

    def _record(self, function: Callable[..., Tensor], inputs: Sequence[Tensor]) -> _Recording:
        # The graphs run one after another, so they share their memory.
        pool = next((earlier.graph.pool() for earlier in self._recordings.values()), None)
        if pool is None:
            torch.cuda.empty_cache()
        places = [self._place(position, tensor) for position, tensor in enumerate(inputs)]
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(_stream()):
            graph.capture_begin(pool)
            try:
                output = function(*places)
            finally:
                graph.capture_end()
        return _Recording(graph, places, output)

    def _place(self, position: int, like: Tensor) -> Tensor:
        """Return room for an input. Graphs share it, since dropout masks are large."""
        key, size = (position, like.dtype), like.numel()
        if key not in self._buffers or len(self._buffers[key]) < size:
            self._buffers[key] = like.new_empty(size)
        return self._buffers[key][:size].view(like.shape)
