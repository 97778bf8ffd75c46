"""What the words in a column's name say of it."""

import re
from collections.abc import Collection
from functools import cache

from hpsearch.errors import unknown


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_MAXIMIZED = _set(
    "acc accuracy f1 auc auroc auprc precision recall bleu r2 rsq rsquared iou miou dice mcc "
    "ndcg mrr rouge rouge1 rouge2 meteor chrf psnr ssim sensitivity specificity"
)
_MINIMIZED = _set(
    "loss error mse rmse mae ppl perplexity steps logloss nll mape smape rmsle wer cer brier "
    "deviance"
)
_METRIC = (_MAXIMIZED | _MINIMIZED | _set("score reward fitness")) - {"steps"}
_VALIDATION = _set("val valid validation dev eval")
_TRAINING = _set("train training tr")
_SPREAD = _set("std stdev stddev sd se sem stderr var variance ci iqr deviation rank ranking")
# These make a setting of a name that would otherwise be a metric's: test_size, loss_weight.
_QUALIFIER = _set(
    "size split ratio fraction frac weight scale coef threshold every interval freq frequency "
    "warmup patience"
)
_HYPERPARAMETER = _QUALIFIER | _set(
    "lr rate eta momentum nesterov decay wd dropout drop optimizer optimiser optim opt scheduler "
    "schedule batch bs minibatch layer layers depth width hidden units neurons dim dims dimension "
    "embed embedding heads blocks filters channels kernel stride strides padding pool pooling "
    "activation act init norm normalization bias bidirectional cell model net network arch "
    "architecture backbone encoder decoder algorithm algo method strategy type kind solver "
    "penalty criterion c k alpha beta beta1 beta2 gamma lambda lam eps epsilon tau sigma rho nu "
    "l1 l2 reg regularization tol tolerance clip smoothing temperature margin noise augmentation "
    "aug mixup estimators trees leaves leaf subsample colsample bootstrap features neighbors "
    "neighbours components degree window lora factor population mutation crossover discount "
    "mtry ff ffn family variant mode classifier estimator max min rule"
)
_OUTCOME = _set(
    "best optimal final last actual stopped trained completed reached converged convergence "
    "memory mem vram flops gflops macs latency throughput peak mb gb"
)
_LENGTH = _set(
    "epoch epochs step steps iter iters iteration iterations round rounds updates passes"
)
_TIME = _set("time duration runtime elapsed walltime wallclock")
_BESIDE_TIME = _set("in taken spent total mean avg std")
_UNITS = {
    unit: seconds
    for units, seconds in (
        ("ns nanoseconds", 1e-9),
        ("us µs μs microseconds", 1e-6),
        ("ms msec msecs millis millisecond milliseconds", 1e-3),
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", 86400),
    )
    for unit in units.split()
}
_RECORD_WORDS = _set(
    "uuid timestamp date datetime created updated note notes comment comments remark remarks "
    "description hostname host pid commit url"
)
_RECORD = re.compile(
    r"unnamed.*|id|index|idx|number|no|status|state|user|owner|author|message|traceback|"
    r"error(_message|_msg)?|exception|(gpu|worker|node|job|process|sweep)_id|"
    r"(run|trial|job)(_(id|name|no|nr|num|number|index|idx))?"
)
_LABEL = _set(
    "id name index idx label tag path dir logdir directory folder file filename checkpoint ckpt "
    "hash config configuration combination combo"
)
_REPEAT = re.compile(
    r"((?!n_|num_).*_)?(seed|random_state|fold|kfold|rep|repeat|repetition|replicate|replica)"
    r"(_?(id|no|nr|num|number|index|idx|value|used))?|(cv_)?split_(id|index|idx)|cv_split"
)
_COUNTER = re.compile(
    r"(global_)?(i|it|iter|iteration|step|round|attempt|try|sample|split|exp|experiment|restart)"
    r"(_(id|no|nr|num|number|index|idx))?"
)
_DATA_SET = re.compile(
    r"(.*_)?(dataset|data_set|benchmark|corpus)(_name|_id)?|"
    r"(data|ds|task|env|environment|game|problem|instance)(_name|_id)?"
)

RESERVED = ("seed", "epoch", "train_seconds", "test_seconds")


@cache
def words(name: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.replace("IoU", "iou"))
    return tuple(re.findall(r"[^\W_]+", spaced.lower()))


def canonical(name: str) -> str:
    """Return one spelling for "Val Accuracy", "valAccuracy" and "val_accuracy"."""
    return "_".join(words(name))


def without_prefix(name: str) -> str:
    """Return lr for param_lr, params_lr, params.lr and config/lr, as the tools write it."""
    return re.sub(r"(?i)^(params?|config|metrics|user[_ ]attrs)[_./ ](?=.)", "", name)


def bare(name: str) -> str:
    return canonical(without_prefix(name))


def find_column(columns: Collection[str], name: str) -> str:
    """Return the column that a user means by `name`: in any case, with or without a prefix."""
    for spell in (str, canonical, bare):
        alike = [column for column in columns if spell(column) == spell(name)]
        if len(alike) == 1:
            return alike[0]
    raise unknown("column", name, columns)


def is_maximized(name: str) -> bool | None:
    """Tell whether a high value is good, or return None if the name does not say."""
    parts = set() if is_spread(name) else set(words(name))
    up, down = bool(parts & _MAXIMIZED), bool(parts & _MINIMIZED)
    if parts & {"neg", "negative"} and down and not up:
        return True if "neg" in parts else None  # scikit-learn negates errors: neg_log_loss
    if up and "loss" in parts and parts & {"dice", "iou", "ssim"}:
        return False
    return up if up != down else None


