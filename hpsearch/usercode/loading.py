"""Loading `my_file.py:name`."""

import functools
import importlib.util
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from hpsearch.errors import UserError, own_traceback, unknown
from hpsearch.usercode.children import share_module
from hpsearch.usercode.declarations import Declared
from hpsearch.usercode.lazy_imports import resolve_for_module
from hpsearch.usercode.libraries import USER_FILE_PREFIX, is_library
from hpsearch.usercode.sources import forget, imports_in, parse, user_modules

_loaded_helpers: dict[str, Path] = {}
"""The user's modules that such files have imported, by whatever means."""


@contextmanager
def noting_helpers(folder: Path) -> Iterator[None]:
    """Note the user's modules under `folder` that are imported meanwhile."""
    count = len(sys.modules)
    try:
        yield
    finally:
        # This runs for each search, which seldom imports anything.
        imported = list(sys.modules.items())[count:] if len(sys.modules) > count else []
        for name, module in imported:
            file = str(getattr(module, "__dict__", {}).get("__file__"))
            if file.endswith(".py") and not is_library(file) and Path(file).is_relative_to(folder):
                _loaded_helpers[name] = Path(file)


@dataclass(frozen=True)
class UserFile:
    """A file with its source, so that every worker runs the version that was compared."""

    path: Path
    source: bytes
    reading: str
    """Unique to each reading, which is imported anew since its helpers or data may have changed."""

    @staticmethod
    def read(path: Path) -> UserFile:
        if not path.is_file():
            raise UserError(f"There is no file {path}.")
        return UserFile(path.resolve(), path.read_bytes().replace(b"\r\n", b"\n"), uuid.uuid4().hex)

    def load(self, name: str) -> Any:
        """Import the file and return its `name`. Like a script, it can import its neighbours."""
        folder = str(self.path.parent)
        sys.path[:] = [folder, *(other for other in sys.path if other != folder)]
        importlib.invalidate_caches()
        forget(_loaded_helpers | user_modules(imports_in(parse(self.source)), self.path.parent))
        _loaded_helpers.clear()
        module = ModuleType(USER_FILE_PREFIX + self.path.stem)
        module.__file__ = str(self.path)
        module.__spec__ = importlib.util.spec_from_file_location(module.__name__, self.path)
        sys.modules[module.__name__] = module
        # joblib then sends its functions with their globals as they are, as it does a script's.
        cloudpickle.register_pickle_by_value(module)
        try:
            with noting_helpers(self.path.parent):
                exec(compile(self.source, self.path, "exec", dont_inherit=True), vars(module))
                resolve_for_module(vars(module), self.source)
        except (Exception, SystemExit) as error:
            raise UserError(
                f"Importing {self.path.name} failed:\n{own_traceback(error)}"
            ) from error
        share_module(module.__name__, self.path, self.source)
        contents = vars(module)
        if name not in contents:
            public = [key for key, value in contents.items() if callable(value) and key[0] != "_"]
            raise unknown(f"function or class in {self.path.name} named", name, public)
        return contents[name]

    def declared(self, loaded: Any) -> Declared:
        """Describe what `load` has just returned."""
        declared = Declared()
        declared.add_source(self.path.name, self.source)
        declared.add_entry(loaded)
        declared.add_modules(_loaded_helpers)
        return declared


load_once = functools.lru_cache(maxsize=32)(UserFile.load)
