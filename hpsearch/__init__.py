"""Train a hyperparameter grid once, then compare search libraries by replaying them against it."""

from hpsearch.api import compare, optuna_searcher, read_results, read_table, train
from hpsearch.errors import UserError
from hpsearch.searchers.base import WAIT, Outcome, Train

# These need NumPy or pandas, which would make --help slow.
lazy from hpsearch.report.comparison import Comparison
lazy from hpsearch.report.suite import Suite
lazy from hpsearch.space import Space
lazy from hpsearch.tables.table import Table

__all__ = ["WAIT", "Comparison", "Outcome", "Space", "Suite", "Table", "Train", "UserError"]
__all__ += ["compare", "optuna_searcher", "read_results", "read_table", "train"]
