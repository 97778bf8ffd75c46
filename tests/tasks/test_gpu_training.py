"""The trainer's GPU paths, on torch's meta device or the CPU, watched beneath torch's Python."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from made_up_reviews import prepared_task, write_reviews
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from hpsearch import UserError
from hpsearch.tasks.sentiment import memory
from hpsearch.tasks.sentiment.batches import pieces, rounded_length

aten = torch.ops.aten
SMALL = {"train_size": 70, "val_size": 20, "test_size": 20, "epochs": 2, "bidirectional": True}


@pytest.fixture(autouse=True)
def data(in_empty_folder):
    write_reviews(longest=40)


@pytest.fixture
def task_as_on(monkeypatch):
    """A task that behaves as on a kind of GPU, with its tensors on the CPU or on `name`."""

    def make(kind, name="cpu", precision="fp32", tokens=None, release=lambda: None, **changes):
        real = memory.DEVICES[kind]
        tokens = tokens or real.padded_tokens
        device = replace(real, name=name, padded_tokens=tokens, release=real.release and release)
        with monkeypatch.context() as patch:
            patch.setitem(memory.DEVICES, kind, device)
            return prepared_task(precision, kind, **SMALL | changes)

    return make


def run(task, seed=0):
    task.warm_up(task.settings, seed)
    return list(task.fit(task.settings, seed))


def close_to(metrics):
    return [pytest.approx(each, abs=1e-5) for each in metrics]


class Watch(TorchDispatchMode):
    """Calls `see` with each kernel and its tensors before it runs."""

    def __init__(self, see):
        super().__init__()
        self._see = see

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        self._see(kernel, [leaf for leaf in tree_leaves((args, kwargs)) if torch.is_tensor(leaf)])
        return kernel(*args, **kwargs or {})


class ReadsOfMeta(TorchDispatchMode):
    """The meta device has no numbers, so reading one back gives 1."""

    def __torch_dispatch__(self, kernel, types, args=(), kwargs=None):
        if kernel is aten._local_scalar_dense.default and args[0].is_meta:
            return 1.0
        to_cpu = kernel is aten._to_copy.default and kwargs.get("device") == torch.device("cpu")
        if to_cpu and args[0].is_meta:
            return torch.ones(args[0].shape, dtype=args[0].dtype)
        return kernel(*args, **kwargs or {})


@pytest.mark.parametrize(
    "kind, precision, optimizer",
    [("cuda", "bf16", "adam"), ("cuda", "fp32", "nesterov"), ("mps", "fp32", "adamw")],
)
@pytest.mark.slow
def test_no_tensor_is_left_on_the_cpu(task_as_on, monkeypatch, kind, precision, optimizer):
    optimizers = torch.optim.Optimizer.__init__.__globals__
    monkeypatch.setitem(optimizers, "_get_fused_kernels_supported_devices", lambda: ["meta"])
    devices = {}

    def see(kernel, tensors):
        # Like CUDA, allow a CPU's single number beside a device's tensors.
        found = {tensor.device.type for tensor in tensors if tensor.dim() or tensor.is_meta}
        devices.setdefault(kernel, set()).add(frozenset(found))

    tiny = {"max_tokens": 2, "batch_size": 64, "epochs": 1, "clip": 1}
    task = task_as_on(kind, "meta", precision, optimizer=optimizer, **tiny)
    with ReadsOfMeta(), Watch(see):
        epoch, test = run(task)
    assert "val_accuracy" in epoch and "test_accuracy" in test
    assert [kernel for kernel, sets in devices.items() if {"cpu", "meta"} in sets] == []
    for kernel in (aten.embedding.default, aten.bernoulli_.float, aten.addmm.default):
        assert devices[kernel] == {frozenset({"meta"})}


def short_of_memory(error, tokens, kernel_that_fails=aten.mkldnn_rnn_layer.default):
    """Fail where one of the LSTM's kernels gets more than so many padded tokens."""

    def see(kernel, tensors):
        if kernel is kernel_that_fails and math.prod(tensors[0].shape[:2]) > tokens:
            raise error

    return Watch(see)


needs_onednn = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="no oneDNN")


