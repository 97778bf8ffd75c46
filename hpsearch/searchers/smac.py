"""SMAC's facades, by ask and tell: the same trials as their `optimize`."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

import joblib
from ConfigSpace import Categorical, ConfigurationSpace, InCondition, Integer
from smac import HyperparameterOptimizationFacade, MultiFidelityFacade, Scenario
from smac.main.exceptions import ConfigurationSpaceExhaustedException
from smac.runhistory import TrialInfo, TrialValue

from hpsearch.searchers.aimed import Losses
from hpsearch.searchers.halving import check_schedule
from hpsearch.searchers.protocol import Effort, Outcome, Train
from hpsearch.space import INACTIVE, Space


class Smac:
    facade: ClassVar[Any] = HyperparameterOptimizationFacade
    # Its first trials follow a Sobol sequence over the categories' indices.
    needs_order = True
    reads_trade_off = True
    _scenario_options: Mapping[str, int] = {}
    _intensifier_options: Mapping[str, int] = {}

    def __init__(
        self,
        space: Space,
        seed: int,
        effort: Effort,
        n_configs: int | None = None,
        retrain_after: int = 8,
    ) -> None:
        self._space = space
        trade_off = space.trade_off if self.reads_trade_off else None
        self._losses = Losses(trade_off)
        self._pending: dict[Train, TrialInfo] = {}
        # A facade saves its scenario when it is built, and after that only if `tell` asks.
        with TemporaryDirectory(prefix="hpsearch-") as folder:
            scenario = Scenario(
                _configuration_space(space),
                output_directory=Path(folder),
                deterministic=True,
                objectives=["loss", "second"] if trade_off else "cost",
                n_trials=effort.trials,
                seed=seed,
                **self._scenario_options,
            )
            design = self.facade.get_initial_design(scenario, n_configs=n_configs)
            self._smac = self.facade(
                scenario,
                initial_design=design,
                intensifier=self.facade.get_intensifier(scenario, **self._intensifier_options),
                config_selector=self.facade.get_config_selector(
                    scenario, retrain_after=retrain_after
                ),
                logging_level=False,
                overwrite=True,
            )
        self.startup_trials = design.meta["n_configs"]

    def ask(self) -> Train | None:
        try:
            # Its forest would start a thread for every core at each prediction.
            with joblib.parallel_config(backend="sequential"):
                trial = self._smac.ask()
        except ConfigurationSpaceExhaustedException, StopIteration:
            return None
        values = dict(trial.config)
        point = tuple(int(values.get(p.name, INACTIVE)) for p in self._space.parameters)
        request = Train(point, round(trial.budget or self._space.epochs))
        self._pending[request] = trial
        return request

    def tell(self, request: Train, outcome: Outcome) -> None:
        value = TrialValue(self._losses.of(outcome))
        self._smac.tell(self._pending.pop(request), value, save=False)


class SmacHyperband(Smac):
    facade = MultiFidelityFacade
    chooses_epochs = True
    # With two objectives, it fails an assertion once its best runs have different budgets.
    reads_trade_off = False

    def __init__(
        self,
        space: Space,
        seed: int,
        effort: Effort,
        n_configs: int | None = None,
        retrain_after: int = 8,
        eta: int = 3,
        min_epochs: int = 1,
    ) -> None:
        check_schedule(space, eta, min_epochs)
        least = max(min_epochs, space.first_epoch)
        self._scenario_options = {"min_budget": least, "max_budget": space.epochs}
        self._intensifier_options = {"eta": eta}
        super().__init__(space, seed, effort, n_configs, retrain_after)


def _configuration_space(space: Space) -> ConfigurationSpace:
    """Return SMAC's space. Only a parameter that depends on one parent's values is conditional."""
    drawn = []
    for parameter in space.parameters:
        count = len(parameter.values)
        if parameter.ordered and count > 1:
            drawn.append(Integer(parameter.name, (0, count - 1)))
        else:
            drawn.append(Categorical(parameter.name, range(count)))
    whole = ConfigurationSpace()
    whole.add(drawn)
    for child, parameter in zip(drawn, space.parameters, strict=True):
        condition = parameter.condition
        if condition and len(condition.parents) == 1 and (INACTIVE,) not in condition.indices:
            indices = sorted(index for (index,) in condition.indices)
            whole.add(InCondition(child, drawn[condition.parents[0]], indices))
    return whole
