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
        return self.flag.name or f"--{self.name.replace('_', '-')}"


@dataclass(frozen=True)
class Options:
    @classmethod
    def declared(cls) -> list[Option]:
        hints = ((each, get_args(each.type)) for each in fields(cls))
        return [Option(each.name, hint[0], each.default, hint[-1]) for each, hint in hints]

    @classmethod
    def among(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return {each.name: given[each.name] for each in fields(cls) if each.name in given}

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """From those of `given` that are this group's, once they are checked."""
        try:
            return TypeAdapter(cls).validate_python(cls.among(given))
        except ValidationError as error:
            first = error.errors()[0]
            option = next(each for each in cls.declared() if each.name == first["loc"][0])
            if first["type"] == "literal_error":
                raise unknown(option.typed, str(first["input"]), get_args(option.type)) from None
            rule = first["msg"].removeprefix("Input ")
            raise UserError(f"{option.typed} {rule}, not {first['input']!r}.") from None

    def arguments(self) -> Iterator[str]:
        """The flags that give these options."""
        for option in self.declared():
            value, (on, _, off) = getattr(self, option.name), option.typed.partition("/")
            if isinstance(value, bool):
                yield from filter(None, [on if value else off])
            elif isinstance(value, dict):
                yield from (f"{on}={name}={each}" for name, each in value.items())
            elif value not in (None, []):
                yield f"{on}={','.join(value) if isinstance(value, list) else value}"


def with_parameters(function: Callable[..., Any], extra: list[inspect.Parameter]) -> Any:
    """The function's signature, with `extra` in place of its **options."""
    signature = inspect.signature(function)
    own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
    return signature.replace(parameters=own + extra)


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
