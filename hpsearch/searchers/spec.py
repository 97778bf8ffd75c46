"""From what the user typed, `name:option=value`, or handed over, to a searcher."""

import copy
import functools
import importlib
import inspect
import pkgutil
import re
import sys
import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import entry_points, version
from pathlib import Path
from typing import Any

from hpsearch.assignments import parse_assignments, split_outside_brackets
from hpsearch.errors import UserError, needs_extra, unknown
from hpsearch.searchers.protocol import Effort, Factory, Options, Searcher, keyword_options
from hpsearch.searchers.registry import OWN, REGISTRY, Entry
from hpsearch.space import Space
from hpsearch.usercode.digests import file_digest
from hpsearch.usercode.fingerprint import Fingerprint, project_of
from hpsearch.usercode.loading import UserFile, load_once, noting_helpers
from hpsearch.usercode.project import Project
from hpsearch.usercode.reads import Opened, Watcher
from hpsearch.usercode.sources import forget, own_modules
lazy from hpsearch.searchers.optuna import with_sampler

ENTRY_POINT_GROUP = "hpsearch.searchers"

type Searchers = str | Iterable[str | Factory] | Mapping[str, str | Factory]


@dataclass(frozen=True)
class Spec:
    name: str
    """As typed."""
    source: str | tuple[UserFile, str] | Factory
    """A registered name, a file and a name in it, or the class itself."""
    options: dict[str, Any] = field(default_factory=dict)
    typed: str | None = None
    """How to ask for it on the command line, without a file's folder; None for a class."""
    occasion: str = field(default_factory=lambda: uuid.uuid4().hex, compare=False, repr=False)
    """Tells a process which batches belong together."""

    def __getstate__(self) -> dict[str, Any]:
        """A worker process loads the factory, and finds the versions, for itself."""
        return {k: value for k, value in vars(self).items() if k not in ("factory", "versions")}

    @cached_property
    def factory(self) -> Factory:
        found: Any = self.source
        if isinstance(found, tuple):
            found = load_once(*found)
        elif isinstance(found, str):
            found = _registered(found)
        if not callable(found):
            raise UserError(f"{self.name} must be a class with the methods ask and tell.")
        factory: Callable[..., Any] = found
        # Nothing can be a sampler unless Optuna is loaded already.
        optuna = sys.modules.get("optuna")
        if optuna and inspect.isclass(found) and issubclass(found, optuna.samplers.BaseSampler):
            return with_sampler(factory)
        return factory

    @property
    def kind(self) -> str | None:
        """Its name in the registry, if it is built in."""
        return self.source if isinstance(self.source, str) and self.source in REGISTRY else None

    @property
    def entry(self) -> Entry:
        return REGISTRY.get(self.kind or "", OWN)

    @cached_property
    def identity(self) -> str | None:
        """Changes whenever its code, its values or its options do. None if that cannot be told."""
        code: object = self.kind
        if isinstance(self.source, tuple):
            code = self.source[1], _summary(self.source[0].fingerprint(load_once(*self.source)))
        elif not isinstance(self.source, str):
            found = Fingerprint.of(self.source, self.project)
            # This interpreter may hold another version of a module than its file and the workers.
            if found.modules or not found.whole:
                return None
            code = _summary(found)
        elif not self.kind:
            plugin = entry_points(group=ENTRY_POINT_GROUP)[self.source]
            found = Fingerprint.of(self.factory, self.project, (plugin.module,))
            file = file_digest(Path(inspect.getfile(importlib.import_module(plugin.module))))
            code = plugin.value, plugin.dist and plugin.dist.version, file, _summary(found)
        return f"{code} {sorted(self.options.items())}"

    @cached_property
    def versions(self) -> dict[str, str]:
        libraries = ("hpsearch", "numpy", "scipy", *(each.name for each in self.entry.libraries))
        libraries += ("optuna",) if hasattr(self.factory, "make_sampler") else ()
        return {library: version(library) for library in libraries}

    def known_options(self) -> Options:
        if hasattr(self.factory, "options"):
            return dict(self.factory.options(self.options))
        return keyword_options(self.factory, without=["space", "seed"])

    def typeable_options(self) -> dict[str, Any]:
        """The defaults of the options that take a plain value."""
        return {
            name: option.default
            for name, option in self.known_options().items()
            if not all(_mismatch(option, value) for value in (True, 1, "text"))
        }

    def check_options(self) -> None:
        known = self.known_options()
        for name, value in self.options.items():
            if not known:
                raise UserError(f"{self.name}: this searcher has no options. Remove {name}.")
            if name not in known:
                raise unknown(f"option of {self.name.partition(':' + name)[0]} named", name, known)
            if expected := _mismatch(known[name], value):
                raise UserError(f"{self.name}: {name} must be {expected}, not {value!r}.")

    def build(self, space: Space, seed: int, effort: Effort) -> Searcher:
        """A user's searcher gets a space and options of its own, which it may change."""
        if self.entry.plans_ahead:
            return self.factory(space, seed, effort, **self.options)
        if self.kind:
            return self.factory(space, seed, **self.options)
        try:
            with self.watching():
                return self.factory(space.copy(), seed, **copy.deepcopy(self.options))
        except SystemExit as error:
            raise RuntimeError(f"{self.name} called sys.exit({error.code!r})") from error

    @cached_property
    def project(self) -> Project:
        return self.source[0].project if isinstance(self.source, tuple) else project_of(self.source)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Note the files that a user's searcher opens or imports meanwhile."""
        if self.kind:
            yield
            return
        with self._files()[0].watching(), noting_helpers(self.project.root):
            yield

    def files_read(self) -> dict[str, str]:
        """Their hashes: all so far in this process, since a searcher may keep what it has read."""
        if self.kind:
            return {}
        watcher, opened = self._files()
        opened.add(watcher.news())
        return opened.inputs()

    def _files(self) -> tuple[Watcher, Opened]:
        return _watched(self.occasion, self.project.root)


