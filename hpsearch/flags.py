"""What makes one declaration of an option serve the command line, the API and saved results."""

import inspect
import textwrap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields
from functools import wraps
from typing import Any, NamedTuple, Self, get_args

lazy from pydantic import TypeAdapter, ValidationError

from hpsearch.errors import UserError, unknown


@dataclass(frozen=True)
class Flag:
    """The last annotation of an option."""

    help: str
    metavar: str | None = None
    name: str | None = None
    """Where the flag is not the option's own name. "--on/--off" is a pair."""
    parse: Callable[[list[str]], Any] | None = None
    """Makes the value from the texts of a flag that can be repeated."""


class Option(NamedTuple):
    name: str
    type: Any
    default: Any
    flag: Flag

    @property
    def typed(self) -> str:
        """The flag as it is typed on the command line."""
        return self.flag.name or f"--{self.name.replace('_', '-')}"


@dataclass(frozen=True)
class Options:
    """A group of options. Each field is annotated with its type, any limits, and a `Flag`."""

    @classmethod
    def declared(cls) -> list[Option]:
        options = []
        for field in fields(cls):
            value_type, *_, flag = get_args(field.type)
            options.append(Option(field.name, value_type, field.default, flag))
        return options

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Make the group from its options in `given`, and refuse a value that is not allowed."""
        options = {option.name: option for option in cls.declared()}
        values = {name: given[name] for name in options if name in given}
        try:
            return TypeAdapter(cls).validate_python(values)
        except ValidationError as error:
            fault = error.errors()[0]
            option = options[str(fault["loc"][0])]
            if fault["type"] == "literal_error":
                raise unknown(option.typed, str(fault["input"]), get_args(option.type)) from None
            rule = fault["msg"].removeprefix("Input ")
            raise UserError(f"{option.typed} {rule}, not {fault['input']!r}.") from None

    def arguments(self) -> Iterator[str]:
        """Yield the command line's arguments that would give these options."""
        for option in self.declared():
            value = getattr(self, option.name)
            flag, _, opposite = option.typed.partition("/")
            if value is True:
                yield flag
            elif value is False:
                if opposite:
                    yield opposite
            elif isinstance(value, dict):
                yield from (f"{flag}={name}={assigned}" for name, assigned in value.items())
            elif option.flag.parse is list:
                yield from (f"{flag}={text}" for text in value or [])
            elif value not in (None, []):
                yield f"{flag}={','.join(value) if isinstance(value, list) else value}"


def with_parameters(function: Callable[..., Any], extra: list[inspect.Parameter]) -> Any:
    """Return the function's signature, with `extra` in place of its **options."""
    signature = inspect.signature(function)
    named = [p for p in signature.parameters.values() if p.kind != p.VAR_KEYWORD]
    return signature.replace(parameters=named + extra)


def accepts[**P, R](*groups: type[Options]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Spell out a function's **options in its signature and its docstring, and refuse others."""
    options = [option for group in groups for option in group.declared()]
    keyword = inspect.Parameter.KEYWORD_ONLY
    extra = [
        inspect.Parameter(o.name, keyword, default=o.default, annotation=o.type) for o in options
    ]
    manual = [
        textwrap.fill(f"{o.name}: {o.flag.help}", 92, subsequent_indent="    ") for o in options
    ]

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        signature = with_parameters(function, extra)

        @wraps(function)
        def checked(*args: P.args, **kwargs: P.kwargs) -> R:
            signature.bind(*args, **kwargs)
            return function(*args, **kwargs)

        vars(checked)["__signature__"] = signature
        checked.__doc__ = f"{inspect.getdoc(function)}\n\nOptions:\n"
        checked.__doc__ += textwrap.indent("\n".join(manual), "    ")
        return checked

    return decorate
