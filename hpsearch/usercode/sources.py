"""Finding a user's own source: a function's text, and the files that code imports."""

import ast
import importlib.util
import inspect
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType

from hpsearch.usercode.libraries import USER_FILE_PREFIX, is_library


def codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes(constant)


def function_trees(code: CodeType) -> list[ast.AST]:
    """Return the functions that start on this code's line. Text given to exec has no source."""
    try:
        lines, _ = inspect.findsource(code)
    except OSError:
        return []
    return [
        node
        for node in ast.walk(parse("".join(lines)))
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda)
        and min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
        == code.co_firstlineno
    ]


def parse(source: str | bytes) -> ast.Module:
    # Python has warned of this source already, and reports its errors when it is imported.
    with warnings.catch_warnings(action="ignore"), suppress(SyntaxError, ValueError):
        return ast.parse(source)
    return ast.Module([], [])


def imports_in(tree: ast.AST, package: str = "") -> Iterator[str]:
    """Yield every name in the code's imports that may be a module."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                name = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (name, *(f"{name}.{alias.name}" for alias in node.names))


def user_modules(names: Iterable[str], folder: Path | None = None) -> dict[str, Path]:
    """Find the user's files among these modules and all that they import, without importing any.

    A module in `folder` goes before one of the same name that is loaded already.
    """
    files: dict[str, Path] = {}
    specs: dict[str, ModuleSpec | None] = {}
    waiting = list(names)

    def find(name: str) -> ModuleSpec | None:
        if name not in specs:
            parent, _, last = name.rpartition(".")
            if not parent:
                spec = _find_top(name, folder)
            elif (above := find(parent)) and above.submodule_search_locations:
                spec = PathFinder.find_spec(last, list(above.submodule_search_locations))
            else:
                spec = None
            if spec and is_library(spec.origin or ""):
                spec = None
            specs[name] = spec
            if spec and (spec.origin or "").endswith(".py") and Path(str(spec.origin)).is_file():
                files[name] = Path(str(spec.origin))
                package = name if spec.submodule_search_locations else parent
                waiting.extend(imports_in(parse(files[name].read_bytes()), package))
        return specs[name]

    while waiting:
        find(waiting.pop())
    return files


def _find_top(name: str, folder: Path | None) -> ModuleSpec | None:
    loaded = getattr(sys.modules.get(name), "__file__", None) or ""
    if name in ("", "__main__") or name.startswith(USER_FILE_PREFIX) or is_library(loaded):
        return None
    local = PathFinder.find_spec(name, [str(folder)]) if folder else None
    if local and local.origin:
        return local
    try:
        # As in an import, a folder without __init__.py comes last.
        return importlib.util.find_spec(name) or local
    except ImportError, ValueError:
        return None


def forget(modules: dict[str, Path]) -> None:
    """Have the next import of each of these modules read its file as it is now."""
    for name in modules:
        parent, _, last = name.rpartition(".")
        if sys.modules.pop(name, None) and parent in sys.modules:
            vars(sys.modules[parent]).pop(last, None)
