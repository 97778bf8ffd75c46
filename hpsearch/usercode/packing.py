"""Sending values to a worker process, with the code of a script or notebook that they need."""

import annotationlib
import functools
import io
import marshal
import pickle
import sys
from contextlib import suppress
from types import CodeType, FunctionType, LazyImportType
from typing import Any, NewType, TypeAliasType

import cloudpickle

from hpsearch.errors import UserError
from hpsearch.usercode.lazy_imports import resolve_for_function

_CachedFunction = type(functools.cache(len))
_PICKLED_BY_NAME = (FunctionType, type, _CachedFunction, sentinel, TypeAliasType, NewType)


def pack(value: object) -> bytes:
    """Pickle a value for `unpack`."""
    file = io.BytesIO()
    pickler = _Pickler(file)
    try:
        pickler.dump(value)
        pickler.dump(dict(pickler.definitions))
    except (pickle.PicklingError, TypeError) as error:
        raise UserError(
            f"Your code cannot be sent to a worker process: {error}. "
            "Create that object inside fit, or inside your searcher."
        ) from error
    return file.getvalue()


def unpack(packed: bytes) -> tuple[Any, dict[str, Any]]:
    """Return the value, and by name the definitions of `__main__` that came with it."""
    unpickler = pickle.Unpickler(io.BytesIO(packed))
    return unpickler.load(), unpickler.load()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Also sends what cloudpickle fails on, or would look for in the worker's `__main__`."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.definitions: dict[str, Any] = {}
        self._failed_imports: dict[int, str] = {}
        self._aliases: set[TypeAliasType] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _PICKLED_BY_NAME) and value.__module__ == "__main__":
            name = getattr(value, "__qualname__", value.__name__)
            # A decorated function shares its name with its wrapper.
            if name not in self.definitions or vars(sys.modules["__main__"]).get(name) is value:
                self.definitions[name] = value
        match value:
            case FunctionType() if not is_importable(value):
                return self._reduce_function(value)
            case type() if "__annotate_func__" in vars(value) and not is_importable(value):
                return self._reduce_annotated_class(value)
            case CodeType():
                # cloudpickle may drop its file's name, which tracebacks and inspect need.
                return marshal.loads, (marshal.dumps(value),)
            case _CachedFunction() if not is_importable(value):
                state = vars(value).copy()
                options = state.pop("cache_parameters")()
                state.pop("__annotate__", None)
                return _cached, (state.pop("__wrapped__"), options), state
            case sentinel() if not is_importable(value):
                return _sentinel, (value.__name__, repr(value), value.__module__)
            case NewType() if not is_importable(value):
                return NewType, (value.__name__, value.__supertype__), vars(value)
            case TypeAliasType() if not is_importable(value):
                return self._reduce_alias(value)
            case annotationlib.ForwardRef():
                # It would take all of its module's globals along.
                return annotationlib.ForwardRef, (value.__forward_arg__,)
            case LazyImportType():
                target = repr(value).split("'")[1]
                return _lazy_import, (target, self._failed_imports.get(id(value), "unnamed"))
        return super().reducer_override(value)

    def _reduce_function(self, function: FunctionType) -> Any:
        for name in resolve_for_function(function):
            value = function.__globals__.get(name)
            if type(value) is LazyImportType:
                self._failed_imports[id(value)] = name
        try:
            annotationlib.get_annotations(function)
        except Exception:
            # cloudpickle evaluates annotations, which the user's code may never do.
            function = _with_annotations_as_text(function)
        return super().reducer_override(function)

    def _reduce_annotated_class(self, kind: type) -> Any:
        reduced = super().reducer_override(kind)
        members, _ = reduced[2]
        # cloudpickle leaves out annotations that are still deferred.
        with suppress(Exception):
            members["__annotations__"] = annotationlib.get_annotations(
                kind, format=annotationlib.Format.FORWARDREF
            )
        return reduced

    def _reduce_alias(self, alias: TypeAliasType) -> Any:
        if alias in self._aliases:  # It refers to itself.
            return annotationlib.ForwardRef, (alias.__name__,)
        self._aliases.add(alias)
        value = annotationlib.call_evaluate_function(
            alias.evaluate_value, annotationlib.Format.FORWARDREF
        )
        return _alias, (alias.__name__, value, alias.__type_params__)


def is_importable(value: Any) -> bool:
    """Tell whether a worker gets this definition by importing it, instead of as a pickle."""
    holder = None if value.__module__ == "__main__" else sys.modules.get(value.__module__)
    for name in getattr(value, "__qualname__", value.__name__).split("."):
        holder = getattr(holder, name, None)
    return holder is value


def _with_annotations_as_text(function: FunctionType) -> FunctionType:
    twin = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    copied = ("__module__", "__name__", "__qualname__", "__doc__", "__defaults__", "__kwdefaults__")
    for attribute in (*copied, "__dict__"):
        setattr(twin, attribute, getattr(function, attribute))
    twin.__annotations__ = annotationlib.get_annotations(
        function, format=annotationlib.Format.STRING
    )
    return twin


# What follows rebuilds those objects in the worker.
def _cached(function: Any, options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)


def _sentinel(name: str, shown: str, module: str) -> Any:
    rebuilt: Any = sentinel(name, repr=shown)
    rebuilt.__module__ = module
    return rebuilt


def _alias(name: str, value: Any, parameters: tuple[Any, ...]) -> Any:
    return TypeAliasType(name, value, type_params=parameters)


def _lazy_import(target: str, name: str) -> Any:
    """Leave to the worker an import that failed here, since a cluster may have the library."""
    module, _, attribute = target.rpartition(".")
    if name == target.partition(".")[0] != attribute:
        statement = f"lazy import {target}"
    elif module:
        statement = f"lazy from {module} import {attribute} as {name}"
    else:
        statement = f"lazy import {target} as {name}"
    namespace: dict[str, Any] = {}
    exec(statement, namespace)
    return namespace[name]
