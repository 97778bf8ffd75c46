"""Train a hyperparameter grid once, then compare search libraries by replaying them against it."""

from hpsearch.api import compare, optuna_searcher, read_results, read_table, train, tune
from hpsearch.errors import UserError
from hpsearch.searchers.protocol import WAIT, Outcome, Train
lazy from hpsearch.live.tuned import Tuned
lazy from hpsearch.space import Space
lazy from hpsearch.table.table import Table

# These need NumPy or pandas, which would make --help slow.
lazy from hpsearch.workflow.comparison import Comparison
lazy from hpsearch.workflow.suite import Suite

__all__ = ["WAIT", "Comparison", "Outcome", "Space", "Suite", "Table", "Train", "UserError"]
__all__ += ["Tuned", "compare", "optuna_searcher", "read_results", "read_table", "train", "tune"]
