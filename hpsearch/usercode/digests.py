"""Hashes of files, source and data that are the same in any process and on any machine."""

import ast
import functools
import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from xxhash import xxh3_128, xxh3_128_hexdigest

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
        folders[:] = sorted(name for name in folders if not _is_hidden(name))
        paths = (Path(parent, name) for name in sorted(names) if not _is_hidden(name))
        yield from filter(Path.is_file, paths)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__pycache__"


def folder_digest(folder: Path) -> str:
    digest = xxh3_128()
    for path in files_in(folder):
        with suppress(PermissionError):
            digest.update(os.fsencode(f"{path.relative_to(folder).as_posix()} {file_digest(path)}"))
    return digest.hexdigest()


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node


def tree_digest(tree: ast.AST) -> str:
    """Hash code without its layout, comments and docstrings, which are taken out of the tree."""
    return text_digest(ast.unparse(_WithoutDocstrings().visit(tree)))


def data_digest(value: Any) -> str | None:
    """Hash an array, a tensor or a data frame. Return None for anything else."""
    pandas, sparse, torch = map(sys.modules.get, ("pandas", "scipy.sparse", "torch"))
    if isinstance(value, np.ndarray):
        return _array_digest(np.asarray(value))
    if pandas and isinstance(value, pandas.DataFrame | pandas.Series):
        frame = pandas.DataFrame(value)
        # pandas cannot hash such objects as lists.
        as_text = frame.astype(dict.fromkeys(frame.columns[frame.dtypes == "object"], str))
        rows = pandas.util.hash_pandas_object(as_text).to_numpy()
        return text_digest(f"{list(frame.columns)} {_array_digest(rows)}")
    if sparse and sparse.issparse(value):
        entries = value.tocoo()
        return text_digest(" ".join(map(_array_digest, (entries.data, *entries.coords))))
    if torch and isinstance(value, torch.Tensor) and value.layout == torch.strided:
        content = value.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy()
        return text_digest(f"{value.dtype} {tuple(value.shape)} {_array_digest(content)}")
    return None


def _array_digest(array: np.ndarray[Any, Any]) -> str:
    digest = xxh3_128(f"{array.dtype} {array.shape}".encode())
    rows = np.atleast_1d(array)
    step = max(1, _BYTES_COPIED_AT_ONCE * len(rows) // max(rows.nbytes, 1))
    for start in range(0, len(rows), step):
        part = rows[start : start + step]
        # Objects are addresses, and the padding between fields holds whatever was in memory.
        as_text = array.dtype.hasobject or array.dtype.names
        digest.update(ascii(part.tolist()).encode() if as_text else part.tobytes())
    return digest.hexdigest()


@functools.cache
def source_digest(*modules: ModuleType) -> str:
    """Hash the source of these modules, and of a package that of all the modules in it."""
    files = [Path(str(module.__file__)) for module in modules]
    packages = [file.parent for file in files if file.name == "__init__.py"]
    files += [file for package in packages for file in sorted(package.glob("*.py"))]
    return text_digest(" ".join(map(file_digest, files)))