def is_validation(name: str) -> bool:
    cross_validated = "cv" in words(name) and is_metric(name) and not is_training(name)
    return cross_validated or _is_measured_on(name, _VALIDATION)


def is_test(name: str) -> bool:
    return _is_measured_on(name, _set("test")) and not is_validation(name)


def mentions_test(name: str) -> bool:
    """Tell whether it may give a test score away, as testacc and best_test_epoch do."""
    return any(word.startswith("test") for word in words(name)) and not is_time(name)


def is_training(name: str) -> bool:
    return bool(_TRAINING & {*words(name)})


def _is_measured_on(name: str, splits: frozenset[str]) -> bool:
    parts = words(name)
    if _QUALIFIER & {*parts} or is_time(name):
        return False
    ends = {*parts[:1], *parts[-1:]} - {"eval"}
    return bool(splits & ends or (splits & {*parts} and is_metric(name)))


def is_metric(name: str) -> bool:
    """Tell whether it names a metric, even without val or test. focal_loss_gamma does not."""
    parts = words(name)
    ends_as_setting = _HYPERPARAMETER.intersection(parts[-1:]) - {"k", "l1", "l2", "max", "min"}
    return bool(_METRIC & {*parts}) and not (_QUALIFIER & {*parts} or ends_as_setting)


def is_measure(name: str) -> bool:
    return is_validation(name) or is_test(name) or is_metric(name)


def is_spread(name: str) -> bool:
    """Tell whether a metric's name is that of its standard deviation, standard error or rank."""
    parts = {*words(name)}
    return bool(_SPREAD & parts or {"standard", "error"} <= parts) and "explained" not in parts


def is_accuracy(name: str) -> bool:
    return bool({"acc", "accuracy"} & set(words(name)))


def metric_of(name: str) -> list[str]:
    """Return the words that val_accuracy, train_acc and test_acc have in common."""
    parts = ["accuracy" if word == "acc" else word for word in words(name)]
    return [word for word in parts if word not in _VALIDATION | _TRAINING | {"test"}]


def is_outcome(name: str) -> bool:
    """Tell whether it names where a run ended or what it used: best_epoch, gpu_memory, n_params."""
    parts = words(name)
    counted = re.fullmatch(
        r"((n|num|total|trainable|model|number_of)_)+param(eter)?s?(_m)?|param(eter)?s?_count|"
        r"model_size.*|.*_per_(s|sec|second)",
        canonical(name),
    )
    ended = _LENGTH & {*parts} and {"stop", "run", "ran", "used", "done"} & {*parts}
    sets = _HYPERPARAMETER.intersection(parts[-1:]) or {"use", "load", "keep", "restore"} & {*parts}
    return bool(counted or ((ended or _OUTCOME & {*parts}) and not sets))


def is_of_one_fold(name: str) -> bool:
    return bool(re.search(r"(^|_)(fold|split|seed|run)_?\d", canonical(name)))


def is_length(name: str) -> bool:
    """Tell whether it counts epochs or steps, which may be set, or be where a run stopped."""
    return bool(_LENGTH & {*words(name)}) and not _HYPERPARAMETER & {*words(name)}


def is_hyperparameter(name: str) -> bool:
    parts = {*words(name), *(word.rstrip("0123456789") for word in words(name))}
    sure = _HYPERPARAMETER & parts and not parts & (_OUTCOME | _METRIC | {"grad", "mean", "avg"})
    return bool(
        sure or re.fullmatch(r"loss(_fn|_function)?|max_grad_norm|[xyz]_?\d*", canonical(name))
    )


def is_count_or_share(name: str) -> bool:
    """Tell whether scikit-learn reads this parameter's 1 as one item, and its 1.0 as all."""
    return bool(
        re.search(r"(max_features|max_samples|min_samples_\w+|m(ax|in)_df)$", canonical(name))
    )


def is_time(name: str) -> bool:
    parts = [word for word in words(name) if word not in _BESIDE_TIME]
    if {"max", "limit", "budget", "timeout"} & {*parts} or not parts:
        return False
    unit = parts[-1] in _UNITS
    spelt_out = unit and len(parts[-1]) > 2 and parts[-1] not in ("min", "day", "days", "second")
    ending = parts[-2:] if unit else parts[-1:]
    return spelt_out or bool(_TIME & {*ending}) or parts[:2] == ["time", "per"]


def seconds_per_unit(name: str) -> float:
    """Return 60 for train_minutes and time (min), but 1 for min_time."""
    parts = words(name)
    units = [word for word in parts if len(word) > 3 or word in ("ms", "hr", "hrs", "sec")]
    units += [*parts[-1:], *(word for word in parts[1:] if word == "min")]
    return next((_UNITS[word] for word in units if word in _UNITS), 1)


def is_record(name: str) -> bool:
    """Tell whether it names a run's number, date or remark, which is never a parameter."""
    worded = _RECORD_WORDS & {*words(name)} and not is_hyperparameter(name)
    return bool(worded or _RECORD.fullmatch(canonical(name)))


def is_label(name: str) -> bool:
    """Tell whether it is named like a label: output_dir, but also the setting layer_index."""
    last = words(name)[-1:]
    return bool(_LABEL & {*last}) and not (last == ("name",) and is_hyperparameter(name))


def is_repeat(name: str) -> bool:
    return bool(_REPEAT.fullmatch(canonical(name))) and not is_outcome(name)


def is_counter(name: str) -> bool:
    return bool(_COUNTER.fullmatch(canonical(name)))


def is_data_set(name: str) -> bool:
    return bool(_DATA_SET.fullmatch(canonical(name)))
