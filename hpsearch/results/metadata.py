"""How a replay was made: the record that `results.json` holds."""

from pydantic import BaseModel

from hpsearch.aims import Limit, TradeOff
from hpsearch.options import ReplayOptions, ReportOptions
from hpsearch.results.costs import Budget
from hpsearch.searchers.registry import PLUG_IN, REGISTRY, Entry
from hpsearch.table.description import Description


class SearcherRecord(BaseModel, frozen=True):
    name: str
    kind: str | None
    """Its name in the registry, if it is built in."""
    typed: str | None
    """How to ask for it on the command line, without a file's folder; None for a class."""
    prunes: bool
    startup_trials: int | None
    accelerated: bool
    chooses_epochs: bool = False
    exact: bool = False
    """On a sampled table: it draws only recorded rows, so no model stood in for its runs."""
    reads_limits: bool = False
    reads_trade_off: bool = False

    @property
    def stops_early(self) -> bool:
        return self.prunes or self.chooses_epochs

    @property
    def entry(self) -> Entry:
        return REGISTRY.get(self.kind or "", PLUG_IN)


class SearchError(BaseModel, frozen=True):
    searcher: str
    seed: int
    error: str


class ModelRecord(BaseModel, frozen=True):
    """What is known of the model that answered the proposals on a sampled table."""

    rows: int
    refits: int
    r2: float
    """Cross-validated, on the normal quantiles of the scores."""
    importance: dict[str, float]
    best_ends: dict[str, str]
    """The parameters that do best at their "lowest" or "highest" value."""
    tree_refits: int = 0
    """How many of the refits are boosted trees. The others are Gaussian processes."""
    cliff_refits: int = 0
    """How many of the refits have a forest that marks off failed and far worse runs."""


class Metadata(BaseModel, frozen=True):
    table: Description
    table_arguments: list[str]
    """How to name the table on the command line, without its folder. Empty for a DataFrame."""
    origin: str | None = None
    """A hash of where the table was read from, and how."""
    searchers: list[SearcherRecord]
    refused: dict[str, str] = {}
    """In a suite: why each searcher that is missing cannot run on this table."""
    budget: Budget
    rules: ReplayOptions
    report: ReportOptions = ReportOptions()
    """As given to the replay. A report's own options go before them."""
    errors: list[SearchError]
    versions: dict[str, str]
    processor: str
    cpu_clock: bool = True
    """Whether the searchers' own time is in CPU seconds. Format 1 has wall-clock ones."""
    unfinished_picks: bool = False
    """Whether a run that was cut short can be a pick. In format 1 it never can."""
    seed_offset: int = 0
    """In a suite: how far above --first-seed this table's seeds start."""
    earlier_rules: bool = False
    """Whether it was replayed before format 3, with another encoding, default budget and cap."""
    limits: tuple[Limit, ...] = ()
    """With any, the best configuration in `table` is the best within them."""
    trade_off: TradeOff | None = None
    model: ModelRecord | None = None
    """With one, every figure on a searcher that is not `exact` is an estimate."""

    @property
    def has_estimates(self) -> bool:
        return bool(self.model) and len(self.exact) < len(self.searchers)

    @property
    def exact(self) -> list[str]:
        return [record.name for record in self.searchers if record.exact]
