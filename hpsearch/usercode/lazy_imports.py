"""Carrying out a user's lazy imports before the code that needs them is hashed, sent or timed."""

import importlib
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from types import FunctionType, LazyImportType, ModuleType
from typing import Any

from hpsearch.usercode.libraries import USER_FILE_PREFIX, is_library
from hpsearch.usercode.sources import codes, imports_in, parse


def resolve_names(namespace: dict[str, Any], names: Collection[str]) -> None:
    """Import what these names stand for. A failure is left for the code to meet, if it does."""
    for name in names:
        value = namespace.get(name)
        if type(value) is LazyImportType:
            with suppress(Exception):
                namespace[name] = value.resolve()


def resolve_for_function(function: FunctionType) -> list[str]:
    """Import what this function would, and return the names that it uses."""
    names = [name for code in codes(function.__code__) for name in code.co_names]
    resolve_names(function.__globals__, names)
    values = map(function.__globals__.get, names)
    packages = {value.__name__ for value in values if isinstance(value, ModuleType)}
    for module in _not_yet_imported():
        package, *attributes = module.split(".")
        if package in packages and set(attributes).issubset(names):
            with suppress(Exception):
                importlib.import_module(module)
    return names


def resolve_for_module(namespace: dict[str, Any], source: bytes) -> None:
    """Import all that a module imports lazily."""
    resolve_names(namespace, list(namespace))
    named = set(imports_in(parse(source)))
    for module in _not_yet_imported():
        if module in named:
            with suppress(Exception):
                importlib.import_module(module)


def resolve_for_user_modules() -> None:
    """Import what the user's loaded modules import lazily, and so on for those that this loads."""
    seen: set[str] = set()
    while unseen := sorted(sys.modules.keys() - seen):
        seen.update(unseen)
        for name in unseen:
            # Their files may be elsewhere, and their imports were resolved as they were loaded.
            if name in ("__main__", "__mp_main__") or name.startswith(USER_FILE_PREFIX):
                continue
            module = sys.modules.get(name)
            namespace = vars(module) if type(module) is ModuleType else {}
            file = namespace.get("__file__") or ""
            if file.endswith(".py") and not is_library(file):
                with suppress(OSError):
                    resolve_for_module(namespace, Path(file).read_bytes())


def _not_yet_imported() -> list[str]:
    """List lazy modules, since resolving the a of `lazy import a.b` does not load its b."""
    return sorted(sys.lazy_modules - sys.modules.keys())
