"""The built-in searchers, with all that a report says of them. Each is imported on first use."""

from dataclasses import dataclass
from functools import partial


@dataclass(frozen=True)
class Library:
    name: str
    """As pip knows it."""
    bibtex: str = ""
    module: str = ""
    """As Python knows it, where that differs."""


@dataclass(frozen=True)
class Entry:
    target: str
    """module:attribute, within this package."""
    summary: str
    libraries: tuple[Library, ...] = ()
    extra: str | None = None
    """The extra that installs the last of `libraries`."""
    quick: bool = False
    """Whether a search takes a fraction of a second."""
    baseline: bool = False
    """Whether it is one of ours, which use no library."""
    fixed_order: bool = False
    """Whether it ignores its seed, and by default goes through the whole table."""
    hears_failures: bool = True
    """Whether it has a state for a failed trial, for --failures native."""
    plans_ahead: bool = False
    """Whether it is built with the search's `Effort`, after the seed."""
    hashes_text: bool = False
    """Whether its trials depend on PYTHONHASHSEED, so that it needs a process with a fixed one."""
    rehearsed: bool = False
    """Whether it has so many optimizers that the chosen one is first tried, to see it repeat."""
    method: str = ""
    """The BibTeX entry of its method, where that of a library does not cover it."""
    departure: str = ""
    """Where it departs from its library's defaults, to follow its name in a sentence."""
    caveat: str = ""
    """What a reader of its results must know, in the same form."""
    on_swaps: str = ""
    """Which proposals it replaces with random ones, in the same form."""
    disclosure: str = ""
    """Our own stake in its results, for the verdict, in the same form."""


OPTUNA = Library(
    "optuna",
    """@inproceedings{akiba2019optuna,
  author = {Akiba, Takuya and Sano, Shotaro and Yanase, Toshihiko and Ohta, Takeru and
    Koyama, Masanori},
  title = {Optuna: A Next-Generation Hyperparameter Optimization Framework},
  booktitle = {25th ACM SIGKDD International Conference on Knowledge Discovery and Data Mining},
  pages = {2623--2631}, year = {2019}}""",
)
HYPEROPT = Library(
    "hyperopt",
    """@inproceedings{bergstra2013hyperopt,
  author = {Bergstra, J. and Yamins, D. and Cox, D. D.},
  title = {Making a Science of Model Search: Hyperparameter Optimization in Hundreds of
    Dimensions for Vision Architectures},
  booktitle = {30th International Conference on Machine Learning}, year = {2013}}""",
)
SKOPT = Library(
    "scikit-optimize",
    """@misc{skopt,
  author = {{The scikit-optimize contributors}},
  title = {scikit-optimize: Sequential Model-Based Optimization Toolbox},
  howpublished = {Zenodo}, doi = {10.5281/zenodo.10804382}, year = {2024}}""",
)
SKLEARN = Library(
    "scikit-learn",
    """@article{pedregosa2011sklearn,
  author = {Pedregosa, F. and Varoquaux, G. and Gramfort, A. and others},
  title = {Scikit-learn: Machine Learning in {P}ython},
  journal = {Journal of Machine Learning Research},
  volume = {12}, pages = {2825--2830}, year = {2011}}""",
)
SMAC = Library(
    "smac",
    """@article{lindauer2022smac,
  author = {Lindauer, Marius and Eggensperger, Katharina and Feurer, Matthias and others},
  title = {{SMAC3}: A Versatile {B}ayesian Optimization Package for Hyperparameter Optimization},
  journal = {Journal of Machine Learning Research},
  volume = {23}, number = {54}, pages = {1--9}, year = {2022}}""",
)
NEVERGRAD = Library(
    "nevergrad",
    """@misc{nevergrad,
  author = {Rapin, J. and Teytaud, O.},
  title = {Nevergrad: A Gradient-Free Optimization Platform},
  howpublished = {GitHub, facebookresearch/nevergrad}, year = {2018}}""",
)
FLAML = Library(
    "flaml",
    """@inproceedings{wu2021cfo,
  author = {Wu, Qingyun and Wang, Chi and Huang, Silu},
  title = {Frugal Optimization for Cost-related Hyperparameters},
  booktitle = {35th AAAI Conference on Artificial Intelligence}, year = {2021}}""",
)
AX = Library(
    "ax-platform",
    """@inproceedings{olson2025ax,
  author = {Olson, Miles and Santorella, Elizabeth and Tiao, Louis C. and others},
  title = {{Ax}: A Platform for Adaptive Experimentation},
  booktitle = {AutoML 2025 ABCD Track}, year = {2025}}""",
    module="ax",
)
RUSTUNA = Library(
    "rustuna",
    """@misc{rustuna,
  author = {{The Optuna developers}}, title = {Rustuna},
  howpublished = {GitHub, optuna/rustuna}}""",
)

