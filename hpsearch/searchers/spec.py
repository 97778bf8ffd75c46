"""From what the user typed, `name:option=value`, or handed over, to a searcher."""

import copy
import functools
import importlib
import inspect
import logging
import pkgutil
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import entry_points, version
from pathlib import Path
from typing import Any

from hpsearch.assignments import parse_assignments, split_outside_brackets
from hpsearch.errors import UserError, needs_extra, own_traceback, unknown
from hpsearch.searchers.aimed import Penalized
from hpsearch.searchers.keywords import KnownOptions, keyword_options, mismatch
from hpsearch.searchers.order import in_drawn_order
from hpsearch.searchers.protocol import Abilities, Effort, Factory, Searcher
from hpsearch.searchers.registry import PLUG_IN, REGISTRY, Entry
from hpsearch.searchers.rehearsal import NOT_REPEATABLE, repeats_itself
from hpsearch.space import Space
from hpsearch.usercode.declarations import Declared, plain_digest
from hpsearch.usercode.libraries import versions_of
from hpsearch.usercode.loading import UserFile, load_once, noting_helpers
from hpsearch.usercode.sources import forget, user_modules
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

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the factory and the versions, which a worker process finds for itself."""
        return {name: v for name, v in vars(self).items() if name not in ("factory", "versions")}

    @cached_property
    def factory(self) -> Factory:
        loaded: Any = self.source
        if isinstance(loaded, tuple):
            loaded = load_once(*loaded)
        elif isinstance(loaded, str):
            loaded = _registered(loaded)
        if not callable(loaded):
            raise UserError(f"{self.name} must be a class with the methods ask and tell.")
        factory: Callable[..., Any] = loaded
        # Nothing can be a sampler unless Optuna is loaded already.
        optuna = sys.modules.get("optuna")
        if optuna and inspect.isclass(loaded) and issubclass(loaded, optuna.samplers.BaseSampler):
            return with_sampler(factory)
        return factory

    @property
    def kind(self) -> str | None:
        """Its name in the registry, if it is built in."""
        return self.source if isinstance(self.source, str) and self.source in REGISTRY else None

    @property
    def entry(self) -> Entry:
        return REGISTRY.get(self.kind or "", PLUG_IN)

    @cached_property
    def identity(self) -> str:
        """A text that changes with its options, and with a user's code or the values it holds."""
        options = sorted(self.options.items())
        if self.kind:
            return f"{self.kind} {options}"
        if isinstance(self.source, tuple):
            declared = self.source[0].declared(load_once(*self.source))
        else:
            declared = Declared.of(self.factory)
        values = [plain_digest(value) for _, value, module in declared.references if not module]
        versions = versions_of(declared.libraries)
        return f"{self.name} {options} {declared.parts()} {values} {versions}"

    @cached_property
    def versions(self) -> dict[str, str]:
        names = ["hpsearch", "numpy", "scipy", *(library.name for library in self.entry.libraries)]
        if hasattr(self.factory, "make_sampler"):
            names.append("optuna")
        return {name: version(name) for name in names}

    @property
    def needs_order(self) -> bool:
        """Whether it treats categories as if they stood in a row."""
        return bool(getattr(self.factory, "needs_order", False))

    def known_options(self) -> KnownOptions:
        if hasattr(self.factory, "options"):
            return dict(self.factory.options(self.options))
        return keyword_options(self.factory, without=["space", "seed"])

    def typeable_options(self) -> dict[str, Any]:
        """Return the defaults of the options that take a plain value."""
        return {
            name: option.default
            for name, option in self.known_options().items()
            if not all(mismatch(option, value) for value in (True, 1, "text"))
        }

    def check_options(self) -> None:
        known = self.known_options()
        for name, value in self.options.items():
            if not known:
                raise UserError(f"{self.name}: this searcher has no options. Remove {name}.")
            if name not in known:
                raise unknown(f"option of {self.name.partition(':' + name)[0]} named", name, known)
            if expected := mismatch(known[name], value):
                raise UserError(f"{self.name}: {name} must be {expected}, not {value!r}.")

    def build(self, space: Space, seed: int, effort: Effort) -> Searcher:
        """Build the searcher of one seed, whose proposals are points of `space`."""
        build = functools.partial(self._build, seed=seed, effort=effort)
        if self.entry.baseline:
            searcher = build(space)
        else:
            searcher = in_drawn_order(build, space, seed, self.needs_order)
        if not space.limits or Abilities.of(searcher).reads_limits:
            return searcher
        # The caller refuses what is no searcher, for what it lacks.
        return Penalized(searcher, space) if isinstance(searcher, Searcher) else searcher

    def _build(self, space: Space, seed: int, effort: Effort) -> Searcher:
        if self.entry.plans_ahead:
            return self.factory(space, seed, effort, **self.options)
        if self.kind:
            return self.factory(space, seed, **self.options)
        try:
            # A user's searcher gets copies, so that it may change them.
            with self.noting_helpers():
                return self.factory(space.copy(), seed, **copy.deepcopy(self.options))
        except SystemExit as error:
            raise RuntimeError(f"{self.name} called sys.exit({error.code!r})") from error

    def rehearse(self, space: Space, effort: Effort) -> None:
        """Refuse a library's optimizer that makes other trials when a seed is replayed."""
        if not self.entry.rehearsed:
            return
        if not repeats_itself(functools.partial(self.build, space, 0, effort), space, effort):
            raise UserError(NOT_REPEATABLE)

    def noting_helpers(self) -> AbstractContextManager[None]:
        """Note the modules that a searcher's file imports meanwhile, to import them anew later."""
        if isinstance(self.source, tuple):
            return noting_helpers(self.source[0].path.parent)
        return nullcontext()


