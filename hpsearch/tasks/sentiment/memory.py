"""A run's memory: how a CPU reuses it, and how much of a batch goes through the model at once."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch

from hpsearch.errors import UserError
from hpsearch.tasks.sentiment.batches import Piece, halved_to_fit
from hpsearch.workers.progress import say

# Only CUDA's allocator has an error class of its own. MPS, cuDNN, cuBLAS and the CPU have words.
_NO_MEMORY = re.compile("out of memory|ALLOC(ATION)?_FAILED|can't allocate memory")
# With longer reviews than this, few passes have the shape of an earlier one.
_FEW_LENGTHS = 64


def allocator_settings(longest_review: int) -> dict[str, str]:
    """Return variables that make a new process reuse one pass's memory for the next.

    glibc would hand every large tensor back to the system, and fault it in again at the next step.
    But kept memory grows by gigabytes if small blocks stay between the large ones and stop them
    from merging. Those come from glibc's own caches, and from oneDNN's kernels for each length.
    """
    keep = ["mmap_max=0", f"trim_threshold={2**32}", "hugetlb=1"]
    merge = ["tcache_count=0", "mxfast=0"]
    tunables = [f"glibc.malloc.{setting}" for setting in keep + merge]
    if inherited := os.environ.get("GLIBC_TUNABLES"):
        tunables.append(inherited)
    settings = {"GLIBC_TUNABLES": ":".join(tunables)}
    if longest_review > _FEW_LENGTHS:
        settings["ONEDNN_PRIMITIVE_CACHE_CAPACITY"] = "0"
    return settings


@dataclass(frozen=True)
class Device:
    name: str
    padded_tokens: int
    """The most in one pass. A larger batch adds up its gradient over several."""
    release: Callable[[], None] | None = None
    """Hands back what a GPU has kept of the last run."""
    compiles_each_shape: bool = False
    """MPS does so by itself, and on CUDA a graph is recorded for each."""
    least_evaluation_size: int = 1
    """A GPU takes about as long over a step of many reviews as of few."""


DEVICES = {
    "cpu": Device("cpu", 2**14),
    "cuda": Device(
        "cuda", 2**18, torch.cuda.empty_cache, compiles_each_shape=True, least_evaluation_size=1024
    ),
    "mps": Device("mps", 2**16, torch.mps.empty_cache, compiles_each_shape=True),
}


@dataclass
class PassLimit:
    """The most padded tokens in a pass of one run. It falls when the memory runs out."""

    tokens: int

    def passes[T](self, piece: Piece, attempt: Callable[[slice], T]) -> Iterator[T]:
        """Yield the results of `attempt` on slices of the piece that hold each column once."""
        done = 0
        while done < piece.width:
            width = halved_to_fit(piece.width, piece.steps, self.tokens)
            try:
                result = attempt(slice(done, done + width))
            except RuntimeError as error:
                if not _NO_MEMORY.search(str(error)):
                    raise
                if width == 1:
                    raise UserError(
                        f"One review of {piece.steps} tokens does not fit in the device's memory. "
                        "Stop other programs that use it, or lower max_tokens or the model's size."
                    ) from error
                self.tokens = -(-width // 2) * piece.steps
                say(f"Out of memory: this run goes on with up to {self.tokens:,} tokens a pass")
            else:
                yield result
                done += width
