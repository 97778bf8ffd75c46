"""Optuna's samplers and pruners, by ask and tell: the same trials as `study.optimize`."""

import itertools
from collections.abc import Callable
from typing import Any, ClassVar, Self

import optuna
from optuna import pruners, samplers
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.trial import TrialState

from hpsearch.errors import UserError, unknown
from hpsearch.searchers.aimed import Losses, excesses
from hpsearch.searchers.keywords import KnownOptions, keyword_options, parameters_of, setting
from hpsearch.searchers.protocol import Outcome, Pending, Proposal
from hpsearch.searchers.suggesting import suggest
from hpsearch.space import INACTIVE, Space

_PRUNERS: dict[str, type[pruners.BasePruner]] = {
    "median": pruners.MedianPruner,
    "halving": pruners.SuccessiveHalvingPruner,
    "hyperband": pruners.HyperbandPruner,
}
_PRUNER_OPTION = "pruner."
# Those that go by constraints and by several directions. Others ignore them, or raise.
_AIMING_SAMPLERS = (
    samplers.TPESampler,
    samplers.GPSampler,
    samplers.NSGAIISampler,
    samplers.NSGAIIISampler,
)


class _NeverChanged:
    """Makes a distribution cheap to copy and compare, which Optuna does often for each trial."""

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __eq__(self, other: object) -> bool:
        return self is other or super().__eq__(other)

    def __hash__(self) -> int:
        return super().__hash__()


class _Choice(_NeverChanged, CategoricalDistribution): ...


class _Range(_NeverChanged, IntDistribution):
    # TPE converts every earlier value for each proposal, and an index needs no checks.
    to_internal_repr: Any = float


class OptunaSearcher:
    make_sampler: ClassVar[Callable[..., samplers.BaseSampler]]

    def __init__(self, space: Space, seed: int, pruner: str | None = None, **options: Any) -> None:
        pruner_options = {
            name.removeprefix(_PRUNER_OPTION): options.pop(name)
            for name in list(options)
            if name.startswith(_PRUNER_OPTION)
        }
        self.prunes = pruner is not None
        self.startup_trials = setting("n_startup_trials", options, self.options({}))
        self._space = space
        # Those before the first conditional parameter are asked for at once, in the same order.
        in_order = (space.parameters[position] for position in space.parents_first)
        self._leading: dict[str, BaseDistribution] = {
            p.name: _Range(0, len(p.values) - 1) if p.ordered else _Choice(range(len(p.values)))
            for p in itertools.takewhile(lambda parameter: not parameter.condition, in_order)
        }

        self._pending: Pending[optuna.Trial] = Pending()
        sampler = self._sampler(seed, options)
        self.reads_limits = isinstance(sampler, _AIMING_SAMPLERS)
        # A study with several directions takes no epoch's score.
        self.reads_trade_off = self.reads_limits and not self.prunes
        self._trade_off = space.trade_off if self.reads_trade_off else None
        self._losses = Losses(self._trade_off)
        # Not both as losses, since NSGA-II breaks ties by the values as they are.
        maximized = (
            [space.maximize, self._trade_off.maximize] if self._trade_off else [space.maximize]
        )
        self._study = optuna.create_study(
            # Hyperband draws its brackets from the name, which is otherwise random.
            study_name=f"seed-{seed}",
            directions=["maximize" if high else "minimize" for high in maximized],
            sampler=sampler,
            pruner=_PRUNERS[pruner](**pruner_options) if pruner else None,
        )

    @classmethod
    def options(cls, given: dict[str, Any]) -> KnownOptions:
        known = keyword_options(OptunaSearcher) | keyword_options(cls.make_sampler, ["seed"])
        if (pruner := given.get("pruner")) is None:
            return known
        if pruner not in _PRUNERS:
            raise unknown("pruner", str(pruner), _PRUNERS)
        return known | {_PRUNER_OPTION + k: v for k, v in keyword_options(_PRUNERS[pruner]).items()}

    def _sampler(self, seed: int, options: dict[str, Any]) -> samplers.BaseSampler:
        make = type(self).make_sampler
        seeded = {"seed": seed} if "seed" in parameters_of(make) else {}
        return make(**seeded, **options)

    def ask(self) -> Proposal | None:
        trial = self._study.ask(self._leading)
        drawn = trial.params
        point = [drawn.get(parameter.name, INACTIVE) for parameter in self._space.parameters]
        suggest(trial, self._space, point, self._space.parents_first[len(self._leading) :])
        return self._pending.add(tuple(point), trial)

    def should_prune(self, point: Proposal, epoch: int, score: float) -> bool:
        trial = self._pending.get(point)
        trial.report(score, epoch)
        return trial.should_prune()

    def tell(self, point: Proposal, outcome: Outcome) -> None:
        trial = self._pending.pop(point)
        if self._space.limits and self.reads_limits:
            for number, excess in enumerate(excesses(self._space, point, outcome)):
                trial.set_constraint(str(number), excess)
        if outcome.state == "complete":
            values = [outcome.score]
            if self._trade_off:
                values.append(self._trade_off.loss(self._losses.second(outcome)))
            self._study.tell(trial, values)
        else:
            state = TrialState.PRUNED if outcome.state == "pruned" else TrialState.FAIL
            self._study.tell(trial, state=state)


def with_sampler(make: Callable[..., samplers.BaseSampler]) -> type[OptunaSearcher]:
    """Make a searcher from a sampler's class, or from a function of `seed` that returns one."""
    is_qmc = isinstance(make, type) and issubclass(make, samplers.QMCSampler)
    base = OptunaQmc if is_qmc else OptunaSearcher
    return type(getattr(make, "__name__", "sampler"), (base,), {"make_sampler": make})


class OptunaTpe(OptunaSearcher):
    make_sampler = samplers.TPESampler


class OptunaRandom(OptunaSearcher):
    make_sampler = samplers.RandomSampler


class OptunaGp(OptunaSearcher):
    make_sampler = samplers.GPSampler


class OptunaNsga2(OptunaSearcher):
    make_sampler = samplers.NSGAIISampler

    def __init__(self, space: Space, seed: int, **options: Any) -> None:
        super().__init__(space, seed, **options)
        self.startup_trials = setting("population_size", options, self.options({}))


class OptunaQmc(OptunaSearcher):
    make_sampler = samplers.QMCSampler
    # It cuts a line into a piece for each category.
    needs_order = True


class OptunaCmaEs(OptunaSearcher):
    make_sampler = samplers.CmaEsSampler
    needs_order = True

    def __init__(self, space: Space, seed: int, **options: Any) -> None:
        # It would sample categorical parameters at random.
        super().__init__(space.encoded(ordered=True), seed, **options)


class _GridSampler(samplers.GridSampler):
    def after_trial(self, *args: Any, **kwargs: Any) -> None:
        """Do nothing. The stock sampler stops its study here, which raises outside `optimize`."""


class OptunaGrid(OptunaSearcher):
    make_sampler = _GridSampler

    def _sampler(self, seed: int, options: dict[str, Any]) -> samplers.BaseSampler:
        self._left = self._space.product_size
        if self._left > 2 * len(self._space.recorded):
            raise UserError(
                "it goes through the full product of all values, and the table lacks more than "
                "half of that. Use grid-shuffled, which does the same on recorded configurations."
            )
        return _GridSampler({p.name: range(len(p.values)) for p in self._space.parameters}, seed)

    def ask(self) -> Proposal | None:
        self._left -= 1
        return super().ask() if self._left >= 0 else None
