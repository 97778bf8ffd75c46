"""What a user's code declares: its source, and the values that it refers to directly."""

import dis
import functools
import inspect
import json
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from numbers import Number
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from hpsearch.usercode.digests import data_digest, text_digest, tree_digest
from hpsearch.usercode.lazy_imports import resolve_names
from hpsearch.usercode.libraries import USER_FILE_PREFIX, is_library
from hpsearch.usercode.packing import is_importable
from hpsearch.usercode.sources import codes, function_trees, imports_in, parse, user_modules

_READS_A_GLOBAL = ("LOAD_GLOBAL", "LOAD_NAME")


class Reference(NamedTuple):
    name: str
    value: Any
    module: str | None
    """The module that a worker imports it from. None if it is sent as it is here."""


class Declared:
    def __init__(self) -> None:
        self.code: dict[str, str] = {}
        """A hash of each file and function, under a name that a refusal can show."""
        self.files: list[Path] = []
        self.references: list[Reference] = []
        self.words: set[str] = set()
        self._imports: set[str] = set()
        self._met: dict[object, Any] = {}

    @staticmethod
    def of(entry: Any) -> Declared:
        """Describe a function, a class or a callable object."""
        declared = Declared()
        declared.add_entry(entry)
        declared.add_modules()
        return declared

    @property
    def libraries(self) -> list[str]:
        """The top-level modules that the code imports, beyond the user's and Python's own."""
        users = {name.removesuffix(".py").partition("/")[0] for name in self.code}
        names = (name for name in self._imports if not name.startswith(USER_FILE_PREFIX))
        packages = {name.partition(".")[0] for name in names}
        return sorted(packages - users - sys.stdlib_module_names - {"", "__main__"})

    def parts(self) -> dict[str, str]:
        """Return the hashes of the code, and of its numbers, arrays and data frames."""
        parts = dict(self.code)
        for name, value, module in self.references:
            # A module's numbers follow from its source, or are such as the time of its import.
            counts = isinstance(value, Number) and not module
            # What cannot be hashed, such as a tensor without storage, is left to the other check.
            with suppress(TypeError, ValueError, RuntimeError):
                if digest := text_digest(str(value)) if counts else data_digest(value):
                    parts[name] = text_digest(parts.get(name, "") + digest)
        return parts

    def add_source(self, name: str, source: bytes) -> None:
        tree = parse(source)
        self._imports.update(imports_in(tree))
        self.code[name] = tree_digest(tree)
        self.words.update(re.findall(r"\w+", source.decode(errors="replace")))

    def add_modules(self, names: Iterable[str] = (), folder: Path | None = None) -> None:
        """Add the user's files among these modules and those that the code imports."""
        for module, path in user_modules(sorted({*self._imports, *names}), folder).items():
            ending = "/__init__.py" if path.stem == "__init__" else ".py"
            self.add_source(module.replace(".", "/") + ending, path.read_bytes())
            self.files.append(path)

    def add_entry(self, entry: Any) -> None:
        self._add("the callable", entry)
        owner = entry.__self__ if isinstance(entry, MethodType) else entry
        if not isinstance(owner, type | FunctionType):
            for name, value in getattr(owner, "__dict__", {}).items():
                self._add(f"self.{name}", value)

    def _add(self, name: str, value: Any, module: str | None = None) -> None:
        match value:
            case ModuleType():
                self._imports.add(value.__name__)
            case functools.partial():
                self._add(name, value.func)
                for key, argument in [*enumerate(value.args, 1), *value.keywords.items()]:
                    self._add(f"the argument {key}", argument)
            case MethodType():
                self._add(name, type(value.__self__))
                self._add(name, value.__func__)
            case staticmethod() | classmethod():
                self._add(name, value.__func__)
            case FunctionType() | type():
                if not module:
                    self.references.append(Reference(name, value.__qualname__, None))
                if id(value) not in self._met:
                    self._met[id(value)] = value
                    self._add_definition(value)
            case _:
                label = f"{module}.{name}".removeprefix(USER_FILE_PREFIX) if module else name
                self.references.append(Reference(label, value, module))
                if not _is_from_library(type(value)):
                    self._add(name, type(value), module)
                elif callable(value) and "__wrapped__" in getattr(value, "__dict__", {}):
                    self._add(name, value.__wrapped__)

    def _add_definition(self, value: FunctionType | type) -> None:
        module = value.__module__ if is_importable(value) else None
        self._imports.add(module or "")
        if module and _is_from_library(value):
            return
        if isinstance(value, FunctionType):
            self._add_function(value, module)
            return
        for base in value.__bases__:
            self._add(f"a base of {value.__name__}", base)
        for name, member in list(vars(value).items()):
            if not name.startswith("__") or name in ("__init__", "__call__"):
                self._add(f"{value.__qualname__}.{name}", member, module)

    def _add_function(self, function: FunctionType, module: str | None) -> None:
        code = function.__code__
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # Not assigned yet.
                self._add(name, cell.cell_contents)
        if is_library(code.co_filename):
            return
        if not module:
            positional = reversed(code.co_varnames[: code.co_argcount])
            defaults = dict(zip(positional, reversed(function.__defaults__ or ()), strict=False))
            for name, value in (defaults | (function.__kwdefaults__ or {})).items():
                self._add(name, value)
            label = f"the code of {function.__qualname__.rpartition('<locals>.')[2]}"
            for tree in function_trees(code):
                self._imports.update(imports_in(tree))
                self.code[label] = text_digest(self.code.get(label, "") + tree_digest(tree))
        names = sorted({name for block in codes(code) for name in block.co_names})
        self.words.update(names, (str(text) for block in codes(code) for text in block.co_consts))
        # Not all of those names: model.score() has nothing to do with a global score.
        steps = (step for block in codes(code) for step in dis.get_instructions(block))
        read = sorted({step.argval for step in steps if step.opname in _READS_A_GLOBAL})
        self._add_globals(function.__globals__, read, names, imported=bool(module))

    def _add_globals(
        self, namespace: dict[str, Any], read: list[str], names: list[str], imported: bool
    ) -> None:
        """Add the globals that are `read`, and of a user's module among them any of `names`."""
        resolve_names(namespace, read)
        for name in read:
            if name not in namespace or name.startswith("__"):
                continue
            value = namespace[name]
            if (id(namespace), name) not in self._met:
                self._met[id(namespace), name] = namespace
                self._add(name, value, namespace["__name__"] if imported else None)
            if isinstance(value, ModuleType) and not _is_from_library(value):
                # Each step uses up a name, since modules can import each other.
                others = [other for other in names if other != name]
                self._add_globals(vars(value), others, others, imported=True)


def plain_digest(value: Any) -> str | None:
    """Hash data, or anything that JSON can hold. Return None for other objects."""
    with suppress(TypeError, ValueError, RuntimeError):
        return data_digest(value) or text_digest(json.dumps(value))
    return None


def folder_of(value: Any) -> Path:
    """Return the folder of a callable's file, or else the working folder."""
    while isinstance(value, functools.partial):
        value = value.func
    file = getattr(sys.modules.get(getattr(value, "__module__", "")), "__file__", None)
    return Path(file).resolve().parent if file and not is_library(file) else Path.cwd()


def _is_from_library(value: Any) -> bool:
    module = inspect.getmodule(value)
    if module is None or module.__name__ == "__main__":
        return False
    file = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", [])), None)
    return file is None or is_library(file)
