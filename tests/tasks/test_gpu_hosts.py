"""GPU machines, mocked at torch's C functions, so that its own Python runs as it would there."""

import importlib.util
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from hpsearch import UserError
from hpsearch.tasks.hardware import Hardware, choose_hardware, has_bf16

# A card is its name and its compute capability.
K80, P100, V100 = ("Tesla K80", (3, 7)), ("Tesla P100", (6, 0)), ("Tesla V100", (7, 0))
T4, A100, L4, B200 = ("Tesla T4", (7, 5)), ("A100", (8, 0)), ("L4", (8, 9)), ("B200", (10, 0))
MISMATCH = "Failed to initialize NVML: Driver/library version mismatch"
OTHER_BUILD = "pytorch.org/get-started/locally"

# Each build's CUDA, code, cuDNN and oldest driver.
BUILDS = {
    "cu130": ("13.0", "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120 compute_120", (9, 19, 0), 580),
    "cu126": ("12.6", "sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90", (9, 10, 2), 525),
}


def install_nvidia_smi(monkeypatch, cards, driver):
    lines = [f"GPU {index}: {name}" for index, (name, _) in enumerate(cards)]
    answer = MISMATCH if driver == MISMATCH else "\n".join(lines) or "No devices were found"
    program = Path("programs/nvidia-smi").resolve()
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!/bin/sh\necho '{answer}'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def host(monkeypatch):
    def patch(target, **values):
        for name, value in values.items():
            monkeypatch.setattr(target, name, value, raising=False)

    def load_cudnn(compiled, loaded):
        """torch decides on import whether it has cuDNN, so that module is imported again."""
        library = SimpleNamespace(
            is_cuda=True,
            getVersionInt=lambda: loaded[0] * 10000 + loaded[1] * 100 + loaded[2],
            getRuntimeVersion=lambda: loaded,
            getCompileVersion=lambda: compiled,
        )
        patch(torch._C, _cudnn=library)
        name = "torch.backends.cudnn"
        file = Path(torch.backends.cudnn.rnn.m.__file__).with_name("__init__.py")
        spec = importlib.util.spec_from_file_location(name, file)
        monkeypatch.setitem(sys.modules, name, importlib.util.module_from_spec(spec))
        spec.loader.exec_module(sys.modules[name])
        patch(torch.backends, cudnn=sys.modules[name])

    def set_up(cards, driver=580, build="cu130", cudnn=None):
        install_nvidia_smi(monkeypatch, cards, driver)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        patch(torch, __version__=f"2.16.0+{build}")
        patch(torch._C, _has_mps=False, _mps_is_available=lambda: False, _has_cuda=build != "cpu")
        torch.backends.mps.is_available.cache_clear()
        if build == "cpu":
            monkeypatch.delattr(torch._C, "_cuda_getDeviceCount", raising=False)
            return
        cuda, code, own_cudnn, oldest_driver = BUILDS[build]
        starts = driver != MISMATCH and driver >= oldest_driver

        def start():
            if not starts:
                raise RuntimeError("The NVIDIA driver on your system is too old. Please update")

        def properties(index):
            name, (major, minor) = cards[index]
            return SimpleNamespace(name=name, major=major, minor=minor)

        patch(torch.version, cuda=cuda)
        patch(
            torch._C,
            _cuda_getDeviceCount=lambda: len(cards) * starts,
            _cuda_init=start,
            _cuda_getArchFlags=lambda: code,
        )
        patch(
            torch.cuda,
            _raw_device_count_nvml=lambda: -1 if driver == MISMATCH else len(cards),
            _get_device_properties=properties,
            _cudart=object(),
            _initialized=False,
            _cached_device_count=None,
            _queued_calls=[(torch.cuda._check_capability, []), (torch.cuda._check_cubins, [])],
            _lazy_seed_tracker=torch.cuda._LazySeedTracker(),
        )
        load_cudnn(own_cudnn, cudnn or own_cudnn)

    yield set_up
    torch.backends.mps.is_available.cache_clear()


