"""A searcher's options: the keyword arguments that it has, and the values that each takes."""

import inspect
import re
from annotationlib import Format
from collections.abc import Callable, Collection
from typing import Any

type KnownOptions = dict[str, inspect.Parameter]


def parameters_of(function: Callable[..., Any]) -> KnownOptions:
    """Return a function's parameters, even if their types are imported only for type checking."""
    return dict(inspect.signature(function, annotation_format=Format.FORWARDREF).parameters)


def keyword_options(function: Callable[..., Any], without: Collection[str] = ()) -> KnownOptions:
    """Return the arguments of `function` that have defaults, and so can be set as options."""
    return {
        name: parameter
        for name, parameter in parameters_of(function).items()
        if parameter.default is not parameter.empty and name not in without
    }


def setting(name: str, given: dict[str, Any], known: KnownOptions) -> Any:
    """Return an option's value or its default, or None if the library has no such option."""
    return given.get(name, known[name].default) if name in known else None


def mismatch(option: inspect.Parameter, value: Any) -> str | None:
    """Return what an option takes, in words, or None if it takes `value`.

    Libraries rarely check: "flase" would count as true.
    """
    annotation = "" if option.annotation is option.empty else str(option.annotation)
    kinds = {*re.findall(r"\w+", annotation), type(option.default).__name__}
    # A bare default of None or text says little: skopt's noise takes a number too.
    if not annotation and kinds <= {"NoneType", "str"}:
        return None
    if (value is None and kinds & {"None", "NoneType"}) or ("Any" in kinds and len(kinds) < 4):
        return None
    accepted = _plain_types(kinds, annotated=bool(annotation))
    if any(type(value) in types for types in accepted.values()):
        return None
    return " or ".join(accepted) or "a Python object, which only your own searcher can pass"


def _plain_types(kinds: set[str], annotated: bool) -> dict[str, tuple[type, ...]]:
    """Return the types that can be typed on a command line for these type names, by their words."""
    if kinds & {"Callable", "dict"}:
        return {}
    if kinds & {"list", "Sequence", "tuple"}:
        return {"a list": (list,)}
    accepted: dict[str, tuple[type, ...]] = {}
    if "bool" in kinds:
        accepted["true or false"] = (bool,)
    if "float" in kinds or ("int" in kinds and not annotated):
        accepted["a number"] = (int, float)
    elif "int" in kinds:
        accepted["a whole number"] = (int,)
    if kinds & {"str", "Literal"}:
        accepted["text"] = (str,)
    return accepted