@needs_onednn
@pytest.mark.parametrize("warmed_up", [False, True])
@pytest.mark.parametrize(
    "kind, kernel, error",
    [
        ("cuda", aten.mkldnn_rnn_layer, torch.OutOfMemoryError("CUDA out of memory. Tried")),
        ("cuda", aten.mkldnn_rnn_layer_backward, RuntimeError("CUBLAS_STATUS_ALLOC_FAILED")),
        ("mps", aten.mkldnn_rnn_layer_backward, RuntimeError("MPS backend out of memory")),
    ],
)
@pytest.mark.slow
def test_out_of_memory_a_run_takes_the_same_steps_with_the_same_dropout(
    task_as_on, capsys, warmed_up, kind, kernel, error
):
    # Unlike Adam, plain descent shows a gradient that was counted twice.
    settings = {"optimizer": "sgd", "lr": 1.0, "dropout": 0.5, "batch_size": 25}
    expected = run(task_as_on(kind, **settings))
    assert "Out of memory" not in capsys.readouterr().err
    task = task_as_on(kind, **settings)
    with short_of_memory(error, 400, kernel.default):
        if warmed_up:
            task.warm_up(task.settings, 0)
            assert "Out of memory" in capsys.readouterr().err
        assert list(task.fit(task.settings, 0)) == close_to(expected)
    assert ("Out of memory" in capsys.readouterr().err) != warmed_up
    # The next run starts with whole batches again.
    assert run(task) == expected


@needs_onednn
def test_a_review_that_cannot_fit_and_other_errors_end_the_run(task_as_on):
    task = task_as_on("cuda")
    error = torch.OutOfMemoryError("CUDA out of memory")
    with short_of_memory(error, 5), pytest.raises(UserError, match="lower max_tokens"):
        run(task)
    error = RuntimeError("an illegal memory access")
    with short_of_memory(error, 400), pytest.raises(RuntimeError, match="illegal"):
        run(task)


@needs_onednn
def test_fp32_is_not_tf32(task_as_on):
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = True
    assert torch.backends.cudnn.rnn.fp32_precision == "tf32"
    seen = set()

    def see(kernel, tensors):
        if kernel is aten.mkldnn_rnn_layer.default:
            seen.update(torch._C._get_fp32_precision_getter("cuda", op) for op in ("rnn", "matmul"))

    with Watch(see):
        run(task_as_on("cuda"))
    assert seen and seen <= {"ieee", "none"}


@pytest.mark.parametrize("kind", ["mps", "cuda"])
@pytest.mark.parametrize("tokens", [None, 300])
def test_the_padding_for_a_gpu_changes_no_score(task_as_on, kind, tokens):
    settings = {"dropout": 0, "optimizer": "sgd", "lr": 1.0}
    expected = run(task_as_on("cpu", **settings))
    assert run(task_as_on(kind, tokens=tokens, **settings)) == close_to(expected)


@needs_onednn
@pytest.mark.parametrize("kind", ["mps", "cuda"])
def test_on_a_gpu_memory_is_freed_and_then_every_shape_is_met_off_the_clock(task_as_on, kind):
    compiled, releases = set(), []

    def see(kernel, tensors):
        if kernel in (aten.mkldnn_rnn_layer.default, aten.mkldnn_rnn_layer_backward.default):
            compiled.add((kernel, tensors[0].shape, torch.is_grad_enabled()))

    def release():
        releases.append(len(compiled))
        compiled.clear()

    task = task_as_on(kind, tokens=300, release=release, batch_size=12)
    with Watch(see):
        task.warm_up(task.settings, 3)
        warmed_up = set(compiled)
        list(task.fit(task.settings, 3))
    assert releases == [0]
    assert compiled == warmed_up and len(compiled) > 4


@given(st.integers(1, 300), st.integers(0, 99))
def test_whole_reviews_have_few_shapes_on_mps(batch_size, seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(1, 3000, 2000)
    batches = np.array_split(rng.permutation(2000), math.ceil(2000 / batch_size))
    cut = [piece for batch in batches for piece in pieces(batch, lengths, 2**16, batch_size)]
    assert sorted(np.concatenate([piece.rows for piece in cut])) == list(range(2000))
    assert len({(piece.steps, piece.width) for piece in cut}) <= 30
    for piece in cut:
        assert piece.steps == rounded_length(piece.steps) and piece.steps * piece.width <= 2**16
        assert 0 <= piece.steps - lengths[piece.rows].max() < max(8, piece.steps / 5)
