"""What decides the behaviour of a user's callable: its code, and the values it holds or reads."""

import annotationlib
import dis
import functools
import inspect
import os
import sys
from collections import Counter, deque
from contextlib import suppress
from datetime import date
from pathlib import Path, PurePath
from types import CodeType, FunctionType, LazyImportType, MethodType, ModuleType
from typing import Any

from hpsearch.errors import UserError
from hpsearch.usercode.digests import ValueHasher, file_digest, text_digest
from hpsearch.usercode.lazy_imports import resolve_names
from hpsearch.usercode.project import USER_FILE_PREFIX, Project, is_library
from hpsearch.usercode.sources import codes, drop_doubtful_bytecode, function_text, user_modules

# These say where code runs, and not what it computes.
_MACHINE_VARIABLES = ("CUDA_", "SLURM_", "OMP_", "MKL_", "OPENBLAS_", "HOME", "USER", "TMPDIR")


class Fingerprint:
    """A hash for each part, under a name that a refusal can show.

    What a worker is sent counts as it is here. What a worker imports counts by its file too.
    """

    def __init__(self, project: Project) -> None:
        self.parts: dict[str, str] = {}
        self.modules: dict[str, Path] = {}
        """The user's modules that the code imports."""
        self.imported: dict[str, tuple[str, str]] = {}
        """The module and attribute of each part that a worker gets by importing it."""
        self.scalars: set[str] = set()
        """Those of `imported` that are a bare number, text, path or date."""
        self.texts: set[str] = set()
        """The names and strings in the code."""
        self.libraries: set[str] = set()
        self.whole = True
        """False if some value could not be looked into."""
        self._project = project
        self._imports: set[str] = set()
        self._waiting: deque[Any] = deque()
        self._met: dict[int, tuple[int, Any]] = {}
        self._read: set[tuple[int, str]] = set()
        self._names: Counter[str] = Counter()

    @staticmethod
    def of(value: Any, project: Project, imports: tuple[str, ...] = ()) -> Fingerprint:
        self = Fingerprint(project)
        self._imports.update(imports)
        self._add_callable(value)
        while self._waiting:
            code = self._waiting.popleft()
            if inspect.isclass(code):
                self._add_class(code)
            else:
                self._add_function(code)
        self.modules = user_modules(sorted(self._imports))
        drop_doubtful_bytecode(self.modules.values())
        for name, path in self.modules.items():
            file = name.replace(".", "/") + ("/__init__.py" if path.stem == "__init__" else ".py")
            self.parts[file] = file_digest(path)
        return self

    def digest(self, value: Any, imported: bool = False) -> str:
        hasher = ValueHasher(self._project, functools.partial(self._stand_in, imported))
        digest = hasher.digest(value)
        self.whole &= hasher.whole
        return digest

    def _add(self, name: str, value: Any, module: str | None = None) -> None:
        label = f"{module}.{name}".removeprefix(USER_FILE_PREFIX) if module else name
        self._names[label] += 1
        if self._names[label] > 1:
            label += f" ({self._names[label]})"
        try:
            digest = self.digest(value, imported=bool(module))
        except RecursionError as error:
            raise UserError(
                f"{label} is nested too deeply to be compared. Build it inside your function."
            ) from error
        if module and (isinstance(value, ModuleType) or _module_of(value)):
            return  # The module's file says what this is.
        if name == "__classdict__":
            return  # It repeats a class's members, and holds its line number.
        self.parts[label] = digest
        if module:
            self.imported[label] = module, name
            if isinstance(value, int | float | str | PurePath | date):
                self.scalars.add(label)

    def _add_callable(self, value: Any) -> None:
        """Add a callable, with each value that it holds as a part of its own."""
        if type(value) is functools.partial:
            for position, argument in enumerate(value.args, 1):
                self._add(f"argument {position} of the partial", argument)
            for name, argument in sorted(value.keywords.items()):
                self._add(name, argument)
            self._add_callable(value.func)
        elif isinstance(value, MethodType):
            self._add("the method", value.__func__)
            self._add_callable(value.__self__)
        elif not inspect.isroutine(value) and type(state := _state(value)) is dict:
            self._add("the object's class", type(value))
            for name in sorted(state):
                self._add(f"self.{name}", state[name])
        else:
            self._add("the callable", value)

    def _stand_in(self, imported: bool, value: Any) -> Any:
        """Return the name to hash in place of code, and queue the user's code to be looked into."""
        if isinstance(value, ModuleType):
            self._imports.add(value.__name__)
            self.libraries.add(value.__name__.partition(".")[0])
            return "module", value.__name__
        if isinstance(value, LazyImportType):
            return repr(value)
        if isinstance(value, annotationlib.ForwardRef):
            return "annotation", value.__forward_arg__
        if isinstance(value, MethodType):
            return "method", value.__func__, value.__self__
        if isinstance(value, property):
            return "property", value.fget, value.fset
        if isinstance(value, functools.cached_property):
            return "property", value.func
        if not isinstance(value, FunctionType | type):
            return self._for_wrapper(value)
        home = value.__module__ or ""
        if _is_library_module(home) and (isinstance(value, type) or _module_of(value)):
            package = home.partition(".")[0]
            self.libraries.add(package)
            # Libraries move their code between private modules.
            return package, value.__qualname__, *self._made_by_library(value)
        if id(value) not in self._met:
            namesakes = sum(v.__qualname__ == value.__qualname__ for _, v in self._met.values())
            self._met[id(value)] = namesakes, value
            self._waiting.append(value)
        return "code", value.__qualname__, 0 if imported else self._met[id(value)][0]

    def _for_wrapper(self, value: Any) -> Any:
        """Let a library's cache or compiler around a function count as that function."""
        wraps = callable(value) or isinstance(value, classmethod)
        if not wraps or isinstance(value, functools.partial):
            return None
        if not _is_library_module(type(value).__module__):
            return None
        if inspect.getattr_static(value, "__wrapped__", None) is None:
            return None
        self.whole &= not (hasattr(value, "cache_info") and value.cache_info().currsize)
        return "wrapper", value.__wrapped__

    def _made_by_library(self, value: Any) -> list[Any]:
        """Return the members of a class that a library has made, perhaps around a user's code."""
        if not isinstance(value, type) or _module_of(value):
            return []
        members = vars(value).items()
        return [(k, v) for k, v in members if _is_code(v) or not k.startswith(("__", "_abc_"))]

    def _add_class(self, kind: type) -> None:
        module = _module_of(kind)
        if module:
            self._imports.add(module)
        self._add(f"the class {kind.__qualname__}", kind.__bases__)
        for name, member in list(vars(kind).items()):
            if name == "__annotate_func__" and not module:
                continue
            if name == "__pydantic_fields__" and not module:
                self._add(f"the fields of {kind.__qualname__}", member)
            elif _is_code(member) and module:
                self.digest(member)  # This queues it. The module's file stands for its code.
            elif _is_code(member):
                self._add(f"{kind.__name__}.{name}", member)
            elif not name.startswith(("__", "_abc_")) and not inspect.isdatadescriptor(member):
                self._add(f"{kind.__qualname__}.{name}", member, module)

    def _add_function(self, function: FunctionType) -> None:
        code, module = function.__code__, _module_of(function)
        if module:
            self._imports.add(module)
        held = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # Not assigned yet.
                held[name] = cell.cell_contents
        positional = reversed(code.co_varnames[: code.co_argcount])
        held |= zip(positional, reversed(function.__defaults__ or ()), strict=False)
        held |= function.__kwdefaults__ or {}
        held |= {f"{function.__name__}.{name}": value for name, value in vars(function).items()}
        for name, value in held.items():
            self._add(name, value)
        if is_library(code.co_filename):
            return
        if not module:
            self._add(f"the code of {function.__name__}", text_digest(function_text(code)))
        names = list(dict.fromkeys(name for block in codes(code) for name in block.co_names))
        steps = [step for block in codes(code) for step in dis.get_instructions(block)]
        read = [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
        self._add_globals(function.__globals__, read, names, imported=bool(module))
        for value in held.values():
            self._add_attributes(value, names)
        for name in (step.argval for step in steps if step.opname == "IMPORT_NAME"):
            self._imports.update([name, *(f"{name}.{attribute}" for attribute in names)])
        self._add_variables(code, names)

    def _add_globals(
        self, space: dict[str, Any], read: list[str], names: list[str], imported: bool
    ) -> None:
        resolve_names(space, read)
        for name in dict.fromkeys(name for name in read if name in space):
            if (id(space), name) not in self._read and name != "__name__":
                self._read.add((id(space), name))
                self._add(name, space[name], space.get("__name__") if imported else None)
            self._add_attributes(space[name], names)

    def _add_attributes(self, value: Any, names: list[str]) -> None:
        """If `value` is a user's module, add those of its attributes that the code may read."""
        if isinstance(value, ModuleType) and not _is_library_module(value.__name__):
            # Each step uses up a name, since modules can import each other.
            for name in (name for name in names if name in vars(value)):
                others = [other for other in names if other != name]
                self._add_globals(vars(value), [name], others, _is_importable(value.__name__))

    def _add_variables(self, code: CodeType, names: list[str]) -> None:
        texts = {text for block in codes(code) for text in block.co_consts if isinstance(text, str)}
        self.texts |= {*texts, *names, *code.co_varnames}
        if {"environ", "getenv"} & set(names):
            for name in sorted(texts & os.environ.keys()):
                if not name.startswith(_MACHINE_VARIABLES):
                    self.parts[f"${name}"] = self.digest(os.environ[name])


def project_of(value: Any) -> Project:
    """Return the project in the folder of a callable's file, or else in the working folder."""
    while isinstance(value, functools.partial):
        value = value.func
    file = getattr(sys.modules.get(getattr(value, "__module__", "")), "__file__", None)
    return Project(Path(file).resolve().parent if file and not is_library(file) else Path.cwd())


def _state(value: Any) -> Any:
    """Return an object's attributes if it consists of nothing else, and otherwise None."""
    with suppress(Exception):
        _, arguments, state, *items = value.__reduce_ex__(5)
        return state if arguments == (type(value),) and not any(items) else None


def _is_code(value: Any) -> bool:
    kinds = FunctionType, staticmethod, classmethod, property, functools.cached_property
    return isinstance(value, kinds)


def _is_library_module(name: str) -> bool:
    module = sys.modules.get(name) or sys.modules.get(name.partition(".")[0])
    file = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", [])), "")
    return name != "__main__" and (name in sys.builtin_module_names or is_library(file))


def _is_importable(module: str) -> bool:
    return module != "__main__" and module in sys.modules


def _module_of(value: Any) -> str | None:
    """Return the module that a worker imports this code from, or None if it is sent whole."""
    if not isinstance(value, FunctionType | type) or not _is_importable(value.__module__):
        return None
    namesake: Any = sys.modules[value.__module__]
    for name in value.__qualname__.split("."):
        namesake = getattr(namesake, name, None)
    while namesake is not value and (inner := getattr(namesake, "__wrapped__", None)):
        namesake = inner
    return value.__module__ if getattr(namesake, "__func__", namesake) is value else None
