"""The built-in searchers. A library is imported only when one of its searchers is used."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    target: str
    """module:attribute, within this package."""
    summary: str
    libraries: tuple[str, ...] = ()
    extra: str | None = None
    """The extra that installs the last of `libraries`."""

    @property
    def quick(self) -> bool:
        """Whether a search takes well under a second."""
        return self.libraries in (_OPTUNA, _HYPEROPT)


_OPTUNA, _HYPEROPT, _SKOPT = ("optuna",), ("hyperopt",), ("scikit-optimize", "scikit-learn")

REGISTRY = {
    "grid": Entry("baselines:Grid", "every configuration, in sorted order"),
    "grid-shuffled": Entry("baselines:ShuffledGrid", "every configuration, in random order"),
    "random": Entry("baselines:Random", "uniform draws, with replacement"),
    "hyperopt-tpe": Entry("hyperopt:Tpe", "tree-structured Parzen estimator", _HYPEROPT),
    "hyperopt-atpe": Entry(
        "hyperopt:Atpe", "TPE that tunes itself", (*_HYPEROPT, "lightgbm"), "atpe"
    ),
    "hyperopt-anneal": Entry("hyperopt:Anneal", "narrowing draws near good trials", _HYPEROPT),
    "skopt-gp-lcb": Entry("skopt:GpLcb", "Gaussian process, lower confidence bound", _SKOPT),
    "skopt-gp-ei": Entry("skopt:GpEi", "Gaussian process, expected improvement", _SKOPT),
    "skopt-gp-pi": Entry("skopt:GpPi", "Gaussian process, probability of improvement", _SKOPT),
    "skopt-gp-hedge": Entry("skopt:GpHedge", "Gaussian process, a mix of LCB, EI and PI", _SKOPT),
    "skopt-gp-eips": Entry("skopt:GpEips", "Gaussian process, EI per second", _SKOPT),
    "skopt-gp-pips": Entry("skopt:GpPips", "Gaussian process, PI per second", _SKOPT),
    "skopt-forest": Entry("skopt:Forest", "random forest, EI", _SKOPT),
    "skopt-extra-trees": Entry("skopt:ExtraTrees", "extra trees, EI", _SKOPT),
    "skopt-gbrt": Entry("skopt:Gbrt", "gradient-boosted trees, LCB", _SKOPT),
    "optuna-tpe": Entry("optuna:Tpe", "tree-structured Parzen estimator", _OPTUNA),
    "optuna-random": Entry("optuna:Random", "each parameter drawn on its own", _OPTUNA),
    "optuna-grid": Entry("optuna:Grid", "the full product, shuffled", _OPTUNA),
    "optuna-cmaes": Entry("optuna:CmaEs", "CMA evolution strategy", (*_OPTUNA, "cmaes"), "cmaes"),
    "optuna-gp": Entry("optuna:Gp", "Gaussian process, log EI", (*_OPTUNA, "torch"), "gp"),
    "optuna-qmc": Entry("optuna:Qmc", "Sobol sequence", _OPTUNA),
}

DEFAULTS = ("grid", "grid-shuffled", "random", "hyperopt-tpe", "skopt-gp-lcb", "optuna-tpe")