_HALVING = """@inproceedings{jamieson2016halving,
  author = {Jamieson, Kevin and Talwalkar, Ameet},
  title = {Non-stochastic Best Arm Identification and Hyperparameter Optimization},
  booktitle = {19th International Conference on Artificial Intelligence and Statistics},
  pages = {240--248}, year = {2016}}"""
_ASHA = """@inproceedings{li2020asha,
  author = {Li, Liam and Jamieson, Kevin and Rostamizadeh, Afshin and Gonina, Ekaterina and
    Ben-Tzur, Jonathan and Hardt, Moritz and Recht, Benjamin and Talwalkar, Ameet},
  title = {A System for Massively Parallel Hyperparameter Tuning},
  booktitle = {Proceedings of Machine Learning and Systems}, volume = {2}, year = {2020}}"""
_HYPERBAND = """@article{li2018hyperband,
  author = {Li, Lisha and Jamieson, Kevin and DeSalvo, Giulia and Rostamizadeh, Afshin and
    Talwalkar, Ameet},
  title = {Hyperband: A Novel Bandit-Based Approach to Hyperparameter Optimization},
  journal = {Journal of Machine Learning Research},
  volume = {18}, number = {185}, pages = {1--52}, year = {2018}}"""
_ONE_EPOCH = """@inproceedings{egele2023epoch,
  author = {Egel{\\'e}, Romain and Guyon, Isabelle and Sun, Yixuan and Balaprakash, Prasanna},
  title = {Is One Epoch All You Need for Multi-Fidelity Hyperparameter Optimization?},
  booktitle = {31st European Symposium on Artificial Neural Networks}, year = {2023}}"""
_NSGA2 = """@article{deb2002nsga2,
  author = {Deb, Kalyanmoy and Pratap, Amrit and Agarwal, Sameer and Meyarivan, T.},
  title = {A Fast and Elitist Multiobjective Genetic Algorithm: {NSGA-II}},
  journal = {IEEE Transactions on Evolutionary Computation},
  volume = {6}, number = {2}, pages = {182--197}, year = {2002}}"""

_baseline = partial(Entry, quick=True, baseline=True)
_brackets = partial(
    _baseline,
    hears_failures=False,
    departure="draws without replacement, and then again from the unfinished configurations",
)
_optuna = partial(Entry, libraries=(OPTUNA,), quick=True)
_hyperopt = partial(Entry, libraries=(HYPEROPT,), quick=True)
_skopt = partial(
    Entry,
    libraries=(SKOPT, SKLEARN),
    hears_failures=False,
    on_swaps="swaps a proposal that it has already seen for a random point",
)
_per_second = partial(_skopt, departure="optimises its acquisition by sampling, not by gradient")
_smac = partial(
    Entry,
    libraries=(SKLEARN, Library("ConfigSpace"), SMAC),
    extra="smac",
    hears_failures=False,
    plans_ahead=True,
    hashes_text=True,
    departure="is told that scores are deterministic, and runs with PYTHONHASHSEED=0",
    caveat="proposes no configuration twice, and ends once its draws find few new ones",
)

