"""The CUDA devices that the installed torch can train on, and the mend where there is none."""

import os
import re
import shlex
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from hpsearch.errors import UserError

_STALE = "version mismatch"


def gpu_models() -> list[str]:
    """Return each visible GPU's model, or refuse GPUs that torch cannot start."""
    with _without_torchs_advice():
        if not torch.cuda.is_available() and not _has_visible_card():
            return []
        if not torch.backends.cuda.is_built():  # type: ignore[no-untyped-call]
            raise _unusable("it is a build without CUDA")
        try:
            torch.cuda.init()  # type: ignore[no-untyped-call]
        except RuntimeError as error:
            raise _unusable(_first_sentence(error)) from error
        return [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]


def first_usable(indices: list[int]) -> int:
    """Return the first of these GPUs that torch has code for, or refuse them all."""
    for index in indices:
        if _has_kernels(index):
            return index
    major, minor = torch.cuda.get_device_capability(indices[0])
    raise _unusable(
        f"it has no code for compute capability {major}.{minor}",
        torch.cuda.get_device_name(indices[0]),
    )


def has_fast_bf16() -> bool:
    """Return whether each visible GPU has native bf16, and cuDNN an LSTM for it (from 9.13)."""
    indices = range(torch.cuda.device_count())
    # Asked for its version, cuDNN objects to an old card that no worker will see.
    if not all(map(_has_kernels, indices)):
        return False
    try:
        cudnn = torch.backends.cudnn.version() or 0  # type: ignore[no-untyped-call]
    except RuntimeError as error:
        raise _unusable(str(error).rstrip(". "), mend="Let torch load its own cuDNN.") from error
    return cudnn >= 91300 and all(torch.cuda.get_device_capability(i) >= (8, 0) for i in indices)


def _has_kernels(index: int) -> bool:
    built_for = torch.cuda.get_arch_list()
    if torch.version.hip or not built_for:
        return True
    card = torch.cuda.get_device_capability(index)
    for name in built_for:
        form, number = name.split("_")[:2]
        code = divmod(int(number.rstrip("af")), 10)
        # PTX ("compute") serves all later cards, and compiled code those of its own generation.
        if code <= card and (form == "compute" or code[0] == card[0]):
            return True
    return False


def _has_visible_card() -> bool:
    if not re.match(r"\s*(\d|GPU-|MIG-)", os.environ.get("CUDA_VISIBLE_DEVICES", "0")):
        return False
    # device_count asks the driver's own library, which answers where CUDA cannot start. A build
    # without CUDA has no way to ask.
    return torch.cuda.device_count() > 0 or bool(re.search(f"GPU 0|{_STALE}", _nvidia_smi()))


def _nvidia_smi() -> str:
    """Return the driver's list of cards, or its complaint."""
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=60)
    except OSError, subprocess.TimeoutExpired:
        return ""
    return listing.stdout + listing.stderr


def _unusable(cause: str, model: str = "GPU", mend: str | None = None) -> UserError:
    if _STALE in _nvidia_smi():
        mend = "The NVIDIA driver was updated while it was loaded. Restart the machine."
    mend = mend or (
        "Choose a build for its card and driver at https://pytorch.org/get-started/locally/, and "
        f"install it with: {shlex.quote(sys.executable)} -m pip install --force-reinstall torch "
        "--index-url URL"
    )
    return UserError(
        f"torch {torch.__version__} cannot use this machine's {model}: {cause}.\n"
        f"{mend}\nTo train on the CPU instead, add --device cpu."
    )


def _first_sentence(error: Exception) -> str:
    return str(error).partition("\n")[0].partition(". ")[0].rstrip(".")


@contextmanager
def _without_torchs_advice() -> Iterator[None]:
    """Silence torch's long warnings of what the errors here say, and of cards that go unused."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        yield