@functools.lru_cache(maxsize=256)
def _watched(occasion: str, root: Path) -> tuple[Watcher, Opened]:
    return Watcher(Project(root), time.time()), Opened()


def _summary(found: Fingerprint) -> object:
    versions = {name: getattr(sys.modules.get(name), "__version__", "") for name in found.libraries}
    return sorted(found.parts.items()), sorted(versions.items())


def parse_searchers(searchers: Searchers) -> list[Spec]:
    if isinstance(searchers, Mapping):
        named = list(searchers.items())
    else:
        if isinstance(searchers, str):
            searchers = split_outside_brackets(searchers, ",")
        named = [(getattr(each, "__name__", str(each)), each) for each in searchers]
    specs = [_parse(name, s) if isinstance(s, str) else Spec(name, s) for name, s in named]
    names = [spec.name for spec in specs]
    if not names:
        raise UserError("Name at least one searcher; `hpsearch searchers` lists them.")
    if twice := [name for name in names if names.count(name) > 1]:
        raise UserError(f"The searcher {twice[0]} is given twice. Keep one.")
    for spec in specs:
        spec.check_options()
        # Before it has run, and before another searcher's file is imported.
        spec.identity  # noqa: B018
    return specs


def all_names() -> list[str]:
    return [*REGISTRY, *sorted(entry_points(group=ENTRY_POINT_GROUP).names - REGISTRY.keys())]


def _parse(name: str, text: str) -> Spec:
    source: str | tuple[UserFile, str]

    if in_file := re.fullmatch(r"(.+\.py):(\w+)(:.*)?", text):
        source, options = (
            (UserFile.read(Path(in_file[1]).expanduser()), in_file[2]),
            in_file[3] or "",
        )
        text = f"{Path(in_file[1]).name}:{in_file[2]}{options}"
    elif text.endswith(".py"):
        raise UserError(f"Name the class too, such as {text}:MySearcher.")
    else:
        source, _, options = text.partition(":")
        for plugin in (
            () if source in REGISTRY else entry_points(group=ENTRY_POINT_GROUP, name=source)
        ):
            forget(own_modules([plugin.module]))
    assignments = split_outside_brackets(options, ":")
    return Spec(name, source, parse_assignments(assignments, "optuna-tpe:multivariate=false"), text)


def _registered(name: str) -> Any:
    if entry := REGISTRY.get(name):
        if entry.extra:
            # FLAML warns of its AutoML extra, which no searcher needs.
            with needs_extra(entry.extra, name), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "flaml.automl is not available")
                importlib.import_module(entry.libraries[-1].name)
        return pkgutil.resolve_name(f"hpsearch.searchers.{entry.target}")
    for plugin in entry_points(group=ENTRY_POINT_GROUP, name=name):
        try:
            return plugin.load()
        except SystemExit as error:
            raise UserError(f"Importing {plugin.module} raised {error!r}. Mend it.") from error
    raise unknown("searcher", name, all_names())


def _mismatch(option: inspect.Parameter, value: Any) -> str | None:
    """What an option takes, if not `value`. Libraries rarely check: "flase" would count as true."""
    annotation = "" if option.annotation is option.empty else str(option.annotation)
    kinds = {*re.findall(r"\w+", annotation), type(option.default).__name__}
    # A bare default of None or text says little: skopt's noise takes a number too.
    if not annotation and kinds <= {"NoneType", "str"}:
        return None
    accepted: dict[str, tuple[type, ...]] = {}
    if kinds & {"list", "Sequence", "tuple"} and not kinds & {"Callable", "dict"}:
        accepted["a list"] = (list,)
    elif not kinds & {"Callable", "dict"}:
        if "bool" in kinds:
            accepted["true or false"] = (bool,)
        if "float" in kinds or ("int" in kinds and not annotation):
            accepted["a number"] = (int, float)
        elif "int" in kinds:
            accepted["a whole number"] = (int,)
        if kinds & {"str", "Literal"}:
            accepted["text"] = (str,)
    if any(type(value) in types for types in accepted.values()):
        return None
    if (value is None and kinds & {"None", "NoneType"}) or ("Any" in kinds and len(kinds) < 4):
        return None
    return " or ".join(accepted) or "a Python object, which only your own searcher can pass"
