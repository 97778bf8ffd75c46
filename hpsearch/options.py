"""Every option, declared once: its name, type, limits, default, flag and help."""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from annotated_types import Ge, Gt, Le, Lt

from hpsearch import assignments
from hpsearch.flags import Flag, Options

DEFAULT_TUNER = "thrifty"

Epoch = Literal["last", "best"]
ScoredEpoch = Annotated[Epoch, Flag("Which epoch scores a run.")]
Encoding = Annotated[
    Literal["auto", "categorical", "ordered"], Flag("How libraries see the parameters.")
]
Limits = Annotated[
    list[str] | None,
    Flag("Pick only within this bound on an outcome.", "'COL<=X'", "--limit", parse=list),
]
TradeOffName = Annotated[
    str | None, Flag("Look for the best score under every cap on this outcome.", "COL")
]


@dataclass(frozen=True)
class ReadOptions(Options):
    params: Annotated[
        list[str] | None, Flag("The hyperparameters' columns.", "A,B", parse=assignments.names)
    ] = None
    score: Annotated[str | None, Flag("The validation score's column.", "COL")] = None
    test: Annotated[str | None, Flag("The test score's column, or none.", "COL")] = None
    time: Annotated[str | None, Flag("The column of training seconds, or none.", "COL")] = None
    cumulative: Annotated[
        bool | None,
        Flag("Whether the time is a running total.", name="--cumulative/--no-cumulative"),
    ] = None
    fidelity: Annotated[
        str | None, Flag("The column that plays the epoch's part, such as step.", "COL")
    ] = None
    trained_zero: Annotated[
        bool | None,
        Flag("Whether epoch 0 is a trained one.", name="--trained-zero/--untrained-zero"),
    ] = None
    maximize: Annotated[
        bool | None, Flag("Whether a high score is good.", name="--maximize/--minimize")
    ] = None
    where: Annotated[
        dict[str, Any] | None,
        Flag("Keep only the runs with these values.", "COL=VALUE", parse=assignments.filters),
    ] = None


@dataclass(frozen=True)
class TrainOptions(Options):
    settings: Annotated[
        dict[str, Any] | None,
        Flag("Change a setting or a parameter.", "KEY=VALUE", "--set", assignments.settings),
    ] = None
    seeds: Annotated[
        int | None, Gt(0), Flag("Trainings of each configuration; by default the study's.")
    ] = None
    samples: Annotated[
        int | None, Gt(0), Flag("Configurations to draw from a space; more keep the earlier ones.")
    ] = None
    device: Annotated[str, Flag("auto, cpu, mps, cuda or cuda:N.")] = "auto"
    allow_other_device: Annotated[bool, Flag("Add to a cache from another device model.")] = False
    allow_changed_code: Annotated[
        bool, Flag("Keep the runs of an earlier version of your task.")
    ] = False


@dataclass(frozen=True)
class ReplayOptions(Options):
    seeds: Annotated[
        int | None,
        Gt(0),
        Le(1_000_000),
        Flag("Searches for each searcher; by default 100 for quick ones and 30 for the others."),
    ] = None
    budget: Annotated[
        int | str | None,
        Flag(
            "Trials or time; by default the time of half the table, at most 100 runs.",
            "50|25%|10h|50runs",
        ),
    ] = None
    repeats: Annotated[
        Literal["free", "charged"], Flag("What it costs to try a configuration again.")
    ] = "free"
    epoch: ScoredEpoch = "last"
    failures: Annotated[
        Literal["worst", "native"],
        Flag("Tell searchers a failed run as the worst score, or as a failure."),
    ] = "worst"
    encoding: Encoding = "auto"
    workers: Annotated[int, Gt(0), Flag("Simulated machines that train at once.")] = 1
    sampled: Annotated[
        bool, Flag("A sparse file's rows are random draws: estimate from a model of them.")
    ] = False
    partial: Annotated[bool, Flag("Replay an unfinished cache.")] = False
    first_seed: Annotated[
        int, Ge(0), Le(2_000_000_000), Flag("Start the seeds here, to confirm a result on others.")
    ] = 0
    limits: Limits = None
    trade_off: TradeOffName = None


@dataclass(frozen=True)
class TuneOptions(Options):
    searcher: Annotated[
        Any, Flag("The searcher, with its options; in Python also a class.", "NAME:OPTION=VALUE")
    ] = DEFAULT_TUNER
    budget: Annotated[
        int | str | None,
        Flag("Trials or training time; by default half the grid, at most 100.", "50|25%|2h"),
    ] = None
    seed: Annotated[
        int, Ge(0), Le(2**32 - 1), Flag("The searcher's seed, which also picks the training seed.")
    ] = 0
    score: Annotated[str | None, Flag("The metric that is the validation score.", "NAME")] = None
    test: Annotated[str | None, Flag("The metric that is the test score, or none.", "NAME")] = None
    maximize: Annotated[
        bool | None, Flag("Whether a high score is good.", name="--maximize/--minimize")
    ] = None
    epoch: ScoredEpoch = "last"
    encoding: Encoding = "auto"
    limits: Limits = None
    trade_off: TradeOffName = None


@dataclass(frozen=True)
class ReportOptions(Options):
    tolerance: Annotated[
        float | None,
        Ge(0),
        Lt(math.inf),
        Flag("Call a configuration good within this of the best; by default the top 5% are."),
    ] = None
    labels: Annotated[
        dict[str, str] | None,
        Flag("A searcher's name in the report.", "NAME=TEXT", "--label", assignments.labels),
    ] = None
    val_size: Annotated[
        int | None, Gt(0), Flag("The validation set's size, for its sampling error.")
    ] = None
    by: Annotated[
        str | None, Flag("Show how a parameter's values respond to tuning.", "PARAMETER")
    ] = None
    baseline: Annotated[
        str | None, Flag("Judge against this searcher, not a shuffled grid.", "SEARCHER")
    ] = None

    @property
    def rival(self) -> str | None:
        """The searcher to judge against. A shuffled grid's expectation needs no searches."""
        return None if self.baseline == "grid-shuffled" else self.baseline


@dataclass(frozen=True)
class ComputeOptions(Options):
    """Where the work runs. No result depends on these, so they are not saved."""

    jobs: Annotated[
        int | None,
        Gt(0),
        Flag("Real processes; by default one for each core or GPU, but one for your fit on a CPU."),
    ] = None
    scheduler: Annotated[
        Any, Flag("Run on this dask cluster: its address, or in Python a client.", "ADDRESS")
    ] = None
