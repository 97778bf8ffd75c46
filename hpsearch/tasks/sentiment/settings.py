"""The sentiment task's own settings and hyperparameters."""

from hpsearch.tasks.setting_kinds import COUNT, RATE, SHARE, Kind, Known, one_of

_LIMIT = Kind('a whole number above 0, or "all"', lambda v: v == "all" or COUNT.accepts(v))
_SEED = Kind("a whole number from 0", lambda v: type(v) is int and v >= 0)
_FLAG = Kind("true or false", lambda v: type(v) is bool)
_PATH = Kind("a path", lambda v: type(v) is str)

# The data is prepared once, so these cannot vary in the grid.
STUDY_WIDE: Known = {
    "reviews": (_PATH, None),
    "vectors": (_PATH, None),
    "train_size": (_LIMIT, "all"),
    "val_size": (_LIMIT, "all"),
    "test_size": (_LIMIT, "all"),
    "max_tokens": (_LIMIT, "all"),
    "split_seed": (_SEED, 0),
    "precision": (one_of("auto", "bf16", "fp32"), "auto"),
}
KNOWN: Known = {
    **STUDY_WIDE,
    "epochs": (COUNT, 20),
    "hidden_size": (COUNT, 128),
    "num_layers": (COUNT, 1),
    "dropout": (SHARE, 0.5),
    "bidirectional": (_FLAG, False),
    "batch_size": (COUNT, 64),
    "lr": (RATE, 1e-3),
}
PATH_SETTINGS = [name for name, (kind, _) in KNOWN.items() if kind is _PATH]
