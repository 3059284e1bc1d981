"""Devices, precision, threads, and processes that train together under `torchrun`."""

import atexit
import os
import shutil
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import TypeVar

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import distributed

from ntma.errors import InputError

T = TypeVar("T")
N = TypeVar("N", int, float)
CPU = torch.device("cpu")
_MOST_THREADS = 8  # more only queue for the interpreter
_LEAST_GPU_BYTES = 256 << 20
_NO_CUDA_BUILD = (
    "This computer has an NVIDIA driver, but the installed PyTorch cannot use its card, so the CPU was used. "
    "The manual's install page says how to get a CUDA build."
)
# What torch raises when a card is full, or has no kernels in this build.
DEVICE_ERRORS = (torch.OutOfMemoryError, torch.AcceleratorError)


def pick_device(name: str) -> tuple[torch.device, list[str]]:
    """Also gives a note if "auto" passes over a GPU that is there but does not work."""
    kind, _, index = str(name).partition(":")
    if kind == "cpu":
        return CPU, []
    if kind == "auto" and not torch.cuda.is_available():
        has_driver = shutil.which("nvidia-smi") and "CUDA_VISIBLE_DEVICES" not in os.environ
        return CPU, [_NO_CUDA_BUILD] if has_driver else []
    if int(index or 0) >= torch.cuda.device_count():
        raise InputError(
            f"PyTorch finds no GPU for device {name!r}. Use 'cpu', or install a CUDA build of it."
        )
    try:
        # With its index, since each thread has a current GPU of its own.
        device = torch.device("cuda", int(index) if index else torch.cuda.current_device())
        _try_out(device)
    except RuntimeError as error:
        if kind == "auto":
            return CPU, [f"{describe_fault(error)} The CPU was used instead."]
        raise InputError(f"{describe_fault(error)} Use the device 'cpu'.") from error
    return device, []


def _try_out(device: torch.device) -> None:
    torch.empty(_LEAST_GPU_BYTES, dtype=torch.uint8, device=device)
    square = torch.ones(8, 8, device=device)
    (square @ square).relu().sum().item()


def describe_fault(error: Exception) -> str:
    if "out of memory" in str(error) or isinstance(error, torch.OutOfMemoryError):
        return "The GPU ran out of memory."
    return f"The installed PyTorch cannot use the GPU ({str(error).partition(chr(10))[0].rstrip('.')})."


def in_smaller_batches(work: Callable[[int], T], size: int) -> T:
    """`work(size)`, tried again at an eighth and a sixty-fourth of the size if the GPU runs out of memory."""
    for divisor in (1, 8):
        with suppress(torch.OutOfMemoryError):
            return work(max(size // divisor, 1))
    return work(max(size // 64, 1))


def on_cpu_if_full(work: Callable[[torch.device], T], device: torch.device) -> T:
    """For work that cannot be cut into batches."""
    if device != CPU:
        with suppress(torch.OutOfMemoryError):
            return work(device)
    return work(CPU)


@contextmanager
def naming_device_faults() -> Iterator[None]:
    try:
        yield
    except DEVICE_ERRORS as error:
        raise InputError(f"{describe_fault(error)} Close other programs, or use the device 'cpu'.") from error


def send(array: np.ndarray, device: torch.device) -> torch.Tensor:
    return torch.from_numpy(array).to(device, non_blocking=True)


def has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if torch.backends.cpu.get_cpu_capability() != "AVX512":  # which ATEN_CPU_CAPABILITY can switch off
        return False
    abilities = torch.cpu.get_capabilities()
    return bool(abilities.get("avx512_bf16") or abilities.get("amx_bf16"))


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, dtype=torch.bfloat16, enabled=has_bfloat16(device))


class _Settings:
    """Process-wide settings, changed by the first caller in any thread and put back by the last."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.undo = ExitStack()
        self.callers: Counter[int] = Counter()
        self.threads = 1
        self.on_gpu = False

    def enter(self, device: torch.device) -> int:
        with self.lock:
            if not self.callers.total():
                self.threads = torch.get_num_threads()
                self.undo.enter_context(_blas().limit(limits=1))
            if device.type == "cuda" and not self.on_gpu:
                self._set_up_gpu(device)
            self.callers[threading.get_ident()] += 1
            _use_one_thread()
            return self.threads

    def _set_up_gpu(self, device: torch.device) -> None:
        self._change(self, "on_gpu", True)
        if not torch.get_deterministic_debug_mode():
            # Sums by index are otherwise taken in whatever order the GPU's threads arrive.
            torch.set_deterministic_debug_mode("warn")
            self.undo.callback(torch.set_deterministic_debug_mode, "default")
        self._change(torch.utils.deterministic, "fill_uninitialized_memory", False)  # a debugging aid
        # cuDNN would round a GRU's products to ten bits, and a CPU would not agree with it.
        self._change(torch.backends.cudnn.rnn, "fp32_precision", "ieee")
        # Its attention is compiled for each new shape, and nearly every batch has its own.
        self.undo.callback(torch.backends.cuda.enable_cudnn_sdp, torch.backends.cuda.cudnn_sdp_enabled())
        torch.backends.cuda.enable_cudnn_sdp(False)
        torch.linalg.qr(torch.eye(2, device=device))  # loads a library, which two threads at once cannot

    def _change(self, holder: object, name: str, value: object) -> None:
        self.undo.callback(setattr, holder, name, getattr(holder, name))
        setattr(holder, name, value)

    def leave(self) -> None:
        with self.lock:
            self.callers -= Counter([threading.get_ident()])
            if threading.get_ident() not in self.callers:
                torch.set_num_threads(self.threads)
            if not self.callers.total():
                self.undo.close()


_SETTINGS = _Settings()


@contextmanager
def side_by_side(device: torch.device = CPU) -> Iterator[Executor]:
    """Give each operation one thread, and yield a pool in which whole jobs use the other cores.

    Our operations are small. Split over threads they wait for each other, many times over when another
    process is busy, and their sums depend on the number of cores.
    """
    threads = _SETTINGS.enter(device)
    pool = ThreadPoolExecutor(min(threads, _MOST_THREADS), initializer=_use_one_thread)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        _SETTINGS.leave()


def _use_one_thread() -> None:
    torch.get_num_threads()  # sets a new thread up; left to its first operation, that would undo this
    torch.set_num_threads(1)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def join_torchrun(device: torch.device) -> torch.device:
    """Under `torchrun`, join the other processes and give this one's own GPU. Elsewhere, do nothing."""
    if not (distributed.is_available() and distributed.is_torchelastic_launched()):
        return device
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    if not distributed.is_initialized():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
        atexit.register(distributed.destroy_process_group)
    return device


def rank_and_size() -> tuple[int, int]:
    """This process's place among those that train together."""
    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return 0, 1


def agreed(value: N) -> N:
    """The first process's number, so that all take the same turn."""
    if rank_and_size()[1] == 1:
        return value
    sent = torch.tensor(
        value, dtype=torch.float64, device="cuda" if distributed.get_backend() == "nccl" else "cpu"
    )
    distributed.broadcast(sent, 0)
    return type(value)(sent.item())
