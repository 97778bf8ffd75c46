"""Finding a user's own source: a function's text, and the files that code imports."""

import ast
import dis
import functools
import importlib.util
import linecache
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType

from hpsearch.usercode.project import USER_FILE_PREFIX, is_library

# Whether these occur depends on what else was compiled together with the function.
_INCIDENTAL = ("PUSH_NULL", "EXTENDED_ARG", "NOP")


def codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes(constant)


def function_text(code: CodeType) -> str:
    """Return a function's source without layout or comments, or if that is stale its bytecode."""
    steps = _steps(code)
    nodes, compiled = _functions("".join(linecache.getlines(code.co_filename)))
    on_line = nodes.get(code.co_firstlineno, [])
    if len(on_line) == 1 and any(
        block.co_firstlineno == code.co_firstlineno and _steps(block) == steps for block in compiled
    ):
        return ast.unparse(on_line[0])
    return steps


def _steps(code: CodeType) -> str:
    def argument(step: dis.Instruction) -> object:
        if isinstance(step.argval, frozenset):
            return sorted(map(repr, step.argval))
        if step.opcode in dis.hasjrel:
            return sorted(targets).index(step.argval)
        return _steps(step.argval) if isinstance(step.argval, CodeType) else step.argval

    steps = list(dis.get_instructions(code))
    targets = {step.argval for step in steps if step.opcode in dis.hasjrel}
    listed = [
        (step.opname.replace("METHOD", "ATTR"), argument(step), step.offset in targets)
        for step in steps
        if step.opname not in _INCIDENTAL or step.offset in targets
    ]
    # dis does not show the names of a call's keywords, which are among the constants.
    tuples = [constant for constant in code.co_consts if isinstance(constant, tuple)]
    return repr((code.co_varnames, tuples, listed))


@functools.lru_cache(maxsize=8)
def _functions(source: str) -> tuple[dict[int, list[ast.AST]], list[CodeType]]:
    """Return the source's functions twice: as trees by their first line, and compiled."""
    nodes: dict[int, list[ast.AST]] = {}
    tree = _parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
            nodes.setdefault(first, []).append(node)
    try:
        return nodes, list(codes(compile(tree, "", "exec", dont_inherit=True)))
    except SyntaxError:
        return {}, []


def _parse(source: str | bytes) -> ast.Module:
    # Python has warned of this source already, and reports its errors when it is imported.
    with warnings.catch_warnings(action="ignore"), suppress(SyntaxError, ValueError):
        return ast.parse(source)
    return ast.Module([], [])


def imports_in(source: str | bytes, package: str = "") -> Iterator[str]:
    """Yield every name in the source's imports that may be a module."""
    for node in ast.walk(_parse(source)):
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
                waiting.extend(imports_in(files[name].read_bytes(), package))
        return specs[name]

    while waiting:
        find(waiting.pop())
    return files


def _find_top(name: str, folder: Path | None) -> ModuleSpec | None:
    loaded = getattr(sys.modules.get(name), "__file__", None) or ""
    if name in ("", "__main__") or name.startswith(USER_FILE_PREFIX) or is_library(loaded):
        return None
    if folder and (spec := PathFinder.find_spec(name, [str(folder)])) and spec.origin:
        return spec
    try:
        return importlib.util.find_spec(name)
    except ImportError, ValueError:
        return None


def drop_doubtful_bytecode(paths: Iterable[Path]) -> None:
    """Delete bytecode that may be stale: Python misses an edit of the same size and second."""
    for path in paths:
        with suppress(OSError):
            compiled = Path(importlib.util.cache_from_source(str(path)))
            if compiled.stat().st_mtime < path.stat().st_mtime + 1:
                compiled.unlink()


def forget(modules: dict[str, Path]) -> None:
    """Have the next import of each of these modules read its file as it is now."""
    drop_doubtful_bytecode(modules.values())
    for name in modules:
        parent, _, last = name.rpartition(".")
        if sys.modules.pop(name, None) and parent in sys.modules:
            vars(sys.modules[parent]).pop(last, None)