def test_the_mocks_make_torch_itself_fail(host):
    host([V100])
    with pytest.raises(RuntimeError, match=r"SM < 7\.5"), pytest.warns(UserWarning, match="V100"):
        torch.backends.cudnn.version()
    host([T4], driver=535)
    assert (torch.cuda.device_count(), torch.cuda.is_available()) == (1, False)
    with pytest.raises(RuntimeError, match="too old"):
        torch.cuda.get_device_name(0)


@pytest.mark.parametrize("device", ["auto", "cuda", "cuda:0"])
@pytest.mark.parametrize(
    "card, driver, build, cause, mend",
    [
        (V100, 580, "cu130", "compute capability 7.0", OTHER_BUILD),
        (P100, 535, "cu130", "too old", OTHER_BUILD),
        (A100, 535, "cu130", "too old", OTHER_BUILD),
        (B200, 570, "cu130", "too old", OTHER_BUILD),
        (B200, 580, "cu126", "compute capability 10.0", OTHER_BUILD),
        (T4, 580, "cpu", "without CUDA", OTHER_BUILD),
        (T4, 470, "cu130", "too old", OTHER_BUILD),
        (K80, 535, "cu126", "compute capability 3.7", OTHER_BUILD),
        (T4, MISMATCH, "cu130", "cannot use", "Restart the machine"),
        (T4, MISMATCH, "cpu", "cannot use", "Restart the machine"),
    ],
)
def test_an_unusable_gpu_is_an_error_that_names_the_mend(
    cli, host, recwarn, device, card, driver, build, cause, mend
):
    host([card], driver, build)
    message = cli("train", "imdb-lstm", "--device", device, "--set=reviews=absent", code=2).err
    assert cause in message and mend in message and "--device cpu" in message
    assert not [warning for warning in recwarn if card[0] in str(warning.message)]
    assert choose_hardware("cpu").kind == "cpu"


@pytest.mark.parametrize(
    "card, driver, build, bf16",
    [
        (V100, 535, "cu126", False),
        (P100, 580, "cu126", False),
        (A100, 535, "cu126", False),
        (T4, 580, "cu130", False),
        (L4, 580, "cu130", True),
        (("Next", (13, 0)), 700, "cu130", True),
    ],
)
def test_a_card_with_its_build_is_used(host, card, driver, build, bf16):
    host([card], driver, build)
    assert choose_hardware("auto") == Hardware("cuda", card[0], ("0",))
    assert has_bf16("cuda") == bf16


def test_gpus_of_one_model_are_chosen_automatically(host, monkeypatch):
    host([A100, T4, A100])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6,7")
    assert choose_hardware("auto") == Hardware("cuda", "A100", ("4", "7"))
    assert choose_hardware("cuda:1") == Hardware("cuda", "Tesla T4", ("6",))
    assert not has_bf16("cuda")


def test_an_old_card_does_not_stop_a_new_one_beside_it(host):
    host([P100, A100])
    assert choose_hardware("auto") == Hardware("cuda", "A100", ("1",))
    assert not has_bf16("cuda")
    with pytest.raises(UserError, match=r"(?s)P100.*capability 6.0"):
        choose_hardware("cuda:0")


def test_a_foreign_cudnn_is_named(cli, host):
    host([A100], cudnn=(8, 9, 0))
    message = cli("train", "imdb-lstm", "--set=reviews=absent", code=2).err
    assert "cuDNN version incompatibility" in message and "pip install" not in message


@pytest.mark.parametrize("build", ["cpu", "cu130"])
@pytest.mark.parametrize("hidden_by", [None, "", "-1", "NoDevFiles"])
def test_without_a_visible_gpu_auto_is_the_cpu(host, monkeypatch, build, hidden_by):
    host([] if hidden_by is None else [T4], 535, build)
    if hidden_by is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", hidden_by)
    assert choose_hardware("auto").kind == "cpu"
    with pytest.raises(UserError, match="finds no cuda device"):
        choose_hardware("cuda")


def test_a_mac_uses_its_gpu_or_says_that_it_cannot(host, monkeypatch):
    host([], build="cpu")
    monkeypatch.setattr(torch._C, "_has_mps", True)
    with pytest.raises(UserError, match="Update macOS"):
        choose_hardware("auto")
    monkeypatch.setattr(torch._C, "_mps_is_available", lambda: True)
    torch.backends.mps.is_available.cache_clear()
    assert choose_hardware("auto").kind == "mps"
