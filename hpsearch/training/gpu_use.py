"""Whether this process has computed on a GPU, asked without starting one."""

import ctypes
import sys

# Metal takes a little memory merely to answer.
_IDLE_METAL_BYTES = 2**20


def has_used_gpu(kind: str) -> bool:
    """Return whether any library here has used a GPU of this kind, cuda or mps."""
    torch = sys.modules.get("torch")
    if kind == "mps":
        if {"mlx.core", "tensorflow", "jax"} & sys.modules.keys():
            return True
        return bool(torch and torch.mps.driver_allocated_memory() > _IDLE_METAL_BYTES)
    if torch and torch.cuda.is_initialized() and torch.cuda.max_memory_allocated():
        return True
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    # JAX, XGBoost and the rest work in the primary context of the one device that a worker sees.
    flags, active = ctypes.c_uint(), ctypes.c_int()
    failed = driver.cuDevicePrimaryCtxGetState(0, ctypes.byref(flags), ctypes.byref(active))
    return not failed and bool(active.value)