REGISTRY = {
    "grid": _baseline(
        "baselines:SortedGrid", "every configuration, in sorted order", fixed_order=True
    ),
    "grid-shuffled": _baseline("baselines:ShuffledGrid", "every configuration, in random order"),
    "random": _baseline("baselines:Random", "uniform draws, with replacement"),
    "halving": _brackets("halving:Halving", "synchronous successive halving", method=_HALVING),
    "asha": _brackets(
        "halving:Asha",
        "asynchronous successive halving",
        method=_ASHA,
        departure="draws without replacement, and once all are drawn goes on with the best",
    ),
    "hyperband": _brackets(
        "halving:Hyperband", "halving from each rung in turn", method=_HYPERBAND
    ),
    "one-epoch": _brackets(
        "halving:OneEpoch", "an epoch each, then the best three in full", method=_ONE_EPOCH
    ),
    "thrifty": Entry(
        "thrifty:Thrifty",
        "our own: Gaussian process, EI per second, nothing twice",
        quick=True,
        departure=(
            "is hpsearch's own searcher, was told no more than the others, and had its defaults "
            "tuned on fcnet's protein_structure, nasbench201's cifar100, hpobench-mlp's credit_g "
            "and vehicle, and mlp-curves' diabetes, modechoice and wine"
        ),
        disclosure="is hpsearch's own searcher",
    ),
    "hyperopt-tpe": _hyperopt("hyperopt:HyperoptTpe", "tree-structured Parzen estimator"),
    "hyperopt-atpe": Entry(
        "hyperopt:HyperoptAtpe",
        "TPE that tunes itself",
        (HYPEROPT, Library("lightgbm")),
        "atpe",
        hears_failures=False,
        departure="is shown no trial in flight, and no condition between parameters",
    ),
    "hyperopt-anneal": _hyperopt("hyperopt:HyperoptAnneal", "narrowing draws near good trials"),
    "skopt-gp-lcb": _skopt("skopt:GpLcb", "Gaussian process, lower confidence bound"),
    "skopt-gp-ei": _skopt("skopt:GpEi", "Gaussian process, expected improvement"),
    "skopt-gp-pi": _skopt("skopt:GpPi", "Gaussian process, probability of improvement"),
    "skopt-gp-hedge": _skopt("skopt:GpHedge", "Gaussian process, a mix of LCB, EI and PI"),
    "skopt-gp-eips": _per_second("skopt:GpEips", "Gaussian process, EI per second"),
    "skopt-gp-pips": _per_second("skopt:GpPips", "Gaussian process, PI per second"),
    "skopt-forest": _skopt("skopt:Forest", "random forest, EI"),
    "skopt-extra-trees": _skopt("skopt:ExtraTrees", "extra trees, EI"),
    "skopt-gbrt": _skopt(
        "skopt:Gbrt",
        "gradient-boosted trees, LCB",
        departure="uses a mended estimator, since the stock one fails on current scikit-learn",
    ),
    "optuna-tpe": _optuna("optuna:OptunaTpe", "tree-structured Parzen estimator"),
    "optuna-random": _optuna("optuna:OptunaRandom", "each parameter drawn on its own"),
    "optuna-grid": _optuna("optuna:OptunaGrid", "the full product, shuffled"),
    "optuna-cmaes": _optuna(
        "optuna:OptunaCmaEs",
        "CMA evolution strategy",
        libraries=(OPTUNA, Library("cmaes")),
        extra="cmaes",
        departure="gets every parameter as an integer range",
    ),
    "optuna-gp": Entry(
        "optuna:OptunaGp", "Gaussian process, log EI", (OPTUNA, Library("torch")), "gp"
    ),
    "optuna-nsga2": _optuna("optuna:OptunaNsga2", "NSGA-II, a genetic algorithm", method=_NSGA2),
    "optuna-qmc": _optuna("optuna:OptunaQmc", "Sobol sequence"),
    "rustuna-tpe": Entry(
        "rustuna:RustunaTpe", "Optuna's TPE, ported to Rust", (RUSTUNA,), "rustuna", quick=True
    ),
    "ax": Entry(
        "ax_client:Ax",
        "Sobol's sequence, then a Gaussian process with log noisy EI",
        (Library("torch"), Library("botorch"), AX),
        "ax",
        hears_failures=False,
    ),
    "smac": _smac("smac:Smac", "random forest, log EI"),
    "smac-hyperband": _smac("smac:SmacHyperband", "Hyperband, drawing by SMAC's forest"),
    "nevergrad": Entry(
        "nevergrad:Nevergrad",
        "any of its optimizers; NGOpt chooses among them",
        (NEVERGRAD,),
        "nevergrad",
        hears_failures=False,
        plans_ahead=True,
        rehearsed=True,
        departure="plans for the budget in average runs, and starts anew if time outlasts that",
    ),
    "flaml-cfo": Entry(
        "flaml:Cfo",
        "cost-frugal local search, with restarts",
        (FLAML,),
        "flaml",
        quick=True,
        hears_failures=False,
        departure="is given no cheap configuration to start from, and so starts at random",
        caveat="gives up after 100 suggestions that are nothing new, soonest among categories",
    ),
}

PLUG_IN = Entry("", "a plug-in")
"""Stands for any searcher that is not built in."""
DEFAULTS = ("grid", "grid-shuffled", "random", "hyperopt-tpe", "skopt-gp-lcb", "optuna-tpe")
LIBRARIES = {library.name: library for entry in REGISTRY.values() for library in entry.libraries}
