"""Hashes of files and values that are the same in any process and on any machine."""

import copyreg
import functools
import hashlib
import io
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any

import numpy as np
from xxhash import xxh3_128, xxh3_128_hexdigest

from hpsearch.usercode.project import Project

_NUMBERS = {int, float, bool, type(None)}
_WITHOUT_IDENTITY = {*_NUMBERS, bytes, tuple}
_BYTES_COPIED_AT_ONCE = 2**22


def text_digest(text: str) -> str:
    return xxh3_128_hexdigest(text.encode(errors="backslashreplace"))


def file_digest(path: Path) -> str:
    if path.suffix == ".py":
        return xxh3_128_hexdigest(path.read_bytes().replace(b"\r\n", b"\n"))
    with path.open("rb", buffering=0) as file:
        return hashlib.file_digest(file, xxh3_128).hexdigest()


def files_in(folder: Path) -> Iterator[Path]:
    """Yield the files under a folder in a fixed order, through links, and without hidden ones."""
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not is_hidden(name))
        paths = (Path(parent, name) for name in sorted(names) if not is_hidden(name))
        yield from filter(Path.is_file, paths)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__pycache__"


def folder_digest(folder: Path) -> str:
    digest = xxh3_128()
    for path in files_in(folder):
        with suppress(PermissionError):
            digest.update(os.fsencode(f"{path.relative_to(folder).as_posix()} {file_digest(path)}"))
    return digest.hexdigest()


class _Hash:
    def __init__(self) -> None:
        self.hash = xxh3_128()
        self.write = self.hash.update


class ValueHasher(pickle.Pickler):
    """Pickles into a hash, with a stand-in for whatever pickles differently from time to time."""

    def __init__(self, project: Project, stand_in_for_code: Callable[[Any], Any]) -> None:
        self._sink = _Hash()
        super().__init__(self._sink, protocol=5)
        # pickle's own memo would tell equal strings apart by their identity.
        self.fast = True
        self._seen: dict[int, tuple[int, Any]] = {}
        self._project, self._for_code = project, stand_in_for_code
        self.whole = True
        """False once it has met something, such as a connection, that counts by its type alone."""

    def digest(self, value: Any) -> str:
        self.dump(value)
        return self._sink.hash.hexdigest()

    def persistent_id(self, value: Any) -> Any:
        kind = type(value)
        if kind is str:
            name = value.startswith(os.sep) and self._project.name(value, most_steps_up=1)
            return ("path", name) if name else None
        if kind in _WITHOUT_IDENTITY:
            return None
        if id(value) in self._seen:
            return "again", self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
        if kind is list:
            plain = len(value) > 16 and _NUMBERS.issuperset(map(type, value))
            return xxh3_128_hexdigest(pickle.dumps(value, 5)) if plain else None
        if kind is dict:
            return None
        return self._for_code(value) or self._for_data(value)

    def _for_data(self, value: Any) -> Any:
        if isinstance(value, set | frozenset):
            if all(type(member) is str for member in value):
                return "set", sorted(value)
            hashes = (ValueHasher(self._project, self._for_code).digest(member) for member in value)
            return "set", sorted(hashes)
        if isinstance(value, PurePath):
            return "Path", str(value)
        if isinstance(value, np.ndarray | np.generic) and not hasattr(value, "mask"):
            return _for_array(np.asarray(value))
        if isinstance(value, io.IOBase) and not isinstance(value, io.BytesIO | io.StringIO):
            return "an open file"
        if pandas := sys.modules.get("pandas"):
            if isinstance(value, pandas.DataFrame):
                return "frame", value.index, [(k, *_for_column(v)) for k, v in value.items()]
            if isinstance(value, pandas.Series):
                return "series", value.name, value.index, *_for_column(value)
            if isinstance(value, pandas.Index):
                return "index", tuple(value.names), *_for_column(value)
        if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(value):
            rows = value.tocsr()
            rows = rows if rows.has_sorted_indices else rows.sorted_indices()
            return "sparse", rows.shape, rows.data, rows.indices, rows.indptr
        if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
            if torch.nn.parameter.is_lazy(value) or value.is_meta:
                return "an empty tensor"
            tensor = value.detach().cpu()
            if tensor.layout != torch.strided:
                tensor = tensor.to_sparse_coo().coalesce()
                return "sparse", tuple(tensor.shape), tensor.indices(), tensor.values()
            tensor = tensor.dequantize() if tensor.is_quantized else tensor
            content = tensor.contiguous().view(-1).view(torch.uint8).numpy()
            return str(tensor.dtype), tuple(tensor.shape), value.requires_grad, content
        return None

    def reducer_override(self, value: Any) -> Any:
        try:
            reduce = copyreg.dispatch_table.get(type(value))
            parts: Any = reduce(value) if reduce else value.__reduce_ex__(5)
        except Exception:
            self.whole = False
            parts = type(value).__qualname__
        if isinstance(parts, str):
            return str, (parts,)
        # pickle insists that __newobj__ is given the class itself, and not its stand-in.
        return (tuple, (parts[:2],), *parts[2:])


def _for_column(column: Any) -> tuple[Any, ...]:
    """Return a column's content, the same whether pandas keeps text as objects or in Arrow."""
    if str(column.dtype) == "category":
        return column.array.categories, column.array.codes
    return (column.to_numpy(),)


def _for_array(array: np.ndarray[Any, Any]) -> Any:
    if array.dtype.names:
        # The padding between fields holds whatever was in memory.
        return [(name, array[name]) for name in array.dtype.names]
    if array.dtype.hasobject:
        return array.shape, array.ravel().tolist()
    digest = xxh3_128()
    by_column = array.flags.f_contiguous and not array.flags.c_contiguous
    rows = np.atleast_1d(array.T if by_column else array)
    step = max(1, _BYTES_COPIED_AT_ONCE * len(rows) // max(rows.nbytes, 1))
    for start in range(0, len(rows) if rows.nbytes else 0, step):
        digest.update(np.ascontiguousarray(rows[start : start + step]).reshape(-1).view("u1").data)
    return array.dtype.str, array.shape, by_column, digest.hexdigest()


@functools.cache
def source_digest(*modules: ModuleType) -> str:
    """Hash the source of these modules, and of a package that of all the modules in it."""
    files = [Path(str(module.__file__)) for module in modules]
    packages = [file.parent for file in files if file.name == "__init__.py"]
    files += [file for package in packages for file in sorted(package.glob("*.py"))]
    return text_digest(" ".join(map(file_digest, files)))
