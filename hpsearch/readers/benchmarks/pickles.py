"""Reading a benchmark's pickle as data: it can name nothing that runs."""

import pickle
import struct
from pathlib import Path
from typing import Any

from hpsearch.errors import UserError


class _Float64:
    """Stands in for the one NumPy type that these files hold."""

    def __init__(self, code: str, *_: object) -> None:
        if code != "f8":
            raise pickle.UnpicklingError(f"it holds NumPy's type {code}")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        if state[1] != "<":
            raise pickle.UnpicklingError("its numbers are not little-endian")


def _number(_: _Float64, content: bytes) -> Any:
    return struct.unpack("<d", content)[0]


_STAND_INS = {("numpy", "dtype"): _Float64, ("numpy.core.multiarray", "scalar"): _number}


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _STAND_INS:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}")
        return _STAND_INS[module, name]


def read_pickle(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            return _DataOnly(file).load()
    except (pickle.UnpicklingError, EOFError) as error:
        raise UserError(f"Cannot read {path}: {error}. Install or fetch it again.") from error
