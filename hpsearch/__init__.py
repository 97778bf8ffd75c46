"""Train a hyperparameter grid once, then compare search libraries by replaying them against it."""

import importlib
from typing import TYPE_CHECKING, Any

# Importing a subpackage binds its name here, so that must happen before the function takes it.
importlib.import_module("hpsearch.train")

from hpsearch.api import compare, read_results, train  # noqa: E402
from hpsearch.errors import UserError  # noqa: E402
from hpsearch.searchers.base import Outcome  # noqa: E402

if TYPE_CHECKING:
    from hpsearch.searchers.optuna import with_sampler as optuna_searcher
    from hpsearch.space import Space
    from hpsearch.table.read import read_table
    from hpsearch.table.table import Table

__all__ = [
    "Outcome",
    "Space",
    "Table",
    "UserError",
    "compare",
    "optuna_searcher",
    "read_results",
    "read_table",
    "train",
]

_LOADED_ON_FIRST_USE = {
    "Space": ("space", "Space"),
    "Table": ("table.table", "Table"),
    "optuna_searcher": ("searchers.optuna", "with_sampler"),
    "read_table": ("table.read", "read_table"),
}


def __getattr__(name: str) -> Any:
    if name not in _LOADED_ON_FIRST_USE:
        raise AttributeError(f"module 'hpsearch' has no attribute {name!r}")
    module, attribute = _LOADED_ON_FIRST_USE[name]
    return getattr(importlib.import_module(f"hpsearch.{module}"), attribute)
