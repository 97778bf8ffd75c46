"""Choosing a device and naming its model."""

import importlib.util
import os
import re
from dataclasses import dataclass

lazy import torch

from hpsearch.errors import UserError, needs_extra
from hpsearch.workers.machine import processor_name
lazy from hpsearch.tasks import cuda


@dataclass(frozen=True)
class Hardware:
    kind: str
    """cuda, mps or cpu."""
    model: str
    gpus: tuple[str, ...] = ()
    """The CUDA devices to use, as CUDA_VISIBLE_DEVICES names them."""


def choose_hardware(device: str) -> Hardware:
    """Return the hardware that `device` stands for: auto, cpu, mps, cuda or cuda:N.

    cuda is every GPU of the first usable one's model. auto takes the CPU only where there is no
    GPU: one that torch cannot use is an error.
    """
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
        raise UserError(f"There is no device {device!r}. Use auto, cpu, mps, cuda or cuda:N.")
    if device == "cpu" or (device == "auto" and not importlib.util.find_spec("torch")):
        return Hardware("cpu", f"{processor_name()} (CPU)")
    with needs_extra("train", f"--device {device}"):
        importlib.import_module("torch")

    if device in ("auto", "mps") and torch.backends.mps.is_available():
        return Hardware("mps", f"{processor_name()} (MPS)")
    if device in ("auto", "mps") and torch.backends.mps.is_built():
        raise UserError(
            f"torch {torch.__version__} cannot use this Mac's GPU. Update macOS, leave any virtual "
            "machine, or add --device cpu to train on the CPU."
        )
    models = [] if device == "mps" else cuda.gpu_models()
    if device == "auto" and not models:
        return choose_hardware("cpu")
    chosen = device.partition(":")[2]
    candidates = [index for index in range(len(models)) if not chosen or index == int(chosen)]
    if not candidates:
        raise UserError(
            f"torch {torch.__version__} finds no {device} device here. "
            "Check the GPU and its driver, or choose another --device, such as cpu."
        )
    model = models[cuda.first_usable(candidates)]
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.split(",") if visible else [str(index) for index in range(len(models))]
    return Hardware("cuda", model, tuple(names[i] for i in candidates if models[i] == model))


def has_bf16(kind: str) -> bool:
    """Return whether the device has native bf16. Emulated bf16 is slower than fp32."""
    if kind == "cuda":
        return cuda.has_fast_bf16()
    capabilities = torch.cpu.get_capabilities()
    return kind == "cpu" and any(capabilities.get(f) for f in ("avx512_bf16", "amx_bf16"))