def parse_searchers(searchers: Searchers) -> list[Spec]:
    if isinstance(searchers, Mapping):
        named = list(searchers.items())
    else:
        if isinstance(searchers, str):
            searchers = split_outside_brackets(searchers, ",")
        named = [(getattr(given, "__name__", str(given)), given) for given in searchers]
    specs = [_parse(name, given) for name, given in named]
    names = [spec.name for spec in specs]
    if not names:
        raise UserError("Name at least one searcher; `hpsearch searchers` lists them.")
    if twice := [name for name in names if names.count(name) > 1]:
        raise UserError(f"The searcher {twice[0]} is given twice. Keep one.")
    for spec in specs:
        spec.check_options()
        # Cache it before the searcher has run, and before another searcher's file is imported.
        spec.identity  # noqa: B018
    return specs


def all_names() -> list[str]:
    return [*REGISTRY, *sorted(entry_points(group=ENTRY_POINT_GROUP).names - REGISTRY.keys())]


def _parse(name: str, given: str | Factory) -> Spec:
    if not isinstance(given, str):
        return Spec(name, given)
    source: str | tuple[UserFile, str]
    typed = given
    if in_file := re.fullmatch(r"(.+\.py):(\w+)(:.*)?", given):
        path, attribute, options = in_file.groups(default="")
        source = UserFile.read(Path(path).expanduser()), attribute
        typed = f"{Path(path).name}:{attribute}{options}"
    elif given.endswith(".py"):
        raise UserError(f"Name the class too, such as {given}:MySearcher.")
    else:
        source, _, options = given.partition(":")
        if source not in REGISTRY:
            for plugin in entry_points(group=ENTRY_POINT_GROUP, name=source):
                forget(user_modules([plugin.module]))
    assignments = split_outside_brackets(options, ":")
    values = parse_assignments(assignments, "optuna-tpe:multivariate=false")
    return Spec(name, source, values, typed)


def _registered(name: str) -> Any:
    if entry := REGISTRY.get(name):
        if entry.extra:
            # FLAML warns of its AutoML extra, which no searcher needs, and Ax greets with its SQL.
            logging.getLogger("ax.storage.sqa_store.with_db_settings_base").disabled = True
            with needs_extra(entry.extra, name), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "flaml.automl is not available")
                library = entry.libraries[-1]
                importlib.import_module(library.module or library.name)
        return pkgutil.resolve_name(f"hpsearch.searchers.{entry.target}")
    for plugin in entry_points(group=ENTRY_POINT_GROUP, name=name):
        try:
            return plugin.load()
        except SystemExit as error:
            raise UserError(f"Importing {plugin.module} failed:\n{own_traceback(error)}") from error
    raise unknown("searcher", name, all_names())
